"""The network's input: the board from the mover's seat, and what each of their moves would do.

Relays are hard for a network to predict and cheap to compute, so they are computed: for each move,
what it takes, and the most that the move after it could take. The score and `quiet` are left out:
neither changes how many counters can be won, short of the stall.
"""

import numpy as np

from mancala_env.arrays import Floats, Ints, Packed
from mancala_env.engine.batched import successors
from mancala_env.engine.board import count, total
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, gain, holes_owned, is_over, seen_by, side
from mancala_env.engine.storage import QUIET, load
from mancala_env.jit import compiled, inlined

FEATURES_VERSION = 1

PATTERN_LEVELS = 4
"""The first features are the holes' counts, capped at 3, over this."""

PER_MOVE = 8

_AT_ONCE = 64

_LEVELS, _TOTALS = 12, 32


@inlined
def _starts(width: int) -> tuple[int, int, int, int, int]:
    """Where each group starts: one-hot counts, total and holes owned; numbers; moves."""
    holes = 2 * width
    on_board = holes + holes * _LEVELS
    return (
        holes,
        on_board,
        on_board + _TOTALS,
        on_board + _TOTALS + holes,
        on_board + _TOTALS + holes + 8,
    )


def feature_size(rules: Rules) -> int:
    """The width of the network's input."""
    return _starts(rules.width())[-1] + PER_MOVE * rules.actions()


@compiled
def features(rules: Rules, packed: Packed, out: Floats) -> int:
    """Fill `out` [at least B, I] for unfinished rows [B, 8]. Returns the moves played to do so."""
    played = 0
    out[len(packed) :] = 0
    for start in range(0, len(packed), _AT_ONCE):
        states = packed[start : start + _AT_ONCE].copy()
        lines = out[start : start + len(states)]
        lines.reshape(-1)[:] = 0
        for row in range(len(states)):
            states[row, QUIET] = 0
            _describe_board(load(rules, states, row), lines[row])
        after, rows, actions = successors(rules, states)
        next_gains, replies = _best_gains(rules, after)
        for move, row in enumerate(rows):
            state, reached = load(rules, states, row), load(rules, after, move)
            _describe_move(state, actions[move], reached, next_gains[move], lines[row])
        played += len(after) + replies
    return played


@compiled
def _best_gains(rules: Rules, packed: Packed) -> tuple[Ints, int]:
    """`best_gain` [B] with all rows sown side by side, and the moves played."""
    after, rows, _ = successors(rules, packed)
    best = np.zeros(len(packed), np.int64)
    for move in range(len(rows)):
        row = np.uint64(rows[move])
        best[row] = max(best[row], gain(load(rules, packed, rows[move]), load(rules, after, move)))
    return best, len(after)


@inlined
def _describe_board(state: State, out: Floats) -> None:
    board, on_board = seen_by(state, state.player), total(state.board)
    counts, totals, owned, summary, _ = _starts(board.width)
    for hole in range(2 * board.width):
        counters = count(board, hole)
        level = max(min(counters, _LEVELS), 1)
        out[hole] = min(counters, PATTERN_LEVELS - 1) / PATTERN_LEVELS
        out[counts + hole * _LEVELS + level - 1] = counters / level
    out[totals + min(on_board, _TOTALS) - 1] = 1
    out[owned + holes_owned(state, state.player)] = 1
    out[summary] = on_board / 16
    out[summary + 1] = total(side(state, state.player)) / 8


@inlined
def _describe_move(state: State, action: int, after: State, next_gain: int, out: Floats) -> None:
    _, _, _, summary, moves = _starts(state.board.width)
    mover, at = state.player, moves + PER_MOVE * action
    again = after.player == mover
    out[at] = gain(state, after) / 4
    out[at + 1] = gain(state, after) > 0
    out[summary + 2] = max(out[summary + 2], out[at])
    if is_over(after):
        out[at + 2] = 1
        return
    out[at + 3] = again
    out[at + 4] = total(side(after, mover)) / 8
    out[at + 5] = total(side(after, 1 - mover)) / 8
    out[at + 6 + again] = next_gain / 4
