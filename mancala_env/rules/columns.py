"""A block of games stored field by field, so that loops over it compile to vector instructions.

Every column has room for `BLOCK` numbers, however many are in use. With the distances between
columns fixed, the compiler can see that a write to one never changes another.
"""

import numpy as np

from mancala_env.arrays import Ints, Packed
from mancala_env.jit import compiled, inlined
from mancala_env.rules.board import Board
from mancala_env.rules.state import PACKED_SIZE, State, load, store

BLOCK = 344
"""Small enough for the processor's cache. Columns of a power of two would compete for its lines."""

Columns = Ints
"""Some columns of `BLOCK` numbers, end to end."""

Blocks = Ints
"""Any number of games: a row of eight `Columns` for every `BLOCK` of them."""


@compiled
def new_columns(count: int) -> Columns:
    """Uninitialised room for `count` columns."""
    return np.empty(count * BLOCK, np.int64)


@inlined
def cell(column: int, row: int) -> np.uint64:
    """Where in `Columns` one number is."""
    return np.uint64(column * BLOCK + row)


@inlined
def get(games: Columns, row: int) -> State:
    """The state in one row of eight columns."""
    return State(
        Board(games[cell(0, row)], games[cell(1, row)]),
        games[cell(2, row)],
        games[cell(3, row)],
        games[cell(4, row)] & 1,  # Shown that a player is 0 or 1, the compiler need not multiply.
        games[cell(5, row)],
        games[cell(6, row)],
        games[cell(7, row)],
    )


@inlined
def put(games: Columns, row: int, state: State) -> None:
    """Write `state` to one row of eight columns."""
    games[cell(0, row)], games[cell(1, row)] = state.board
    games[cell(2, row)] = state.captured0
    games[cell(3, row)] = state.captured1
    games[cell(4, row)] = state.player
    games[cell(5, row)] = state.quiet
    games[cell(6, row)] = state.owned
    games[cell(7, row)] = state.round


@compiled
def to_blocks(packed: Packed) -> Blocks:
    """A copy of `packed` [B, 8]."""
    blocks = np.empty((-(-len(packed) // BLOCK), PACKED_SIZE * BLOCK), np.int64)
    for number in range(len(blocks)):
        from_rows(packed[number * BLOCK : (number + 1) * BLOCK], blocks[number])
    return blocks


@compiled
def from_blocks(blocks: Blocks, size: int) -> Packed:
    """The inverse of `to_blocks`, for `size` games."""
    packed = np.empty((size, PACKED_SIZE), np.int64)
    for number in range(len(blocks)):
        to_rows(blocks[number], packed[number * BLOCK : (number + 1) * BLOCK])
    return packed


@inlined
def copy_games(source: Columns, target: Columns, count: int) -> None:
    """Copy the first `count` rows of eight columns."""
    for column in range(PACKED_SIZE):
        for row in range(count):
            target[cell(column, row)] = source[cell(column, row)]


@inlined
def from_rows(packed: Packed, games: Columns) -> None:
    """Fill `games` from `packed` [at most BLOCK, 8]."""
    for row in range(len(packed)):
        put(games, row, load(packed, row))


@inlined
def to_rows(games: Columns, packed: Packed) -> None:
    """The inverse of `from_rows`."""
    for row in range(len(packed)):
        store(packed, row, get(games, row))


@inlined
def gather(packed: Packed, rows: Ints, games: Columns) -> None:
    """Fill `games` from some `rows` [at most BLOCK] of `packed`."""
    for at in range(len(rows)):
        put(games, at, load(packed, rows[at]))


@inlined
def scatter(games: Columns, packed: Packed, rows: Ints) -> None:
    """The inverse of `gather`."""
    for at in range(len(rows)):
        store(packed, rows[at], get(games, at))
