"""French Wari, from Barbados: relays, capturing the facing hole, and strict turns."""

from typing import ClassVar, NamedTuple

from mancala_env.sowing import (
    Board,
    CountersPerHole,
    HolesPerRow,
    Lap,
    Rules,
    State,
    count,
    drop,
    facing,
    give_turn,
    inlined,
    is_empty,
    lift,
    side,
    take_own_sides,
)


class _Options(NamedTuple):
    holes_per_row: HolesPerRow
    counters_per_hole: CountersPerHole


class FrenchWari(_Options, Rules):
    """The rules. `docs/french_wari.md` says which are attested."""

    name = "french_wari"
    title = "French Wari"
    summary = """\
Pick one of your holes that has counters. They are sown one by one into the following holes,
anticlockwise (a, b, c and so on round the board), skipping none. If the last counter lands among
others, that hole is lifted and sown in turn. A move stops after 1,000 such laps at the latest.

When the last counter lands in an empty hole, in either row, you capture whatever lies in the
facing hole, and your move ends. If the player to move has no counters, the other takes all that
remain. More counters wins.
After 200 moves without a capture, each player takes the counters in their own holes."""
    solver_reach: ClassVar = {7: 5}
    unseen_counters: ClassVar = {40: range(22, 31)}

    @inlined
    def lap(self, board: Board, hole: int) -> Lap:
        """Sow one hole. The move goes on unless the last counter falls in an empty one."""
        board, in_hand = lift(board, hole)
        board, landing = drop(board, hole, in_hand)
        return Lap(board, landing, 0, count(board, landing) > 1)

    @inlined
    def capture(self, state: State, last: Lap) -> Lap:
        """A move that ends in an empty hole captures the facing one."""
        if last.relays:
            return last
        board, taken = lift(last.board, facing(last.board, last.landing))
        return Lap(board, last.landing, last.taken + taken, False)

    @inlined
    def next_turn(self, state: State, due: int) -> State:
        """The opponent moves next. If they cannot, the mover takes all that is left."""
        if is_empty(side(state, due)):
            return take_own_sides(state)
        return give_turn(state, due)
