"""Every legal move of many positions, sown side by side.

The positions are lined up with those that have the most moves in front. So the ones that have an
nth move are always the first few, and a loop along the columns can make it for them all.
"""

import numpy as np

from mancala_env.engine.board import MAX_HOLES, Board, count, nth_counter, running_totals
from mancala_env.engine.legality import legal_actions
from mancala_env.engine.lockstep import ROOM, keep, relay_all, whole_vectors
from mancala_env.engine.rules import Lap, Rules
from mancala_env.engine.state import hole_of
from mancala_env.engine.storage import BLOCK, FIELDS, cell, get, load, put
from mancala_env.jit import inlined, on_stack
from mancala_env.support.arrays import Columns, Ints, Packed

# After a position's fields come the row that it is from and the running totals of its legal
# actions. The last column is not lined up: it says how many moves each row has.
ROW, _LOW, _HIGH, MOVES = range(FIELDS, FIELDS + 4)
LINE, SIZES = (MOVES + 1) * BLOCK, MAX_HOLES + 1


@inlined
def most_moves(rules: Rules) -> int:
    """How many moves a position can have."""
    return min(rules.actions(), 2 * rules.width())


@inlined
def together(rules: Rules) -> int:
    """How many positions are sure to fit, with all their moves."""
    return min(BLOCK, whole_vectors(ROOM // most_moves(rules) + 1) - whole_vectors(1))


@inlined
def sow_all(rules: Rules, packed: Packed, games: Columns, laps: Columns, sizes: Ints) -> None:
    """Line `packed` [at most `together`, 8] up in `games` [LINE], and sow all their moves.

    The first `sizes[n]` have a move number n. `laps` gets the last lap of every move number 0, then
    of every move number 1, and so on, with each run padded to whole vectors.
    """
    _line_up(rules, packed, games, sizes)
    done, relays = 0, False
    for nth in range(most_moves(rules)):
        size = sizes[nth]
        for at in range(whole_vectors(size)):
            state, action = get(rules, games, at), nth_action(rules, games, at, nth)
            lap = rules.lap(state.board, hole_of(state, action if at < size else 0))
            keep(
                laps,
                done + at,
                Lap(lap.board, lap.landing, lap.taken, bool(lap.relays) & (at < size)),
            )
            relays |= lap.relays
        done += whole_vectors(size)
    if relays:
        relay_all(rules, laps, done)


@inlined
def _line_up(rules: Rules, packed: Packed, games: Columns, sizes: Ints) -> None:
    """Sort `packed` into `games` by counting, those with the most moves first."""
    places, ahead = on_stack(SIZES), 0
    places[:] = 0
    for row in range(len(packed)):
        running = running_totals(legal_actions(rules, load(rules, packed, row)))
        games[cell(MOVES, row)] = count(running, most_moves(rules) - 1)
    for row in range(len(packed)):
        places[np.uint64(games[cell(MOVES, row)])] += 1
    for moves in range(most_moves(rules), -1, -1):
        sizes[moves], places[moves], ahead = ahead, ahead, ahead + places[moves]
    for row in range(len(packed)):
        group = np.uint64(games[cell(MOVES, row)])
        put(games, places[group], load(rules, packed, row))
        games[cell(ROW, places[group])] = row
        places[group] += 1
    for at in range(len(packed), whole_vectors(len(packed))):  # The rules see only real positions.
        put(games, at, load(rules, packed, 0))
    for at in range(whole_vectors(sizes[0])):
        running = running_totals(legal_actions(rules, get(rules, games, at)))
        games[cell(_LOW, at)], games[cell(_HIGH, at)] = running.low, running.high


@inlined
def nth_action(rules: Rules, games: Columns, at: int, nth: int) -> int:
    """A position's legal action number `nth`, from 0."""
    running = Board(games[cell(_LOW, at)], games[cell(_HIGH, at)], rules.width())
    return nth_counter(running, nth)
