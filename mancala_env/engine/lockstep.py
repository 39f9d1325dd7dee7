"""`play` for many games side by side, arranged for the processor's vector instructions.

All games take their first lap, then all that relay take their second, and so on. Each loop that
calls the rules walks along columns and has no other effect, so the compiler makes it play several
games with each instruction.
"""

import numpy as np

from mancala_env.engine.board import Board
from mancala_env.engine.legality import is_legal
from mancala_env.engine.move import conclude, go_on, sow_on
from mancala_env.engine.rules import Lap, Rules
from mancala_env.engine.state import hole_of, is_over
from mancala_env.engine.storage import BLOCK, get, put
from mancala_env.jit import inlined, on_stack
from mancala_env.support.arrays import Bools, Columns, Ints

# Games that have stopped sowing ride along idle, and are weeded out after some relays of two laps.
_RELAYS_TOGETHER = 2
_LANES = 8  # Of the widest vector.
# When this few games are still sowing, or after this many laps, each finishes by itself.
_FEW, _MANY_LAPS = 2, 48

ROOM = 6 * BLOCK + _LANES
"""How many laps can be sown together. The more there are, the fewer lanes their last laps waste."""

LAPS = 3 * ROOM
"""The words that they take."""


@inlined
def play(rules: Rules, games: Columns, actions: Ints, after: Columns, illegal: Bools) -> None:
    """Write `games` after `actions` [N] to `after`. An `illegal` [N] action does nothing."""
    laps, relays = on_stack(LAPS), False
    for row in range(len(actions)):
        state = get(rules, games, row)
        legal = is_legal(rules, state, actions[row])
        lap = rules.lap(state.board, hole_of(state, actions[row] * legal))
        keep(laps, row, lap)
        illegal[row] = not legal
        relays |= lap.relays
    if relays:
        relay_all(rules, laps, len(actions))
    for row in range(len(actions)):
        state = get(rules, games, row)
        moved = conclude(rules, state, kept(rules, laps, row))
        put(after, row, state if illegal[row] else moved)
    if rules.rounds() > 1:
        for row in range(len(actions)):
            if is_over(get(rules, after, row)):
                put(after, row, go_on(rules, get(rules, after, row)))


@inlined
def whole_vectors(count: int) -> int:
    """`count` rounded up, since the rest of a loop would go one by one."""
    return count + _LANES - 1 & -_LANES


@inlined
def relay_all(rules: Rules, laps: Columns, busy: int) -> None:
    """Take the first `busy` of `laps` from the first lap of a move to the last."""
    sowing, weeded, number = on_stack(ROOM), on_stack(LAPS), 1
    if busy > _FEW:
        _relay(rules, laps, busy)
        number += 2
    count, busy = busy, 0
    for row in range(count):
        sowing[np.uint64(busy)] = row
        busy += kept(rules, laps, row).relays
    for at in range(busy):
        keep(weeded, at, kept(rules, laps, sowing[at]))
    while busy > _FEW and number < _MANY_LAPS:
        for at in range(busy, whole_vectors(busy)):
            keep(weeded, at, kept(rules, weeded, 0))
        for _ in range(_RELAYS_TOGETHER):
            _relay(rules, weeded, whole_vectors(busy))
            number += 2
        count, busy = busy, 0
        for at in range(count):
            lap, row = kept(rules, weeded, at), sowing[at]
            keep(laps, row, lap)
            keep(weeded, busy, lap)
            sowing[np.uint64(busy)] = row
            busy += lap.relays
    for at in range(busy):
        keep(laps, sowing[at], sow_on(rules, kept(rules, weeded, at), number)[0])


@inlined
def _relay(rules: Rules, laps: Columns, count: int) -> None:
    """Two more laps for those of the first `count` that relay.

    Both are sown whether they count or not, so that the second can reuse the first's arithmetic.
    """
    for at in range(count):
        so_far = kept(rules, laps, at)
        first = rules.lap(so_far.board, so_far.landing)
        second = rules.lap(first.board, first.landing)
        keep(laps, at, _then(so_far, _then(first, second)))


@inlined
def _then(lap: Lap, later: Lap) -> Lap:
    """`lap` and, if it relays, what follows it."""
    return (
        Lap(later.board, later.landing, lap.taken + later.taken, later.relays)
        if lap.relays
        else lap
    )


@inlined
def keep(laps: Columns, row: int, lap: Lap) -> None:
    """Write one of `ROOM` laps. The small numbers share a word, so that weeding moves less."""
    laps[np.uint64(row)], laps[np.uint64(ROOM + row)] = lap.board.low, lap.board.high
    taken, landing = np.int64(lap.taken), np.int64(lap.landing)
    laps[np.uint64(2 * ROOM + row)] = taken << 32 | (landing & 0xFFFF) << 16 | bool(lap.relays)


@inlined
def kept(rules: Rules, laps: Columns, row: int) -> Lap:
    """The inverse of `keep`."""
    board = Board(laps[np.uint64(row)], laps[np.uint64(ROOM + row)], rules.width())
    rest = laps[np.uint64(2 * ROOM + row)]
    return Lap(board, rest << 32 >> 48, rest >> 32, rest & 1 > 0)
