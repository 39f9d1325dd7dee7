"""The Gymnasium vector environment: many games of one seat, without a loop over them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mancala_env.arrays import Bools, Doubles, Floats, Ints, States
from mancala_env.checks import MAX_SEED, one_of, optional_seed
from mancala_env.envs.one_seat import OneSeat, Opponents
from mancala_env.errors import InvalidArgumentError
from mancala_env.render.view import FRAMES_PER_SECOND, View
from mancala_env.rules import packing
from mancala_env.rules.game import Game

_AUTORESET = {"next_step": AutoresetMode.NEXT_STEP, "same_step": AutoresetMode.SAME_STEP}
_RENDER_MODES = ["ansi", "rgb_array"]


class MancalaVectorEnv(VectorEnv[Floats, Any, Any]):
    """`num_envs` copies of `MancalaGymEnv`, with its arguments. Opponents move for all at once.

    Under `NEXT_STEP` a finished game shows its last observation and an empty mask, and its next
    action is ignored. Under `SAME_STEP` it restarts at once, and `info["final_obs"]` has the end.
    """

    def __init__(
        self,
        game: Game | str,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self._games = OneSeat(game, num_envs, **settings)
        self.game, self.num_envs = self._games.game, self._games.size
        self._every_row = np.ones(self.num_envs, np.bool_)
        spelled = {mode.value: name for name, mode in _AUTORESET.items()}
        asked = getattr(autoreset_mode, "value", autoreset_mode)
        mode = _AUTORESET[one_of("autoreset mode", spelled.get(str(asked), asked), _AUTORESET)]
        self._same_step = mode == AutoresetMode.SAME_STEP
        self.metadata = {
            "autoreset_mode": mode,
            "render_modes": _RENDER_MODES,
            "render_fps": FRAMES_PER_SECOND,
        }
        self._view = View(
            self.game, render_mode and one_of("render mode", render_mode, _RENDER_MODES)
        )
        self.render_mode = self._view.mode
        self.single_observation_space = spaces.Box(0, 1, (self.game.observation_size,), np.float32)
        self.single_action_space = spaces.Discrete(self.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def states(self) -> States:
        """A copy of the current positions [B, 18]."""
        self._games.require_started()
        return packing.unpack(self._games.table.games)

    def set_opponent(self, opponent: Opponents) -> None:
        """Play this opponent, or one drawn from this list, in the games that start from now on."""
        self._games.set_opponent(opponent)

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
        """Start every game, or those in `options["reset_mask"]`. Row `i` is seeded `seed + i`."""
        start = self._games.terms.start(options)
        rows = self._rows_to_reset((options or {}).get("reset_mask"))
        self._seed_rows(seed, rows)
        self._games.restart(rows, start)
        return self._look(np.zeros(self.num_envs, np.bool_))

    def step(self, actions: Any) -> tuple[Floats, Doubles, Bools, Bools, dict[str, Any]]:
        """Play `actions` [B] and the replies. After an illegal-action error no row has changed."""
        games, table = self._games, self._games.table
        games.require_started()
        rewards, forfeited, was_over = games.step(
            packing.as_actions(actions, self.num_envs, self.game.num_actions)
        )
        terminated = table.over ^ was_over
        (restarting,) = (terminated if self._same_step else was_over).nonzero()
        ends: dict[str, Any] = {}
        if self._same_step and len(restarting):
            last_observation, last_info = self._look(forfeited, terminated)
            ends = _marked({"final_obs": last_observation, "final_info": last_info}, terminated)
        if len(restarting):
            games.restart(restarting)
        observation, info = self._look(forfeited)
        return observation, rewards, terminated, np.zeros(self.num_envs, np.bool_), info | ends

    def render(self) -> tuple[Any, ...]:
        """One frame for each game."""
        return tuple(map(self._view.render, self.game.to_positions(self.states)))

    def _seed_rows(self, seed: int | Sequence[int | None] | None, rows: Ints) -> None:
        listed = {}
        if isinstance(seed, Sequence):
            if len(seed) != self.num_envs:
                raise InvalidArgumentError(f"Give one seed or {self.num_envs}, not {len(seed)}.")
            listed = {
                row: s for row in rows.tolist() if (s := optional_seed(seed[row])) is not None
            }
            seed = None
        if seed is not None or not self._games.started:
            super().reset(seed=optional_seed(seed))
            first = int(self.np_random.integers(2**63) if seed is None else seed)
            self._games.seed([(first + row) & MAX_SEED for row in rows.tolist()], rows)
        if listed:
            self._games.seed(list(listed.values()), np.array(list(listed)))

    def _rows_to_reset(self, reset_mask: object) -> Ints:
        if reset_mask is None:
            return self._games.rows
        self._games.require_started()
        chosen = np.asarray(reset_mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise InvalidArgumentError(f"reset_mask must be {self.num_envs} booleans.")
        return np.flatnonzero(chosen)

    def _look(self, forfeited: Bools, rows: Bools | None = None) -> tuple[Floats, dict[str, Any]]:
        observation, mask = self._games.observe()
        self._legal = mask.view(np.bool_).copy()
        info = {"action_mask": mask, "seat": self._games.table.seat.copy(), "illegal": forfeited}
        return observation, _marked(info, self._every_row if rows is None else rows)


def _marked(info: dict[str, Any], rows: Bools) -> dict[str, Any]:
    """`info` with Gymnasium's "_key" entries, which say in which `rows` [B] a key is set."""
    return info | {f"_{key}": rows.copy() for key in info}
