"""The engine over packed rows [B, 8]."""

import numpy as np

from mancala_env.engine import move
from mancala_env.engine.every_move import (
    LINE,
    MOVES,
    ROW,
    SIZES,
    most_moves,
    nth_action,
    sow_all,
    together,
)
from mancala_env.engine.legality import is_legal
from mancala_env.engine.lockstep import LAPS, kept, whole_vectors
from mancala_env.engine.move import conclude
from mancala_env.engine.random_play import random_action, random_opening
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import gain
from mancala_env.engine.storage import BLOCK, FIELDS, cell, get, load, put, store
from mancala_env.jit import compiled, heed_signals, on_stack
from mancala_env.support.arrays import Bools, Ints, Packed, PackedWord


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
    room, moves = rules.actions() * len(packed), 0
    reached = np.empty((room, FIELDS), PackedWord)
    rows, actions = np.empty(room, np.int64), np.empty(room, np.int64)
    games, laps, sizes = on_stack(LINE), on_stack(LAPS), on_stack(SIZES)
    after, places = on_stack(LINE), on_stack(BLOCK)
    for first in range(0, len(packed), together(rules)):
        part, done = packed[first : first + together(rules)], 0
        sow_all(rules, part, games, laps, sizes)
        for row in range(len(part)):
            places[row], moves = moves, moves + games[cell(MOVES, row)]
        for nth in range(most_moves(rules)):
            for at in range(whole_vectors(sizes[nth])):
                put(after, at, conclude(rules, get(rules, games, at), kept(rules, laps, done + at)))
            for at in range(sizes[nth]):
                row = games[cell(ROW, at)]
                place = places[np.uint64(row)] + nth
                store(reached, place, get(rules, after, at))
                rows[np.uint64(place)] = first + row
                actions[np.uint64(place)] = nth_action(rules, games, at, nth)
            done += whole_vectors(sizes[nth])
    return reached[:moves], rows[:moves], actions[:moves]


@compiled
def best_gains(rules: Rules, packed: Packed) -> tuple[Ints, int]:
    """`best_gain` [B] of every row, and how many moves that took."""
    best, most, moves = np.zeros(len(packed), np.int64), on_stack(BLOCK), 0
    games, laps, sizes = on_stack(LINE), on_stack(LAPS), on_stack(SIZES)
    for first in range(0, len(packed), together(rules)):
        sow_all(rules, packed[first : first + together(rules)], games, laps, sizes)
        most[: whole_vectors(sizes[0])], done = 0, 0
        for nth in range(most_moves(rules)):
            size = sizes[nth]
            for at in range(whole_vectors(size)):
                state = get(rules, games, at)
                taken = gain(state, conclude(rules, state, kept(rules, laps, done + at)))
                most[at] = max(most[at], taken * (at < size))
            done, moves = done + whole_vectors(size), moves + size
        for at in range(sizes[0]):
            best[np.uint64(first + games[cell(ROW, at)])] = most[at]
    return best, moves
