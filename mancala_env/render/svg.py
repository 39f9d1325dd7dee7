"""Boards and a bar chart as inline SVG, for pages that must stand alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape

from mancala_env.render import palette
from mancala_env.render.scene import HEIGHT, WIDTH, Box, Scene
from mancala_env.render.text import PLAYERS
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
        else _text(s.x, s.y + 0.35 * s.size, s.text, s.size, s.colour, s.anchor)
        for s in replace(Scene.of(game, position, names), highlight=chosen).shapes()
    ]
    bold = f'<g font-weight="bold">{"".join(parts)}</g>'
    return _picture(WIDTH, HEIGHT, f"Board {position.to_text()}", [bold])


def bar_chart(shares: Mapping[str, float], title: str, axis: str) -> str:
    """A labelled bar for each of `shares`, which lie between 0 and 1."""
    top, pitch = max(math.ceil(20 * max(shares.values())), 1) / 20, 880 / len(shares)
    parts = [_text(460, 20, title, 17, palette.INK), _text(460, 292, axis, 14, palette.FAINT)]
    for index, (label, share) in enumerate(shares.items()):
        x, height = 20 + pitch * (index + 0.5), 190 * share / top
        parts += [
            f'<rect x="{x - 0.35 * pitch:.1f}" y="{245 - height:.1f}" width="{0.7 * pitch:.1f}" '
            f'height="{height:.1f}" fill="{palette.WOOD}"/>',
            _text(x, 239 - height, f"{share:.1%}", 14, palette.INK),
            _text(x, 266, label, 14, palette.INK),
        ]
    parts.append(f'<path d="M20 245H900" stroke="{palette.FAINT}"/>')
    return _picture(920, 305, title, parts)


def _text(x: float, y: float, text: str, size: float, colour: str, anchor: str = "middle") -> str:
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}" fill="{colour}" '
        f'text-anchor="{anchor}">{escape(text)}</text>'
    )


def _picture(width: int, height: int, label: str, parts: list[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="480" '
        f'font-family="system-ui, sans-serif" role="img" aria-label="{escape(label)}">'
        f"{''.join(parts)}</svg>"
    )
