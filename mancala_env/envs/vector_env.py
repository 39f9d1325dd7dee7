"""The Gymnasium vector environment: many games of one seat, without a loop over them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mancala_env.envs.resets import any_seed, reset_options, short_seed
from mancala_env.envs.seat_env import SeatEnv
from mancala_env.render.view import FRAMES_PER_SECOND, View
from mancala_env.rules import packing
from mancala_env.rules.game import GameLike
from mancala_env.rules.position import Position
from mancala_env.support.arrays import Bools, Doubles, Floats, Ints, Packed, PositionRows
from mancala_env.support.checks import MAX_SEED, is_integer, one_of, whole_number
from mancala_env.support.errors import InvalidArgumentError, ResetNeededError

_AUTORESET = {mode.name.lower(): mode for mode in AutoresetMode}
_RENDER_MODES = ["ansi", "rgb_array"]


class MancalaVectorEnv(SeatEnv, VectorEnv[Floats, Any, Any]):
    """`num_envs` copies of `MancalaGymEnv`, with its arguments. Opponents move for all at once.

    Under `NEXT_STEP` a finished game shows its last observation and an empty mask, and its next
    action is ignored. Under `SAME_STEP` it restarts at once, and `info["final_obs"]` has the end.
    Under `DISABLED` you restart it, with `options["reset_mask"]`.

    `max_episode_steps` truncates each game as Gymnasium's `TimeLimit` does.
    """

    def __init__(
        self,
        game: GameLike,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(game, num_envs, **settings)
        self.num_envs = self._games.size
        self._every_row = np.ones(self.num_envs, np.bool_)
        spelled = {mode.value: name for name, mode in _AUTORESET.items()}
        asked = getattr(autoreset_mode, "value", autoreset_mode)
        mode = _AUTORESET[one_of("autoreset mode", spelled.get(str(asked), asked), _AUTORESET)]
        self.autoreset_mode = mode
        self._same_step = mode == AutoresetMode.SAME_STEP
        self._manual = mode == AutoresetMode.DISABLED
        self._step_limit = _step_limit(max_episode_steps)
        self._steps = np.zeros(self.num_envs, np.int64)
        self.metadata = {
            "autoreset_mode": mode,
            "render_modes": _RENDER_MODES,
            "render_fps": FRAMES_PER_SECOND,
        }
        if render_mode is not None:
            one_of("render mode", render_mode, _RENDER_MODES)
        self._view = View(self.game, render_mode)
        self.render_mode = self._view.mode
        self.single_observation_space, self.single_action_space = self._new_spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def states(self) -> PositionRows:
        """A copy of the current positions [B, S]."""
        self._games.require_started()
        return packing.unpack(self.game.rules, self._games.seats.games)

    def action_masks(self) -> Bools:
        """Which actions [B, A] are legal now."""
        self._games.require_started()
        return self._legal.copy()

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Floats, dict[str, Any]]:
        """Start every game, or those in `options["reset_mask"]`. Row `i` is seeded `seed + i`.

        `seed` and `options["position"]` may each be a list with an entry, or None, for each row.
        """
        asked = reset_options(options, "position", "reset_mask")
        chosen = self._rows_to_reset(asked.get("reset_mask"))
        rows = np.flatnonzero(chosen)
        starts = self._starts(asked.get("position"), rows)
        self._seed_rows(seed, rows)
        for their_rows, start in starts:
            self._games.restart(their_rows, start)
        self._steps[rows] = 0
        return self._look(np.zeros(self.num_envs, np.bool_), chosen)

    def step(self, actions: Any) -> tuple[Floats, Doubles, Bools, Bools, dict[str, Any]]:
        """Play `actions` [B] and the replies. After an illegal-action error no row has changed."""
        games, seats = self._games, self._games.seats
        games.require_started()
        if self._manual and seats.over.any():
            raise ResetNeededError(
                f"The game in row {seats.over.argmax()} is over, and autoreset is disabled. "
                "Call reset(options={'reset_mask': terminated | truncated}) first."
            )
        rewards, forfeited, was_over = games.step(
            packing.as_actions(actions, self.num_envs, self.game.num_actions)
        )
        ended = terminated = seats.over ^ was_over
        if self._step_limit:
            self._steps += 1
            self._steps[was_over], rewards[was_over] = 0, 0
            truncated = self._steps >= self._step_limit
            ended = terminated | truncated
        else:
            truncated = np.zeros(self.num_envs, np.bool_)
        (restarting,) = (ended if self._same_step else was_over).nonzero()
        ends: dict[str, Any] = {}
        if self._same_step and len(restarting):
            last_observation, last_info = self._look(forfeited, ended)
            ends = _marked({"final_obs": last_observation, "final_info": last_info}, ended)
            forfeited = np.zeros(self.num_envs, np.bool_)
        if len(restarting):
            games.restart(restarting)
        observation, info = self._look(forfeited, self._every_row)
        if self._step_limit:
            self._steps[restarting] = 0
            seats.over[self._steps >= self._step_limit] = True
        info |= ends
        return observation, rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...]:
        """One frame for each game."""
        return tuple(map(self._view.render, self.game.to_positions(self.states)))

    def _per_row(self, what: str, given: object) -> Sequence[Any] | None:
        """`given` if it is a list with an entry for each row, or None if it is one for all."""
        entries = given.tolist() if isinstance(given, np.ndarray) else given
        if not isinstance(entries, Sequence) or isinstance(entries, str | Position):
            return None
        if len(entries) != self.num_envs:
            raise InvalidArgumentError(f"Give one {what} or {self.num_envs}, not {len(entries)}.")
        return entries

    def _starts(self, position: object, rows: Ints) -> list[tuple[Ints, Packed | None]]:
        """Groups of `rows`, each with its checked start."""
        start, listed = self._games.terms.start, self._per_row("position", position)
        if listed is None:
            return [(rows, start(position))]
        given = np.array([listed[row] is not None for row in rows], np.bool_)
        own = [(np.array([row]), start(listed[row])) for row in rows[given]]
        return own if given.all() else [(rows[~given], None), *own]

    def _seed_rows(self, seed: object, rows: Ints) -> None:
        listed = self._per_row("seed", seed)
        asked = {} if listed is None else {row: any_seed(listed[row]) for row in rows.tolist()}
        own = {row: short_seed(value) for row, value in asked.items() if value is not None}
        super().reset(seed=any_seed(seed) if listed is None else None)
        if (first := self._next_seed()) is not None:
            self._games.seed([(first + row) & MAX_SEED for row in rows.tolist()], rows)
        if own:
            self._games.seed(list(own.values()), np.array(list(own)))

    def _rows_to_reset(self, reset_mask: object) -> Bools:
        if reset_mask is None:
            return self._every_row
        chosen = np.asarray(reset_mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise InvalidArgumentError(f"reset_mask must be {self.num_envs} booleans.")
        if not chosen.all():
            self._games.require_started()
        return chosen

    def _look(self, forfeited: Bools, rows: Bools) -> tuple[Floats, dict[str, Any]]:
        observation, mask = self._games.observe()
        self._legal = mask.view(np.bool_).copy()
        info = {"action_mask": mask, "seat": self._games.seats.seat.copy(), "illegal": forfeited}
        return observation, _marked(info, rows)


def _step_limit(limit: object) -> int:
    """0 for no limit, which `gymnasium.make` spells None or -1."""
    if limit is None or (is_integer(limit) and limit == -1):
        return 0
    return whole_number("max_episode_steps", limit, 1, 2**63 - 1)


def _marked(info: dict[str, Any], rows: Bools) -> dict[str, Any]:
    """Add Gymnasium's "_key" entries to `info`, which say in which `rows` [B] a key is set."""
    for key in tuple(info):
        info["_" + key] = rows.copy()
    return info
