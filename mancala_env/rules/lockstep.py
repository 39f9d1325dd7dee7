"""`kernel.play` for many games side by side, arranged for the processor's vector instructions.

All games take their first lap, then all that relay take their second, and so on. Each loop that
calls the kernel walks along columns and has no other effect, so the compiler makes it play several
games with each instruction. The rules are still the kernel's.
"""

import numpy as np

from mancala_env.arrays import Ints
from mancala_env.jit import compiled, inlined
from mancala_env.rules import kernel
from mancala_env.rules.board import Board, Lap
from mancala_env.rules.columns import Columns, cell, get, new_columns, put
from mancala_env.rules.kernel import Rules
from mancala_env.rules.state import hole_of, is_legal, is_over

# Games that have stopped sowing ride along idle, and are weeded out after this many laps.
_LAPS_TOGETHER = 3
# When this few games are still sowing, or after this many laps, each finishes by itself.
_FEW, _MANY_LAPS = 3, 32

_LOW, _HIGH, _LANDING, _TAKEN, _RELAYS, _LAP_SIZE = range(6)


@compiled
def play(rules: Rules, games: Columns, actions: Ints) -> None:
    """`kernel.play` in place, for those of `actions` [N], from 0 to 11, that are legal."""
    move(rules.game, games, actions)
    if rules.max_rounds > 1:
        for row in range(len(actions)):
            if is_over(get(games, row)):
                put(games, row, kernel.next_round(rules, get(games, row)))


@compiled
def move(game: int, games: Columns, actions: Ints) -> None:
    """`kernel.move` in place, for those of `actions` [N], from 0 to 11, that are legal."""
    laps = new_columns(_LAP_SIZE)
    for row in range(len(actions)):
        state = get(games, row)
        _keep(laps, row, kernel.sow_lap(game, state.board, hole_of(state, actions[row])), 0)
    _sow_on(game, laps, len(actions))
    for row in range(len(actions)):
        state = get(games, row)
        after = kernel.conclude(game, state, _kept(laps, row))
        put(games, row, after if is_legal(state, actions[row]) else state)


@compiled
def _sow_on(game: int, laps: Columns, busy: int) -> None:
    """Take the first `busy` of `laps` from the first lap of a move to the last."""
    sowing, weeded, number = np.arange(busy), new_columns(_LAP_SIZE), 1
    if busy > _FEW:
        for _ in range(_LAPS_TOGETHER - 1):
            _relay(game, laps, busy)
        number = _LAPS_TOGETHER
    busy = _still_sowing(laps, sowing, busy)
    while busy > _FEW and number < _MANY_LAPS:
        for at in range(busy):
            _keep(weeded, at, _kept(laps, sowing[at]), 0)
        for _ in range(_LAPS_TOGETHER):
            _relay(game, weeded, busy)
        number += _LAPS_TOGETHER
        for at in range(busy):
            _keep(laps, sowing[at], _kept(weeded, at), 0)
        busy = _still_sowing(laps, sowing, busy)
    for row in sowing[:busy]:
        _keep(laps, row, kernel.sow_on(game, _kept(laps, row), number)[0], 0)


@inlined
def _relay(game: int, laps: Columns, count: int) -> None:
    """One more lap for those of the first `count` that relay."""
    for at in range(count):
        so_far = _kept(laps, at)
        lap = kernel.sow_lap(game, so_far.board, so_far.landing)
        _keep(laps, at, lap if so_far.relays else so_far, so_far.taken * so_far.relays)


@inlined
def _still_sowing(laps: Columns, rows: Ints, count: int) -> int:
    """Move those of the first `count` of `rows` that relay to the front, and count them."""
    kept = 0
    for at in range(count):
        rows[np.uint64(kept)] = row = rows[at]
        kept += laps[cell(_RELAYS, row)]
    return kept


@inlined
def _keep(laps: Columns, row: int, lap: Lap, taken_before: int) -> None:
    laps[cell(_LOW, row)], laps[cell(_HIGH, row)] = lap.board
    laps[cell(_LANDING, row)] = lap.landing
    laps[cell(_TAKEN, row)] = taken_before + lap.taken
    laps[cell(_RELAYS, row)] = lap.relays


@inlined
def _kept(laps: Columns, row: int) -> Lap:
    board = Board(laps[cell(_LOW, row)], laps[cell(_HIGH, row)])
    relays = laps[cell(_RELAYS, row)] > 0
    return Lap(board, laps[cell(_LANDING, row)], laps[cell(_TAKEN, row)], relays)
