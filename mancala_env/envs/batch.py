"""Many games at once, both seats the caller's, stepped by one compiled call."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mancala_env.engine import batched, lockstep
from mancala_env.engine.random_play import MAX_OPENING_MOVES, random_opening
from mancala_env.engine.rules import Rules
from mancala_env.engine.storage import (
    BLOCK,
    FIELDS,
    PLAYER,
    column,
    from_blocks,
    get,
    put,
    store,
    to_blocks,
)
from mancala_env.envs.referee import verdict_on
from mancala_env.envs.terms import Terms
from mancala_env.jit import compiled
from mancala_env.rules import packing
from mancala_env.rules.game import Game, GameLike
from mancala_env.rules.observation import encode_block
from mancala_env.support.arrays import (
    Bools,
    Columns,
    ColumnWord,
    Doubles,
    Floats,
    Ints,
    Mask,
    Packed,
    PackedWord,
    PositionRows,
)
from mancala_env.support.checks import MAX_BATCH, whole_number
from mancala_env.support.errors import InvalidArgumentError, ResetNeededError
from mancala_env.support.memory import explained_memory, require_memory

MAX_THREADS = 256

# Below this, waking a thread costs more than it saves.
_ROWS_PER_THREAD = 4096
# Larger observations are finished in parts, with Ctrl-C heard between them.
_BLOCKS_AT_ONCE = 64

_FLOAT, _BYTE = np.dtype(np.float32), np.dtype(np.int8)
_COLUMN, _PACKED = np.dtype(ColumnWord), np.dtype(PackedWord)
_INT, _BOOL = np.dtype(np.int64), np.dtype(np.bool_)

_Outputs = tuple[Floats, Mask, Ints, Floats, Bools, Floats, Bools, Columns, Packed]


@dataclass(slots=True, eq=False)
class BatchStep:
    """What a step of B games gives. The arrays are new each time.

    Attributes:
        observation: float32 [B, F], for the player to move.
        action_mask: int8 [B, A].
        player: int64 [B], who is to move.
        rewards: float32 [B, 2], indexed by seat.
        terminated: bool [B]. Such a row has restarted: the three arrays above show the new game.
        discount: float32 [B]: +1 if the same player moves again, -1 if the other does, 0 at the
            end. A mover's return is their reward plus this times the next mover's return.
        illegal: bool [B], whether the action forfeited the game.
    """

    observation: Floats
    action_mask: Mask
    player: Ints
    rewards: Floats
    terminated: Bools
    discount: Floats
    illegal: Bools
    _games: Columns = field(repr=False)
    _ended: Packed = field(repr=False)
    _game: Game = field(repr=False)

    @property
    def final_states(self) -> PositionRows:
        """int32 [B, S]: how each terminated game ended. Other rows hold their current position."""
        current = from_blocks(self._games, len(self._ended))
        current[self.terminated] = self._ended[self.terminated]
        return packing.unpack(self._game.rules, current)


class BatchEnv:
    """`size` games that restart themselves, with both seats yours.

    Args:
        game: A game, its name or a task.
        size: B, the number of games.
        seed: Draws the random starts.
        threads: How many threads may share a large batch. Results do not depend on it.
        **options: The game's options. The other arguments are as in `make`.
    """

    def __init__(
        self,
        game: GameLike,
        size: int,
        *,
        seed: int | None = None,
        start: str | None = None,
        opening_moves: int = 0,
        observation: str | None = None,
        reward: str | None = None,
        illegal: str = "forfeit",
        threads: int = 1,
        **options: Any,
    ) -> None:
        terms = Terms(game, start, observation, reward, illegal, options)
        self._size = whole_number("The batch size", size, 1, MAX_BATCH)
        self._needs = (self._size * terms.bytes_per_game, f"stepping {self._size:,} games")
        require_memory(*self._needs)
        self._terms = terms
        self._opening_moves = whole_number("opening_moves", opening_moves, 0, MAX_OPENING_MOVES)
        threads = whole_number("threads", threads, 1, MAX_THREADS)
        parts = max(1, min(threads, self.size // _ROWS_PER_THREAD))
        blocks = -(-self.size // BLOCK)
        self._parts = [(blocks * i // parts, blocks * (i + 1) // parts) for i in range(parts)]
        self._streams = terms.new_streams(seed, self.size)
        self._games: Columns | None = None
        # Looked up once, since every microsecond is 3% of a step of a thousand games.
        game, seen = terms.game, terms.encoding.size
        self._settings = (game.rules, terms.dense, self._opening_moves)
        self._widths, self._is_counts = (seen, game.num_actions), seen == game.observation_size

    @property
    def game(self) -> Game:
        """The rules."""
        return self._terms.game

    @property
    def size(self) -> int:
        """B, the number of games."""
        return self._size

    @property
    def states(self) -> PositionRows:
        """A copy of the current positions [B, S]."""
        return packing.unpack(self.game.rules, from_blocks(self._started(), self.size))

    def reset(self, states: ArrayLike | None = None, *, seed: int | None = None) -> BatchStep:
        """Start every game, from `states` [B, S] if given. `seed` draws random starts afresh."""
        games = None if states is None else packing.pack(self.game.rules, states)
        if games is not None and len(games) != self.size:
            raise InvalidArgumentError(
                f"states must have {self.size} rows, one for each game, not {len(games)}."
            )
        if seed is not None:
            self._streams = self._terms.new_streams(seed, self.size)
        if games is None:
            opening = (self._terms.dealt, self._opening_moves)
            games = batched.random_openings(self.game.rules, *opening, self._streams)
        self._games, self._paid = to_blocks(games), np.zeros(self.size)
        return BatchStep(
            *self._terms.encoding.encode(games),
            player=column(games, PLAYER),
            rewards=np.zeros((self.size, 2), np.float32),
            terminated=np.zeros(self.size, np.bool_),
            discount=np.ones(self.size, np.float32),
            illegal=np.zeros(self.size, np.bool_),
            _games=self._games,
            _ended=games,
            _game=self.game,
        )

    def step(self, actions: ArrayLike) -> BatchStep:
        """Play `actions` [B], one for each game's mover. After an error no row has changed."""
        games, size, game = self._started(), self._size, self._terms.game
        features, moves = self._widths
        checked = packing.as_actions(actions, size, moves)
        if self._terms.raises:
            packing.check_legal(game.rules, from_blocks(games, size), checked)
        if game.meter:
            game.meter.count(size)
        try:
            out: _Outputs = (
                np.empty((size, features), _FLOAT),
                np.empty((size, moves), _BYTE),
                np.empty(size, _INT),
                np.empty((size, 2), _FLOAT),
                np.empty(size, _BOOL),
                np.empty(size, _FLOAT),
                np.empty(size, _BOOL),
                np.empty(games.shape, _COLUMN),
                np.empty((size, FIELDS), _PACKED),
            )
        except MemoryError:
            with explained_memory(*self._needs):  # Too slow to enter on every step.
                raise
        if len(self._parts) == 1:
            forfeits = self._step_blocks(games, checked, out, 0, len(games))
        else:
            work = functools.partial(self._step_blocks, games, checked, out)
            helpers = [_thread_pool(os.getpid()).submit(work, *part) for part in self._parts[1:]]
            forfeits = work(*self._parts[0]) + sum(helper.result() for helper in helpers)
        step = BatchStep(*out, game)
        self._games = step._games
        if forfeits:
            self._terms.warn_of_forfeit()
        return step

    def _step_blocks(
        self, games: Columns, actions: Ints, out: _Outputs, start: int, end: int
    ) -> int:
        dealt, paid = self._terms.dealt, self._paid
        forfeits = _step(
            *self._settings, dealt, games, actions, paid, self._streams, out, start, end
        )
        if not self._is_counts:
            seen, _, player, *_, after, _ = out
            for first in range(start, end, _BLOCKS_AT_ONCE):
                last = min(first + _BLOCKS_AT_ONCE, end)
                rows = slice(first * BLOCK, last * BLOCK)
                packed = from_blocks(after[first:last], len(player[rows]))
                self._terms.encoding.complete(packed, player[rows], seen[rows])
        return forfeits

    def _started(self) -> Columns:
        if self._games is None:
            raise ResetNeededError("No game has started. Call reset() first.")
        return self._games


make_batch = BatchEnv


@functools.cache
def _thread_pool(process: int) -> ThreadPoolExecutor:
    """One pool for each `process`, since threads do not survive a fork. Nor does Numba's OpenMP."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix=f"mancala-{process}")


@compiled
def _step(
    rules: Rules,
    dense: bool,
    opening_moves: int,
    dealt: bool,
    games: Columns,
    actions: Ints,
    paid: Doubles,
    streams: Ints,
    out: _Outputs,
    start: int,
    end: int,
) -> int:
    """Step blocks `start` to `end` into `out`, ordered as `BatchStep`. Returns the forfeits."""
    observation, mask, player, rewards, terminated, discount, illegal, next_games, ended = out
    forfeits = 0
    for number in range(start, end):
        first = number * BLOCK
        last, before, after = min(first + BLOCK, len(actions)), games[number], next_games[number]
        lockstep.play(rules, before, actions[first:last], after, illegal[first:last])
        # A short loop without branches runs on vector instructions.
        movers, discounts = player[first:last], discount[first:last]
        for at in range(last - first):
            movers[at] = mover = get(rules, after, at).player
            discounts[at] = 1 - 2 * (mover ^ get(rules, before, at).player)
        rewards[first:last].fill(0)
        terminated[first:last].fill(False)
        for at in range(last - first):
            row, state = np.uint64(first + at), get(rules, after, at)
            over, worth = verdict_on(rules, dense, state, illegal[row])
            if over or dense:
                rewards[row, 0], rewards[row, 1] = worth - paid[row], paid[row] - worth
                terminated[row], paid[row] = over, worth
            if over:
                store(ended, first + at, state)
                state = random_opening(rules, dealt, opening_moves, streams, first + at)
                put(after, at, state)
                paid[row], discount[row], player[row] = 0, 0, state.player
                forfeits += illegal[row]
        encode_block(rules, after, observation, mask, first, last - first)
    return forfeits
