"""The Gymnasium environment: one seat against an opponent."""

from typing import Any, ClassVar

import gymnasium
import numpy as np

from mancala_env.envs.resets import any_seed, reset_options
from mancala_env.envs.seat_env import SeatEnv
from mancala_env.render.view import FRAMES_PER_SECOND, RENDER_MODES, View
from mancala_env.rules import packing
from mancala_env.rules.game import GameLike, first_position
from mancala_env.rules.position import Position
from mancala_env.support.arrays import Bools, Floats, Mask
from mancala_env.support.errors import ResetNeededError


class MancalaGymEnv(SeatEnv, gymnasium.Env[Floats, Any]):
    """One step is your move and all of the opponent's that follow it, their rewards included.

    Args:
        game: A game, its name or a task.
        render_mode: None, "ansi", "rgb_array" or "human".
        **settings: The game's options, the settings of `make`, and:
            opponent: Anything that `make_agent` takes, or a list to draw from for each game.
            seat: "first", "second" or "random".
    """

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "render_modes": list(RENDER_MODES),
        "render_fps": FRAMES_PER_SECOND,
    }

    def __init__(self, game: GameLike, *, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__(game, 1, **settings)
        self._view = View(self.game, render_mode)
        self.render_mode = self._view.mode
        self.observation_space, self.action_space = self._new_spaces()

    @property
    def position(self) -> Position:
        """The current position."""
        self._games.require_started()
        return first_position(self.game, self._games.seats.games)

    def action_masks(self) -> Bools:
        """Which actions [A] are legal now."""
        return np.asarray(self._games.observe()[1][0], np.bool_)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Start a game. `seed` decides seats, starts and the opponent's choices from here on.

        `options["position"]` starts from there. With a random seat, you then take the mover's.
        """
        start = self._games.terms.start(reset_options(options, "position").get("position"))
        super().reset(seed=any_seed(seed))
        if (seed := self._next_seed()) is not None:
            self._games.seed([seed], self._games.rows)
        self._games.restart(self._games.rows, start)
        return self._look(forfeited=False)

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Move, and let the opponent reply. Games end by the rules, so none is truncated."""
        self._games.require_started()
        if self._games.seats.over[0]:
            raise ResetNeededError("The game is over. Call reset() first.")
        rewards, forfeited, _ = self._games.step(
            np.array([packing.as_action(action, self.game.num_actions)])
        )
        observation, info = self._look(bool(forfeited[0]))
        return observation, float(rewards[0]), bool(self._games.seats.over[0]), False, info

    def render(self) -> Any:
        """Text for "ansi", pixels [H, W, 3] for "rgb_array", a window for "human"."""
        return self._view.render(self.position)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._view.close()

    def _look(self, forfeited: bool) -> tuple[Floats, dict[str, Mask | int | bool]]:
        observations, masks = self._games.observe()
        if self.render_mode == "human":
            self.render()
        seat = int(self._games.seats.seat[0])
        return observations[0], {"action_mask": masks[0], "seat": seat, "illegal": forfeited}
