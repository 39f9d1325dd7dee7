"""Many states in an array: `Packed` has a row of eight integers for each, `Columns` a column.

Loops along columns compile to vector instructions. Every column has room for `BLOCK` numbers,
however many are in use: with the distances fixed, the compiler sees that they never overlap.
"""

from collections.abc import Iterable

import numpy as np

from mancala_env.engine.board import Board
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State
from mancala_env.jit import compiled, inlined
from mancala_env.support.arrays import Columns, ColumnWord, Ints, Packed, PackedWord

FIELDS = 8
BOARD, CAPTURED = slice(0, 2), slice(2, 4)
PLAYER, QUIET, OWNED, ROUND = range(4, FIELDS)

BLOCK = 344
"""Small enough for the processor's cache. Columns of a power of two would compete for its lines."""

Fields = tuple[int, ...]


@inlined
def to_fields(state: State) -> Fields:
    """The eight integers of `state`."""
    board, captured0, captured1, player, quiet, owned, number = state
    return board.low, board.high, captured0, captured1, player, quiet, owned, number


@inlined
def from_fields(rules: Rules, fields: Fields) -> State:
    """The inverse of `to_fields`, for a valid state."""
    low, high, captured0, captured1, player, quiet, owned, number = fields
    # The compiler drops much arithmetic once it is shown what cannot vary.
    if not rules.has_rounds():
        owned, number = rules.width(), 1
    board = Board(low, high, rules.width())
    return State(board, captured0, captured1, player & 1, quiet, owned, number)


def to_packed(states: Iterable[State]) -> Packed:
    """Valid `states` as rows [B, 8], for Python callers."""
    return np.array([to_fields(state) for state in states], PackedWord).reshape(-1, FIELDS)


def column(packed: Packed, field: int | slice) -> Ints:
    """A copy of one field [B] of `packed`, or of several [B, N]."""
    return np.array(packed[:, field], np.int64)


@inlined
def load(rules: Rules, packed: Packed, row: int) -> State:
    """The state in one row of `packed` [B, 8]."""
    at = packed[np.uint64(row)]  # Unsigned, which spares Numba's test for a negative index.
    return from_fields(rules, (at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]))


@inlined
def store(packed: Packed, row: int, state: State) -> None:
    """Write `state` to one row of `packed` [B, 8]."""
    at = packed[np.uint64(row)]
    at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7] = to_fields(state)


@compiled
def new_columns(count: int) -> Columns:
    """Uninitialised room for `count` columns, end to end."""
    return np.empty(count * BLOCK, ColumnWord)


@inlined
def cell(column: int, row: int) -> np.uint64:
    """Where in `Columns` one number is."""
    return np.uint64(column * BLOCK + row)


@inlined
def get(rules: Rules, games: Columns, row: int) -> State:
    """The state in one row of eight columns."""
    board = games[cell(0, row)], games[cell(1, row)]
    counts = games[cell(2, row)], games[cell(3, row)]
    turn = games[cell(4, row)], games[cell(5, row)], games[cell(6, row)], games[cell(7, row)]
    return from_fields(rules, board + counts + turn)


@inlined
def put(games: Columns, row: int, state: State) -> None:
    """Write `state` to one row of eight columns."""
    fields = to_fields(state)
    games[cell(0, row)], games[cell(1, row)], games[cell(2, row)], games[cell(3, row)] = fields[:4]
    games[cell(4, row)], games[cell(5, row)], games[cell(6, row)], games[cell(7, row)] = fields[4:]


@inlined
def gather(rules: Rules, packed: Packed, rows: Ints, games: Columns) -> None:
    """Fill `games` from some `rows` [at most BLOCK] of `packed`."""
    for at in range(len(rows)):
        put(games, at, load(rules, packed, rows[at]))


def to_blocks(packed: Packed) -> Columns:
    """`packed` [B, 8] as one row of eight columns for every `BLOCK` games."""
    padded = np.zeros((-(-len(packed) // BLOCK) * BLOCK, FIELDS), ColumnWord)
    padded[: len(packed)] = packed
    return padded.reshape(-1, BLOCK, FIELDS).transpose(0, 2, 1).reshape(-1, FIELDS * BLOCK)


@compiled
def from_blocks(blocks: Columns, size: int) -> Packed:
    """The inverse of `to_blocks`, for `size` games."""
    packed = np.empty((size, FIELDS), PackedWord)
    for row in range(size):
        games, at = blocks[np.uint64(row // BLOCK)], row % BLOCK
        for field in range(FIELDS):
            packed[row, field] = games[cell(field, at)]
    return packed
