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
def to_columns(packed: Packed) -> Columns:
    """A copy of `packed` [at most BLOCK, 8]."""
    games = new_columns(PACKED_SIZE)
    for row in range(len(packed)):
        put(games, row, load(packed, row))
    return games


@inlined
def to_rows(games: Columns, packed: Packed) -> None:
    """Fill `packed` [at most BLOCK, 8] from `games`."""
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
