"""What `render_mode` means, for every environment."""

from typing import Any

from mancala_env.drawing.scene import Scene
from mancala_env.drawing.text import draw_board
from mancala_env.rules.game import Game
from mancala_env.rules.position import Position
from mancala_env.support.arrays import Bytes
from mancala_env.support.checks import one_of, require

RENDER_MODES = ("ansi", "rgb_array", "human")
FRAMES_PER_SECOND = 2

Frame = str | Bytes | None


class View:
    """Renders positions in one mode. Only drawing needs pygame: SB3 sets a mode unasked."""

    def __init__(self, game: Game, mode: str | None) -> None:
        self.mode = None if mode is None else one_of("render mode", mode, RENDER_MODES)
        self._game = game
        self._window: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None}

    def render(self, position: Position) -> Frame:
        """Text, pixels [H, W, 3], or None after showing `position` in a window."""
        if self.mode is None:
            return None
        if self.mode == "ansi":
            return draw_board(self._game, position)
        require("pygame", "viz")
        from mancala_env.render import picture, window

        surface = picture.paint(Scene.of(self._game, position))
        if self.mode == "rgb_array":
            return picture.pixels(surface)
        if self._window is None:
            self._window = window.Window(self._game.title, surface.get_size())
        self._window.show(surface, FRAMES_PER_SECOND)
        return None

    def close(self) -> None:
        """Close the window, if one is open."""
        if self._window is not None:
            self._window.close()
            self._window = None
