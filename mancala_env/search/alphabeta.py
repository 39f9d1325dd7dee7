"""Depth-limited alpha-beta on the margin of one round.

The search keeps its own stack, since Numba cannot cache recursive functions safely.
"""

import numpy as np

from mancala_env.engine.board import MAX_HOLES
from mancala_env.engine.legality import is_legal
from mancala_env.engine.move import move
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, gain, holes_owned, is_over, margin
from mancala_env.engine.storage import FIELDS, PLAYER, load, store
from mancala_env.jit import compiled, heed_signals, inlined
from mancala_env.solver.search import insert_sorted
from mancala_env.support.arrays import Floats, Ints, Packed, PackedWord

_BEYOND = 1000
# A frame: the window and the best value, all from its mover's side, and the moves yet to try.
_ALPHA, _BETA, _BEST, _UNTRIED, _MOVES = range(5)


@compiled
def move_values(rules: Rules, packed: Packed, depth: int) -> Floats:
    """The mover's margin [B, A] `depth` moves on; minus infinity for illegal moves.

    The best moves' values are exact. A worse move gets some value below theirs.
    """
    values = np.full((len(packed), rules.actions()), -np.inf, np.float32)
    path = np.empty((depth, FIELDS), PackedWord)
    frames = np.empty((depth, _MOVES + MAX_HOLES), np.int64)
    nodes = np.zeros(1, np.int64)
    for row in range(len(packed)):
        _count(nodes)
        state, best = load(rules, packed, row), -_BEYOND
        for action in range(holes_owned(state, state.player)):
            if not is_legal(rules, state, action):
                continue
            after = move(rules, state, action)
            value = margin(after, state.player)
            if depth > 1 and not is_over(after):
                alpha, beta = _window(state, after, best - 1, _BEYOND)
                value = _search(rules, after, depth - 1, alpha, beta, path, frames, nodes)
                value = value if after.player == state.player else -value
            values[row, action] = value
            best = max(best, value)
    return values


@inlined
def _count(nodes: Ints) -> None:
    nodes[0] += 1
    if nodes[0] % 65536 == 0:
        heed_signals()


@inlined
def _window(state: State, after: State, alpha: int, beta: int) -> tuple[int, int]:
    return (alpha, beta) if after.player == state.player else (-beta, -alpha)


@inlined
def _search(
    rules: Rules,
    state: State,
    depth: int,
    alpha: int,
    beta: int,
    path: Packed,
    frames: Ints,
    nodes: Ints,
) -> int:
    ply = 0
    while True:
        _count(nodes)
        store(path, ply, state)
        frames[ply, _ALPHA], frames[ply, _BETA] = alpha, beta
        _list_moves(rules, state, ply + 1 == depth, frames, ply)
        while frames[ply, _UNTRIED] == 0 or frames[ply, _BEST] >= frames[ply, _BETA]:
            value = int(frames[ply, _BEST])
            if ply == 0:
                return value
            same_mover = path[ply, PLAYER] == path[ply - 1, PLAYER]
            ply -= 1
            frames[ply, _BEST] = max(frames[ply, _BEST], value if same_mover else -value)
        frames[ply, _UNTRIED] -= 1
        before = load(rules, path, ply)
        state = move(rules, before, frames[ply, _MOVES + frames[ply, _UNTRIED]] % MAX_HOLES)
        floor = max(frames[ply, _ALPHA], frames[ply, _BEST])
        alpha, beta = _window(before, state, floor, frames[ply, _BETA])
        ply += 1


@inlined
def _list_moves(rules: Rules, state: State, last_ply: bool, frames: Ints, ply: int) -> None:
    """Value the moves that end the search, and queue the rest with the largest capture last."""
    best, untried = -_BEYOND, 0
    for action in range(holes_owned(state, state.player)):
        if not is_legal(rules, state, action):
            continue
        after = move(rules, state, action)
        if last_ply or is_over(after):
            best = max(best, margin(after, state.player))
            if best >= frames[ply, _BETA]:
                break
        else:
            insert_sorted(frames[ply, _MOVES:], untried, gain(state, after) * MAX_HOLES + action)
            untried += 1
    frames[ply, _BEST], frames[ply, _UNTRIED] = best, untried
