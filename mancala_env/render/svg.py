"""Boards and a bar chart as inline SVG, for pages that must stand alone."""

import math
from collections.abc import Mapping
from html import escape

from mancala_env.render import palette
from mancala_env.render.text import LETTERS
from mancala_env.rules.position import Position

SHAPES = ("round", "square")


def board(position: Position, action: int) -> str:
    """The board, with the hole that the mover's `action` lifts lit up."""
    own = position.holes_of(position.player)
    chosen = own[action] if 0 <= action < len(own) else None
    row = len(position.holes) // 2
    parts = [f'<rect width="{24 + 58 * row}" height="160" rx="18" fill="{palette.WOOD}"/>']
    for hole, counters in enumerate(position.holes):
        column, y, letter_y = (hole, 107, 151) if hole < row else (2 * row - 1 - hole, 53, 19)
        x, owner = 41 + 58 * column, int(hole not in position.holes_of(0))
        fill, ink = (
            (palette.LIGHT, palette.INK) if hole == chosen else (palette.HOLLOW, palette.SEED)
        )
        parts += [
            f'<rect x="{x - 23}" y="{y - 23}" width="46" height="46" rx="{9 if owner else 23}" '
            f'fill="{fill}" stroke="{palette.PLAYER_COLOURS[owner]}" stroke-width="3"/>',
            _text(x, y + 7, str(counters or ""), 21, ink),
            _text(x, letter_y, LETTERS[hole], 13, palette.SEED),
        ]
    return _picture(24 + 58 * row, 160, f"Board {position.to_text()}", parts)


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


def _text(x: float, y: float, text: str, size: int, colour: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}" fill="{colour}">{escape(text)}</text>'


def _picture(width: int, height: int, label: str, parts: list[str]) -> str:
    return (
        f'<svg viewBox="0 0 {width} {height}" text-anchor="middle" role="img" '
        f'aria-label="{escape(label)}">{"".join(parts)}</svg>'
    )
