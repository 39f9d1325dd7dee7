"""Moves and rounds. Environments, search, solver and traces all play through this file.

`move` stays inside a round, so that callers can see how it ended. `play` goes on to the next one.
Nothing here checks its arguments.
"""

from typing import NamedTuple

from mancala_env.jit import compiled, inlined
from mancala_env.rules import french_wari, lam_waladach
from mancala_env.rules.board import COUNTERS, HOLES, ROW, Board, Lap, add, arc
from mancala_env.rules.state import (
    STALL,
    State,
    bank,
    gain,
    hole_of,
    holes_owned,
    is_legal,
    is_over,
    take_own_sides,
)

RULES_VERSION = 0

# Games are integers because passing a compiled function would defeat Numba's cache.
FRENCH_WARI, LAM_WALADACH = range(2)

LAP_LIMIT = 1000


class Rules(NamedTuple):
    """A game and its options. Rounds up to `last_opening` begin with the opening."""

    game: int
    max_rounds: int
    last_opening: int


@inlined
def sow_lap(game: int, board: Board, hole: int) -> Lap:
    """Lift one hole and sow it."""
    if game == FRENCH_WARI:
        return french_wari.lap(board, hole)
    return lam_waladach.lap(board, hole)


@inlined
def after_last_lap(game: int, last: Lap) -> Lap:
    """`last` with whatever the game captures once the sowing has stopped."""
    return french_wari.capture(last) if game == FRENCH_WARI else last


@inlined
def conclude(game: int, state: State, last: Lap) -> State:
    """The state after a move from `state`. Here `last.taken` counts all the move's laps."""
    last = after_last_lap(game, last)
    state = bank(state, last.board, last.taken)
    if state.quiet == STALL:
        return take_own_sides(state)
    if game == FRENCH_WARI:
        return french_wari.next_turn(state)
    return lam_waladach.next_turn(state, last.taken)


@inlined
def sow_on(game: int, lap: Lap, laps: int) -> tuple[Lap, int]:
    """Relay from lap number `laps` to the last one. `taken` adds up, and `laps` too."""
    taken, landmark, landmark_laps = lap.taken, lap, laps
    while lap.relays and laps < LAP_LIMIT:
        lap = sow_lap(game, lap.board, lap.landing)
        taken += lap.taken
        laps += 1
        # Brent's cycle test. An endless sowing that repeats itself can skip whole periods.
        if lap.board == landmark.board and lap.landing == landmark.landing and lap.relays:
            laps = LAP_LIMIT - (LAP_LIMIT - laps) % (laps - landmark_laps)
        elif laps & (laps - 1) == 0:
            landmark, landmark_laps = lap, laps
    return Lap(lap.board, lap.landing, taken, lap.relays), laps


@inlined
def relay(game: int, state: State, lap: Lap) -> tuple[State, int]:
    """The state after the move that begins with `lap`, and how many laps it ran."""
    last, laps = sow_on(game, lap, 1)
    return conclude(game, state, last), laps


@inlined
def move(game: int, state: State, action: int) -> State:
    """The state after a legal action. If that ends the round, the board is left empty."""
    return relay(game, state, sow_lap(game, state.board, hole_of(state, action)))[0]


@inlined
def best_gain(game: int, state: State) -> int:
    """The most that the mover can take with one move."""
    best = 0
    for action in range(holes_owned(state, state.player)):
        if is_legal(state, action):
            best = max(best, gain(state, move(game, state, action)))
    return best


@inlined
def filled(owned: int, number: int) -> State:
    """Round `number` before its opening: four in every hole, and the starter to move."""
    board = add(Board(0, 0), arc(0, HOLES), COUNTERS // HOLES)
    return State(board, 0, 0, (number - 1) % 2, 0, owned, number)


@compiled
def start_round(rules: Rules, owned: int, number: int) -> State:
    """The first position of round `number` in which somebody has a choice."""
    state = filled(owned, number)
    if number > rules.last_opening:
        return state
    opened = relay(rules.game, state, lam_waladach.opening_lap(state))[0]
    return State(opened.board, opened.captured0, opened.captured1, opened.player, 0, owned, number)


@inlined
def initial(rules: Rules) -> State:
    """The first position of a game."""
    return start_round(rules, ROW, 1)


@inlined
def next_round(rules: Rules, ended: State) -> State:
    """The start of the round after `ended`, or `ended` itself if the game is over."""
    if ended.round < rules.max_rounds:
        owned = lam_waladach.owned_after(ended)
        if 0 < owned < HOLES:
            return start_round(rules, owned, ended.round + 1)
    return ended


@inlined
def play(rules: Rules, state: State, action: int) -> State:
    """One environment step: a legal action and, if it ends the round, the next opening."""
    state = move(rules.game, state, action)
    return next_round(rules, state) if is_over(state) else state
