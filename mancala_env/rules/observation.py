"""The one encoder of observations and action masks. The game pages have it as a table."""

import numpy as np

from mancala_env.arrays import Floats, Ints, Mask, Packed
from mancala_env.jit import compiled, inlined
from mancala_env.rules.board import COUNTERS, HOLES, ROW, Board, arc, at_least, count
from mancala_env.rules.kernel import Rules
from mancala_env.rules.state import (
    PACKED_ROUND,
    STALL,
    captured,
    holes_owned,
    is_over,
    load,
    seen_by,
)

OBSERVATION_VERSION = 0

MY_CAPTURED, THEIR_CAPTURED, QUIET, MY_TURN, ROUND_SIZE = range(HOLES, HOLES + 5)
MY_HOLES = ROUND_SIZE
I_START_NEXT, ROUNDS_LEFT, OPENS_FIRST, OPENS_LATER, MATCH_SIZE = range(
    MY_HOLES + HOLES, MY_HOLES + HOLES + 5
)

_BLOCK = 64


def _divisors(size: int) -> Floats:
    row = [COUNTERS] * QUIET + [STALL] + [1] * (size - MY_TURN)
    return np.tile(np.array(row, np.float32), _BLOCK)


_ROUND_DIVISORS, _MATCH_DIVISORS = _divisors(ROUND_SIZE), _divisors(MATCH_SIZE)


@compiled
def encode(rules: Rules, packed: Packed, observers: Ints, observation: Floats, mask: Mask) -> None:
    """Fill `observation` [B, F] and `mask` [B, A] from the seats of `observers` [B].

    Every number is first a byte, eight to an integer, which the processor then turns into floats
    many at a time.
    """
    words = np.empty((_BLOCK, observation.shape[1] // 8), np.int64)
    numbers, floats = words.reshape(-1).view(np.uint8), observation.reshape(-1)
    size, in_match = observation.shape[1], observation.shape[1] == MATCH_SIZE
    divisors = _MATCH_DIVISORS if in_match else _ROUND_DIVISORS
    for start in range(0, len(packed), _BLOCK):
        block = slice(start, start + _BLOCK)
        _as_bytes(rules, packed[block], observers[block], in_match, words, mask[block])
        out = floats[start * size : (start + _BLOCK) * size]
        for index in range(len(out)):
            out[index] = np.float32(numbers[index]) / divisors[index]
        if in_match:
            _add_rounds_left(rules, packed[block], observation[block])


@inlined
def _as_bytes(
    rules: Rules, packed: Packed, observers: Ints, in_match: bool, words: Ints, mask: Mask
) -> None:
    opens_first, opens_later = rules.last_opening > 0, rules.last_opening > 1
    for row in range(len(packed)):
        state, observer = load(packed, row), observers[row]
        board, own = seen_by(state, observer), arc(0, holes_owned(state, observer))
        my_turn = (state.player == observer) & (not is_over(state))
        mine, theirs = captured(state, observer), captured(state, 1 - observer)
        words[row, 0], words[row, 1] = _sixteen_bytes(board, mine, theirs, state.quiet, my_turn)
        filled = at_least(board, 1)
        legal = Board(filled.low & own.low * my_turn, filled.high & own.high * my_turn)
        for hole in range(ROW):
            mask[row, hole] = count(legal, hole)
        if in_match:
            starts_next = (state.round & 1) == observer
            words[row, 2], words[row, 3] = _sixteen_bytes(
                own, starts_next, 0, opens_first, opens_later
            )
            for hole in range(ROW, HOLES):
                mask[row, hole] = count(legal, hole)


@inlined
def _add_rounds_left(rules: Rules, packed: Packed, observation: Floats) -> None:
    """The one number that fits no byte."""
    for row in range(len(packed)):
        rounds_left = rules.max_rounds - packed[row, PACKED_ROUND]
        observation[row, ROUNDS_LEFT] = np.float32(1) / np.float32(1 + rounds_left)


@inlined
def _sixteen_bytes(board: Board, a: int, b: int, c: int, d: int) -> tuple[int, int]:
    """The twelve holes and four more numbers as two little-endian integers."""
    return board.low | board.high << 48, board.high >> 16 | a << 32 | b << 40 | c << 48 | d << 56
