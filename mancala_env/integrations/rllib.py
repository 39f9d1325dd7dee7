"""RLlib: both seats as a `MultiAgentEnv`."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from mancala_env.envs.aec import AGENTS, make
from mancala_env.envs.resets import any_seed, reset_options, short_seed
from mancala_env.support.checks import brief, require
from mancala_env.support.errors import IllegalActionError, InvalidArgumentError, ResetNeededError

__all__ = ["MancalaMultiAgentEnv"]

_MultiAgentEnv: Any = require("ray.rllib.env.multi_agent_env", "rllib").MultiAgentEnv


class MancalaMultiAgentEnv(_MultiAgentEnv):  # type: ignore[misc]
    """Observes float32 {"observations": [F], "action_mask": [A]} for the agent to move.

    `config` holds "game" and any other argument of `make`.
    """

    def __init__(self, config: dict[str, Any] | None = None) -> None:
        super().__init__()
        if not isinstance(config, Mapping) or "game" not in config:
            raise InvalidArgumentError(
                f"env_config must be a dict that names the 'game', not {brief(config)}."
            )
        self._env = make(**config)
        self.game, self.render_mode = self._env.game, self._env.render_mode
        self.metadata = dict(self._env.metadata)
        self.agents, self.possible_agents = list(AGENTS), list(AGENTS)
        self.observation_spaces = {agent: self._new_observation_space(agent) for agent in AGENTS}
        self.action_spaces = self._env.action_spaces
        self._has_moved: set[str] = set()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        """Start a game, from `options["position"]` if given."""
        env, seed = self._env, any_seed(seed)
        env.reset(seed and short_seed(seed), dict(reset_options(options, "position")))
        super().reset(seed=seed)
        self._has_moved = set()
        mover = env.agent_selection
        return self._observe(mover), {mover: dict(env.infos[mover])}

    def step(self, action_dict: dict[str, int]) -> Any:
        """Play the mover's action. An agent is paid all it has earned when it next observes."""
        env = self._env
        if not env.agents or any([*env.terminations.values(), *env.truncations.values()]):
            raise ResetNeededError("No game is under way. Call reset() first.")
        mover = env.agent_selection
        if not isinstance(action_dict, Mapping) or mover not in action_dict:
            raise IllegalActionError(
                f"{mover} is to move, so give {{{mover!r}: action}}, not {brief(action_dict)}."
            )
        for idle in action_dict.keys() - {mover}:
            warnings.warn(f"{brief(idle)} is not to move. Its action is not played.", stacklevel=2)
        env.step(action_dict[mover])
        self._has_moved.add(mover)
        over, cut = all(env.terminations.values()), all(env.truncations.values())
        # An agent that never had a turn has no episode to end.
        agents = sorted(self._has_moved) if over or cut else [env.agent_selection]
        rewards = {agent: env._cumulative_rewards[agent] for agent in agents}
        infos = {agent: dict(env.infos[agent]) for agent in agents}
        ends, cuts = (dict.fromkeys([*agents, "__all__"], each) for each in (over, cut))
        return self._observe(*agents), rewards, ends, cuts, infos

    def render(self) -> Any:
        """Text, pixels or a window, by the config's "render_mode"."""
        return self._env.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._env.close()

    def _new_observation_space(self, agent: str) -> spaces.Dict:
        seen: Any = self._env.observation_space(agent)
        mask = spaces.Box(0, 1, seen["action_mask"].shape, np.float32)
        return spaces.Dict({"observations": seen["observation"], "action_mask": mask})

    def _observe(self, *agents: str) -> dict[str, Any]:
        views = {agent: self._env.observe(agent) for agent in agents}
        return {
            agent: {
                "observations": view["observation"],
                "action_mask": view["action_mask"].astype(np.float32),
            }
            for agent, view in views.items()
        }
