"""One score over several tasks: each method's mean grade, which needs no scaling."""

import dataclasses
import functools
import itertools
import statistics
from collections.abc import Sequence
from typing import Any

from mancala_env.evaluation.difference import NO_INTERVAL, Difference, differences_layout
from mancala_env.evaluation.intervals import Interval
from mancala_env.render.layout import Layout, Table, short_repr
from mancala_env.trials.intervals import over_tasks
from mancala_env.trials.methods import Method, label_of
from mancala_env.trials.pooling import grouped
from mancala_env.trials.result import BASELINE
from mancala_env.trials.standings import Standings


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Mean:
    """A method over several tasks. `parts` has its `Method` on each."""

    parts: Sequence[Method]

    @property
    def name(self) -> str:
        """The method's."""
        return self.parts[0].name

    @property
    def label(self) -> str:
        """Its name, with its search and with the seeds that it lacks."""
        return label_of(self.parts)

    @property
    def grade(self) -> float:
        """The mean of its grades, from 0 to 100."""
        return statistics.fmean(part.grade for part in self.parts)

    @property
    def interval(self) -> Interval:
        """The mean's 95% interval, over each task's seeds and positions."""
        return over_tasks([(part.grade, part.interval) for part in self.parts], (0.0, 100.0))

    @property
    def seeds(self) -> tuple[int, ...]:
        """Those that finished on every task."""
        return tuple(s for s in self.parts[0].seeds if all(s in p.seeds for p in self.parts))

    @property
    def track(self) -> str | None:
        """The track that it met on every task, if there is one."""
        return self.parts[0].track if len({part.track for part in self.parts}) == 1 else None

    def less(self, other: "Mean") -> Difference:
        """This mean less another over the same tasks."""
        each = list(map(Method.less, self.parts, other.parts))
        interval = over_tasks([(one.difference, one.interval) for one in each], (-100.0, 100.0))
        caution = ", ".join(dict.fromkeys(one.caution for one in each if one.caution))
        return Difference(
            self.label, other.label, self.grade - other.grade, interval, caution or None
        )

    def cells(self) -> tuple[str, str]:
        """The mean and its interval."""
        several = all(len(part.seeds) > 1 for part in self.parts)
        interval = "{:.1f} to {:.1f}".format(*self.interval) if several else NO_INTERVAL
        return f"{self.grade:.1f}", interval

    def __repr__(self) -> str:
        return short_repr("{}: mean grade {} ({})".format(self.label, *self.cells()))


@dataclasses.dataclass(frozen=True, eq=False)
class Overview:
    """The methods of several `tasks`, side by side."""

    tasks: Sequence[Standings]

    @functools.cached_property
    def grades(self) -> dict[str, Mean]:
        """Each method that has every task, the highest first."""
        whole = [own for name, own in self._parts.items() if not self.lacking(name)]
        return {mean.name: mean for mean in sorted(map(Mean, whole), key=lambda mean: -mean.grade)}

    @property
    def baselines(self) -> dict[str, float]:
        """The mean grade of each baseline that every task has."""
        each = [task.baselines for task in self.tasks]
        shared = (name for name in each[0] if all(name in own for own in each))
        return {name: statistics.fmean(own[name] for own in each) for name in shared}

    @functools.cached_property
    def differences(self) -> list[Difference]:
        """Each pair's, the higher less the lower, but not those of two shipped rows."""
        pairs = itertools.combinations(self.grades.values(), 2)
        return [a.less(b) for a, b in pairs if not all(m.name.startswith(BASELINE) for m in (a, b))]

    def lacking(self, name: str) -> str:
        """Why a method that is here has no mean, or nothing if it has one."""
        absent = [task.board.heading for task in self.tasks if name not in task.grades]
        why = f"{name} has no mean, since it has no result at {', '.join(absent)}."
        return why * (name in self._parts and bool(absent))

    def notes(self) -> list[str]:
        """Which means are left out, and what the others mix."""
        notes = [*filter(None, map(self.lacking, self._parts))]
        if len(books := grouped(self.tasks, lambda task: task.book)) > 1:
            others = ", ".join(task.board.heading for task in books["openings"])
            notes.append(
                f"The means mix two kinds of book, as there is no unseen book for {others}."
            )
        for name, mean in self.grades.items():
            results = [result for part in mean.parts for result in part.results]
            mixed = {
                "observations": {result.observation or "whole positions" for result in results},
                "budgets": {result.budget_in_words for result in results},
            }
            notes += [
                f"The mean of {name} mixes {what}: {' and '.join(sorted(kinds))}."
                for what, kinds in mixed.items()
                if len(kinds) > 1
            ]
        return notes

    def table(self) -> Table:
        """A row for each method and baseline, and a column for each task."""
        rows = [
            (
                label_of(self._parts[name]),
                *(self.grades[name].cells() if name in self.grades else ("none", "")),
                *(f"{t.grades[name].grade:.1f}" if name in t.grades else "" for t in self.tasks),
            )
            for name in self.grades | self._parts
        ]
        rows += [
            (name, f"{mean:.1f}", "", *(f"{task.baselines[name]:.1f}" for task in self.tasks))
            for name, mean in self.baselines.items()
        ]
        headings = (task.board.heading for task in self.tasks)
        return Table(("Method", "Mean", "95% interval", *headings), rows)

    def layout(self) -> Layout:
        """The table, the differences of the means, and their notes."""
        books = " and ".join(dict.fromkeys(task.book for task in self.tasks))
        title = (
            f"Grades on {len(self.tasks)} tasks, on {self.tasks[0].split} positions of the {books} "
            "books. A mean's interval covers each task's seeds and positions."
        )
        return [title, self.table(), *differences_layout(self.differences), *self.notes()]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        keys = ("name", "label", "grade", "interval", "seeds", "track")
        return {
            "tasks": [task.board.heading for task in self.tasks],
            "grades": [{key: getattr(mean, key) for key in keys} for mean in self.grades.values()],
            "baselines": self.baselines,
            "differences": [found.to_dict() for found in self.differences],
            "notes": self.notes(),
        }

    @functools.cached_property
    def _parts(self) -> dict[str, list[Method]]:
        methods = (m for task in self.tasks for m in (*task.grades.values(), *task.failed))
        return grouped(methods, lambda method: method.name)
