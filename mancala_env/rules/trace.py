"""A move told lap by lap, for renderers and for people learning the games.

This runs the engine's own functions as plain Python, so that it can watch each step.
"""

from dataclasses import dataclass

from mancala_env.drawing import notebook, text
from mancala_env.engine.board import Board, count
from mancala_env.engine.move import conclude, go_on, sow_on
from mancala_env.engine.rules import STORE, Lap, Rules, Sowing
from mancala_env.engine.state import STALL, State, bank, hole_of, is_over
from mancala_env.engine.storage import to_fields
from mancala_env.rules.position import Position, position_from


@dataclass(frozen=True)
class TracedLap:
    """One lap.

    Attributes:
        hole: The hole that was lifted. For an opening, the starter's last hole.
        counters: How many were sown, starting in the next hole.
        landing: The hole where the last one fell, or None for the mover's store.
        captured: How many the mover took in this lap, those sown into a store included.
        holes: The board after the lap and its captures.
        path: Where each counter fell, as for `landing`.
    """

    hole: int
    counters: int
    landing: int | None
    captured: int
    holes: tuple[int, ...]
    path: tuple[int | None, ...]


@dataclass(frozen=True)
class Trace:
    """One move and all that follows from it.

    Attributes:
        before: The position that the move was made in.
        action: The move.
        laps: Its laps, in order.
        endless: Whether the lap limit stopped the sowing.
        extra_move: Whether the move earned another, which the mover now makes.
        passed: The player who was due next but had no counters, if any.
        stalled: Whether the move ended the round by being one quiet move too many.
        round_counts: Both players' counters if the move ended a round, else None.
        opening: The laps of the next round's opening, if one was played.
        after: The same as `game.play(before, action)`.
        impasse: Why the rules let no round go on from the board that the move left, if so.
    """

    before: Position
    action: int
    laps: tuple[TracedLap, ...]
    endless: bool
    extra_move: bool
    passed: int | None
    stalled: bool
    round_counts: tuple[int, int] | None
    opening: tuple[TracedLap, ...]
    after: Position
    impasse: str = ""

    def __str__(self) -> str:
        return "\n".join(text.narrate(self))

    def _repr_html_(self) -> str:
        return notebook.trace_html(self)

    @property
    def captured(self) -> int:
        """The counters taken by the sowing, without those swept up at the end of a round."""
        return sum(lap.captured for lap in self.laps)

    @property
    def swept(self) -> tuple[int, int]:
        """What each player took from the board because the move ended the round."""
        before = list(self.before.captured)
        before[self.before.player] += self.captured
        first, second = self.round_counts or before
        return first - before[0], second - before[1]


def trace_move(rules: Rules, state: State, action: int) -> Trace:
    """Trace a legal `action`."""
    hole = hole_of(state, action)
    first = rules.lap(state.board, hole)
    last, laps = _watch(rules, Sowing(state, first, hole, count(state.board, hole)))
    moved = conclude(rules, state, last)
    ended, after, last = is_over(moved), go_on(rules, moved), rules.capture(state, last)
    due = state.player if rules.moves_again(last) else 1 - state.player
    return Trace(
        before=position_from(rules.width(), to_fields(state)),
        action=action,
        laps=laps,
        endless=last.relays,
        extra_move=not ended and due == moved.player == state.player,
        passed=due if not ended and due != moved.player else None,
        stalled=not last.taken and state.quiet + 1 == STALL,
        round_counts=(moved.captured0, moved.captured1) if ended else None,
        opening=trace_opening(rules, after) if after.round > state.round else (),
        after=position_from(rules.width(), to_fields(after)),
        impasse="" if rules.can_go_on(bank(state, last.board, last.taken)) else rules.cannot_go_on,
    )


def trace_opening(rules: Rules, start: State) -> tuple[TracedLap, ...]:
    """The laps that led to the `start` of a round: none if it has no opening."""
    opening = rules.opening_move(start.owned, start.round)
    return () if opening is None else _watch(rules, opening)[1]


def _watch(rules: Rules, sowing: Sowing) -> tuple[Lap, tuple[TracedLap, ...]]:
    """Let the engine sow the move, then sow as many laps again, one at a time, to watch them."""
    state, lap, hole, counters = sowing
    last, length = sow_on(rules, lap, 1)
    laps = []
    for number in range(1, length + 1):
        lap = rules.capture(state, lap) if number == length else lap
        path = tuple(None if at == STORE else at for at in rules.path(hole, counters))
        laps.append(TracedLap(hole, counters, path[-1], lap.taken, _holes(lap.board), path))
        if number < length:
            hole, counters = lap.landing, count(lap.board, lap.landing)
            lap = rules.lap(lap.board, hole)
    return last, tuple(laps)


def _holes(board: Board) -> tuple[int, ...]:
    return tuple(count(board, hole) for hole in range(2 * board.width))
