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

from mancala_env.arrays import Bytes, Ints
from mancala_env.jit import compiled, inlined
from mancala_env.rules.board import HOLES, ROW, Board, add, arc, count, total
from mancala_env.rules.kernel import move
from mancala_env.rules.state import (
    STALL,
    State,
    captured,
    from_view,
    holes_owned,
    is_legal,
    is_over,
    seen_by,
    take_own_sides,
)

SHARE, HORIZON = range(2)
MAX_COUNTERS = 16

Links = NDArray[np.int32]

# _BOARDS[h, n] counts the ways to put fewer than n counters into h + 1 holes.
_BOARDS = np.array(
    [[math.comb(n + hole, hole + 1) for n in range(MAX_COUNTERS + 2)] for hole in range(HOLES)]
)


@inlined
def table_size(split: int, counters: int) -> int:
    """The positions with up to `counters` on the board when one player owns `split` holes."""
    return int(_BOARDS[HOLES - 1, counters + 1]) * _movers(split)


@inlined
def index_of(state: State) -> int:
    """The column of a table that holds `state`. Positions with fewer counters come first."""
    board = seen_by(state, state.player)
    rank = counters = 0
    for hole in range(HOLES):
        counters += count(board, hole)
        rank += _BOARDS[hole, counters]
    own = holes_owned(state, state.player)
    return rank * _movers(own) + (own > ROW)


@inlined
def _movers(split: int) -> int:
    """With six holes each, the two players' views are the same position."""
    return 1 if split == ROW else 2


@inlined
def _state_at(split: int, index: int) -> State:
    """The inverse of `index_of`, with player 0 to move. `split` is at most 6."""
    rank, mover_owns_more = divmod(index, _movers(split))
    board, counters = Board(0, 0), MAX_COUNTERS
    for hole in range(HOLES - 1, -1, -1):
        above = counters
        while _BOARDS[hole, counters] > rank:
            counters -= 1
        rank -= _BOARDS[hole, counters]
        if hole < HOLES - 1:
            board = add(board, arc(hole + 1, 1), above - counters)
    return from_view(add(board, arc(0, 1), counters), HOLES - split if mover_owns_more else split)


def build_table(game: int, split: int, counters: int, advance: Callable[[int], None]) -> Bytes:
    """The table [2, N] up to `counters`. `advance` is told of the positions done."""
    table = np.zeros((2, table_size(split, counters)), np.uint8)
    for on_board in range(1, counters + 1):
        start, end = table_size(split, on_board - 1), table_size(split, on_board)
        shares, best_capture, bounds, links = _link(game, split, start, end, table)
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
    game: int, split: int, start: int, end: int, table: Bytes
) -> tuple[Bytes, Bytes, Ints, Links]:
    """The moves of the n positions from `start` to `end`, which have equally many counters.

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
    links = np.empty(size * ROW, np.int32)  # The two players own six holes on average.
    used = 0
    for at in range(size):
        state = _state_at(split, start + at)
        stalled = take_own_sides(state)
        shares[2 * at], shares[2 * at + 1] = stalled.captured0, stalled.captured1
        for action in range(state.owned):
            if not is_legal(state, action):
                continue
            after = move(game, state, action)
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
