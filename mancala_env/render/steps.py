"""A move as the steps of an animation. The viewer and the GIF both play these."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mancala_env.drawing import text
from mancala_env.rules.game import Game
from mancala_env.rules.position import Position
from mancala_env.rules.trace import Trace, TracedLap


@dataclass(frozen=True)
class Step:
    """A lap, the clearing of the board at a round's end, or its refilling.

    Attributes:
        caption: What happens, in words.
        mover: Whose doing it is.
        lifted: The counters taken in hand, by hole.
        path: Where each of them falls: a hole, or None for the mover's store.
        after: The board and the score once the step's captures are made.
        title: What it is part of, if that is no player's move: a round's end, or an opening.
        changing: At the end of a round that another follows, the holes that change hands.
    """

    caption: str
    mover: int
    lifted: Mapping[int, int]
    path: Sequence[int | None]
    after: Position
    title: str = ""
    changing: Sequence[int] | None = None


def move_steps(game: Game, trace: Trace, names: Sequence[str]) -> list[Step]:
    """All that happens from `trace.before` to `trace.after`."""
    mover = trace.before.player
    steps = list(_laps(trace.before, trace.laps, [trace.laps[0].hole]))
    if trace.round_counts is None:
        return steps
    board = replace(trace.before, holes=(0,) * len(trace.before.holes), captured=trace.round_counts)
    clearing = Step(text.sweeping(trace, names), mover, {}, (), board)
    if trace.after.round == trace.before.round:
        return steps + [clearing] * any(trace.swept)
    result = replace(
        clearing,
        caption=" ".join([clearing.caption, *text.handover(trace, names)]).strip(),
        title=text.round_result(trace, names),
        changing=text.changing_hands(trace),
    )
    return [*steps, result, *opening_steps(game, trace.after, trace.opening, names)]


def opening_steps(
    game: Game, first: Position, laps: Sequence[TracedLap], names: Sequence[str]
) -> list[Step]:
    """The filling of the holes and the opening `laps`, which lead to a round's `first` position."""
    size, starter = len(first.holes), text.starter(first.round)
    each = game.counters // size
    filled = replace(first, holes=(each,) * size, captured=(0, 0), player=starter)
    words = f"Every hole is filled with {each}, and nobody has taken any."
    filling = Step(words, starter, {}, (), filled, f"Round {first.round} begins")
    title = f"The opening, played for {names[starter]}"
    sown = _laps(filled, laps, first.holes_of(starter))
    return [filling, *(replace(step, title=title) for step in sown)]


def _laps(position: Position, laps: Sequence[TracedLap], sources: Sequence[int]) -> Iterator[Step]:
    """The first lap takes equally from each of `sources`."""
    mover, captured = position.player, list(position.captured)
    for number, lap in enumerate(laps, 1):
        holes = sources if number == 1 else [lap.hole]
        captured[mover] += lap.captured
        words = text.sowing(lap, from_all=len(holes) > 1)
        yield Step(
            f"Lap {number} of {len(laps)}: {words}" if len(laps) > 1 else words.capitalize(),
            mover,
            dict.fromkeys(holes, lap.counters // len(holes)),
            lap.path,
            replace(position, holes=lap.holes, captured=tuple(captured)),
        )
