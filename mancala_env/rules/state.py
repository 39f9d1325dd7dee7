"""A position as the kernel holds it: eight integers, passed by value or stored as a packed row."""

from typing import NamedTuple

import numpy as np

from mancala_env.arrays import Packed
from mancala_env.jit import inlined
from mancala_env.rules.board import HOLES, ROW, Board, between, count, is_empty, rotate, total

STALL = 200
"""The number of moves without a capture that ends a round."""

PACKED_SIZE = 8
PACKED_CAPTURED = slice(2, 4)
PACKED_PLAYER, PACKED_QUIET, PACKED_OWNED, PACKED_ROUND = range(4, PACKED_SIZE)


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
def load(packed: Packed, row: int) -> State:
    """The state in one row of `packed` [B, 8]."""
    at = np.uint64(row)  # Unsigned, which spares Numba's test for a negative index.
    return State(
        Board(packed[at, 0], packed[at, 1]),
        packed[at, 2],
        packed[at, 3],
        packed[at, PACKED_PLAYER],
        packed[at, PACKED_QUIET],
        packed[at, PACKED_OWNED],
        packed[at, PACKED_ROUND],
    )


@inlined
def store(packed: Packed, row: int, state: State) -> None:
    """Write `state` to one row of `packed` [B, 8]."""
    at = np.uint64(row)
    packed[at, 0], packed[at, 1] = state.board
    packed[at, 2] = state.captured0
    packed[at, 3] = state.captured1
    packed[at, PACKED_PLAYER] = state.player
    packed[at, PACKED_QUIET] = state.quiet
    packed[at, PACKED_OWNED] = state.owned
    packed[at, PACKED_ROUND] = state.round


@inlined
def is_over(state: State) -> bool:
    """Whether the round is over. `kernel.play` leaves it so only at the end of the game."""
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
    """Where the arc of holes that `player` owns begins."""
    return max(ROW - state.owned, 0) + player * state.owned


@inlined
def holes_owned(state: State, player: int) -> int:
    """How many holes `player` owns."""
    return state.owned + player * (HOLES - 2 * state.owned)


@inlined
def side(state: State, player: int) -> Board:
    """The board with only the holes of `player`."""
    board = state.board
    first = between(board, first_hole(state, 0), max(state.owned, ROW))
    return Board(first.low ^ board.low & -player, first.high ^ board.high & -player)


@inlined
def seen_by(state: State, player: int) -> Board:
    """The board numbered from the first hole of `player`, so that hole `a` is their action `a`."""
    return rotate(state.board, first_hole(state, player))


@inlined
def from_view(board: Board, owned: int) -> State:
    """The state with no captures in which player 0 is to move, owns `owned` and sees `board`."""
    first = first_hole(State(board, 0, 0, 0, 0, owned, 1), 0)
    return State(rotate(board, HOLES - first if first else 0), 0, 0, 0, 0, owned, 1)


@inlined
def hole_of(state: State, action: int) -> int:
    """The hole that the mover's `action` lifts."""
    hole = first_hole(state, state.player) + action
    return hole - HOLES * (hole >= HOLES)


@inlined
def is_legal(state: State, action: int) -> bool:
    """Whether `action`, from 0 to 11, names one of the mover's holes that has counters."""
    own = action < holes_owned(state, state.player)
    return own & (count(state.board, hole_of(state, action)) > 0)


@inlined
def is_playable(state: State, action: int) -> bool:
    """`is_legal` for any integer."""
    return 0 <= action < HOLES and is_legal(state, action)


@inlined
def give_turn(state: State, player: int) -> State:
    """`state` with `player` to move."""
    board, captured0, captured1, _, quiet, owned, number = state
    return State(board, captured0, captured1, player, quiet, owned, number)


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
    return State(Board(0, 0), captured0, captured1, 0, 0, state.owned, state.round)


@inlined
def take_own_sides(state: State) -> State:
    """End the round with each player taking the counters in their own holes."""
    return end_round(state, total(side(state, 0)))
