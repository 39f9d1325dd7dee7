"""The board as a picture. It needs no screen.

Nothing rests on colour alone: player 0 has round holes and player 1 square ones.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pygame

from mancala_env.arrays import Bytes
from mancala_env.checks import printable
from mancala_env.render import palette
from mancala_env.render.text import PLAYERS, heading, status
from mancala_env.rules.game import Game
from mancala_env.rules.position import Position

WIDTH, HEIGHT = 768, 480

_SCALE = 2  # Drawn this much larger and shrunk, which smooths the edges.
_PITCH, _RADIUS = 116, 47
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))

Point = tuple[float, float]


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
    highlight: int | None = None

    @classmethod
    def of(cls, game: Game, position: Position, names: Sequence[str] = PLAYERS) -> Self:
        """The scene of a position between moves."""
        return cls(
            heading(game, position),
            status(position, names),
            names,
            position.holes,
            position.captured,
            position.holes_of(0),
            position.player if any(position.holes) else None,
        )


def paint(scene: Scene) -> pygame.Surface:
    """A new picture of `scene`."""
    canvas = pygame.Surface((WIDTH * _SCALE, HEIGHT * _SCALE))
    canvas.fill(palette.PAPER)
    _box(canvas, palette.WOOD_EDGE, (WIDTH / 2, 244), (732, 332), 36)
    _box(canvas, palette.WOOD, (WIDTH / 2, 238), (732, 332), 36)
    for hole in range(len(scene.holes)):
        _paint_hole(canvas, scene, hole)
    for player, y in ((1, 37), (0, HEIGHT - 36)):
        _paint_score(canvas, scene, player, y)
    _write(canvas, scene.heading, (WIDTH - 26, 37), 27, palette.INK, "midright")
    _write(canvas, scene.caption, (WIDTH - 26, HEIGHT - 36), 25, palette.INK, "midright")
    return pygame.transform.smoothscale(canvas, (WIDTH, HEIGHT))


def pixels(surface: pygame.Surface) -> Bytes:
    """`surface` as RGB bytes [H, W, 3]."""
    return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))


def _paint_hole(canvas: pygame.Surface, scene: Scene, hole: int) -> None:
    row = len(scene.holes) // 2
    column, outward = (hole, 1) if hole < row else (2 * row - 1 - hole, -1)
    scale = min(6 / row, 1)
    x, y = WIDTH / 2 + (column - (row - 1) / 2) * _PITCH * scale, 238 + 66 * outward
    owner = 0 if hole in scene.holes_of_player0 else 1
    if hole == scene.highlight:
        _pit(canvas, palette.LIGHT, (x, y), _RADIUS * scale + 9, owner)
    _pit(canvas, palette.PLAYER_COLOURS[owner], (x, y), _RADIUS * scale + 4, owner)
    _pit(canvas, palette.HOLLOW, (x, y), _RADIUS * scale, owner)

    # A sunflower spiral packs any number of counters without overlap.
    counters = scene.holes[hole]
    size = scale * min(8.0, 31 / math.sqrt(max(counters, 1)))
    for index in range(counters):
        reach = 1.27 * size * math.sqrt(index + 0.5) if counters > 1 else 0
        angle = index * _GOLDEN_ANGLE + hole
        at = (x + reach * math.cos(angle), y + reach * math.sin(angle))
        _pit(canvas, palette.SEED_EDGE, at, size, 0)
        _pit(canvas, palette.SEED, (at[0] - 0.5, at[1] - 0.7), size - 1.1, 0)
    _write(
        canvas,
        str(counters),
        (x, y + 75 * outward + 2),
        36,
        palette.LIGHT if counters else palette.SEED_EDGE,
    )


def _paint_score(canvas: pygame.Surface, scene: Scene, player: int, y: float) -> None:
    moving = scene.mover == player
    if moving:
        _box(canvas, palette.INK, (168, y), (300, 48), 24)
    _pit(canvas, palette.PLAYER_COLOURS[player], (45, y), 14, player)
    _pit(canvas, palette.HOLLOW, (45, y), 9, player)
    name = scene.names[player]
    name = name if len(name) <= 14 else name[:13] + "…"
    _write(canvas, name, (70, y + 1), 26, palette.PAPER if moving else palette.INK, "midleft")
    _write(
        canvas,
        str(scene.captured[player]),
        (246, y + 2),
        36,
        palette.PAPER if moving else palette.INK,
        "midright",
    )
    _write(
        canvas, "taken", (253, y + 3), 22, palette.SEED_EDGE if moving else palette.FAINT, "midleft"
    )


def _pit(canvas: pygame.Surface, colour: str, centre: Point, radius: float, owner: int) -> None:
    _box(canvas, colour, centre, (2 * radius, 2 * radius), 0.4 * radius if owner else radius)


def _box(canvas: pygame.Surface, colour: str, centre: Point, size: Point, corner: float) -> None:
    rect = pygame.Rect(0, 0, round(size[0] * _SCALE), round(size[1] * _SCALE))
    rect.center = (round(centre[0] * _SCALE), round(centre[1] * _SCALE))
    pygame.draw.rect(canvas, colour, rect, border_radius=round(corner * _SCALE))


def _write(
    canvas: pygame.Surface, text: str, at: Point, size: int, colour: str, anchor: str = "center"
) -> None:
    if not pygame.font.get_init():
        pygame.font.init()
    image = pygame.font.Font(None, size * _SCALE).render(printable(text), True, colour)
    canvas.blit(image, image.get_rect(**{anchor: (at[0] * _SCALE, at[1] * _SCALE)}))
