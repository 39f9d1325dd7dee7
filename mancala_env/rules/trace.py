"""A move told lap by lap, for renderers and for people learning the games."""

from dataclasses import dataclass

from mancala_env.arrays import Packed
from mancala_env.rules import kernel, lam_waladach
from mancala_env.rules.board import HOLES, Board, Lap, count
from mancala_env.rules.kernel import Rules
from mancala_env.rules.position import Position
from mancala_env.rules.state import STALL, State, hole_of, holes_owned, is_over, load


@dataclass(frozen=True)
class TracedLap:
    """One lap.

    Attributes:
        hole: The hole that was lifted. For an opening, the starter's last hole.
        counters: How many were sown, starting in the next hole.
        landing: Where the last one fell.
        captured: How many the mover took in this lap.
        holes: The board after the lap and its captures.
    """

    hole: int
    counters: int
    landing: int
    captured: int
    holes: tuple[int, ...]


@dataclass(frozen=True)
class Trace:
    """One move and all that follows from it.

    Attributes:
        before: The position that the move was made in.
        action: The move.
        laps: Its laps, in order.
        endless: Whether the lap limit stopped the sowing.
        extra_move: Whether the mover captured and moves again.
        passed: The player who was due next but had no counters, if any.
        stalled: Whether the move ended the round by being one quiet move too many.
        round_counts: Both players' counters if the move ended a round, else None.
        opening: The laps of the next round's opening, if one was played.
        after: The same as `game.play(before, action)`.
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

    @property
    def captured(self) -> int:
        """The counters taken by the sowing, without those swept up at the end of a round."""
        return sum(lap.captured for lap in self.laps)


def trace_move(rules: Rules, packed: Packed, action: int) -> Trace:
    """Trace a legal `action` in the single row of `packed`."""
    state = load(packed, 0)
    hole = hole_of(state, action)
    first = kernel.sow_lap(rules.game, state.board, hole)
    moved, laps, endless = _relay(rules, state, first, hole, count(state.board, hole))
    ended = is_over(moved)
    after = kernel.next_round(rules, moved) if ended else moved
    took = any(lap.captured for lap in laps)
    due = state.player if took and rules.game == kernel.LAM_WALADACH else 1 - state.player
    return Trace(
        before=_position(state),
        action=action,
        laps=laps,
        endless=endless,
        extra_move=not ended and due == moved.player == state.player,
        passed=due if not ended and due != moved.player else None,
        stalled=not took and state.quiet + 1 == STALL,
        round_counts=(moved.captured0, moved.captured1) if ended else None,
        opening=trace_opening(rules, after.owned, after.round) if after.round > state.round else (),
        after=_position(after),
    )


def trace_opening(rules: Rules, owned: int, number: int) -> tuple[TracedLap, ...]:
    """The laps that open round `number`: none if it has no opening."""
    if number > rules.last_opening:
        return ()
    state = kernel.filled(owned, number)
    own = holes_owned(state, state.player)
    first = lam_waladach.opening_lap(state)
    in_hand = lam_waladach.OPENING_COUNTERS * own
    return _relay(rules, state, first, hole_of(state, own - 1), in_hand)[1]


def _relay(
    rules: Rules, state: State, lap: Lap, hole: int, counters: int
) -> tuple[State, tuple[TracedLap, ...], bool]:
    """Let the kernel play the move, then sow as many laps again, one at a time, to watch them."""
    moved, length = kernel.relay(rules.game, state, lap)
    laps = []
    for _ in range(length - 1):
        laps.append(TracedLap(hole, counters, lap.landing, lap.taken, _holes(lap.board)))
        hole, counters = lap.landing, count(lap.board, lap.landing)
        lap = kernel.sow_lap(rules.game, lap.board, hole)
    lap = kernel.after_last_lap(rules.game, lap)
    laps.append(TracedLap(hole, counters, lap.landing, lap.taken, _holes(lap.board)))
    return moved, tuple(laps), lap.relays


def _holes(board: Board) -> tuple[int, ...]:
    return tuple(count(board, hole) for hole in range(HOLES))


def _position(state: State) -> Position:
    return Position.from_row((*_holes(state.board), *state[1:]))
