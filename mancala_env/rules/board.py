"""The twelve holes, one byte each in two integers, so that a whole lap is one addition.

There is only arithmetic here, with no tables and no branches, so that a loop over many boards
compiles to vector instructions.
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


@inlined
def _down(bits: int, shift: int) -> int:
    """`bits >> shift` without regard to the sign, which many processors' vectors lack."""
    return int(np.int64(np.uint64(bits) >> np.uint64(shift)))


@inlined
def _place(hole: int) -> tuple[int, int]:
    """All ones if a hole is in `high` and otherwise zero, and the bit at which its byte starts."""
    in_high = (ROW - 1 - hole) >> 63
    return in_high, 8 * hole - (_ROW_BITS & in_high)


@inlined
def count(board: Board, hole: int) -> int:
    """The counters in one hole."""
    in_high, shift = _place(hole)
    return _down(board.low ^ (board.low ^ board.high) & in_high, shift) & 0xFF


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
def first_holes(length: int) -> Board:
    """A board with one counter in each hole before hole number `length`, from 0 to 12."""
    # Two shifts, since one of 64 bits or more is undefined.
    half = 4 * length
    return Board(_ONES & ~(-1 << half << half), _ONES >> _ROW_BITS - half >> _ROW_BITS - half)


@inlined
def arc(first: int, length: int) -> Board:
    """A board with one counter in each of `length` holes from `first` on, at least one."""
    return drop(Board(0, 0), first - 1, length)[0]


@inlined
def between(board: Board, first: int, end: int) -> Board:
    """`board` with only the holes from `first`, in `low`, to before `end`, in `high`."""
    return Board(board.low & -1 << 8 * first, board.high & _FULL_ROW >> 8 * (HOLES - end))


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
    in_high, shift = _place(hole)
    byte = 0xFF << shift
    return Board(board.low & ~(byte & ~in_high), board.high & ~(byte & in_high)), count(board, hole)


@inlined
def drop(board: Board, after: int, counters: int) -> tuple[Board, int]:
    """`board` with `counters` dropped one by one after a hole, and where the last one fell."""
    # Count as if the sowing had begun at hole 0, then take back what came before its real start.
    end = after + counters & 0x7F  # The mask lets the compiler use narrow multiplications.
    circuits = end * 43 >> 9  # A division by 12, exact below 131.
    landing = end - HOLES * circuits
    board = add(add(board, Board(_ONES, _ONES), circuits), first_holes(landing + 1), 1)
    return add(board, first_holes(after + 1), -1), landing


@inlined
def rotate(board: Board, first: int) -> Board:
    """`board` renumbered so that hole `first` becomes hole 0."""
    in_high, shift = _place(first)
    swap = (board.low ^ board.high) & in_high
    near, far = board.low ^ swap, board.high ^ swap
    return Board(
        (_down(near, shift) | far << _ROW_BITS - shift) & _FULL_ROW,
        (_down(far, shift) | near << _ROW_BITS - shift) & _FULL_ROW,
    )
