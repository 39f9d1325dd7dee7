"""Two rows of up to seven holes, a byte a hole in two integers, so that a lap is one addition.

There is only arithmetic here, with no tables and no branches, so that a loop over many boards
compiles to vector instructions. Nothing is checked: `check_game` watches the helpers' limits.
"""

from typing import NamedTuple

import numpy as np

from mancala_env.jit import inlined

MAX_WIDTH = 7
MAX_HOLES = 2 * MAX_WIDTH


class Board(NamedTuple):
    """The first `width` holes in the bytes of `low`, lowest byte first, and the rest in `high`."""

    low: int
    high: int
    width: int


@inlined
def _down(bits: int, shift: int) -> int:
    """`bits >> shift` without regard to the sign, which many processors' vectors lack."""
    return int(np.int64(np.uint64(bits) >> np.uint64(shift)))


@inlined
def _ones(width: int) -> int:
    """A row with one counter in each hole."""
    return 0x01_01_01_01_01_01_01 >> 8 * (MAX_WIDTH - width)


@inlined
def _place(width: int, hole: int) -> tuple[int, int]:
    """All ones if a hole is in `high` and otherwise zero, and the bit at which its byte starts."""
    in_high = (width - 1 - hole) >> 63
    return in_high, 8 * (hole - (width & in_high))


@inlined
def divide(steps: int, period: int) -> tuple[int, int]:
    """`divmod` for `steps` from 0 to 127 and a `period` from 1 to 15. Past those it is wrong."""
    # A multiplication, which the masks let the compiler make a narrow one.
    steps &= 0x7F
    circuits = steps * (0x1000 // max(period, 1) + 1 & 0xFFF) >> 12
    return circuits, steps - (period & 0xF) * circuits


@inlined
def uniform(width: int, counters: int) -> Board:
    """A board with that many counters in every hole."""
    return Board(counters * _ones(width), counters * _ones(width), width)


@inlined
def count(board: Board, hole: int) -> int:
    """The counters in one hole."""
    in_high, shift = _place(board.width, hole)
    return _down(board.low ^ (board.low ^ board.high) & in_high, shift) & 0xFF


@inlined
def total(board: Board) -> int:
    """The counters in all holes."""
    # Multiplying by a row of ones sums the bytes into the row's last.
    return ((board.low + board.high) * _ones(board.width) >> 8 * board.width - 8) & 0xFF


@inlined
def running_totals(board: Board) -> Board:
    """A board whose every hole has the counters of that hole and of all before it."""
    width, ones = board.width, _ones(board.width)
    low = board.low * ones & 0xFF * ones
    return Board(low, (board.high + (low >> 8 * width - 8)) * ones & 0xFF * ones, width)


@inlined
def nth_counter(running: Board, nth: int) -> int:
    """The hole of counter number `nth`, from 0, on a board with these `running_totals`."""
    return 2 * running.width - total(at_least(running, nth + 1))


@inlined
def is_empty(board: Board) -> bool:
    """Whether no hole has a counter."""
    return (board.low | board.high) == 0


@inlined
def facing(board: Board, hole: int) -> int:
    """The hole across the board."""
    return 2 * board.width - 1 - hole


@inlined
def first_holes(width: int, length: int) -> Board:
    """A board with one counter in each of the first `length` holes, from none to all."""
    # Two shifts, since one of 64 bits or more is undefined.
    ones, half, rest = _ones(width), 4 * length, 8 * width - 4 * length
    return Board(ones & ~(-1 << half << half), ones >> rest >> rest, width)


@inlined
def between(board: Board, first: int, end: int) -> Board:
    """`board` with only the holes from `first`, in `low`, to before `end`, in `high`."""
    low, high, width = board
    return Board(low & -1 << 8 * first, high & ~(-1 << 8 * (end - width)), width)


@inlined
def at_least(board: Board, counters: int) -> Board:
    """A board with one counter in each hole where `board` has `counters` or more, from 0 to 128."""
    ones = _ones(board.width)
    carry = (0x80 - counters) * ones
    return Board((board.low + carry) >> 7 & ones, (board.high + carry) >> 7 & ones, board.width)


@inlined
def add(board: Board, other: Board, times: int) -> Board:
    """`board + times * other`, hole by hole. No hole may go below zero."""
    return Board(board.low + times * other.low, board.high + times * other.high, board.width)


@inlined
def place(board: Board, hole: int, counters: int) -> Board:
    """`board` with more counters in one hole."""
    in_high, shift = _place(board.width, hole)
    byte = counters << shift
    return Board(board.low + (byte & ~in_high), board.high + (byte & in_high), board.width)


@inlined
def lift(board: Board, hole: int) -> tuple[Board, int]:
    """`board` with one hole emptied, and the counters that it held."""
    in_high, shift = _place(board.width, hole)
    byte = 0xFF << shift
    emptied = Board(board.low & ~(byte & ~in_high), board.high & ~(byte & in_high), board.width)
    return emptied, count(board, hole)


@inlined
def scatter(board: Board, after: int, circuits: int, landing: int) -> Board:
    """`board` with a counter dropped in each hole from `after`, past hole 0 `circuits` times."""
    # Count as if the sowing had begun at hole 0, then take back what came before its real start.
    width = board.width
    board = add(add(board, uniform(width, 1), circuits), first_holes(width, landing + 1), 1)
    return add(board, first_holes(width, after + 1), -1)


@inlined
def drop(board: Board, after: int, counters: int) -> tuple[Board, int]:
    """`board` with `counters` dropped one by one after a hole, and where the last one fell."""
    circuits, landing = divide(after + counters, 2 * board.width)
    return scatter(board, after, circuits, landing), landing


@inlined
def rotate(board: Board, first: int) -> Board:
    """`board` renumbered so that hole `first` becomes hole 0."""
    low, high, width = board
    in_high, shift = _place(width, first)
    swap, row = (low ^ high) & in_high, 0xFF * _ones(width)
    near, far = low ^ swap, high ^ swap
    return Board(
        (_down(near, shift) | far << 8 * width - shift) & row,
        (_down(far, shift) | near << 8 * width - shift) & row,
        width,
    )
