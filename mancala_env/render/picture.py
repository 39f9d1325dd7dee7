"""A scene as pixels. It needs no screen."""

import functools

import numpy as np
import pygame

from mancala_env.drawing.scene import HEIGHT, WIDTH, Box, Scene, Words
from mancala_env.support.arrays import Bytes

_SCALE = 2  # Drawn this much larger and shrunk, which smooths the edges.
_FONT_SCALE = 1.45  # pygame draws its own font this much smaller than it is asked to.
_ANCHORS = {"start": "midleft", "middle": "center", "end": "midright"}


def paint(scene: Scene) -> pygame.Surface:
    """A new picture of `scene`."""
    canvas = pygame.Surface((WIDTH * _SCALE, HEIGHT * _SCALE))
    for shape in scene.shapes():
        centre = (round(shape.x * _SCALE), round(shape.y * _SCALE))
        if isinstance(shape, Box):
            rect = pygame.Rect(0, 0, round(shape.width * _SCALE), round(shape.height * _SCALE))
            rect.center = centre
            pygame.draw.rect(canvas, shape.colour, rect, border_radius=round(shape.corner * _SCALE))
        else:
            image = _lettering(shape)
            canvas.blit(image, image.get_rect(**{_ANCHORS[shape.anchor]: centre}))
    return pygame.transform.smoothscale(canvas, (WIDTH, HEIGHT))


def pixels(surface: pygame.Surface) -> Bytes:
    """`surface` as RGB bytes [H, W, 3]."""
    return np.ascontiguousarray(pygame.surfarray.array3d(surface).swapaxes(0, 1))


@functools.lru_cache(maxsize=512)
def _lettering(words: Words) -> pygame.Surface:
    pygame.font.init()
    font = pygame.font.Font(None, round(words.size * _FONT_SCALE * _SCALE))
    image = font.render(words.text[:200], True, words.colour)
    excess = image.get_width() / (words.room * _SCALE)
    return pygame.transform.smoothscale_by(image, 1 / excess) if excess > 1 else image
