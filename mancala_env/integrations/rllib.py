"""RLlib: both seats as a `MultiAgentEnv`, and a masked module for PPO."""

from typing import Any

import numpy as np
from gymnasium import spaces

from mancala_env.checks import require
from mancala_env.envs.aec import AGENTS, make
from mancala_env.integrations.preview import PreviewNetwork, masked

__all__ = ["MancalaMultiAgentEnv", "PreviewModule"]

_MultiAgentEnv: Any = require("ray.rllib.env.multi_agent_env", "rllib").MultiAgentEnv
_TorchModule: Any = require("ray.rllib.core.rl_module.torch", "rllib").TorchRLModule
_ValueFunction: Any = require("ray.rllib.core.rl_module.apis", "rllib").ValueFunctionAPI


class MancalaMultiAgentEnv(_MultiAgentEnv):  # type: ignore[misc]
    """Observes float32 {"observations": [F], "action_mask": [A]} for the agent to move.

    `config` holds "game" and any other argument of `make`.
    """

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self._env = make(**config)
        game = self._env.game
        self.agents, self.possible_agents = list(AGENTS), list(AGENTS)
        sizes = {"observations": game.observation_size, "action_mask": game.num_actions}
        seen = spaces.Dict({key: spaces.Box(0, 1, (n,), np.float32) for key, n in sizes.items()})
        self.observation_spaces = dict.fromkeys(AGENTS, seen)
        self.action_spaces = self._env.action_spaces

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Start a game."""
        self._env.reset(seed, options)
        self._has_moved: set[str] = set()
        return self._observe(self._env.agent_selection), {}

    def step(self, action_dict: dict[str, int]) -> Any:
        """Play the mover's action. An agent is paid all it has earned when it next observes."""
        env = self._env
        self._has_moved.add(env.agent_selection)
        env.step(action_dict[env.agent_selection])
        over = all(env.terminations.values())
        # An agent that never had a turn has no episode to end.
        agents = sorted(self._has_moved) if over else [env.agent_selection]
        rewards = {agent: env._cumulative_rewards[agent] for agent in agents}
        infos = {agent: dict(env.infos[agent]) for agent in agents}
        ends = dict.fromkeys([*agents, "__all__"], over)
        return self._observe(*agents), rewards, ends, {"__all__": False}, infos

    def _observe(self, *agents: str) -> dict[str, Any]:
        views = {agent: self._env.observe(agent) for agent in agents}
        return {
            agent: {
                "observations": view["observation"],
                "action_mask": view["action_mask"].astype(np.float32),
            }
            for agent, view in views.items()
        }


class PreviewModule(_TorchModule, _ValueFunction):  # type: ignore[misc]
    """A `PreviewNetwork` as a masked RLModule. Pass `model_config={"game": name}`."""

    def setup(self) -> None:
        """Build the network."""
        self.network = PreviewNetwork(self.model_config["game"])

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Any:
        """The value [B] of each observation."""
        return self.network(batch["obs"]["observations"])[1] if embeddings is None else embeddings

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        logits, _ = self.network(batch["obs"]["observations"])
        return {"action_dist_inputs": masked(logits, batch["obs"]["action_mask"])}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        logits, values = self.network(batch["obs"]["observations"])
        # RLlib hands "embeddings" back to compute_values, which saves a second pass.
        return {
            "action_dist_inputs": masked(logits, batch["obs"]["action_mask"]),
            "embeddings": values,
        }
