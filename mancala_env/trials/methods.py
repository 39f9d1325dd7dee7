"""A method's grade over its seeds."""

import dataclasses
import functools
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mancala_env.evaluation.difference import NO_INTERVAL, Difference
from mancala_env.evaluation.intervals import Interval
from mancala_env.render.layout import short_repr
from mancala_env.support.arrays import Bools
from mancala_env.support.settings import differing
from mancala_env.trials.intervals import difference_over_seeds, grade_over_seeds
from mancala_env.trials.result import Marks, Result
from mancala_env.trials.runs import Run

HEADINGS = ("Method", "Grade", "95% interval", "Seeds", "Track", "Steps", "CPU s", "ms/move")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Method:
    """The finished `runs` that are pooled under `name`, one a seed, on one `split` of one `book`.

    `missing` has the seeds that began and have no result.
    """

    name: str
    runs: tuple[Run, ...]
    missing: list[int]
    book: str
    split: str

    @property
    def results(self) -> list[Result]:
        """Each seed's."""
        return [run.result for run in self.runs]

    @functools.cached_property
    def marks(self) -> list[Marks]:
        """Each seed's."""
        return [run.marks(self.book, self.split)[1] for run in self.runs]

    @property
    def label(self) -> str:
        """Its name, with its search and with the seeds that it lacks."""
        return label_of([self])

    @property
    def seeds(self) -> tuple[int, ...]:
        """In rising order."""
        return tuple(result.seed for result in self.results)

    @functools.cached_property
    def held(self) -> Bools:
        """Whether each seed held each position [seeds, positions]."""
        return np.array([marks.held for marks in self.marks])

    @property
    def grade(self) -> float:
        """The mean of the seeds' grades, from 0 to 100."""
        return 100 * int(self.held.sum()) / self.held.size

    @property
    def interval(self) -> Interval:
        """The grade's 95% interval over seeds and positions. With one seed it is 0 to 100."""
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
        """This grade less that of a method on the same positions."""
        gap, interval = self.grade - other.grade, difference_over_seeds(self.held, other.held)
        return Difference(self.label, other.label, gap, interval, self._unlike(other))

    def notes(self) -> Iterator[str]:
        """What a reader of its row must know, as sentences that its name can end."""
        if self.missing:
            yield "Some seeds began and have no result, and those may have done worse"
        if not self.runs:
            return
        first, several = self.results[0], len(self.results) > 1
        if not several:
            yield "One seed cannot show how far seeds differ, so it gives no interval or verdict"
        for remark in dict.fromkeys(r for result in self.results for r in result.remarks()):
            own = [str(result.seed) for result in self.results if remark in result.remarks()]
            yield remark if len(own) == len(self.results) else f"{remark} (seed {', '.join(own)})"
        if keys := differing(*(result.settings for result in self.results)):
            yield f"Seeds are pooled by their label, but their configs differ in {', '.join(keys)}"
        if first.spent.steps_leave_out_search:
            yield "Steps are those of self-play, and leave out the moves made in searches"
        if first.budget.minutes and len(self.processors) > 1:
            yield f"Seeds had their minutes on different processors ({'; '.join(self.processors)})"
        if len(observations := {str(result.observation) for result in self.results}) > 1:
            yield f"Seeds play from different observations ({', '.join(sorted(observations))})"
        if several and len({marks.marks for marks in self.marks}) == 1:
            yield "Every seed gave the same result in every position, as if the seed were not used"
        if any(marks.illegal for marks in self.marks):
            yield "Some positions were lost by illegal moves"

    def cells(self) -> tuple[str, ...]:
        """This method as a row of a table under `HEADINGS`."""
        cost = self.cost
        return (
            self.label,
            f"{self.grade:.1f}",
            "{:.1f} to {:.1f}".format(*self.interval) if len(self.seeds) > 1 else NO_INTERVAL,
            str(len(self.seeds)),
            self.track or "",
            f"{cost['steps'] / 1e6:,.2f}M" if cost["steps"] >= 1e6 else f"{cost['steps']:,.0f}",
            f"{cost['processor_seconds']:,.1f}",
            f"{1000 * cost['move_seconds']:,.3f}" if cost["move_seconds"] else "",
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        return {
            "name": self.name,
            "label": self.label,
            "grade": self.grade,
            "interval": self.interval,
            "seeds": self.seeds,
            "seed_grades": [marks.grade for marks in self.marks],
            "track": self.track,
            "budget": self.budget,
            **self.cost,
            "processors": self.processors,
            "versions": sorted({result.version for result in self.results}),
            "missing_seeds": self.missing,
            "config": self.results[0].config,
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
        if any(result.shared_its_core for result in (*self.results, *other.results)):
            return "a core was shared"
        return "tracks differ" if self.track != other.track else None


def label_of(parts: Sequence[Method]) -> str:
    """The name of a method that has these `parts`, one a task, with its search and lost seeds."""
    runs, lost = [run for part in parts for run in part.runs], sum(len(p.missing) for p in parts)
    name = parts[0].name
    for simulations in sorted({run.entry.config["simulations"] for run in runs if run.by_trainer}):
        name = with_search(name, simulations)
    return f"{name} ({len(runs)} of {len(runs) + lost} seeds)" if lost else name


def with_search(name: str, simulations: int | None) -> str:
    """What a row or a line is called, if its agent has a budget of `simulations`."""
    if simulations is not None and f"simulations={simulations}" not in name.split(", "):
        name += f", simulations={simulations}"
    return name + " (without search)" * (simulations == 0)
