"""Tianshou: one seat, with the mask where its DQN looks for it."""

from typing import Any

import gymnasium
from gymnasium import spaces

from mancala_env.arrays import Floats
from mancala_env.checks import require
from mancala_env.envs.gym_env import MancalaGymEnv
from mancala_env.rules.game import Game

__all__ = ["make_env"]

require("tianshou", "tianshou")


class _MaskInObservation(gymnasium.ObservationWrapper[dict[str, Any], Any, Floats]):
    def __init__(self, env: MancalaGymEnv) -> None:
        super().__init__(env)
        self._action_masks = env.action_masks
        mask = spaces.MultiBinary(env.game.num_actions)
        self.observation_space = spaces.Dict({"obs": env.observation_space, "mask": mask})

    def observation(self, observation: Floats) -> dict[str, Any]:
        return {"obs": observation, "mask": self._action_masks()}


def make_env(game: Game | str, **settings: Any) -> gymnasium.Env[dict[str, Any], Any]:
    """The Gymnasium environment, with its arguments, observing {"obs": [F], "mask": [A]}."""
    return _MaskInObservation(MancalaGymEnv(game, **settings))
