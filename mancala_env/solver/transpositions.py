"""Bounds on shares that the search has proved, kept in a fixed amount of memory.

The stall makes a share depend on `quiet`, so a bound is stored in one of two ways. If its proof
never met the stall, it holds whenever at least its *horizon* of moves is left. Otherwise it is
filed under its exact `quiet`. Keys are whole positions, so a lookup is never a false match.
"""

import numpy as np

from mancala_env.engine.board import total
from mancala_env.engine.random_play import scramble
from mancala_env.engine.state import STALL, State, holes_owned, seen_by
from mancala_env.jit import inlined
from mancala_env.support.arrays import Ints

THIS_QUIET_ONLY = 255
"""The horizon of a bound whose proof met the stall."""

_WAYS = 4
# An entry is two words, each with a row of holes in its low 49 bits. Above them the first has how
# many holes the mover owns, whether the entry is for one quiet only, and that quiet or else the
# horizon. The second has the lower and the upper bound.
_ROW_BITS = 49
_OWNED, _ONE_QUIET, _MOVES = _ROW_BITS, _ROW_BITS + 4, _ROW_BITS + 5
_LOWER, _UPPER = _ROW_BITS, _ROW_BITS + 7


def new_memory(megabytes: int) -> Ints:
    """An empty memory [buckets, 4, 2] of at most that size."""
    buckets = (megabytes << 20) // (_WAYS * 16)
    return np.zeros((1 << buckets.bit_length() - 1, _WAYS, 2), np.int64)


@inlined
def _squeeze(row: int) -> int:
    """A row of holes at seven bits each instead of eight."""
    row = row & 0x007F007F007F007F | (row & 0x00007F007F007F00) >> 1
    row = row & 0x00003FFF00003FFF | (row & 0x3FFF00003FFF0000) >> 2
    return row & 0x0FFFFFFF | (row & 0x0FFFFFFF00000000) >> 4


@inlined
def _find(memory: Ints, state: State, one_quiet: bool) -> tuple[int, int, int, int]:
    """The two key words, their bucket, and the way that holds them or -1."""
    board = seen_by(state, state.player)
    first = _squeeze(board.low) | holes_owned(state, state.player) << _OWNED
    second, key_bits = _squeeze(board.high), (1 << _MOVES) - 1
    if one_quiet:
        first, key_bits = first | 1 << _ONE_QUIET | state.quiet << _MOVES, -1
    bucket = scramble(first + scramble(second)) & len(memory) - 1
    for way in range(_WAYS):
        same = memory[bucket, way, 0] & key_bits == first
        if same and memory[bucket, way, 1] & (1 << _ROW_BITS) - 1 == second:
            return first, second, bucket, way
    return first, second, bucket, -1


@inlined
def _bounds(memory: Ints, bucket: int, way: int) -> tuple[int, int, int]:
    first, second = memory[bucket, way, 0], memory[bucket, way, 1]
    horizon = THIS_QUIET_ONLY if first >> _ONE_QUIET & 1 else first >> _MOVES
    return second >> _LOWER & 0x7F, second >> _UPPER, horizon


@inlined
def recall(memory: Ints, state: State, need: int) -> tuple[int, int, int]:
    """Lower and upper bounds on the mover's share, and their horizon: ones that settle whether it
    reaches `need` if there are any, and otherwise the trivial ones."""
    for kind in range(2):
        _, _, bucket, way = _find(memory, state, kind == 1)
        if way >= 0:
            lower, upper, horizon = _bounds(memory, bucket, way)
            if not lower < need <= upper and _holds(horizon, state):
                return lower, upper, horizon
    return 0, total(state.board), 0


@inlined
def _holds(horizon: int, state: State) -> bool:
    return horizon == THIS_QUIET_ONLY or horizon <= STALL - state.quiet


@inlined
def remember(memory: Ints, state: State, lower: int, upper: int, horizon: int, salt: int) -> None:
    """Add proved bounds to those known. A full bucket drops the entry that `salt` points at."""
    one_quiet = horizon == THIS_QUIET_ONLY
    first, second, bucket, way = _find(memory, state, one_quiet)
    if way >= 0:
        old_lower, old_upper, old_horizon = _bounds(memory, bucket, way)
        if _holds(old_horizon, state):
            lower, upper = max(lower, old_lower), min(upper, old_upper)
            horizon = max(horizon, old_horizon)
    else:
        way = salt % _WAYS
        for candidate in range(_WAYS):
            if memory[bucket, candidate, 0] == 0:
                way = candidate
    memory[bucket, way, 0] = first if one_quiet else first | horizon << _MOVES
    memory[bucket, way, 1] = second | lower << _LOWER | upper << _UPPER
