"""A move. Environments, searches, the solver and traces all play through this file.

`move` stays inside a round, so that callers can see how it ended. `play` goes on to the next one.
"""

from mancala_env.engine.legality import is_legal
from mancala_env.engine.rules import Lap, Rules
from mancala_env.engine.state import (
    STALL,
    State,
    bank,
    gain,
    hole_of,
    holes_owned,
    is_over,
    take_own_sides,
)
from mancala_env.jit import inlined

LAP_LIMIT = 1000


@inlined
def sow_on(rules: Rules, lap: Lap, laps: int) -> tuple[Lap, int]:
    """Relay from lap number `laps` to the last one. `taken` adds up, and `laps` too."""
    taken, landmark, landmark_laps = lap.taken, lap, laps
    while lap.relays and laps < LAP_LIMIT:
        lap = rules.lap(lap.board, lap.landing)
        taken += lap.taken
        laps += 1
        # A sowing that repeats itself can skip whole periods. A lap that takes nothing can be
        # undone, so any such cycle passes through the board that the last capture left.
        same = (lap.board.low == landmark.board.low) & (lap.board.high == landmark.board.high)
        if same and lap.landing == landmark.landing and lap.relays:
            laps = LAP_LIMIT - (LAP_LIMIT - laps) % (laps - landmark_laps)
        elif lap.taken:
            landmark, landmark_laps = lap, laps
    return Lap(lap.board, lap.landing, taken, lap.relays), laps


@inlined
def conclude(rules: Rules, state: State, last: Lap) -> State:
    """The state after a move from `state`. Here `last.taken` counts all the move's laps."""
    last = rules.capture(state, last)
    state = bank(state, last.board, last.taken)
    if state.quiet == STALL:
        return take_own_sides(state)
    return rules.next_turn(state, state.player ^ (not rules.moves_again(last)))


@inlined
def finish(rules: Rules, state: State, first: Lap) -> State:
    """The state after the move that begins with the lap `first`."""
    return conclude(rules, state, sow_on(rules, first, 1)[0])


@inlined
def move(rules: Rules, state: State, action: int) -> State:
    """The state after a legal action. If that ends the round, the board is left empty."""
    return finish(rules, state, rules.lap(state.board, hole_of(state, action)))


@inlined
def go_on(rules: Rules, state: State) -> State:
    """`state`, or the start of the next round if `state` ends one and the game has another."""
    return rules.next_round(state) if is_over(state) and rules.has_next_round(state) else state


@inlined
def play(rules: Rules, state: State, action: int) -> State:
    """One environment step: a legal action and, if it ends a round, the start of the next."""
    return go_on(rules, move(rules, state, action))


@inlined
def best_gain(rules: Rules, state: State) -> int:
    """The most that the mover can take with one move."""
    best = 0
    for action in range(holes_owned(state, state.player)):
        if is_legal(rules, state, action):
            best = max(best, gain(state, move(rules, state, action)))
    return best
