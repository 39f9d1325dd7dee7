"""Null-window alpha-beta: can the mover force a share of at least `need` counters?

The search keeps its own stack, since Numba cannot cache recursive functions safely.
"""

from typing import NamedTuple

import numpy as np

from mancala_env.engine.board import MAX_HOLES, total
from mancala_env.engine.legality import is_legal
from mancala_env.engine.move import best_gain, move
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import STALL, State, captured, gain, holes_owned, is_over, side
from mancala_env.engine.storage import FIELDS, load, store
from mancala_env.jit import compiled, heed_signals, inlined
from mancala_env.solver.endgames import HORIZON, SHARE, index_of
from mancala_env.solver.transpositions import THIS_QUIET_ONLY, recall, remember
from mancala_env.support.arrays import Bytes, Ints, Packed, PackedWord

UNKNOWN = -128

# A frame: the share needed, the best bound so far and its horizon, and the moves yet to try.
_NEED, _BEST, _HORIZON, _UNTRIED, _MOVES = range(5)


class Workspace(NamedTuple):
    """All that the search reads and writes. `nodes` [1] counts the positions expanded."""

    table: Bytes
    table_counters: int
    memory: Ints
    path: Packed
    frames: Ints
    nodes: Ints


def new_workspace(rules: Rules, table: Bytes, table_counters: int, memory: Ints) -> Workspace:
    """A workspace around an endgame table that reaches up to `table_counters`."""
    depth = rules.counters() * STALL + 1
    path = np.empty((depth, FIELDS), PackedWord)
    frames = np.empty((depth, _MOVES + rules.actions()), np.int64)
    return Workspace(table, table_counters, memory, path, frames, np.zeros(1, np.int64))


@inlined
def _known(work: Workspace, state: State, need: int) -> tuple[int, int, int]:
    """Bounds on the mover's share that take no search, and their horizon."""
    on_board = total(state.board)
    if not 0 < need <= on_board:
        return 0, on_board, 0
    if on_board <= work.table_counters:
        index = index_of(state)
        share, horizon = np.int64(work.table[SHARE, index]), np.int64(work.table[HORIZON, index])
        if horizon <= STALL - state.quiet:
            return int(share), int(share), int(horizon)
    return recall(work.memory, state, need)


@inlined
def _need_after(state: State, after: State, need: int) -> int:
    """What the next mover must reach: to give this one `need`, or else to deny it."""
    left = need - gain(state, after)
    return left if after.player == state.player else total(after.board) - left + 1


@inlined
def _share_before(state: State, after: State, share: int) -> int:
    """The mover's share if the next mover's is `share`. It follows who moves, not the depth."""
    later = share if after.player == state.player else total(after.board) - share
    return gain(state, after) + later


@inlined
def _note(frames: Ints, depth: int, state: State, after: State, bound: int, horizon: int) -> bool:
    """Count in a move that `bound` settles. True if it reaches the share needed."""
    if is_over(after):
        # At the last quiet move the round ends one way or another, perhaps by the stall.
        horizon = THIS_QUIET_ONLY if state.quiet == STALL - 1 else 2
    elif after.quiet == 0:
        horizon = 0
    elif horizon != THIS_QUIET_ONLY:
        horizon = max(horizon, 1) + 1
    share = _share_before(state, after, bound)
    reached = bool(share >= frames[depth, _NEED])
    frames[depth, _BEST] = max(frames[depth, _BEST], share)
    frames[depth, _HORIZON] = horizon if reached else max(frames[depth, _HORIZON], horizon)
    if reached:
        frames[depth, _UNTRIED] = 0
    return reached


@inlined
def _expand(rules: Rules, work: Workspace, depth: int, state: State, need: int) -> None:
    """Open a frame. Moves with a known answer are settled; the rest wait, the best one last."""
    frames = work.frames
    store(work.path, depth, state)
    frames[depth, _NEED] = need
    frames[depth, _BEST] = frames[depth, _HORIZON] = frames[depth, _UNTRIED] = 0
    for action in range(holes_owned(state, state.player)):
        if not is_legal(rules, state, action):
            continue
        after = move(rules, state, action)
        need_after = _need_after(state, after, need)
        lower, upper, horizon = _known(work, after, need_after)
        if not lower < need_after <= upper:
            if _note(frames, depth, state, after, lower if lower >= need_after else upper, horizon):
                return
            continue
        entry = _promise(rules, state, after) * MAX_HOLES + action
        insert_sorted(frames[depth, _MOVES:], frames[depth, _UNTRIED], entry)
        frames[depth, _UNTRIED] += 1


@inlined
def insert_sorted(entries: Ints, length: int, entry: int) -> None:
    """Add `entry` to the first `length` of `entries`, keeping them ascending."""
    while length and entries[length - 1] > entry:
        entries[length] = entries[length - 1]
        length -= 1
    entries[length] = entry


@inlined
def _promise(rules: Rules, state: State, after: State) -> int:
    """How good a move looks: its capture, the next mover's best one, and the counters kept."""
    best_next = best_gain(rules, after)
    swing = gain(state, after) + (best_next if after.player == state.player else -best_next)
    return 4 * swing + 2 * gain(state, after) + total(side(after, state.player))


@inlined
def _test(rules: Rules, work: Workspace, root: State, need: int, node_limit: int) -> int:
    """A lower bound on the mover's share that reaches `need`, or an upper bound below it."""
    lower, upper, _ = _known(work, root, need)
    if not lower < need <= upper:
        return lower if lower >= need else upper
    frames, depth, state = work.frames, 0, root
    while work.nodes[0] < node_limit:
        work.nodes[0] += 1
        if work.nodes[0] % 32768 == 0:
            heed_signals()
        _expand(rules, work, depth, state, need)
        while frames[depth, _UNTRIED] == 0:
            bound, horizon = frames[depth, _BEST], frames[depth, _HORIZON]
            reached = bound >= frames[depth, _NEED]
            lower, upper = (bound, total(state.board)) if reached else (0, bound)
            remember(work.memory, state, lower, upper, horizon, work.nodes[0])
            if depth == 0:
                return int(bound)
            depth -= 1
            after, state = state, load(rules, work.path, depth)
            _note(frames, depth, state, after, bound, horizon)
        frames[depth, _UNTRIED] -= 1
        after = move(rules, state, frames[depth, _MOVES + frames[depth, _UNTRIED]] % MAX_HOLES)
        state, need = after, _need_after(state, after, frames[depth, _NEED])
        depth += 1
    return UNKNOWN


@inlined
def _share_of(rules: Rules, work: Workspace, state: State, node_limit: int) -> int:
    """The mover's exact share, by bisection, or `UNKNOWN` if `work.nodes` reaches the limit."""
    lower, upper = 0, total(state.board)
    while lower < upper:
        need = (lower + upper + 1) // 2
        bound = _test(rules, work, state, need, node_limit)
        if bound == UNKNOWN:
            return UNKNOWN
        lower, upper = (bound, upper) if bound >= need else (lower, bound)
    return lower


@compiled
def solve_rows(rules: Rules, work: Workspace, packed: Packed, margins: Ints, max_nodes: int) -> int:
    """Write each legal move's final margin to `margins` [B, A].

    Returns the rows completed, stopping at the first that takes more than `max_nodes`.
    """
    for row in range(len(packed)):
        if row % 32768 == 32767:
            heed_signals()
        state, node_limit = load(rules, packed, row), work.nodes[0] + max_nodes
        for action in range(margins.shape[1]):
            if is_legal(rules, state, action):
                after = move(rules, state, action)
                share = _share_of(rules, work, after, node_limit)
                if share == UNKNOWN:
                    return row
                final = captured(state, state.player) + _share_before(state, after, share)
                margins[row, action] = 2 * final - rules.counters()
    return len(packed)


@compiled
def best_rows(
    rules: Rules, work: Workspace, packed: Packed, order: Ints, found: Ints, max_nodes: int
) -> None:
    """Find each row's best margin within a window, and the first of `order` [B, A] to reach it.

    `found` [B, 2] holds the lowest and the highest margin of interest, and gets the margin and the
    action. The margin is `UNKNOWN` for a row that takes more than `max_nodes`.
    """
    for row in range(len(packed)):
        state, node_limit = load(rules, packed, row), work.nodes[0] + max_nodes
        at_no_share = 2 * captured(state, state.player) - rules.counters()
        best, enough = (found[row, 0] - at_no_share) // 2 - 1, (found[row, 1] - at_no_share) // 2
        chosen, bound = -1, 0
        for action in order[row]:
            if not is_legal(rules, state, action):
                continue
            after = move(rules, state, action)
            while best < enough and bound != UNKNOWN:
                bound = _test(rules, work, after, _need_after(state, after, best + 1), node_limit)
                share = _share_before(state, after, bound)
                if share <= best:
                    break
                best, chosen = min(share, enough), action
        found[row, 0] = UNKNOWN if bound == UNKNOWN else at_no_share + 2 * best
        found[row, 1] = chosen
