"""Tianshou: one seat, with the mask where its DQN looks for it."""

from typing import Any

import gymnasium
from gymnasium import spaces

from mancala_env.envs.gym_env import MancalaGymEnv
from mancala_env.envs.one_seat import Opponents
from mancala_env.rules.game import GameLike
from mancala_env.rules.position import Position
from mancala_env.support.arrays import Bools, Floats
from mancala_env.support.checks import require

__all__ = ["make_env"]

require("tianshou", "tianshou")


class _MaskInObservation(gymnasium.ObservationWrapper[dict[str, Any], Any, Floats]):
    def __init__(self, env: MancalaGymEnv) -> None:
        super().__init__(env)
        self._seat, self.game = env, env.game
        mask = spaces.MultiBinary(env.game.num_actions)
        self.observation_space = spaces.Dict({"obs": env.observation_space, "mask": mask})

    @property
    def position(self) -> Position:
        return self._seat.position

    def set_opponent(self, opponent: Opponents) -> None:
        self._seat.set_opponent(opponent)

    def action_masks(self) -> Bools:
        return self._seat.action_masks()

    def observation(self, observation: Floats) -> dict[str, Any]:
        return {"obs": observation, "mask": self.action_masks()}


def make_env(game: GameLike, **settings: Any) -> _MaskInObservation:
    """The Gymnasium environment, with its arguments and methods, observing a dict.

    It holds "obs" [F] and "mask" [A].
    """
    return _MaskInObservation(MancalaGymEnv(game, **settings))
