"""The network's input: the board from the mover's seat, and what each of their moves would do.

Relays are hard for a network to predict and cheap to compute, so they are computed: for each move,
what it takes, and the most that the move after it could take. The score and `quiet` are left out:
neither changes how many counters can be won, short of the stall.
"""

import numpy as np

from mancala_env.arrays import Floats, Ints, Packed
from mancala_env.jit import compiled, inlined
from mancala_env.rules.batched import successors
from mancala_env.rules.board import HOLES, count, total
from mancala_env.rules.state import (
    PACKED_QUIET,
    State,
    gain,
    holes_owned,
    is_over,
    load,
    seen_by,
    side,
)

FEATURES_VERSION = 1

PATTERN_LEVELS = 4
"""The first 12 features are the holes' counts, capped at 3, over this."""

PER_MOVE = 8

_AT_ONCE = 64

_LEVELS, _TOTALS = 12, 32
# Where each group starts: one-hot counts, one-hot total, one-hot holes owned, numbers, moves.
_COUNTS = HOLES
_TOTAL = _COUNTS + HOLES * _LEVELS
_OWNED = _TOTAL + _TOTALS
_SUMMARY = _OWNED + HOLES
_MOVES = _SUMMARY + 8


def feature_size(num_actions: int) -> int:
    """The width of the network's input."""
    return _MOVES + PER_MOVE * num_actions


@compiled
def features(game: int, packed: Packed, out: Floats) -> int:
    """Fill `out` [at least B, I] for unfinished rows [B, 8]. Returns the moves played to do so."""
    played = 0
    out[len(packed) :] = 0
    for start in range(0, len(packed), _AT_ONCE):
        states = packed[start : start + _AT_ONCE].copy()
        lines = out[start : start + len(states)]
        lines.reshape(-1)[:] = 0
        for row in range(len(states)):
            states[row, PACKED_QUIET] = 0
            _describe_board(load(states, row), lines[row])
        after, rows, actions = successors(game, states)
        next_gains, replies = _best_gains(game, after)
        for move, row in enumerate(rows):
            state, reached = load(states, row), load(after, move)
            _describe_move(state, actions[move], reached, next_gains[move], lines[row])
        played += len(after) + replies
    return played


@compiled
def _best_gains(game: int, packed: Packed) -> tuple[Ints, int]:
    """`kernel.best_gain` [B] with all rows sown side by side, and the moves played."""
    after, rows, _ = successors(game, packed)
    best = np.zeros(len(packed), np.int64)
    for move in range(len(rows)):
        row = np.uint64(rows[move])
        best[row] = max(best[row], gain(load(packed, rows[move]), load(after, move)))
    return best, len(after)


@inlined
def _describe_board(state: State, out: Floats) -> None:
    board, on_board = seen_by(state, state.player), total(state.board)
    for hole in range(HOLES):
        counters = count(board, hole)
        level = max(min(counters, _LEVELS), 1)
        out[hole] = min(counters, PATTERN_LEVELS - 1) / PATTERN_LEVELS
        out[_COUNTS + hole * _LEVELS + level - 1] = counters / level
    out[_TOTAL + min(on_board, _TOTALS) - 1] = 1
    out[_OWNED + holes_owned(state, state.player)] = 1
    out[_SUMMARY] = on_board / 16
    out[_SUMMARY + 1] = total(side(state, state.player)) / 8


@inlined
def _describe_move(state: State, action: int, after: State, next_gain: int, out: Floats) -> None:
    mover, at = state.player, _MOVES + PER_MOVE * action
    again = after.player == mover
    out[at] = gain(state, after) / 4
    out[at + 1] = gain(state, after) > 0
    out[_SUMMARY + 2] = max(out[_SUMMARY + 2], out[at])
    if is_over(after):
        out[at + 2] = 1
        return
    out[at + 3] = again
    out[at + 4] = total(side(after, mover)) / 8
    out[at + 5] = total(side(after, 1 - mover)) / 8
    out[at + 6 + again] = next_gain / 4
