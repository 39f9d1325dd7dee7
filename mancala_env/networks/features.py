"""What a network sees: an observation, or the features that need no score.

The features leave out the score and `quiet`: neither changes how many counters can be won, short
of the stall.

For the built-in network's lookahead they go on with a tree [A, 1 + A, 6]: for each action the node
that it leads to, then one for each reply, then zeros. A node has the capped counts in each quarter
of the board as its mover sees it, the `LEAD` gained by the move to it, and a `SIGN`.
"""

import numpy as np

from mancala_env.arrays import Floats, Packed
from mancala_env.engine.batched import successors
from mancala_env.engine.board import add, at_least, count
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, gain, is_over, margin, seen_by
from mancala_env.engine.storage import QUIET, load
from mancala_env.jit import compiled, inlined
from mancala_env.rules.description import (
    AT_ONCE,
    PER_MOVE,
    board_bounds,
    describe_board,
    describe_moves,
    describe_played,
)

FEATURES_VERSION = 1

PATTERN_LEVELS = 4
"""The first features are the holes' counts, capped at 3, over this."""

WINDOWS = 4
"""A pattern is what one window holds: two neighbouring quarters of the board, up to six holes."""

LEAD, SIGN, PER_NODE = range(WINDOWS, WINDOWS + 3)
"""The sign is 1 if the same player moves again, and otherwise -1."""

_BEFORE_MOVES = 6  # The most that a move takes, and five zeros.


def feature_size(rules: Rules) -> int:
    """The capped counts, the described board and the described moves."""
    board = sum(map(len, board_bounds(rules).values()))
    return 2 * rules.width() + board + _BEFORE_MOVES + PER_MOVE * rules.actions()


def tree_size(rules: Rules) -> int:
    """The columns that a tree adds."""
    return rules.actions() * (1 + rules.actions()) * PER_NODE


@compiled
def features(rules: Rules, packed: Packed, out: Floats) -> int:
    """Fill `out` [B, I] for unfinished rows [B, 8]. Returns the moves played to do so."""
    played, moves = 0, out.shape[1] - PER_MOVE * rules.actions()
    for start in range(0, len(packed), AT_ONCE):
        part, lines = packed[start : start + AT_ONCE].copy(), out[start : start + AT_ONCE]
        _begin(rules, part, lines)
        played += describe_moves(rules, part, lines, moves - _BEFORE_MOVES, moves)
    return played


@compiled
def features_and_tree(rules: Rules, packed: Packed, out: Floats, tree: int) -> int:
    """`features`, and the tree from column `tree`. It takes no more moves than the previews do."""
    played, moves = 0, tree - PER_MOVE * rules.actions()
    for start in range(0, len(packed), AT_ONCE):
        part, lines = packed[start : start + AT_ONCE].copy(), out[start : start + AT_ONCE]
        _begin(rules, part, lines)
        first = reached, rows, actions = successors(rules, part)
        replies, origins, _ = successors(rules, reached)
        next_gains, reply = np.zeros(len(rows), np.int64), 0
        for move in range(len(rows)):
            after, line = load(rules, reached, move), lines[np.uint64(rows[move])]
            at = tree + actions[move] * (1 + rules.actions()) * PER_NODE
            _write_node(load(rules, part, rows[move]), after, line, at)
            while reply < len(origins) and origins[np.uint64(reply)] == move:
                later, at, reply = load(rules, replies, reply), at + PER_NODE, reply + 1
                _write_node(after, later, line, at)
                next_gains[move] = max(next_gains[move], gain(after, later))
        describe_played(rules, part, first, next_gains, lines, moves - _BEFORE_MOVES, moves)
        played += len(rows) + len(origins)
    return played


@compiled
def _begin(rules: Rules, part: Packed, lines: Floats) -> None:
    """Clear `quiet` in `part`, and write its boards to `lines`, with zeros after them."""
    lines.fill(0)
    for row in range(len(part)):
        part[row, QUIET] = 0
        state, line, holes = load(rules, part, row), lines[row], 2 * rules.width()
        for hole in range(holes):
            counters = count(seen_by(state, state.player), hole)
            line[hole] = min(counters, PATTERN_LEVELS - 1) / PATTERN_LEVELS
        describe_board(state, state.player, line[holes:])


@inlined
def _write_node(state: State, after: State, line: Floats, at: int) -> None:
    board = seen_by(after, after.player)
    capped = add(add(at_least(board, 1), at_least(board, 2), 1), at_least(board, 3), 1)
    bits = 2 * (board.width // 2)
    for half, word in enumerate((capped.low, capped.high)):
        # Two bits for each hole. A quarter has at most eight, which even bfloat16 holds exactly.
        pairs = (word | word >> 6) & 0x000F_000F_000F_000F
        fours = (pairs | pairs >> 12) & 0x0000_00FF_0000_00FF
        digits = (fours | fours >> 24) & 0xFFFF
        line[np.uint64(at + 2 * half)] = digits & (1 << bits) - 1
        line[np.uint64(at + 2 * half + 1)] = digits >> bits
    line[np.uint64(at + LEAD)] = margin(after, state.player) - margin(state, state.player)
    line[np.uint64(at + SIGN)] = 2 * ((after.player == state.player) & (not is_over(after))) - 1
