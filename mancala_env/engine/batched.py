"""The engine over packed rows [B, 8]."""

import numpy as np

from mancala_env.arrays import Bools, Ints, Packed, PackedWord
from mancala_env.engine import lockstep, move
from mancala_env.engine.board import count
from mancala_env.engine.legality import is_legal, legal_actions
from mancala_env.engine.random_play import random_action, random_opening
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import gain
from mancala_env.engine.storage import BLOCK, FIELDS, gather, get, load, new_columns, store
from mancala_env.jit import compiled, heed_signals


def finished(packed: Packed) -> Bools:
    """Which rows are over [B]."""
    return np.asarray((packed[:, 0] | packed[:, 1]) == 0)


@compiled
def random_openings(rules: Rules, dealt: bool, moves: int, streams: Ints) -> Packed:
    """A `random_opening` [B, 8] for each of `streams` [B]."""
    packed = np.empty((len(streams), FIELDS), PackedWord)
    for row in range(len(streams)):
        store(packed, row, random_opening(rules, dealt, moves, streams, row))
        if row % 8192 == 8191:
            heed_signals()
    return packed


@compiled
def random_actions(rules: Rules, packed: Packed, streams: Ints) -> Ints:
    """A legal action [B] for each row."""
    actions = np.empty(len(packed), np.int64)
    for row in range(len(packed)):
        actions[row] = random_action(rules, load(rules, packed, row), streams, row)
    return actions


@compiled
def playable(rules: Rules, packed: Packed, actions: Ints) -> Bools:
    """Which of `actions` [B], in range or not, are legal [B]."""
    legal = np.empty(len(packed), np.bool_)
    for row in range(len(packed)):
        legal[row] = is_legal(rules, load(rules, packed, row), actions[row])
    return legal


@compiled
def play(rules: Rules, packed: Packed, actions: Ints) -> Packed:
    """The rows [B, 8] after legal `actions` [B].

    This goes row by row, which compiles in a fraction of the time that `lockstep` does.
    """
    after = np.empty((len(packed), FIELDS), PackedWord)
    for row in range(len(packed)):
        store(after, row, move.play(rules, load(rules, packed, row), actions[row]))
    return after


@compiled
def successors(rules: Rules, packed: Packed) -> tuple[Packed, Ints, Ints]:
    """`move` for every legal action of every row, in that order.

    Returns the M positions reached [M, 8], and the row [M] and the action [M] that each came from.
    """
    rows, actions = _legal_moves(rules, packed)
    moves = len(rows)
    reached, illegal = np.empty((moves, FIELDS), PackedWord), np.empty(BLOCK, np.bool_)
    games, after = new_columns(FIELDS), new_columns(FIELDS)
    for start in range(0, moves, BLOCK):
        end = min(start + BLOCK, moves)
        gather(rules, packed, rows[start:end], games)
        lockstep.move(rules, games, actions[start:end], after, illegal)
        for at in range(end - start):
            store(reached, start + at, get(rules, after, at))
    return reached, rows, actions


@compiled
def best_gains(rules: Rules, packed: Packed) -> tuple[Ints, int]:
    """`best_gain` [B] with all rows sown side by side, and how many moves that took."""
    rows, actions = _legal_moves(rules, packed)
    best, illegal = np.zeros(len(packed), np.int64), np.empty(BLOCK, np.bool_)
    games, after = new_columns(FIELDS), new_columns(FIELDS)
    for start in range(0, len(rows), BLOCK):
        some = rows[start : start + BLOCK]
        gather(rules, packed, some, games)
        lockstep.move(rules, games, actions[start : start + BLOCK], after, illegal)
        for at in range(len(some)):
            row, taken = np.uint64(some[at]), gain(get(rules, games, at), get(rules, after, at))
            best[row] = max(best[row], taken)
    return best, len(rows)


@compiled
def _legal_moves(rules: Rules, packed: Packed) -> tuple[Ints, Ints]:
    """The row [M] and the action [M] of each, found without a branch that could be mispredicted."""
    room, moves = rules.actions() * len(packed) + 1, 0
    rows, actions = np.empty(room, np.int64), np.empty(room, np.int64)
    for row in range(len(packed)):
        legal = legal_actions(rules, load(rules, packed, row))
        for action in range(rules.actions()):
            rows[np.uint64(moves)], actions[np.uint64(moves)] = row, action
            moves += count(legal, action)
    return rows[:moves], actions[:moves]
