"""Stable-Baselines3: the vector environment as a `VecEnv`."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from mancala_env.envs.one_seat import Opponents
from mancala_env.envs.resets import reset_options
from mancala_env.envs.vector_env import MancalaVectorEnv
from mancala_env.rules.game import GameLike
from mancala_env.support.arrays import Floats
from mancala_env.support.checks import brief, require, whole_number
from mancala_env.support.errors import InvalidArgumentError

__all__ = ["MancalaVecEnv"]

_VecEnv: Any = require("stable_baselines3.common.vec_env", "sb3").VecEnv

_ONE_GAMES_NAME = {name: f"single_{name}" for name in ("observation_space", "action_space")}
_METHODS_OF_ONE_GAME = ("action_masks", "render", "reset")


class MancalaVecEnv(_VecEnv):  # type: ignore[misc]
    """`num_envs` games of one seat, which behave as a `DummyVecEnv` of Gymnasium environments.

    The arguments are those of the vector environment. All games share their settings and their
    pool of opponents, so a call that would change those for some `indices` only is refused.
    """

    def __init__(self, game: GameLike, num_envs: int, **settings: Any) -> None:
        if "autoreset_mode" in settings:
            raise InvalidArgumentError("Leave out autoreset_mode: SB3 restarts a game at once.")
        self.env = MancalaVectorEnv(game, num_envs, autoreset_mode="same_step", **settings)
        super().__init__(
            self.env.num_envs, self.env.single_observation_space, self.env.single_action_space
        )
        self.metadata["render_fps"] = self.env.metadata["render_fps"]
        self._actions: Any = None

    def set_opponent(self, opponent: Opponents) -> None:
        """Play this opponent, or one drawn from this list, in the games that start from now on."""
        self.env.set_opponent(opponent)

    def set_options(self, options: Any = None) -> None:
        """Keep a dict such as {"position": position}, or one for each game, for the next reset."""
        if options is None or isinstance(options, Mapping):
            options = [options] * self.num_envs
        if not isinstance(options, Sequence) or len(options) != self.num_envs:
            raise InvalidArgumentError(
                f"options must be a dict or a list of {self.num_envs}, not {brief(options)}."
            )
        super().set_options([dict(reset_options(each, "position")) for each in options])

    def reset(self) -> Floats:
        """Start every game, with what was last given to `seed` and `set_options`."""
        positions = [options.get("position") for options in self._options]
        observation, info = self.env.reset(seed=self._seeds, options={"position": positions})
        self.reset_infos = _infos(info)
        self._reset_seeds()
        self._reset_options()
        return observation

    def step_async(self, actions: Any) -> None:
        """Keep `actions` [B] for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> Any:
        """Observations, rewards, ends and infos.

        A finished game restarts at once. Its info tells of the end, and `reset_infos` of the start.
        """
        observation, rewards, terminated, truncated, info = self.env.step(self._actions)
        infos, ended = _infos(info.get("final_info", info)), terminated | truncated
        for each, timed_out in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            each["TimeLimit.truncated"] = timed_out
        rows = np.flatnonzero(ended).tolist()
        for row, first in zip(rows, _infos(info, rows), strict=True):
            infos[row]["terminal_observation"] = info["final_obs"][row]
            self.reset_infos[row] = first
        return observation, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        """Close the environment."""
        self.env.close()

    def get_images(self) -> list[Any]:
        """A frame for each game."""
        if self.render_mode != "rgb_array":
            warnings.warn("There are no images without render_mode='rgb_array'.", stacklevel=2)
            return [None] * self.num_envs
        return list(self.env.render())

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """The attribute, as each game's own environment would have it."""
        rows = self._get_indices(indices)
        if attr_name == "position":
            return self.env.game.to_positions(self.env.states[rows])
        if attr_name in _METHODS_OF_ONE_GAME:
            return [partial(self._call_one, attr_name, row) for row in rows]
        return [getattr(self.env, _ONE_GAMES_NAME.get(attr_name, attr_name))] * len(rows)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Set an attribute, such as "opponent", which all games share."""
        if self._all_or_none(attr_name, indices):
            setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """Call a method. `action_masks`, `render` and `reset` act on each game, others on all."""
        if method_name == "step":
            raise InvalidArgumentError("The games step together. Call step(), not env_method().")
        rows = self._get_indices(indices)
        if method_name == "reset":
            return self._reset_rows(rows, *args, **kwargs)
        method = getattr(self.env, method_name)
        if method_name == "action_masks":
            return method(*args, **kwargs)[rows]
        if method_name == "render":
            frames = method(*args, **kwargs)
            return [frames[row] for row in rows]
        chosen = self._all_or_none(method_name, rows)
        return [method(*args, **kwargs)] * len(rows) if chosen else []

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """No game is an object of its own, so none is wrapped."""
        return [False for _ in self._get_indices(indices)]

    def _get_indices(self, indices: Any) -> list[int]:
        size = self.num_envs
        if indices is None:
            return list(range(size))
        listed = indices if isinstance(indices, Iterable) else [indices]
        return [whole_number("Each of indices", row, -size, size - 1) % size for row in listed]

    def _all_or_none(self, name: str, indices: Any) -> bool:
        """True if `indices` are all the games, and False if they are none."""
        count = len(set(self._get_indices(indices)))
        if 0 < count < self.num_envs:
            raise InvalidArgumentError(
                f"All games share {brief(name)}, so indices cannot pick some. Leave indices out, "
                "or use SB3's make_vec_env, whose games are separate."
            )
        return count > 0

    def _call_one(self, method_name: str, row: int, *args: Any, **kwargs: Any) -> Any:
        return self.env_method(method_name, *args, indices=row, **kwargs)[0]

    def _reset_rows(
        self, rows: list[int], *, seed: int | None = None, options: Any = None
    ) -> list[tuple[Floats, dict[str, Any]]]:
        chosen = {
            "position": reset_options(options, "position").get("position"),
            "reset_mask": np.isin(np.arange(self.num_envs), rows),
        }
        observation, info = self.env.reset(seed=[seed] * self.num_envs, options=chosen)
        return list(zip(observation[rows], _infos(info, rows), strict=True))


def _infos(info: dict[str, Any], rows: list[int] | slice = slice(None)) -> list[dict[str, Any]]:
    """The vector environment's `info` as a dict for each of `rows`."""
    columns = info["action_mask"][rows], info["seat"][rows].tolist(), info["illegal"][rows].tolist()
    return [
        {"action_mask": mask, "seat": seat, "illegal": illegal}
        for mask, seat, illegal in zip(*columns, strict=True)
    ]
