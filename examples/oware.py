"""Oware, as a game from outside the package. docs/your_game.md walks through it.

mancala train py:oware.Oware --set options.holes_per_row=4 --set options.counters_per_hole=3
"""

from typing import ClassVar, NamedTuple

from mancala_env.sowing import (
    CountersPerHole,
    HolesPerRow,
    Lap,
    Rules,
    count,
    drop,
    give_turn,
    has_move,
    inlined,
    is_empty,
    lift,
    side,
    take_own_sides,
)


class Options(NamedTuple):
    holes_per_row: HolesPerRow
    counters_per_hole: CountersPerHole


class Oware(Options, Rules):
    name = "oware"
    title = "Oware"
    summary = """\
Pick one of your holes that has counters. They are sown one by one into the following holes,
anticlockwise, skipping the hole that you emptied. If the last one makes two or three in your
opponent's row, you capture that hole, and each hole before it in that row for as long as they hold
two or three. A move that would capture all your opponent's counters captures none.

If your opponent's row is empty, your move must reach it. When the player to move has no move, each
takes their own row. More counters wins.
After 200 moves without a capture, each player takes the counters in their own holes."""
    solver_reach: ClassVar = {4: 4, 5: 3, 6: 2, 7: 2}  # Larger starts are refused at once.

    @inlined
    def lap(self, board, hole):
        board, in_hand = lift(board, hole)
        # Drop one more for each time round, and take those back out of the emptied hole.
        skips = max(in_hand - 1, 0) // (2 * board.width - 1)
        board, landing = drop(board, hole, in_hand + skips)
        return Lap(lift(board, hole)[0], landing, 0, False)

    def path(self, hole, counters):
        holes = 2 * self.width()
        return [(hole + 1 + step % (holes - 1)) % holes for step in range(counters)]

    @inlined
    def capture(self, state, last):
        board, hole, taken = last.board, last.landing, 0
        first = (1 - state.player) * board.width  # Of the opponent's row.
        while first <= hole < first + board.width and 2 <= count(board, hole) <= 3:
            board, counters = lift(board, hole)
            hole, taken = hole - 1, taken + counters
        left = 0
        for hole in range(first, first + board.width):
            left += count(board, hole)
        return Lap(board, last.landing, taken, False) if left else last

    @inlined
    def allows(self, state, action):
        width = state.board.width
        reaches = action + count(state.board, state.player * width + action) >= width
        return reaches or not is_empty(side(state, 1 - state.player))

    @inlined
    def next_turn(self, state, due):
        state = give_turn(state, due)
        return state if has_move(self, state) else take_own_sides(state)
