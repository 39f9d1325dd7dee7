"""A board as inline SVG, for pages that must stand alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from html import escape
from typing import TYPE_CHECKING

from mancala_env.drawing.scene import HEIGHT, WIDTH, Box, Scene
from mancala_env.drawing.text import PLAYERS

if TYPE_CHECKING:
    from mancala_env.rules.game import Game
    from mancala_env.rules.position import Position


def board(
    position: Position,
    action: int | None = None,
    game: Game | None = None,
    names: Sequence[str] = PLAYERS,
) -> str:
    """The board, with a ring round the hole that the mover's `action` lifts."""
    own = position.holes_of(position.player)
    chosen = own[action] if action is not None and 0 <= action < len(own) else None
    parts = [
        f'<rect x="{s.x - s.width / 2:.1f}" y="{s.y - s.height / 2:.1f}" width="{s.width:.1f}" '
        f'height="{s.height:.1f}" rx="{s.corner:.1f}" fill="{s.colour}"/>'
        if isinstance(s, Box)
        else f'<text x="{s.x:.1f}" y="{s.y + 0.35 * s.size:.1f}" font-size="{s.size}" '
        f'fill="{s.colour}" text-anchor="{s.anchor}">{escape(s.text)}</text>'
        for s in replace(Scene.of(game, position, names), highlight=chosen).shapes()
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="480" '
        f'font-family="system-ui, sans-serif" font-weight="bold" role="img" '
        f'aria-label="Board {position.to_text()}">{"".join(parts)}</svg>'
    )
