"""What sets French Wari apart: capturing the facing hole, and strict turns."""

from mancala_env.jit import inlined
from mancala_env.rules.board import HOLES, Board, Lap, count, drop, is_empty, lift
from mancala_env.rules.state import State, give_turn, side, take_own_sides


@inlined
def lap(board: Board, hole: int) -> Lap:
    """Sow one hole. A last counter in an empty hole captures the facing one and ends the move."""
    board, in_hand = lift(board, hole)
    board, landing = drop(board, hole, in_hand)
    if count(board, landing) > 1:
        return Lap(board, landing, 0, True)
    board, taken = lift(board, HOLES - 1 - landing)
    return Lap(board, landing, taken, False)


@inlined
def next_turn(state: State) -> State:
    """The opponent moves next. If they cannot, the mover takes all that is left."""
    opponent = 1 - state.player
    if is_empty(side(state, opponent)):
        return take_own_sides(state)
    return give_turn(state, opponent)
