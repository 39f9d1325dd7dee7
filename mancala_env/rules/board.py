"""The twelve holes, one byte each in two integers, so that a whole lap is one addition.

Two habits keep the kernel fast. It chooses by arithmetic where a branch would be unpredictable, and
it indexes with `np.uint64`, which spares Numba's test for negative indices.
"""

from typing import NamedTuple

import numpy as np

from mancala_env.jit import inlined

HOLES = 12
ROW = 6
COUNTERS = 48

_ONES = 0x01_01_01_01_01_01
_ROW_BITS = 8 * ROW
_FULL_ROW = (1 << _ROW_BITS) - 1


class Board(NamedTuple):
    """Holes 0-5 in the bytes of `low` and holes 6-11 in those of `high`, lowest byte first."""

    low: int
    high: int


class Lap(NamedTuple):
    """What one lap did. If it `relays`, the next one lifts the hole at `landing`."""

    board: Board
    landing: int
    taken: int
    relays: bool


def _spread(after: int, counters: int) -> tuple[int, int, int]:
    """The board made by dropping `counters` one by one after a hole, and the last hole reached."""
    bits = sum(1 << 8 * ((after + step) % HOLES) for step in range(1, counters + 1))
    return bits & _FULL_ROW, bits >> _ROW_BITS, (after + counters) % HOLES


# Indexed [counters, hole]. Rows of 16 and entries of 4 make an address two shifts.
_SPREAD = np.array([[(*_spread(h, n), 0) for h in range(16)] for n in range(COUNTERS + 1)])
_ARCS = np.array([[_spread(h - 1, n)[:2] for h in range(16)] for n in range(HOLES + 1)])
_ALL_BUT = np.roll(_ARCS[HOLES - 1, :HOLES], -1, axis=0) * 0xFF


@inlined
def count(board: Board, hole: int) -> int:
    """The counters in one hole."""
    in_high = (ROW - 1 - hole) >> 63  # All ones or all zeros: a branch here would be a coin toss.
    row = board.low ^ (board.low ^ board.high) & in_high
    return (row >> 8 * hole - (_ROW_BITS & in_high)) & 0xFF


@inlined
def total(board: Board) -> int:
    """The counters in all holes."""
    # Multiplying by a row of ones sums the bytes into the sixth.
    return ((board.low + board.high) * _ONES >> _ROW_BITS - 8) & 0xFF


@inlined
def running_totals(board: Board) -> Board:
    """A board whose every hole has the counters of that hole and of all before it."""
    low = board.low * _ONES & _FULL_ROW
    return Board(low, (board.high + (low >> _ROW_BITS - 8)) * _ONES & _FULL_ROW)


@inlined
def is_empty(board: Board) -> bool:
    """Whether no hole has a counter."""
    return (board.low | board.high) == 0


@inlined
def arc(first: int, length: int) -> Board:
    """A board with one counter in each of `length` holes from `first` on."""
    n, hole = np.uint64(length), np.uint64(first)
    return Board(_ARCS[n, hole, 0], _ARCS[n, hole, 1])


@inlined
def within(board: Board, holes: Board) -> Board:
    """`board` with only those holes kept where `holes` has its one counter."""
    return Board(board.low & holes.low * 0xFF, board.high & holes.high * 0xFF)


@inlined
def at_least(board: Board, counters: int) -> Board:
    """A board with one counter in each hole where `board` has `counters` or more."""
    carry = (0x80 - counters) * _ONES
    return Board((board.low + carry) >> 7 & _ONES, (board.high + carry) >> 7 & _ONES)


@inlined
def add(board: Board, other: Board, times: int) -> Board:
    """`board + times * other`, hole by hole. No hole may go below zero."""
    return Board(board.low + times * other.low, board.high + times * other.high)


@inlined
def lift(board: Board, hole: int) -> tuple[Board, int]:
    """`board` with one hole emptied, and the counters that it held."""
    at = np.uint64(hole)
    return Board(board.low & _ALL_BUT[at, 0], board.high & _ALL_BUT[at, 1]), count(board, hole)


@inlined
def drop(board: Board, after: int, counters: int) -> tuple[Board, int]:
    """`board` with `counters` dropped one by one after a hole, and where the last one fell."""
    n, hole = np.uint64(counters), np.uint64(after)
    return add(board, Board(_SPREAD[n, hole, 0], _SPREAD[n, hole, 1]), 1), _SPREAD[n, hole, 2]


@inlined
def rotate(board: Board, first: int) -> Board:
    """`board` renumbered so that hole `first` becomes hole 0."""
    in_high = (ROW - 1 - first) >> 63
    swap = (board.low ^ board.high) & in_high
    near, far, shift = board.low ^ swap, board.high ^ swap, 8 * first - (_ROW_BITS & in_high)
    return Board(
        (near >> shift | far << _ROW_BITS - shift) & _FULL_ROW,
        (far >> shift | near << _ROW_BITS - shift) & _FULL_ROW,
    )
