"""A method's grade over its seeds, and the difference of two methods."""

import dataclasses
import functools
import statistics
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from mancala_env.arrays import Bools
from mancala_env.render.tables import Row, short_repr
from mancala_env.trials.intervals import Interval, difference_over_seeds, grade_over_seeds
from mancala_env.trials.result import Marks, Result

_NO_INTERVAL = "needs 2 seeds"


@dataclasses.dataclass(frozen=True)
class Difference(Row):
    """The grade of `method` less that of `other`, with a 95% interval over seeds and openings.

    Attributes:
        interval: From -100 to 100 if either has only one seed, which rules nothing out.
        verdict: "higher", "lower" or "tie", or "none" if either has only one seed.
        caution: Why the two did not compete on equal terms, or None if they did.
    """

    HEADINGS: ClassVar = ("Method", "Less", "Difference", "95% interval", "Verdict")

    method: str
    other: str
    difference: float
    interval: Interval
    verdict: str
    caution: str | None

    @property
    def tie(self) -> bool:
        """Whether the results fail to tell the two apart, as one seed always does."""
        return self.verdict in ("tie", "none")

    def cells(self) -> tuple[str, ...]:
        """This difference as a row of a table under `HEADINGS`."""
        interval = "{:+.1f} to {:+.1f}".format(*self.interval)
        return (
            self.method,
            self.other,
            f"{self.difference:+.1f}",
            _NO_INTERVAL if self.verdict == "none" else interval,
            f"{self.verdict} ({self.caution})" if self.caution else self.verdict,
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        return dataclasses.asdict(self) | {"tie": self.tie}

    def __repr__(self) -> str:
        return short_repr("{} less {}: {} (95% interval {}), verdict {}".format(*self.cells()))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Method(Row):
    """The `results` that are pooled under `name`, one a seed, on one `split` of one `book`."""

    HEADINGS: ClassVar = (
        *("Method", "Grade", "95% interval", "Seeds"),
        *("Track", "Steps", "CPU s", "ms/move"),
    )

    name: str
    results: tuple[Result, ...]
    book: str
    split: str

    @property
    def seeds(self) -> tuple[int, ...]:
        """In rising order."""
        return tuple(result.seed for result in self.results)

    @property
    def marks(self) -> list[Marks]:
        """Each seed's."""
        return [result.books.marks(self.book, self.split) for result in self.results]

    @functools.cached_property
    def held(self) -> Bools:
        """Whether each seed held each opening [seeds, openings]."""
        return np.array([marks.held for marks in self.marks])

    @property
    def grade(self) -> float:
        """The mean of the seeds' grades, from 0 to 100."""
        return 100 * int(self.held.sum()) / self.held.size

    @property
    def interval(self) -> Interval:
        """The grade's 95% interval over seeds and openings. With one seed it is 0 to 100."""
        low, high = grade_over_seeds(self.held)
        return min(low, self.grade), max(high, self.grade)

    @property
    def track(self) -> str | None:
        """The track that every seed met, if there is one."""
        tracks = {result.track for result in self.results}
        return None if None in tracks else self.results[0].track

    @property
    def budget(self) -> str:
        """What each seed was given, in words."""
        return self.results[0].budget_in_words

    @property
    def config(self) -> dict[str, Any]:
        """The settings that the seeds share."""
        return self.results[0].settings

    @property
    def processors(self) -> list[str]:
        """What the seeds ran on, with any GPU."""
        used = ((result.processor, result.accelerator) for result in self.results)
        return sorted({" with ".join(filter(None, parts)) for parts in used})

    @property
    def cost(self) -> dict[str, float]:
        """What a seed's training took on average, and the `move_seconds` of its agent."""
        spent = [result.spent for result in self.results]
        return {
            "steps": statistics.fmean(each.steps for each in spent),
            "seconds": statistics.fmean(each.seconds for each in spent),
            "processor_seconds": statistics.fmean(each.processor_seconds for each in spent),
            "move_seconds": statistics.fmean(result.move_seconds for result in self.results),
        }

    def less(self, other: "Method") -> Difference:
        """This grade less that of a method on the same openings."""
        low, high = difference_over_seeds(self.held, other.held)
        verdict = "higher" if low > 0 else "lower" if high < 0 else "tie"
        if min(len(self.seeds), len(other.seeds)) < 2:
            verdict = "none"
        gap = self.grade - other.grade
        return Difference(self.name, other.name, gap, (low, high), verdict, self._unlike(other))

    def notes(self) -> Iterator[str]:
        """What a reader of its row must know, as sentences that its name can end."""
        first, several = self.results[0], len(self.results) > 1
        if not several:
            yield "One seed cannot show how far seeds differ, so it gives no interval or verdict"
        if off := [result for result in self.results if result.off_track]:
            which = "" if len(off) == len(self.results) else f"in seed {off[0].seed} "
            yield f"On no track, since {which}{off[0].off_track}"
        if first.spent.steps_leave_out_search:
            yield "Steps are those of self-play, and leave out the moves made in searches"
        if first.budget.minutes and len(self.processors) > 1:
            yield f"Seeds had their minutes on different processors ({'; '.join(self.processors)})"
        if len(observations := {str(result.observation) for result in self.results}) > 1:
            yield f"Seeds play from different observations ({', '.join(sorted(observations))})"
        if several and all(result.books == first.books for result in self.results):
            yield "Every seed gave the same result in every opening, as if the seed were not used"
        if any(marks.illegal for marks in self.marks):
            yield "Some openings were lost by illegal moves"

    def cells(self) -> tuple[str, ...]:
        """This method as a row of a table under `HEADINGS`."""
        cost = self.cost
        return (
            self.name,
            f"{self.grade:.1f}",
            "{:.1f} to {:.1f}".format(*self.interval) if len(self.seeds) > 1 else _NO_INTERVAL,
            str(len(self.seeds)),
            self.track or "none",
            f"{cost['steps'] / 1e6:,.2f}M" if cost["steps"] >= 1e6 else f"{cost['steps']:,.0f}",
            f"{cost['processor_seconds']:,.1f}",
            f"{1000 * cost['move_seconds']:,.3f}",
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        return {
            "name": self.name,
            "grade": self.grade,
            "interval": self.interval,
            "seeds": self.seeds,
            "seed_grades": [marks.grade for marks in self.marks],
            "track": self.track,
            "budget": self.budget,
            **self.cost,
            "processors": self.processors,
            "versions": sorted({result.version for result in self.results}),
            "config": self.config,
            "notes": list(self.notes()),
        }

    def __repr__(self) -> str:
        name, grade, interval, seeds, *_ = self.cells()
        return short_repr(f"{name}: grade {grade} ({interval}), seeds: {seeds}, {self.budget}")

    def _unlike(self, other: "Method") -> str | None:
        if self.budget != other.budget:
            return "budgets differ"
        if self.results[0].budget.minutes and len({*self.processors, *other.processors}) > 1:
            return "processors differ"
        return "tracks differ" if self.track != other.track else None
