"""One game with each of the usual mistakes as an option, so that it compiles once."""

from typing import Annotated, NamedTuple

from mancala_env import sowing

MISTAKES = (
    *("none", "loses", "makes", "stuck", "divide", "path", "python"),
    *("score", "rare_score", "quiet", "seat", "mask", "turn"),
)
_, LOSES, MAKES, STUCK, DIVIDE, PATH, PYTHON, SCORE, RARE_SCORE, QUIET, SEAT, MASK, TURN = range(13)


class Options(NamedTuple):
    mistake: Annotated[int, sowing.Option(MISTAKES, "none")]


class Flawed(Options, sowing.Rules):
    name, title, summary = "flawed", "Flawed", "One lap. A last counter that makes two is taken."

    def width(self):
        return 3

    def counters(self):
        return 18

    def lap(self, board, hole):
        board, in_hand = sowing.lift(board, hole)
        if self.mistake == DIVIDE:
            in_hand = sowing.divide(in_hand, 16)[0] * 0 + in_hand
        in_hand += int(self.mistake == MAKES and in_hand == 9)
        board, landing = sowing.drop(board, hole, in_hand)
        return sowing.Lap(board, landing, 0, False)

    def path(self, hole, counters):
        return super().path(hole + (self.mistake == PATH), counters)

    def capture(self, state, last):
        mistake, takes = self.mistake, sowing.count(last.board, last.landing) == 2
        spared = (
            (mistake == SCORE and sowing.margin(state, state.player) > 0)
            or (mistake == RARE_SCORE and state.captured0 == 13 and state.captured1 == 1)
            or (mistake == QUIET and state.quiet == 150)
            or (mistake == SEAT and last.landing == 0)
            or (mistake == PYTHON and takes + (1 << 62) * (mistake - 2) > 1)  # Overflows.
        )
        if spared or not takes:
            return last
        board, taken = sowing.lift(last.board, last.landing)
        return sowing.Lap(board, last.landing, taken - (mistake == LOSES), False)

    def allows(self, state, action):
        return not (self.mistake == MASK and action == 0 and state.captured0 == 4)

    def next_turn(self, state, due):
        state = state if self.mistake == TURN else sowing.give_turn(state, due)
        if self.mistake == STUCK or sowing.has_move(self, state):
            return state
        return sowing.take_own_sides(state)
