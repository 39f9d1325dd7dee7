"""The one encoder of observations and action masks. The game pages have it as a table."""

import numpy as np
from numpy.typing import NDArray

from mancala_env.arrays import Bytes, Floats, Ints, Mask, Packed
from mancala_env.jit import compiled, inlined
from mancala_env.rules.board import COUNTERS, HOLES, ROW, Board, at_least, first_holes
from mancala_env.rules.columns import BLOCK, Columns, cell, from_rows, get, new_columns
from mancala_env.rules.kernel import Rules
from mancala_env.rules.state import (
    PACKED_SIZE,
    STALL,
    captured,
    holes_owned,
    is_over,
    seen_by,
)

OBSERVATION_VERSION = 0

MY_CAPTURED, THEIR_CAPTURED, QUIET, MY_TURN, ROUND_SIZE = range(HOLES, HOLES + 5)
MY_HOLES = ROUND_SIZE
I_START_NEXT, ROUNDS_LEFT, OPENS_FIRST, OPENS_LATER, MATCH_SIZE = range(
    MY_HOLES + HOLES, MY_HOLES + HOLES + 5
)

_TILE = 64


def _divisors(size: int) -> Floats:
    row = [COUNTERS] * QUIET + [STALL] + [1] * (size - MY_TURN)
    return np.tile(np.array(row, np.float32), _TILE)


_ROUND_DIVISORS, _MATCH_DIVISORS = _divisors(ROUND_SIZE), _divisors(MATCH_SIZE)


@compiled
def encode(rules: Rules, packed: Packed, observers: Ints, observation: Floats, mask: Mask) -> None:
    """Fill `observation` [B, F] and `mask` [B, A] from the seats of `observers` [B]."""
    games = new_columns(PACKED_SIZE)
    for start in range(0, len(packed), BLOCK):
        rows = slice(start, start + BLOCK)
        from_rows(packed[rows], games)
        encode_columns(rules, games, observers[rows], observation[rows], mask[rows])


@compiled
def encode_columns(
    rules: Rules, games: Columns, observers: Ints, observation: Floats, mask: Mask
) -> None:
    """`encode` for one block of games.

    Every number is first a byte, eight to an integer, which the processor then turns into floats
    many at a time.
    """
    words, legal = np.empty(observation.size // 8, np.int64), new_columns(2)
    if observation.shape[1] == MATCH_SIZE:
        _as_bytes(rules, games, observers, MATCH_SIZE, words, legal)
        _as_floats(words.view(np.uint8), _MATCH_DIVISORS, observation.reshape(-1))
        _add_rounds_left(rules, games, observation)
        _as_mask(legal, 2, mask.reshape(-1).view(np.uint16))
    else:
        _as_bytes(rules, games, observers, ROUND_SIZE, words, legal)
        _as_floats(words.view(np.uint8), _ROUND_DIVISORS, observation.reshape(-1))
        _as_mask(legal, 1, mask.reshape(-1).view(np.uint16))


@inlined
def _as_bytes(
    rules: Rules, games: Columns, observers: Ints, size: int, words: Ints, legal: Columns
) -> None:
    """Fill `words` [N * size / 8], and `legal` with a board that has a one for each legal move."""
    opens_first, opens_later = rules.last_opening > 0, rules.last_opening > 1
    for row in range(len(observers)):
        state, observer, at = get(games, row), observers[row], row * (size // 8)
        board, own = seen_by(state, observer), first_holes(holes_owned(state, observer))
        my_turn = (state.player == observer) & (not is_over(state))
        mine, theirs = captured(state, observer), captured(state, 1 - observer)
        filled = at_least(board, 1)
        legal[cell(0, row)] = filled.low & own.low * my_turn
        legal[cell(1, row)] = filled.high & own.high * my_turn
        words[at], words[at + 1] = _sixteen_bytes(board, mine, theirs, state.quiet, my_turn)
        if size == MATCH_SIZE:
            starts_next = (state.round & 1) == observer
            words[at + 2], words[at + 3] = _sixteen_bytes(
                own, starts_next, 0, opens_first, opens_later
            )


@inlined
def _as_floats(numbers: Bytes, divisors: Floats, out: Floats) -> None:
    for start in range(0, len(out), len(divisors)):
        source, target = numbers[start:], out[start : start + len(divisors)]
        for index in range(len(target)):
            target[index] = np.float32(source[index]) / divisors[index]


@inlined
def _as_mask(legal: Columns, halves: int, pairs: NDArray[np.uint16]) -> None:
    """Fill the mask, two actions at a time, from one or both `halves` of each board."""
    per_half = ROW // 2
    for row in range(len(pairs) // (halves * per_half)):
        for half in range(halves):
            bits, first = legal[cell(half, row)], (row * halves + half) * per_half
            for pair in range(per_half):
                pairs[np.uint64(first + pair)] = bits >> 16 * pair


@inlined
def _add_rounds_left(rules: Rules, games: Columns, observation: Floats) -> None:
    """The one number that fits no byte."""
    for row in range(len(observation)):
        rounds_left = rules.max_rounds - get(games, row).round
        observation[row, ROUNDS_LEFT] = np.float32(1) / np.float32(1 + rounds_left)


@inlined
def _sixteen_bytes(board: Board, a: int, b: int, c: int, d: int) -> tuple[int, int]:
    """The twelve holes and four more numbers as two little-endian integers."""
    return board.low | board.high << 48, board.high >> 16 | a << 32 | b << 40 | c << 48 | d << 56
