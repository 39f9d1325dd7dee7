"""Stable-Baselines3: the vector environment as a `VecEnv`, and a policy for `MaskablePPO`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor, nn

from mancala_env.checks import require
from mancala_env.envs.one_seat import Opponents
from mancala_env.envs.vector_env import MancalaVectorEnv
from mancala_env.integrations.preview import PreviewNetwork
from mancala_env.rules.game import Game

__all__ = ["MancalaVecEnv", "PreviewPolicy"]

_VecEnv: Any = require("stable_baselines3.common.vec_env", "sb3").VecEnv
_Policy: Any = require("sb3_contrib.common.maskable.policies", "sb3").MaskableActorCriticPolicy


class MancalaVecEnv(_VecEnv):  # type: ignore[misc]
    """`num_envs` games of one seat. The arguments are those of the Gymnasium environment."""

    def __init__(self, game: Game | str, num_envs: int, **settings: Any) -> None:
        self.env = MancalaVectorEnv(game, num_envs, autoreset_mode="same_step", **settings)
        super().__init__(num_envs, self.env.single_observation_space, self.env.single_action_space)
        self._actions: Any = None

    def set_opponent(self, opponent: Opponents) -> None:
        """Play this opponent, or one drawn from this list, in the games that start from now on."""
        self.env.set_opponent(opponent)

    def reset(self) -> Any:
        """Start every game, with the seed last given to `seed`."""
        observation, _ = self.env.reset(seed=self._seeds[0], options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        return observation

    def step_async(self, actions: Any) -> None:
        """Keep `actions` [B] for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> Any:
        """Observations, rewards, ends and infos. A finished game restarts at once."""
        observation, rewards, ended, _, info = self.env.step(self._actions)
        infos: list[dict[str, Any]] = [{"illegal": flag} for flag in info["illegal"].tolist()]
        for row in np.flatnonzero(ended):
            infos[row] |= {
                "terminal_observation": info["final_obs"][row],
                "TimeLimit.truncated": False,
            }
        return observation, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        """Close the environment."""
        self.env.close()

    def get_images(self) -> list[Any]:
        """A frame for each game."""
        return list(self.env.render())

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """The attribute, which all games share, once for each."""
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Set an attribute, which all games share."""
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """Call a method once for all games. `action_masks` gives each game its own row."""
        result, rows = getattr(self.env, method_name)(*args, **kwargs), self._get_indices(indices)
        return result[list(rows)] if method_name == "action_masks" else [result for _ in rows]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """No game is an object of its own, so none is wrapped."""
        return [False for _ in self._get_indices(indices)]


class _Heads(nn.Module):
    """A `PreviewNetwork` in the shape of SB3's `MlpExtractor`."""

    def __init__(self, game: Game | str) -> None:
        super().__init__()
        self.network = PreviewNetwork(game)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        logits, value = self.network(observation)
        return logits, value.unsqueeze(-1)

    def forward_actor(self, observation: Tensor) -> Tensor:
        return self.forward(observation)[0]

    def forward_critic(self, observation: Tensor) -> Tensor:
        return self.forward(observation)[1]


class PreviewPolicy(_Policy):  # type: ignore[misc]
    """A `PreviewNetwork` as a `MaskablePPO` policy. Pass `policy_kwargs={"game": name}`."""

    def __init__(self, *args: Any, game: str, **kwargs: Any) -> None:
        self._game = game
        super().__init__(*args, **kwargs)

    @property
    def network(self) -> PreviewNetwork:
        """The network being trained."""
        return self.mlp_extractor.network

    def _build(self, lr_schedule: Callable[[float], float]) -> None:
        self.mlp_extractor = _Heads(self._game)
        self.action_net, self.value_net = nn.Identity(), nn.Identity()
        self.optimizer = self.optimizer_class(
            self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs
        )

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "game": self._game}
