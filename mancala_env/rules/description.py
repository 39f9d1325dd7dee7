"""Positions described for a network: one-hot counts, and what each move would do.

The "one_hot" and "preview" observations and the trainer's features are all made of these. Relays
are hard for a network to predict and cheap to compute, which is why previews help so much.
"""

import numpy as np

from mancala_env.engine.batched import best_gains, successors
from mancala_env.engine.board import count, total
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, gain, holes_owned, is_over, seen_by, side
from mancala_env.engine.storage import load
from mancala_env.jit import compiled, inlined, write_fractions
from mancala_env.support.arrays import Doubles, Floats, Ints, Packed

PER_MOVE = 8
AT_ONCE = 128
"""Rows to describe together: enough to sow side by side, few enough for the processor's cache."""

_LEVELS, _TOTALS = 12, 32
# For each count in a hole, which of the hole's columns shows it, and the number there.
_LEVEL = np.arange(256).clip(1, _LEVELS) - 1
_HEIGHT = (np.arange(256) / (_LEVEL + 1)).astype(np.float32)
_MOVE_UNITS = (4.0, 1.0, 1.0, 1.0, 8.0, 8.0, 4.0, 4.0)


def board_bounds(rules: Rules) -> dict[str, Doubles]:
    """The name and the upper bounds of each part that `describe_board` writes."""
    holes, counters = 2 * rules.width(), rules.counters()
    levels = [1] * (_LEVELS - 1) + [max(counters / _LEVELS, 1)]
    return {
        "hole_levels": np.tile(levels, holes),
        "on_board_level": np.ones(_TOTALS),
        "owned_level": np.ones(holes),
        "on_board": np.array([counters / 16]),
        "on_own_side": np.array([counters / 8]),
    }


def move_bounds(rules: Rules) -> dict[str, Doubles]:
    """The same for `describe_moves`."""
    taken, held = rules.counters() / 4, rules.counters() / 8
    one_move = [taken, 1, 1, 1, held, held, taken, taken]
    return {"best_capture": np.array([taken]), "moves": np.tile(one_move, rules.actions())}


@inlined
def describe_board(state: State, seat: int, line: Floats) -> None:
    """Write the parts in `board_bounds`, as `seat` sees them, to the start of a `line` of zeros."""
    board, on_board, holes = seen_by(state, seat), total(state.board), 2 * state.board.width
    for hole in range(holes):
        counters = count(board, hole)
        line[np.uint64(hole * _LEVELS + _LEVEL[counters])] = _HEIGHT[counters]
    totals = holes * _LEVELS
    line[totals + max(min(on_board, _TOTALS), 1) - 1] = on_board > 0
    line[totals + _TOTALS + holes_owned(state, seat)] = 1
    line[totals + _TOTALS + holes] = on_board / 16
    line[totals + _TOTALS + holes + 1] = total(side(state, seat)) / 8


@compiled
def describe_moves(rules: Rules, packed: Packed, lines: Floats, best: int, moves: int) -> int:
    """Preview each legal move of each row into zeros in `lines` [B, I]. Returns the moves played.

    Column `best` gets the most that any takes. The moves' own numbers start at column `moves`.
    """
    played = successors(rules, packed)
    next_gains, replies = best_gains(rules, played[0])
    describe_played(rules, packed, played, next_gains, lines, best, moves)
    return len(next_gains) + replies


@inlined
def describe_played(
    rules: Rules,
    packed: Packed,
    played: tuple[Packed, Ints, Ints],
    next_gains: Ints,
    lines: Floats,
    best: int,
    moves: int,
) -> None:
    """`describe_moves`, given the `successors` of `packed` and their `best_gains`."""
    reached, rows, actions = played
    for move in range(len(rows)):
        state, after = load(rules, packed, rows[move]), load(rules, reached, move)
        line = lines[np.uint64(rows[move])]
        taken, over, mover = gain(state, after), is_over(after), state.player
        again = (after.player == mover) & (not over)
        # A byte for each number, so that one instruction writes all eight.
        numbers = taken | (taken > 0) << 8 | over << 16 | again << 24
        own = total(side(after, mover))
        numbers |= own << 32 | total(after.board) - own << 40
        numbers |= next_gains[move] << 48 + 8 * again
        write_fractions(line, moves + PER_MOVE * actions[move], numbers, _MOVE_UNITS)
        line[np.uint64(best)] = max(line[np.uint64(best)], np.float32(taken) / np.float32(4))
