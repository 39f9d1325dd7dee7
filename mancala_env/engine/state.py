"""One position as compiled code holds it: a few integers, passed by value."""

from typing import NamedTuple

from mancala_env.engine.board import Board, between, is_empty, rotate, total
from mancala_env.jit import inlined

STALL = 200
"""The number of moves without a capture that ends a round."""


class State(NamedTuple):
    """See `Position` for the fields. An empty board means that the round is over."""

    board: Board
    captured0: int
    captured1: int
    player: int
    quiet: int
    owned: int
    round: int


@inlined
def is_over(state: State) -> bool:
    """Whether the round is over. `play` leaves it so only at the end of the game."""
    return is_empty(state.board)


@inlined
def captured(state: State, player: int) -> int:
    """The counters that `player` has taken this round."""
    return state.captured0 + player * (state.captured1 - state.captured0)


@inlined
def margin(state: State, player: int) -> int:
    """The counters that `player` has taken this round, minus the opponent's."""
    return (state.captured0 - state.captured1) * (1 - 2 * player)


@inlined
def gain(state: State, after: State) -> int:
    """The counters that the mover of `state` has gained by `after`, later in the same round."""
    return captured(after, state.player) - captured(state, state.player)


@inlined
def first_hole(state: State, player: int) -> int:
    """Where the arc of holes that `player` owns begins. It always reaches the end of their row."""
    return max(state.board.width - state.owned, 0) + player * state.owned


@inlined
def holes_owned(state: State, player: int) -> int:
    """How many holes `player` owns."""
    return state.owned + player * 2 * (state.board.width - state.owned)


@inlined
def side(state: State, player: int) -> Board:
    """The board with only the holes of `player`."""
    low, high, width = state.board
    first = between(state.board, first_hole(state, 0), max(state.owned, width))
    return Board(first.low ^ low & -player, first.high ^ high & -player, width)


@inlined
def seen_by(state: State, player: int) -> Board:
    """The board numbered from the first hole of `player`, so that hole `a` is their action `a`."""
    return rotate(state.board, first_hole(state, player))


@inlined
def from_view(board: Board, owned: int) -> State:
    """The state with no captures in which player 0 is to move, owns `owned` and sees `board`."""
    first = first_hole(State(board, 0, 0, 0, 0, owned, 1), 0)
    return State(rotate(board, 2 * board.width - first if first else 0), 0, 0, 0, 0, owned, 1)


@inlined
def hole_of(state: State, action: int) -> int:
    """The hole that the mover's `action` lifts."""
    hole, holes = first_hole(state, state.player) + action, 2 * state.board.width
    return hole - holes * (hole >= holes)


@inlined
def give_turn(state: State, player: int) -> State:
    """`state` with `player` to move."""
    board, captured0, captured1, _, quiet, owned, number = state
    return State(board, captured0, captured1, player, quiet, owned, number)


@inlined
def without_quiet(state: State) -> State:
    """`state` as if its last move had captured."""
    board, captured0, captured1, player, _, owned, number = state
    return State(board, captured0, captured1, player, 0, owned, number)


@inlined
def bank(state: State, board: Board, taken: int) -> State:
    """`state` after a sowing that left `board` and won the mover `taken` counters."""
    return State(
        board,
        state.captured0 + taken * (1 - state.player),
        state.captured1 + taken * state.player,
        state.player,
        (state.quiet + 1) * (taken == 0),
        state.owned,
        state.round,
    )


@inlined
def end_round(state: State, to_player0: int) -> State:
    """Clear the board: `to_player0` of its counters go to player 0 and the rest to player 1."""
    captured0 = state.captured0 + to_player0
    captured1 = state.captured1 + total(state.board) - to_player0
    cleared = Board(0, 0, state.board.width)
    return State(cleared, captured0, captured1, 0, 0, state.owned, state.round)


@inlined
def take_own_sides(state: State) -> State:
    """End the round with each player taking the counters in their own holes."""
    return end_round(state, total(side(state, 0)))
