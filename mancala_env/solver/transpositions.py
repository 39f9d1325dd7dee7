"""Bounds on shares that the search has proved, kept in a fixed amount of memory.

The stall makes a share depend on `quiet`, so a bound is stored in one of two ways. If its proof
never met the stall, it holds whenever at least its *horizon* of moves is left. Otherwise it is
filed under its exact `quiet`. Keys are whole positions, so a lookup is never a false match.
"""

import numpy as np

from mancala_env.arrays import Ints
from mancala_env.jit import inlined
from mancala_env.rules.board import total
from mancala_env.rules.random_play import scramble
from mancala_env.rules.state import STALL, State, holes_owned, seen_by

THIS_QUIET_ONLY = 255
"""The horizon of a bound whose proof met the stall."""

_WAYS = 4
# An entry is two words. The first: six holes, the quiet it is filed under, the horizon.
# The second: six holes, the number that the mover owns, the lower and the upper bound.
_FIRST_KEY, _SECOND_KEY = (1 << 56) - 1, (1 << 52) - 1
_ANY_QUIET = 255


def new_memory(megabytes: int) -> Ints:
    """An empty memory [buckets, 4, 2] of at most that size."""
    buckets = (megabytes << 20) // (_WAYS * 16)
    return np.zeros((1 << buckets.bit_length() - 1, _WAYS, 2), np.int64)


@inlined
def _find(memory: Ints, state: State, quiet: int) -> tuple[int, int, int, int]:
    """The two key words, their bucket, and the way that holds them or -1."""
    board = seen_by(state, state.player)
    first = board.low | quiet << 48
    second = board.high | holes_owned(state, state.player) << 48
    bucket = scramble(first + scramble(second)) & len(memory) - 1
    for way in range(_WAYS):
        same = memory[bucket, way, 0] & _FIRST_KEY == first
        if same and memory[bucket, way, 1] & _SECOND_KEY == second:
            return first, second, bucket, way
    return first, second, bucket, -1


@inlined
def _bounds(memory: Ints, bucket: int, way: int) -> tuple[int, int, int]:
    word = memory[bucket, way, 1]
    return word >> 52 & 63, word >> 58 & 63, memory[bucket, way, 0] >> 56 & 255


@inlined
def recall(memory: Ints, state: State, need: int) -> tuple[int, int, int]:
    """Lower and upper bounds on the mover's share, and their horizon: ones that settle whether it
    reaches `need` if there are any, and otherwise the trivial ones."""
    for quiet in (_ANY_QUIET, state.quiet):
        _, _, bucket, way = _find(memory, state, quiet)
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
    quiet = state.quiet if horizon == THIS_QUIET_ONLY else _ANY_QUIET
    first, second, bucket, way = _find(memory, state, quiet)
    if way >= 0:
        old_lower, old_upper, old_horizon = _bounds(memory, bucket, way)
        if _holds(old_horizon, state):
            lower, upper = max(lower, old_lower), min(upper, old_upper)
            horizon = max(horizon, old_horizon)
    else:
        way = salt % _WAYS
        for candidate in range(_WAYS):
            if memory[bucket, candidate, 1] == 0:
                way = candidate
    memory[bucket, way, 0] = first | horizon << 56
    memory[bucket, way, 1] = second | lower << 52 | upper << 58
