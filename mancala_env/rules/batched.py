"""The kernel over packed rows [B, 8]. Arguments must be valid already."""

import numpy as np

from mancala_env.arrays import Bools, Ints, Packed
from mancala_env.jit import compiled, inlined
from mancala_env.rules import kernel
from mancala_env.rules.board import Board, Lap
from mancala_env.rules.kernel import Rules
from mancala_env.rules.random_play import random_action, random_opening
from mancala_env.rules.state import PACKED_SIZE, hole_of, is_over, is_playable, load, store

BLOCK = 512
"""How many rows to work on at a time, so that they stay in the processor's cache."""

# When this few games are still sowing, or after this many laps, each finishes by itself.
_FEW, _MANY_LAPS = 3, 32

_LAP = np.dtype(
    [("low", "i8"), ("high", "i8"), ("landing", "i8"), ("taken", "i8"), ("relays", "?")], align=True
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
    for start in range(0, len(packed), BLOCK):
        rows = np.arange(start, min(start + BLOCK, len(packed)))
        play_rows(rules, after, rows, actions[start : start + BLOCK])
    return after


@compiled
def play_rows(rules: Rules, packed: Packed, rows: Ints, actions: Ints) -> None:
    """`kernel.play`, in place, for each of `rows` [N] and its one of `actions` [N].

    All rows take their first lap, then all that relay take their second, and so on. The laps of
    one move wait for each other and stop unpredictably; those of different games overlap.
    """
    laps, sowing = np.empty(len(rows), _LAP), np.arange(len(rows)).view(np.uint64)
    for at in range(len(rows)):
        state = load(packed, rows[at])
        _keep(laps[at], kernel.sow_lap(rules.game, state.board, hole_of(state, actions[at])), 0)
    still_sowing = len(rows)
    for number in range(1, _MANY_LAPS + 1):
        sown, still_sowing = still_sowing, 0
        for index in range(sown):
            going = sowing[index]
            sowing[np.uint64(still_sowing)] = going
            still_sowing += laps[going]["relays"]
        if still_sowing <= _FEW or number == _MANY_LAPS:
            break
        for index in range(still_sowing):
            record = laps[sowing[index]]
            so_far = _kept(record)
            _keep(record, kernel.sow_lap(rules.game, so_far.board, so_far.landing), so_far.taken)
    for index in range(still_sowing):
        record = laps[sowing[index]]
        _keep(record, kernel.sow_on(rules.game, _kept(record), number)[0], 0)
    for at in range(len(rows)):
        state = kernel.conclude(rules.game, load(packed, rows[at]), _kept(laps[at]))
        store(packed, rows[at], kernel.next_round(rules, state) if is_over(state) else state)


@inlined
def _keep(record: np.void, lap: Lap, taken_before: int) -> None:
    record["low"], record["high"] = lap.board
    record["landing"], record["relays"] = lap.landing, lap.relays
    record["taken"] = taken_before + lap.taken


@inlined
def _kept(record: np.void) -> Lap:
    board = Board(record["low"], record["high"])
    return Lap(board, record["landing"], record["taken"], record["relays"])
