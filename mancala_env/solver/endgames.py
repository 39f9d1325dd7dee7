"""The exact value of every position with few counters, found by working back from the stall.

A value is the mover's *share*: how many of the counters on the board they end up with. It depends
only on the board seen from their seat, how many holes they own and the moves left until the stall.
A table [2, N] has the share at `quiet` 0 in its first row. The second has the *horizon*: the share
is the same whenever at least that many moves are left.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mancala_env.engine.board import MAX_HOLES, Board, count, place, total
from mancala_env.engine.legality import is_legal
from mancala_env.engine.move import move
from mancala_env.engine.rules import COUNTERS_PER_HOLE, Rules
from mancala_env.engine.state import (
    STALL,
    State,
    captured,
    from_view,
    holes_owned,
    is_over,
    seen_by,
    take_own_sides,
)
from mancala_env.jit import compiled, heed_signals, inlined
from mancala_env.support.arrays import Bytes, Ints

SHARE, HORIZON = range(2)

Links = NDArray[np.int32]

# _BOARDS[h, n] counts the ways to put fewer than n counters into h + 1 holes.
_BOARDS = np.array(
    [
        [math.comb(n + hole, hole + 1) for n in range(MAX_HOLES * COUNTERS_PER_HOLE[-1] + 2)]
        for hole in range(MAX_HOLES)
    ]
)


def table_counters(rules: Rules) -> int:
    """The most counters on the board that the tables of a game cover."""
    fitting = np.searchsorted(_BOARDS[2 * rules.width() - 1], rules.table_boards, "right")
    return min(int(fitting) - 2, rules.counters())


def table_size(width: int, split: int, counters: int) -> int:
    """The positions with up to `counters` on the board when one player owns `split` holes."""
    return int(_BOARDS[2 * width - 1, counters + 1]) * _movers(width, split)


@inlined
def index_of(state: State) -> int:
    """The column of a table that holds `state`. Positions with fewer counters come first."""
    board = seen_by(state, state.player)
    rank = counters = 0
    for hole in range(2 * board.width):
        counters += count(board, hole)
        rank += _BOARDS[hole, counters]
    own = holes_owned(state, state.player)
    return rank * _movers(board.width, own) + (own > board.width)


@inlined
def _movers(width: int, split: int) -> int:
    """With a row each, the two players' views are the same position."""
    return 1 if split == width else 2


@inlined
def _state_at(width: int, split: int, counters: int, index: int) -> State:
    """The inverse of `index_of` for that many `counters`, with player 0 to move."""
    rank, mover_owns_more = divmod(index, _movers(width, split))
    board, holes = Board(0, 0, width), 2 * width
    rank -= _BOARDS[holes - 1, counters]
    for hole in range(holes - 2, -1, -1):
        above = counters
        while _BOARDS[hole, counters] > rank:
            counters -= 1
        rank -= _BOARDS[hole, counters]
        board = place(board, hole + 1, above - counters)
    return from_view(place(board, 0, counters), holes - split if mover_owns_more else split)


def build_table(rules: Rules, split: int, counters: int, advance: Callable[[int], None]) -> Bytes:
    """The table [2, N] up to `counters`. `advance` is told of the positions done."""
    table = np.zeros((2, table_size(rules.width(), split, counters)), np.uint8)
    for on_board in range(1, counters + 1):
        start, end = (table_size(rules.width(), split, n) for n in (on_board - 1, on_board))
        shares, best_capture, bounds, links = _link(rules, split, on_board, start, end, table)
        earlier = np.empty_like(shares)
        for moves_left in range(1, STALL + 1):
            shares, earlier = earlier, shares
            horizons = table[HORIZON, start:end]
            if not _sweep(
                on_board, moves_left, best_capture, bounds, links, earlier, shares, horizons
            ):
                break
        table[SHARE, start:end] = shares[::2]
        advance(end - start)
    return table


@compiled
def _link(
    rules: Rules, split: int, on_board: int, start: int, end: int, table: Bytes
) -> tuple[Bytes, Bytes, Ints, Links]:
    """The moves of the n positions from `start` to `end`, which have `on_board` counters.

    Returns:
        shares [2n]: The mover's and the opponent's share of each position if play stalled there.
        best_capture [n]: The best share among the moves that capture or end the round.
        bounds [n + 1]: Where each position's part of `links` begins.
        links: For each quiet move, the entry of `shares` that the mover gets by it.
    """
    size = end - start
    shares = np.empty(2 * size, np.uint8)
    best_capture = np.zeros(size, np.uint8)
    bounds = np.zeros(size + 1, np.int64)
    links = np.empty(size * rules.width(), np.int32)  # The two players own a row on average.
    used = 0
    for at in range(size):
        if at % 65536 == 0:
            heed_signals()
        state = _state_at(rules.width(), split, on_board, start + at)
        stalled = take_own_sides(state)
        shares[2 * at], shares[2 * at + 1] = stalled.captured0, stalled.captured1
        for action in range(state.owned):
            if not is_legal(rules, state, action):
                continue
            after = move(rules, state, action)
            if after.quiet:
                links[used] = 2 * (index_of(after) - start) + after.player
                used += 1
                continue
            later = 0 if is_over(after) else int(table[SHARE, index_of(after)])
            later = total(after.board) - later if after.player else later
            best_capture[at] = max(best_capture[at], captured(after, 0) + later)
        bounds[at + 1] = used
    return shares, best_capture, bounds, links[:used]


@compiled
def _sweep(
    on_board: int,
    moves_left: int,
    best_capture: Bytes,
    bounds: Ints,
    links: Links,
    earlier: Bytes,
    shares: Bytes,
    horizons: Bytes,
) -> bool:
    """Work out `shares` from the `earlier` ones, with one move fewer left. True if any changed."""
    changed = False
    for at in range(len(best_capture)):
        best = best_capture[at]
        for link in range(bounds[at], bounds[at + 1]):
            best = max(best, earlier[np.uint64(links[np.uint64(link)])])
        shares[2 * at], shares[2 * at + 1] = best, on_board - best
        if best != earlier[2 * at]:
            horizons[at] = moves_left
            changed = True
    return changed
