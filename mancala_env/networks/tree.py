"""The tree of moves that the built-in network's lookahead is given, as nodes [N, 6].

The first A nodes are what each action leads to, or zeros if it is illegal. The others follow level
by level with siblings together, and then come zeros. A node has the capped counts in each quarter
of the board as its mover sees it, the `LEAD` gained by the move to it, and a `LINK`.

Every move and every reply is there. Beyond those, narrow and sharp lines go deeper than wide or
quiet ones. A position with n moves passes 1 / (n + 0.5) of its reach to each, or twice that to a
capture, and it is followed further if its own reach is above 1. A reach that is stretched beyond
`MAX_REACH` gets twice the room and twice the depth. Checkpoints rely on all this.
"""

from typing import NamedTuple

import numpy as np

from mancala_env.engine.batched import successors
from mancala_env.engine.board import add, at_least
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, gain, is_over, margin, seen_by
from mancala_env.engine.storage import FIELDS, load, store
from mancala_env.jit import compiled, inlined
from mancala_env.support.arrays import Doubles, Floats, Ints, Packed, PackedWord

Moves = tuple[Packed, Ints, Ints]
"""What `successors` gives."""

WINDOWS = 4
"""A pattern is what one window holds: two neighbouring quarters of the board, up to six holes."""

LEAD, LINK, PER_NODE = range(WINDOWS, WINDOWS + 3)
ROOT, FIRST_NODE = 1, 2
"""A link is `ROOT`, or `FIRST_NODE` plus the parent's place. It is negative if the turn passes."""

MAX_REACH, MAX_STRETCH = 32, 4

_MOST_NODES = 255  # That can have children, so that even bfloat16 holds each link exactly.
_NODES_PER_REACH = 12
_CAPTURE_BONUS, _TOLL = 2.0, 0.5


class _Level(NamedTuple):
    """Positions [M, 8] to follow, each with its tree's row, its own link and its reach [M]."""

    packed: Packed
    rows: Ints
    links: Ints
    reaches: Doubles


def tree_size(rules: Rules, reach: int) -> int:
    """The columns that a tree takes. Moves that do not fit are left out, with their siblings."""
    two_moves = rules.actions() * (1 + rules.actions())
    most = _MOST_NODES * (2 if reach > MAX_REACH else 1)
    return PER_NODE * max(two_moves, min(_NODES_PER_REACH * reach, most))


@inlined
def tree_depth(nodes: int) -> int:
    """How many moves deep a tree goes, if it has room for that many `nodes`."""
    return 8 if nodes > _MOST_NODES else 4


@compiled
def grow(
    rules: Rules, roots: Packed, first: Moves, reach: int, lines: Floats, at: int
) -> tuple[Ints, int]:
    """Write the trees of `roots` [B, 8] into zeros in `lines` [B, I], from column `at` to the end.

    `first` is their `successors`. Returns the `best_gains` of those, and the moves played.
    """
    level, moves = _new_level(len(roots)), first
    for row in range(len(roots)):
        _enter(level, row, load(rules, roots, row), row, ROOT, reach)
    used, next_gains = np.full(len(roots), rules.actions()), np.zeros(len(first[1]), np.int64)
    played, deepest = 0, tree_depth((lines.shape[1] - at) // PER_NODE)
    for depth in range(1, deepest + 1):
        below, played = _new_level(len(moves[1])), played + len(moves[1])
        followed = _write_level(rules, level, moves, below, used, lines, at)
        if depth == 2:
            for reply, move in enumerate(moves[1]):
                taken = gain(load(rules, level.packed, move), load(rules, moves[0], reply))
                next_gains[move] = max(next_gains[move], taken)
        if not followed or depth == deepest:
            break
        level, moves = below, successors(rules, below.packed[:followed])
    return next_gains, played


@compiled
def _new_level(size: int) -> _Level:
    rows, links = np.empty(size, np.int64), np.empty(size, np.int64)
    return _Level(np.empty((size, FIELDS), PackedWord), rows, links, np.empty(size))


@inlined
def _enter(level: _Level, place: int, state: State, row: int, link: int, reach: float) -> None:
    store(level.packed, place, state)
    at = np.uint64(place)
    level.rows[at], level.links[at], level.reaches[at] = row, link, reach


@inlined
def _write_level(
    rules: Rules, level: _Level, moves: Moves, below: _Level, used: Ints, lines: Floats, at: int
) -> int:
    """Write the `moves` of a `level`. Returns how many of them it put in `below`, to follow."""
    children, origins, actions = moves
    room, followed, end = (lines.shape[1] - at) // PER_NODE, 0, 0
    while end < len(origins):
        start, parent = end, origins[end]
        while end < len(origins) and origins[np.uint64(end)] == parent:
            end += 1
        state = load(rules, level.packed, parent)
        row = level.rows[parent]
        link = level.links[parent]
        first_place = used[row]
        if link != ROOT:
            if first_place + end - start > room:
                continue
            used[row] += end - start
        share = level.reaches[parent] / (end - start + _TOLL)
        for child in range(start, end):
            after = load(rules, children, child)
            place = actions[child] if link == ROOT else first_place + child - start
            _write_node(state, after, link, lines[row], at + place * PER_NODE)
            reach = share * (_CAPTURE_BONUS if gain(state, after) else 1.0)
            _enter(below, followed, after, row, FIRST_NODE + place, reach)
            followed += (link == ROOT) | (reach > 1) & (place < _MOST_NODES)
    return followed


@inlined
def _write_node(state: State, after: State, link: int, line: Floats, at: int) -> None:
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
    again = (after.player == state.player) & (not is_over(after))
    line[np.uint64(at + LINK)] = (2 * again - 1) * link
