"""What sets French Wari apart: capturing the facing hole, and strict turns."""

from mancala_env.jit import inlined
from mancala_env.rules.board import HOLES, Board, Lap, count, drop, is_empty, lift
from mancala_env.rules.state import State, give_turn, side, take_own_sides


@inlined
def lap(board: Board, hole: int) -> Lap:
    """Sow one hole. The move goes on unless the last counter falls in an empty one."""
    board, in_hand = lift(board, hole)
    board, landing = drop(board, hole, in_hand)
    return Lap(board, landing, 0, count(board, landing) > 1)


@inlined
def capture(last: Lap) -> Lap:
    """A move that ends in an empty hole captures the facing one."""
    if last.relays:
        return last
    board, taken = lift(last.board, HOLES - 1 - last.landing)
    return Lap(board, last.landing, last.taken + taken, False)


@inlined
def next_turn(state: State) -> State:
    """The opponent moves next. If they cannot, the mover takes all that is left."""
    opponent = 1 - state.player
    if is_empty(side(state, opponent)):
        return take_own_sides(state)
    return give_turn(state, opponent)
