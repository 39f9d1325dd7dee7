"""Many games at once, both seats the caller's, stepped by one compiled call."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mancala_env.arrays import Bools, Doubles, Floats, Ints, Mask, Packed, States
from mancala_env.checks import MAX_BATCH, optional_seed, whole_number
from mancala_env.envs.rewards import worth, worth_after_forfeit
from mancala_env.envs.terms import Terms
from mancala_env.errors import InvalidArgumentError, ResetNeededError
from mancala_env.jit import compiled, inlined
from mancala_env.rules import batched, lockstep, packing
from mancala_env.rules.columns import (
    BLOCK,
    Blocks,
    Columns,
    copy_games,
    from_blocks,
    get,
    put,
    to_blocks,
)
from mancala_env.rules.game import Game, observe_packed
from mancala_env.rules.kernel import Rules
from mancala_env.rules.observation import encode_columns
from mancala_env.rules.random_play import MAX_OPENING_MOVES, new_streams, random_opening
from mancala_env.rules.state import PACKED_PLAYER, PACKED_SIZE, is_legal, is_over, store

MAX_THREADS = 256

# Below this, waking a thread costs more than it saves.
_ROWS_PER_THREAD = 4096

_FLOAT, _BYTE = np.dtype(np.float32), np.dtype(np.int8)
_INT, _BOOL = np.dtype(np.int64), np.dtype(np.bool_)

_Outputs = tuple[Floats, Mask, Ints, Floats, Bools, Floats, Bools, Blocks, Packed]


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
    _games: Blocks = field(repr=False)
    _ended: Packed = field(repr=False)

    @property
    def final_states(self) -> States:
        """int32 [B, 18]: how each terminated game ended. Other rows hold their current position."""
        current = from_blocks(self._games, len(self._ended))
        return packing.unpack(np.where(self.terminated[:, None], self._ended, current))


class BatchEnv:
    """`size` games in lockstep. Get one from `make_batch`."""

    def __init__(
        self, terms: Terms, size: int, seed: int | None, opening_moves: int, threads: int
    ) -> None:
        self.game = terms.game
        self.size = whole_number("The batch size", size, 1, MAX_BATCH)
        self._terms = terms
        self._opening_moves = whole_number("opening_moves", opening_moves, 0, MAX_OPENING_MOVES)
        threads = whole_number("threads", threads, 1, MAX_THREADS)
        parts = max(1, min(threads, self.size // _ROWS_PER_THREAD))
        blocks = -(-self.size // BLOCK)
        self._parts = [(blocks * i // parts, blocks * (i + 1) // parts) for i in range(parts)]
        self._settings = (*self.game.rules, int(terms.dense), self._opening_moves)
        self._streams = new_streams(np.random.default_rng(optional_seed(seed)), self.size)
        self._games: Blocks | None = None

    @property
    def states(self) -> States:
        """A copy of the current positions [B, 18]."""
        return packing.unpack(from_blocks(self._started(), self.size))

    def reset(self, states: ArrayLike | None = None, *, seed: int | None = None) -> BatchStep:
        """Start every game, from `states` [B, 18] if given. `seed` draws the openings afresh."""
        games = None if states is None else packing.pack(self.game.rules, states)
        if games is not None and len(games) != self.size:
            raise InvalidArgumentError(
                f"states must have {self.size} rows, one for each game, not {len(games)}."
            )
        if optional_seed(seed) is not None:
            self._streams = new_streams(np.random.default_rng(seed), self.size)
        if games is None:
            games = batched.random_openings(self.game.rules, self._opening_moves, self._streams)
        self._games, self._paid = to_blocks(games), np.zeros(self.size)
        return BatchStep(
            *observe_packed(self.game, games),
            player=games[:, PACKED_PLAYER].copy(),
            rewards=np.zeros((self.size, 2), np.float32),
            terminated=np.zeros(self.size, np.bool_),
            discount=np.ones(self.size, np.float32),
            illegal=np.zeros(self.size, np.bool_),
            _games=self._games,
            _ended=games,
        )

    def step(self, actions: ArrayLike) -> BatchStep:
        """Play `actions` [B], one for each game's mover. After an error no row has changed."""
        games, size, game = self._started(), self.size, self.game
        checked = packing.as_actions(actions, size, game.num_actions)
        if self._terms.raises:
            packing.check_legal(from_blocks(games, size), checked)
        out: _Outputs = (
            np.empty((size, game.observation_size), _FLOAT),
            np.empty((size, game.num_actions), _BYTE),
            np.empty(size, _INT),
            np.empty((size, 2), _FLOAT),
            np.empty(size, _BOOL),
            np.empty(size, _FLOAT),
            np.empty(size, _BOOL),
            np.empty(games.shape, _INT),
            np.empty((size, PACKED_SIZE), _INT),
        )
        arguments = (self._settings, games, checked, self._paid, self._streams, out)
        if len(self._parts) == 1:
            forfeits = _step(*arguments, 0, len(games))
        else:
            pool = _thread_pool(os.getpid())
            helpers = [pool.submit(_step, *arguments, *part) for part in self._parts[1:]]
            forfeits = _step(*arguments, *self._parts[0]) + sum(h.result() for h in helpers)
        step = BatchStep(*out)
        self._games = step._games
        if forfeits:
            self._terms.warn_of_forfeit()
        return step

    def _started(self) -> Blocks:
        if self._games is None:
            raise ResetNeededError("No game has started. Call reset() first.")
        return self._games


def make_batch(
    game: Game | str,
    size: int,
    *,
    seed: int | None = None,
    opening_moves: int = 0,
    reward: str = "outcome",
    illegal: str = "forfeit",
    threads: int = 1,
    **options: Any,
) -> BatchEnv:
    """`size` games that restart themselves, with both seats yours.

    Args:
        game: A game or its name.
        size: B, the number of games.
        seed: Draws the openings.
        opening_moves: How many random moves begin each game.
        reward: As in `make`.
        illegal: As in `make`.
        threads: How many threads may share a large batch. Results do not depend on it.
        **options: The game's options.
    """
    return BatchEnv(Terms(game, reward, illegal, options), size, seed, opening_moves, threads)


@functools.cache
def _thread_pool(process: int) -> ThreadPoolExecutor:
    """One pool for each `process`, since threads do not survive a fork. Nor does Numba's OpenMP."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix=f"mancala-{process}")


@compiled
def _step(
    settings: tuple[int, ...],
    games: Blocks,
    actions: Ints,
    paid: Doubles,
    streams: Ints,
    out: _Outputs,
    start: int,
    end: int,
) -> int:
    """Step blocks `start` to `end` into `out`, ordered as `BatchStep`. Returns the forfeits."""
    observation, mask, player, rewards, terminated, discount, illegal, next_games, ended = out
    game, max_rounds, last_opening, dense, opening_moves = settings
    rules, forfeits = Rules(game, max_rounds, last_opening), 0
    for number in range(start, end):
        first = number * BLOCK
        block = slice(first, min(first + BLOCK, len(actions)))
        after, movers, offences = next_games[number], player[block], illegal[block]
        copy_games(games[number], after, len(movers))
        forfeits += _note_movers(after, actions[block], movers, offences)
        lockstep.play(rules, after, actions[block])
        _pay(rules, dense > 0, after, movers, offences, paid[block], rewards[block])
        _pass_turns(after, offences, movers, terminated[block], discount[block])
        for row in range(block.start, block.stop):
            if terminated[np.uint64(row)]:
                store(ended, row, get(after, row - first))
                state = random_opening(rules, opening_moves, streams, row)
                put(after, row - first, state)
                paid[row], discount[row], player[row] = 0, 0, state.player
        encode_columns(rules, after, movers, observation[block], mask[block])
    return forfeits


@inlined
def _note_movers(games: Columns, actions: Ints, movers: Ints, illegal: Bools) -> int:
    """Fill `movers` and `illegal`, and count the illegal actions."""
    forfeits = 0
    for row in range(len(actions)):
        state = get(games, row)
        offends = not is_legal(state, actions[row])
        movers[row], illegal[row] = state.player, offends
        forfeits += offends
    return forfeits


@inlined
def _pay(
    rules: Rules,
    dense: bool,
    after: Columns,
    movers: Ints,
    illegal: Bools,
    paid: Doubles,
    rewards: Floats,
) -> None:
    for row in range(len(illegal)):
        state = get(after, row)
        rewards[row, 0] = rewards[row, 1] = 0
        if dense or illegal[row] or is_over(state):
            total = worth_after_forfeit(movers[row]) if illegal[row] else worth(rules, dense, state)
            rewards[row, 0], rewards[row, 1] = total - paid[row], paid[row] - total
            paid[row] = total


@inlined
def _pass_turns(
    after: Columns, illegal: Bools, player: Ints, terminated: Bools, discount: Floats
) -> None:
    """`player` comes holding who moved, and is left holding who is next."""
    for row in range(len(illegal)):
        state = get(after, row)
        terminated[row] = is_over(state) | illegal[row]
        discount[row] = 1 - 2 * (state.player ^ player[row])
        player[row] = state.player
