"""The features: what the built-in network sees of a position.

They leave out the score and `quiet`: neither changes how many counters can be won, short of the
stall. An algorithm that predicts the winner adds the lead. For the lookahead they go on with the
nodes of `tree.py`.
"""

from mancala_env.engine.batched import successors
from mancala_env.engine.board import count
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import seen_by
from mancala_env.engine.storage import CAPTURED, PLAYER, QUIET, column, load
from mancala_env.jit import compiled
from mancala_env.networks.tree import grow
from mancala_env.rules.description import (
    AT_ONCE,
    PER_MOVE,
    board_bounds,
    describe_board,
    describe_moves,
    describe_played,
)
from mancala_env.support.arrays import Floats, Packed

FEATURES_VERSION = 1

PATTERN_LEVELS = 4
"""The first features are the holes' counts, capped at 3, over this."""

_BEFORE_MOVES = 6  # The most that a move takes, four zeros, and the lead or zero.
_LEAD_UNIT = 8


def feature_size(rules: Rules) -> int:
    """The capped counts, the described board and the described moves."""
    board = sum(map(len, board_bounds(rules).values()))
    return 2 * rules.width() + board + _BEFORE_MOVES + PER_MOVE * rules.actions()


def add_lead(rules: Rules, packed: Packed, out: Floats) -> None:
    """Write the mover's lead in rows [B, 8] into `out` [B, I], their features without a tree."""
    first, second = column(packed, CAPTURED).T
    lead = (first - second) * (1 - 2 * column(packed, PLAYER))
    out[:, -PER_MOVE * rules.actions() - 1] = lead / _LEAD_UNIT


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
def features_and_tree(rules: Rules, packed: Packed, out: Floats, tree: int, reach: int) -> int:
    """`features`, and the tree from column `tree`. The previews and the tree share their moves."""
    played, moves = 0, tree - PER_MOVE * rules.actions()
    for start in range(0, len(packed), AT_ONCE):
        part, lines = packed[start : start + AT_ONCE].copy(), out[start : start + AT_ONCE]
        _begin(rules, part, lines)
        first = successors(rules, part)
        next_gains, grown = grow(rules, part, first, reach, lines, tree)
        describe_played(rules, part, first, next_gains, lines, moves - _BEFORE_MOVES, moves)
        played += grown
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
