"""The kernel over packed rows [B, 8]. Arguments must be valid already."""

import numpy as np

from mancala_env.arrays import Bools, Ints, Packed
from mancala_env.jit import compiled
from mancala_env.rules import kernel, lockstep
from mancala_env.rules.board import HOLES
from mancala_env.rules.columns import BLOCK, gather, get, new_columns, scatter, to_rows
from mancala_env.rules.kernel import Rules
from mancala_env.rules.random_play import random_action, random_opening
from mancala_env.rules.state import (
    PACKED_SIZE,
    holes_owned,
    is_legal,
    is_over,
    is_playable,
    load,
    store,
)


@compiled
def round_start(rules: Rules, owned: int, number: int) -> Packed:
    """The start [1, 8] of round `number` when player 0 owns `owned` holes."""
    packed = np.empty((1, PACKED_SIZE), np.int64)
    store(packed, 0, kernel.start_round(rules, owned, number))
    return packed


@compiled
def random_openings(rules: Rules, moves: int, streams: Ints) -> Packed:
    """An unfinished position [B, 8] for each of `streams` [B], after `moves` random moves."""
    packed = np.empty((len(streams), PACKED_SIZE), np.int64)
    for row in range(len(streams)):
        store(packed, row, random_opening(rules, moves, streams, row))
    return packed


@compiled
def random_actions(packed: Packed, streams: Ints) -> Ints:
    """A legal action [B] for each row."""
    actions = np.empty(len(packed), np.int64)
    for row in range(len(packed)):
        actions[row] = random_action(load(packed, row), streams, row)
    return actions


@compiled
def playable(packed: Packed, actions: Ints) -> Bools:
    """Which of `actions` [B], in range or not, are legal [B]."""
    legal = np.empty(len(packed), np.bool_)
    for row in range(len(packed)):
        legal[row] = is_playable(load(packed, row), actions[row])
    return legal


@compiled
def finished(packed: Packed) -> Bools:
    """Which rows are over [B]."""
    over = np.empty(len(packed), np.bool_)
    for row in range(len(packed)):
        over[row] = is_over(load(packed, row))
    return over


@compiled
def play(rules: Rules, packed: Packed, actions: Ints) -> Packed:
    """The rows [B, 8] after `actions` [B]."""
    after = packed.copy()
    play_rows(rules, after, np.arange(len(packed)), actions)
    return after


@compiled
def play_rows(rules: Rules, packed: Packed, rows: Ints, actions: Ints) -> None:
    """`kernel.play`, in place, for each of `rows` [N] and its one of `actions` [N]."""
    games = new_columns(PACKED_SIZE)
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        gather(packed, block, games)
        lockstep.play(rules, games, actions[start : start + BLOCK])
        scatter(games, packed, block)


@compiled
def play_rows_at_random(rules: Rules, packed: Packed, rows: Ints, streams: Ints) -> None:
    """`play_rows` with the `random_actions` that `streams` [N] give, gathering each row once."""
    games, actions = new_columns(PACKED_SIZE), new_columns(1)
    for start in range(0, len(rows), BLOCK):
        block, own_streams = rows[start : start + BLOCK], streams[start : start + BLOCK]
        gather(packed, block, games)
        for at in range(len(block)):
            actions[at] = random_action(get(games, at), own_streams, at)
        lockstep.play(rules, games, actions[: len(block)])
        scatter(games, packed, block)


@compiled
def successors(game: int, packed: Packed) -> tuple[Packed, Ints, Ints]:
    """`kernel.move` for every legal action of every row, in that order.

    Returns the M positions reached [M, 8], and the row [M] and the action [M] that each came from.
    """
    room, moves = HOLES * len(packed), 0
    rows, actions = np.empty(room, np.int64), np.empty(room, np.int64)
    for row in range(len(packed)):
        state = load(packed, row)
        for action in range(holes_owned(state, state.player)):
            rows[np.uint64(moves)], actions[np.uint64(moves)] = row, action
            moves += is_legal(state, action)
    after, games = np.empty((moves, PACKED_SIZE), np.int64), new_columns(PACKED_SIZE)
    for start in range(0, moves, BLOCK):
        block = slice(start, min(start + BLOCK, moves))
        gather(packed, rows[block], games)
        lockstep.move(game, games, actions[block])
        to_rows(games, after[block])
    return after, rows[:moves], actions[:moves]
