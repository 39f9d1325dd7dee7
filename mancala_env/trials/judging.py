"""Grades an agent for a curve or a result, and says which track it met."""

from typing import Any

import mancala_env
from mancala_env.agents.base import PackedAgent
from mancala_env.agents.registry import AgentLike, make_agents
from mancala_env.answers.book import BOOKS, Book, load_openings
from mancala_env.answers.sets import SPLITS
from mancala_env.evaluation.intervals import grade_interval
from mancala_env.render.curves import Rows
from mancala_env.rules.game import GameLike, as_game
from mancala_env.rules.meter import free_steps
from mancala_env.support.arrays import Ints, Packed
from mancala_env.trials.clock import Stopwatch
from mancala_env.trials.hardware import accelerator_in_use, processor_name
from mancala_env.trials.result import Curve, Entry, Marks, Result, Spent

LEAST_SPENT, MOST_SPENT = 0.1, 1.02
MOVE_SECONDS = 0.002
NOT_FROM_THE_OBSERVATION = "its agent does not play from the observation alone, by as_agent"


class Examiner(PackedAgent):
    """Plays as an agent does, and keeps its marks and what its moves take.

    Each grade is what `grade` gives with seed 0.
    """

    def __init__(self, agent: AgentLike, game: GameLike, *, progress: bool = False) -> None:
        super().__init__(as_game(game).counted(None).single_round())
        (self._inner,), self._shown = make_agents([agent], self.game, game), progress
        self.name, self.observation = self._inner.name, self._inner.observation
        self._books: dict[Any, Any] = {}
        self._moves, self._watch = 0, Stopwatch()

    @property
    def move_seconds(self) -> float:
        """The mean time of the moves so far, by the clock or the processor if that is more."""
        return max(self._watch.read()) / max(self._moves, 1)

    def marks(self, book: Book) -> Marks:
        """Those of a whole book, which go into the result."""
        if book.stands_in:
            self._books["unseen"] = None
        taken = self._books.setdefault(book.name, {})
        if book.split not in taken:
            held, games = book.play(self, 0, progress=self._shown)
            about = {"book_version": book.version, "book_digest": book.digest}
            taken[book.split] = Marks.of(
                held, games.illegal, **about, book_overlap=book.overlap, baselines=book.yardsticks
            )
        return taken[book.split]  # type: ignore[no-any-return]

    def mark_everything(self) -> None:
        """Take the marks of both splits of each book, so that the result stands alone.

        A board that ships some books waits for no other to be made.
        """
        shipped = [name for name, kind in BOOKS.items() if kind.is_shipped(self.game)]
        for name in reversed(shipped or BOOKS):
            for split in SPLITS:
                self.marks(load_openings(self.game, split, book=name))

    def report(self, book: Book, limit: int | None) -> dict[str, Any]:
        """What a line of metrics says of the grade on `book`, or on its first positions."""
        held = (
            book.first(limit).play(self, 0, progress=False)[0] if limit else self.marks(book).held
        )
        simulations, (low, high) = getattr(self._inner, "simulations", None), grade_interval(held)
        return {
            "grade": 100 * int(held.sum()) / len(held),
            "grade_low": low,
            "grade_high": high,
            "grade_book": book.name,
            "grade_positions": len(held),
            **({} if simulations is None else {"grade_simulations": simulations}),
        }

    def result(self, entry: Entry, spent: Spent, metrics: Rows) -> Result:
        """The marks so far, and the track that `entry` met."""
        move_seconds, accelerator = self.move_seconds, accelerator_in_use()
        share = entry.budget.share(spent.steps, max(spent.seconds, spent.processor_seconds))
        track, by_trainer = entry.budget.track, spent.steps_leave_out_search
        on_steps, on_minutes = track == "steps", track == "minutes"
        faults = {
            f"it spent {share:.1%} of its budget, more than {MOST_SPENT:.0%}": share > MOST_SPENT,
            f"it counted only {share:.2%} of its budget, so it has probably trained through a "
            "plain game and not through trial.task": share < LEAST_SPENT,
            "its agent is perfect or pretrained": self._inner.knows_answers,
            "it began from a checkpoint, whose training is not counted": (
                by_trainer and "init" in entry.config
            ),
            "its steps leave out its searches": on_steps and by_trainer,
            NOT_FROM_THE_OBSERVATION: on_steps and not self.observation,
            f"a move took {1000 * move_seconds:.2f} ms, more than {1000 * MOVE_SECONDS:g} ms": (
                on_minutes and move_seconds > MOVE_SECONDS
            ),
            "its agent was not graded": on_minutes and not self._moves,
            f"it ran on a GPU ({accelerator})": on_minutes and accelerator,
        }
        off_track = ", and ".join(fault for fault, found in faults.items() if found)
        return Result(
            **dict(entry),
            spent=spent,
            track=None if off_track else track,
            off_track=off_track or None,
            observation=self.observation,
            move_seconds=move_seconds,
            version=mancala_env.__version__,
            processor=processor_name(),
            accelerator=accelerator,
            books=self._books,
            curve=Curve.of(metrics),
        )

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        self._watch.go()
        with free_steps() as own_steps:
            actions = self._inner.choose_packed(packed, streams)
        self._watch.stop()
        self._moves += len(packed)
        if own_steps.total():  # It has tried moves, so it plays from more than it was shown.
            self.observation = None
        return actions
