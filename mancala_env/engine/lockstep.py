"""`move` and `play` for many games side by side, arranged for the processor's vector instructions.

All games take their first lap, then all that relay take their second, and so on. Each loop that
calls the rules walks along columns and has no other effect, so the compiler makes it play several
games with each instruction.
"""

import numpy as np

from mancala_env.arrays import Bools, Columns, Ints
from mancala_env.engine.board import Board
from mancala_env.engine.legality import is_legal
from mancala_env.engine.move import conclude, go_on, sow_on
from mancala_env.engine.rules import Lap, Rules
from mancala_env.engine.state import hole_of, is_over
from mancala_env.engine.storage import cell, get, new_columns, put
from mancala_env.jit import compiled, inlined

# Games that have stopped sowing ride along idle, and are weeded out after some relays of two laps.
_RELAYS_TOGETHER = 2
_LANES = 8  # Loops run on to a whole vector, since the rest would go one by one.
# When this few games are still sowing, or after this many laps, each finishes by itself.
_FEW, _MANY_LAPS = 2, 48

_LOW, _HIGH, _LANDING, _TAKEN, _RELAYS, _LAP_SIZE = range(6)


@compiled
def play(rules: Rules, games: Columns, actions: Ints, after: Columns, illegal: Bools) -> None:
    """`move`, and then the start of the next round where one is due."""
    move(rules, games, actions, after, illegal)
    if rules.rounds() > 1:
        for row in range(len(actions)):
            if is_over(get(rules, after, row)):
                put(after, row, go_on(rules, get(rules, after, row)))


@compiled
def move(rules: Rules, games: Columns, actions: Ints, after: Columns, illegal: Bools) -> None:
    """Write `games` after `actions` [N] to `after`. An `illegal` [N] action does nothing."""
    laps, relays = new_columns(_LAP_SIZE), False
    for row in range(len(actions)):
        state = get(rules, games, row)
        legal = is_legal(rules, state, actions[row])
        lap = rules.lap(state.board, hole_of(state, actions[row] * legal))
        _keep(laps, row, lap)
        illegal[row] = not legal
        relays |= lap.relays
    if relays:
        _sow_on(rules, laps, len(actions))
    for row in range(len(actions)):
        state = get(rules, games, row)
        moved = conclude(rules, state, _kept(rules, laps, row))
        put(after, row, state if illegal[row] else moved)


@compiled
def _sow_on(rules: Rules, laps: Columns, busy: int) -> None:
    """Take the first `busy` of `laps` from the first lap of a move to the last."""
    sowing, weeded, number = np.arange(busy), new_columns(_LAP_SIZE), 1
    if busy > _FEW:
        _relay(rules, laps, busy)
        number += 2
    busy = _still_sowing(laps, sowing, busy)
    while busy > _FEW and number < _MANY_LAPS:
        lanes = -(-busy // _LANES) * _LANES
        for at in range(lanes):
            _keep(weeded, at, _kept(rules, laps, sowing[np.uint64(min(at, busy - 1))]))
        for _ in range(_RELAYS_TOGETHER):
            _relay(rules, weeded, lanes)
            number += 2
        for at in range(busy):
            _keep(laps, sowing[at], _kept(rules, weeded, at))
        busy = _still_sowing(laps, sowing, busy)
    for at in range(busy):
        _keep(laps, sowing[at], sow_on(rules, _kept(rules, laps, sowing[at]), number)[0])


@inlined
def _relay(rules: Rules, laps: Columns, count: int) -> None:
    """Two more laps for those of the first `count` that relay.

    Both are sown whether they count or not, so that the second can reuse the first's arithmetic.
    """
    for at in range(count):
        so_far = _kept(rules, laps, at)
        first = rules.lap(so_far.board, so_far.landing)
        second = rules.lap(first.board, first.landing)
        _keep(laps, at, _then(so_far, _then(first, second)))


@inlined
def _then(lap: Lap, later: Lap) -> Lap:
    """`lap` and, if it relays, what follows it."""
    return (
        Lap(later.board, later.landing, lap.taken + later.taken, later.relays)
        if lap.relays
        else lap
    )


@inlined
def _still_sowing(laps: Columns, rows: Ints, count: int) -> int:
    """Move those of the first `count` of `rows` that relay to the front, and count them."""
    kept = 0
    for at in range(count):
        rows[np.uint64(kept)] = row = rows[at]
        kept += laps[cell(_RELAYS, row)]
    return kept


@inlined
def _keep(laps: Columns, row: int, lap: Lap) -> None:
    laps[cell(_LOW, row)], laps[cell(_HIGH, row)] = lap.board.low, lap.board.high
    laps[cell(_LANDING, row)] = lap.landing
    laps[cell(_TAKEN, row)] = lap.taken
    laps[cell(_RELAYS, row)] = lap.relays


@inlined
def _kept(rules: Rules, laps: Columns, row: int) -> Lap:
    board = Board(laps[cell(_LOW, row)], laps[cell(_HIGH, row)], rules.width())
    relays = laps[cell(_RELAYS, row)] > 0
    return Lap(board, laps[cell(_LANDING, row)], laps[cell(_TAKEN, row)], relays)
