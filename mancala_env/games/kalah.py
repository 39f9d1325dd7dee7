"""Kalah, the game that most people mean by "mancala": one lap, a store each, and extra moves."""

from typing import Annotated, ClassVar, NamedTuple

from mancala_env.sowing import (
    STORE,
    Board,
    CountersPerHole,
    HolesPerRow,
    Lap,
    Option,
    Rules,
    State,
    count,
    divide,
    facing,
    give_turn,
    inlined,
    is_empty,
    lift,
    rotate,
    scatter,
    side,
    take_own_sides,
)


class _Options(NamedTuple):
    holes_per_row: HolesPerRow
    counters_per_hole: CountersPerHole
    empty_capture: Annotated[bool, Option((False, True), False)]


class Kalah(_Options, Rules):
    """The rules. A player's store is their captured count."""

    name = "kalah"
    title = "Kalah"
    summary = """\
Pick one of your holes that has counters. They are sown one by one into the following holes,
anticlockwise (a, b, c and so on round the board). Your store lies after your last hole, and gets
one in passing. Your opponent's store is skipped.

If the last counter lands in your store, you move again. If it lands in an empty hole of yours and
the facing hole has counters, both holes go to your store. With the option empty_capture, that last
counter goes there even if the facing hole is empty.

When either row is empty, each player takes what is in their own row. More counters wins."""
    has_stores = True
    cannot_go_on = "A game of Kalah is over as soon as either row is empty."
    table_boards = 3_000_000
    solver_reach: ClassVar = {5: 4, 6: 3, 7: 2}
    unseen_counters: ClassVar = {48: range(22, 29)}

    @inlined
    def lap(self, board: Board, hole: int) -> Lap:
        """Sow one hole round the mover's row, their store and the opponent's row."""
        width = board.width
        first = width * (hole >= width)
        board, in_hand = lift(board, hole)
        # From the mover's seat the store is place `width`, which puts the later holes one on.
        circuits, place = divide(hole - first + in_hand, 2 * width + 1)
        stores, last_hole = place >= width, place - (place >= width)
        board = rotate(scatter(rotate(board, first), hole - first, circuits, last_hole), first)
        landing = STORE if place == width else last_hole + (-first if stores else first)
        return Lap(board, landing, circuits + stores, False)

    def path(self, hole: int, counters: int) -> list[int]:
        """Where each counter of a lap falls."""
        width = self.width()
        first, other = (0, width) if hole < width else (width, 0)
        ring = [*range(first, first + width), STORE, *range(other, other + width)]
        return [ring[(hole - first + step) % len(ring)] for step in range(1, counters + 1)]

    @inlined
    def capture(self, state: State, last: Lap) -> Lap:
        """A last counter alone in one of the mover's holes takes itself and the facing hole."""
        hole = max(last.landing, 0)
        own = (last.landing != STORE) & ((hole >= last.board.width) == state.player)
        board, opposite = lift(last.board, facing(last.board, hole))
        if own & (count(board, hole) == 1) & ((opposite > 0) | self.empty_capture):
            return Lap(lift(board, hole)[0], hole, last.taken + opposite + 1, False)
        return last

    @inlined
    def moves_again(self, last: Lap) -> bool:
        """Ending in the store earns another move."""
        return last.landing == STORE

    @inlined
    def can_go_on(self, state: State) -> bool:
        """Both rows have counters."""
        return not (is_empty(side(state, 0)) | is_empty(side(state, 1)))

    @inlined
    def next_turn(self, state: State, due: int) -> State:
        """Once a row is empty, each player takes what is in their own."""
        return give_turn(state, due) if self.can_go_on(state) else take_own_sides(state)
