"""A board laid out as boxes and words. Pictures, GIFs and SVG all draw these.

Nothing rests on colour alone: player 0 has round holes and player 1 square ones.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from mancala_env.drawing import palette
from mancala_env.drawing.text import LETTERS, PLAYERS, heading, status
from mancala_env.support.checks import printable

if TYPE_CHECKING:
    from mancala_env.rules.game import Game
    from mancala_env.rules.position import Position

WIDTH, HEIGHT = 768, 480

_PITCH, _RADIUS = 116, 47
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Box(NamedTuple):
    """A rounded rectangle about its centre."""

    colour: str
    x: float
    y: float
    width: float
    height: float
    corner: float


class Words(NamedTuple):
    """A line of text, centred on `y`. `room` is the width that it should keep within."""

    text: str
    colour: str
    x: float
    y: float
    size: float
    anchor: Literal["start", "middle", "end"] = "middle"
    room: float = WIDTH


@dataclass(frozen=True)
class Scene:
    """All that one picture shows. `holes` and `captured` may be caught in mid-move."""

    heading: str
    caption: str
    names: Sequence[str]
    holes: Sequence[int]
    captured: Sequence[int]
    holes_of_player0: Sequence[int]
    mover: int | None
    stores: bool = False
    highlight: int | None = None

    @classmethod
    def of(cls, game: Game | None, position: Position, names: Sequence[str] = PLAYERS) -> Self:
        """The scene of a position between moves, with its game's name and stores if known."""
        return cls(
            heading(game, position) if game else "",
            status(position, names),
            names,
            position.holes,
            position.captured,
            position.holes_of(0),
            position.player if any(position.holes) else None,
            bool(game and game.has_stores),
        )

    def shapes(self) -> Iterator[Box | Words]:
        """What to draw in `WIDTH` by `HEIGHT`, from the back to the front."""
        yield Box(palette.PAPER, WIDTH / 2, HEIGHT / 2, WIDTH, HEIGHT, 0)
        yield from self._board()
        yield from self._score(1, 34)
        yield from self._score(0, HEIGHT - 32)
        yield Words(self.heading, palette.INK, WIDTH - 24, 34, 19, "end", 415)
        yield Words(printable(self.caption), palette.INK, WIDTH - 24, HEIGHT - 32, 17, "end", 415)

    def _board(self) -> Iterator[Box | Words]:
        row, middle = len(self.holes) // 2, HEIGHT / 2 - 2
        columns = row + 2 * self.stores
        scale = min(6 / columns, 1)
        pitch, radius = _PITCH * scale, _RADIUS * scale
        for colour, y in ((palette.WOOD_EDGE, middle + 5), (palette.WOOD, middle)):
            yield Box(colour, WIDTH / 2, y, columns * pitch + 36, 4 * radius + 152, 36 * scale)
        for hole, counters in enumerate(self.holes):
            column, outward = (hole, 1) if hole < row else (2 * row - 1 - hole, -1)
            x, y = WIDTH / 2 + (column - (row - 1) / 2) * pitch, middle + (radius + 33) * outward
            owner = 0 if hole in self.holes_of_player0 else 1
            if hole == self.highlight:
                yield _pit(palette.LIGHT, x, y, radius + 4 + 4 * scale, owner)
            yield from _hollow(x, y, radius, owner)
            yield from _seeds(x, y, counters, scale, hole)
            yield Words(LETTERS[hole], palette.LETTER, x, middle + 13 * outward, 17)
            yield _count(counters, x, y + (radius + 24) * outward)
        for player, outward in ((0, 1), (1, -1)) if self.stores else ():
            x, stretch = WIDTH / 2 + (row + 1) / 2 * pitch * outward, 2 * radius + 66
            yield from _hollow(x, middle, radius, player, stretch)
            yield from _seeds(x, middle, self.captured[player], scale, player)
            yield _count(self.captured[player], x, middle + (2 * radius + 57) * outward)

    def _score(self, player: int, y: float) -> Iterator[Box | Words]:
        moving = self.mover == player
        ink, faint = (palette.PAPER, palette.SEED) if moving else (palette.INK, palette.FAINT)
        if moving:
            yield Box(palette.INK, 168, y, 300, 46, 23)
        yield from _hollow(44, y, 9, player)
        name = printable(self.names[player])
        yield Words(name if len(name) <= 18 else name[:17] + "…", ink, 68, y, 18, "start", 140)
        yield Words(str(self.captured[player]), ink, 246, y, 25, "end")
        yield Words("taken", faint, 253, y + 2, 15, "start")


def _count(counters: int, x: float, y: float) -> Words:
    return Words(str(counters), palette.LIGHT if counters else palette.SEED_EDGE, x, y, 24)


def _hollow(x: float, y: float, radius: float, owner: int, stretch: float = 0) -> Iterator[Box]:
    yield _pit(palette.PLAYER_COLOURS[owner], x, y, radius + 4, owner, stretch)
    yield _pit(palette.HOLLOW, x, y, radius, owner, stretch)


def _seeds(x: float, y: float, counters: int, scale: float, twist: int) -> Iterator[Box]:
    """A sunflower spiral packs any number of counters without overlap."""
    size = scale * min(8.0, 31 / math.sqrt(max(counters, 1)))
    for index in range(counters):
        reach = 1.27 * size * math.sqrt(index + 0.5) if counters > 1 else 0
        angle = index * _GOLDEN_ANGLE + twist
        at = (x + reach * math.cos(angle), y + reach * math.sin(angle))
        yield _pit(palette.SEED, *at, 0.94 * size, 0)


def _pit(colour: str, x: float, y: float, radius: float, owner: int, stretch: float = 0) -> Box:
    return Box(colour, x, y, 2 * radius, 2 * radius + stretch, 0.4 * radius if owner else radius)
