"""Grades a trained agent on every book, and says which track it met."""

from typing import Any

import mancala_env
from mancala_env.agents.adapters import PolicyAgent
from mancala_env.agents.base import PackedAgent
from mancala_env.agents.registry import AgentLike, make_agent
from mancala_env.arrays import Ints, Packed
from mancala_env.rules.game import Game, uncounted
from mancala_env.rules.meter import free_steps
from mancala_env.solved.book import Book, has_book, load_openings
from mancala_env.solved.sets import SPLITS
from mancala_env.trials.clock import Stopwatch
from mancala_env.trials.hardware import processor_name
from mancala_env.trials.result import (
    TRACKS,
    Board,
    BookName,
    Books,
    Budget,
    Curve,
    Marks,
    Result,
    Spent,
    Splits,
)

MOST_SPENT = 1.02
MOVE_SECONDS = 0.002


def books_of(game: Game) -> list[BookName]:
    """The books that `game` is graded on, the leading one first."""
    return ["unseen", "openings"] if has_book(game, "unseen") else ["openings"]


def judge(
    agent: AgentLike,
    game: Game,
    *,
    name: str,
    seed: int,
    budget: Budget,
    spent: Spent,
    config: dict[str, Any],
    curve: Curve,
    accelerator: str | None,
) -> Result:
    """Grade `agent` on both splits of each book, and decide its track. Nothing is written.

    The other arguments are those of `Result`. Each grade is what `grade` gives with its defaults.
    """
    game = uncounted(game).single_round()
    player = _Watched(make_agent(agent, game))
    books: dict[str, Any] = {"unseen": None}
    for book in books_of(game):
        books[book] = Splits(**{s: player.marks(load_openings(game, s, book=book)) for s in SPLITS})
    asked = budget.model_dump(exclude_none=True)
    track: Any = next((track for track, given in TRACKS.items() if given == asked), None)
    faults = _faults(track, budget, spent, player, accelerator)
    return Result(
        name=name,
        game=Board.of(game),
        seed=seed,
        budget=budget,
        spent=spent,
        track=None if faults else track,
        off_track=", and ".join(faults) or None,
        observation=player.observation,
        move_seconds=player.move_seconds,
        version=mancala_env.__version__,
        processor=processor_name(),
        accelerator=accelerator,
        config=config,
        books=Books(**books),
        curve=curve,
    )


class _Watched(PackedAgent):
    """Plays as `inner` does, and notes what that takes."""

    def __init__(self, inner: PackedAgent) -> None:
        super().__init__(inner.game)
        self.inner, self.name = inner, inner.name
        self.observation = inner.observation if isinstance(inner, PolicyAgent) else None
        self.planned = False
        self._moves, self._watch = 0, Stopwatch()

    @property
    def move_seconds(self) -> float:
        return max(self._watch.read()) / max(self._moves, 1)

    def marks(self, book: Book) -> Marks:
        held, games = book.play(self, 0, progress=False)
        return Marks.of(held, games.illegal, book.version, book.digest, book.overlap)

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        self._watch.go()
        with free_steps() as own_steps:
            actions = self.inner.choose_packed(packed, streams)
        self._watch.stop()
        self._moves += len(packed)
        self.planned |= own_steps.total() > 0
        return actions


def _faults(
    track: str | None, budget: Budget, spent: Spent, player: _Watched, accelerator: str | None
) -> list[str]:
    """Each reason that a run which asked for the budget of `track` is not on it."""
    seconds = max(spent.seconds, spent.processor_seconds)
    share = seconds / (60 * budget.minutes) if budget.minutes else spent.steps / (budget.steps or 1)
    on_steps, on_minutes = track == "steps", track == "minutes"
    faults = {
        f"a budget of {budget} is no track's": track is None,
        f"it spent {share:.1%} of its budget, more than {MOST_SPENT:.0%}": share > MOST_SPENT,
        "its agent is perfect or pretrained": player.inner.knows_answers,
        "its steps leave out its searches": on_steps and spent.steps_leave_out_search,
        "its agent does not play from the observation alone, by as_agent": (
            on_steps and (player.planned or not player.observation)
        ),
        f"a move took {1000 * player.move_seconds:.2f} ms, more than {1000 * MOVE_SECONDS:g} ms": (
            on_minutes and player.move_seconds > MOVE_SECONDS
        ),
        f"it ran on a GPU ({accelerator})": on_minutes and accelerator,
    }
    return [fault for fault, found in faults.items() if found]
