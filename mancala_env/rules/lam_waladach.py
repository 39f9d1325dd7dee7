"""What sets Lam Waladach apart: fours, the extra move, the opening and holes changing hands."""

from mancala_env.jit import inlined
from mancala_env.rules.board import (
    HOLES,
    Board,
    Lap,
    add,
    arc,
    at_least,
    count,
    drop,
    is_empty,
    lift,
    total,
)
from mancala_env.rules.state import (
    State,
    end_round,
    first_hole,
    give_turn,
    hole_of,
    holes_owned,
    side,
)

FOUR = 4
OPENING_COUNTERS = 3
"""How many counters the opening takes from each of the starter's holes."""


@inlined
def _sow(board: Board, after: int, in_hand: int) -> Lap:
    sown, landing = drop(board, after, in_hand)
    # A lap adds at most four to a hole, so each hole that climbs to four does so exactly once.
    fours = add(at_least(sown, FOUR), at_least(board, FOUR), -1)
    sown = add(sown, fours, -FOUR)
    # One left means the last counter fell in an empty hole; none, that it made a four.
    return Lap(sown, landing, FOUR * total(fours), count(sown, landing) > 1)


@inlined
def lap(board: Board, hole: int) -> Lap:
    """Sow one hole, taking every four that a dropped counter makes."""
    board, in_hand = lift(board, hole)
    return _sow(board, hole, in_hand)


@inlined
def opening_lap(state: State) -> Lap:
    """Take three from each of the starter's holes and sow them all, from after the last one."""
    own = holes_owned(state, state.player)
    board = add(state.board, arc(first_hole(state, state.player), own), -OPENING_COUNTERS)
    return _sow(board, hole_of(state, own - 1), OPENING_COUNTERS * own)


@inlined
def next_turn(state: State, taken: int) -> State:
    """A capture earns another move, or the last four. A player with no counters passes."""
    if total(state.board) <= FOUR and taken:
        return end_round(state, 0 if state.player else total(state.board))
    due = state.player ^ (taken == 0)
    return give_turn(state, due ^ is_empty(side(state, due)))


@inlined
def owned_after(state: State) -> int:
    """How many holes player 0 owns after a finished round, from 0 to 12."""
    winner_owns = (max(state.captured0, state.captured1) + 1) // FOUR
    return winner_owns if state.captured0 > state.captured1 else HOLES - winner_owns
