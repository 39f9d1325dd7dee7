"""Das Bohnenspiel, from Germany and the Baltic: one lap, and captures that run backwards."""

from typing import Annotated, ClassVar, NamedTuple

from mancala_env.sowing import (
    Board,
    HolesPerRow,
    Lap,
    Option,
    Rules,
    State,
    count,
    drop,
    give_turn,
    inlined,
    is_empty,
    lift,
    side,
    take_own_sides,
)


class _Options(NamedTuple):
    holes_per_row: HolesPerRow
    counters_per_hole: Annotated[int, Option(range(1, 7), 6)]


class Bohnenspiel(_Options, Rules):
    """The rules. `docs/bohnenspiel.md` says which are attested."""

    name = "bohnenspiel"
    title = "Das Bohnenspiel"
    summary = """\
Pick one of your holes that has counters. They are sown one by one into the following holes,
anticlockwise (a, b, c and so on round the board), skipping none.
If the last counter makes two, four or six, in either row, you capture that hole. You then capture
the hole before it if that has two, four or six too, and so on backwards.
If the player to move has no counters, the other takes all that remain. More counters wins.
After 200 moves without a capture, each player takes the counters in their own holes."""
    table_boards = 3_000_000
    solver_reach: ClassVar = {4: 5, 5: 3, 6: 3, 7: 3}
    unseen_counters: ClassVar = {72: range(22, 29)}

    @inlined
    def lap(self, board: Board, hole: int) -> Lap:
        """Sow one hole."""
        board, in_hand = lift(board, hole)
        board, landing = drop(board, hole, in_hand)
        return Lap(board, landing, 0, False)

    @inlined
    def capture(self, state: State, last: Lap) -> Lap:
        """Take each two, four or six, from the last hole backwards. A taken hole ends the run."""
        board, hole, taken = last.board, last.landing, 0
        while count(board, hole) in (2, 4, 6):
            board, counters = lift(board, hole)
            hole, taken = (hole or 2 * board.width) - 1, taken + counters
        return Lap(board, last.landing, taken, False)

    @inlined
    def next_turn(self, state: State, due: int) -> State:
        """The opponent moves next. If they cannot, the mover takes all that is left."""
        return take_own_sides(state) if is_empty(side(state, due)) else give_turn(state, due)
