"""The methods of one game, side by side."""

import dataclasses
import functools
import itertools
import json
from collections.abc import Sequence
from typing import Any, Self

from mancala_env.answers.book import NO_UNSEEN_BOOK, describe_book, find_book
from mancala_env.evaluation.difference import Difference, differences_layout
from mancala_env.render.layout import Layout, Table
from mancala_env.support.errors import InvalidArgumentError
from mancala_env.trials.methods import HEADINGS, Method
from mancala_env.trials.pooling import grouped, pooled
from mancala_env.trials.result import BASELINE, TIMED_SEARCH, Board, Marks
from mancala_env.trials.runs import Run

IN_EQUAL_TIME = "alphabeta within 2 ms"
_CAUTIONS = {
    "budgets differ": "Where budgets differ, a verdict may show the budget and not the method.",
    "processors differ": "Where processors differ, a minute was not the same amount of work.",
    "a core was shared": "Where a core was shared, a verdict may show that and not the method.",
    "tracks differ": "Where tracks differ, only one of the two kept the track's limits.",
}


@dataclasses.dataclass(frozen=True, eq=False)
class Standings:
    """Methods that played the same positions.

    Attributes:
        grades: Each method under its name, the highest first.
        failed: The methods of which no seed has finished.
        baselines: The grades of alphabeta, greedy and random.
        remarks: Sentences on what was done in place of what was asked.
    """

    board: Board
    book: str
    split: str
    grades: dict[str, Method]
    failed: list[Method]
    baselines: dict[str, float]
    remarks: list[str]

    @classmethod
    def of(cls, runs: Sequence[Run], book: str, split: str, shipped: Sequence[Run]) -> Self:
        """The runs of one board, some finished, beside those of `shipped` that met their track."""

        def played(run: Run) -> tuple[object, ...]:
            used, marks = run.marks(book, split)
            return used, run.entry.game.rules_version, marks.book_version, marks.book_digest

        first, *others = finished = [run for run in runs if run.is_finished]
        for odd in (run for run in others if played(run) != played(first)):
            raise InvalidArgumentError(
                f"Cannot compare {first.path} with {odd.path}: they were graded on different "
                f"{book} books, or under different rules. Compare them apart, or rerun one."
            )
        board, tracks = first.entry.game, {run.result.track for run in finished} - {None}
        rivals = [r for r in shipped if r.entry.game.key == board.key and r.result.track in tracks]
        fit = [run for run in rivals if played(run) == played(first)]
        used = first.marks(book, split)[0]
        methods = pooled([*runs, *fit], used, split)
        ranked = sorted((method for method in methods if method.runs), key=lambda m: -m.grade)
        baselines = _baselines(board, used, split, [m for each in ranked for m in each.marks])
        remarks = {
            NO_UNSEEN_BOOK: used != book,
            "Shipped results are left out, since their book is another version.": fit != rivals,
            "To see random, greedy and alphabeta, name the game by its class.": not baselines,
        }
        grades, failed = {m.name: m for m in ranked}, [m for m in methods if not m.runs]
        said = [remark for remark, applies in remarks.items() if applies]
        timed = json.loads(TIMED_SEARCH.read_bytes()) if "minutes" in tracks else {}
        if search := timed.get(first.marks(book, split)[1].book_digest):
            baselines = baselines | {IN_EQUAL_TIME: search["grade"]}
            said.append(f"{IN_EQUAL_TIME} has depth={search['depth']}, on {search['processor']}.")
        return cls(board, used, split, grades, failed, dict(reversed(baselines.items())), said)

    @property
    def positions(self) -> str:
        """Which positions these are."""
        marks = self._marks
        return describe_book(self.book, self.split, len(marks.marks), marks.book_overlap)

    @functools.cached_property
    def differences(self) -> list[Difference]:
        """Each pair's, the higher less the lower, but not those of two shipped rows."""
        return [
            higher.less(lower)
            for higher, lower in itertools.combinations(self.grades.values(), 2)
            if not (higher.name.startswith(BASELINE) and lower.name.startswith(BASELINE))
        ]

    def notes(self) -> list[str]:
        """What the tables cannot say. Methods that share a note are named together."""
        noted = [(n, m.name) for m in (*self.grades.values(), *self.failed) for n in m.notes()]
        shared = grouped(noted, lambda pair: pair[0])
        cautions = {found.caution for found in self.differences}
        return [
            *self.remarks,
            *(f"{note}: {', '.join(name for _, name in own)}." for note, own in shared.items()),
            *(sentence for caution, sentence in _CAUTIONS.items() if caution in cautions),
        ]

    def layout(self) -> Layout:
        """The title, the tables and their notes."""
        rows = [method.cells() for method in self.grades.values()]
        rows += [(method.label, "none") for method in self.failed]
        rows += [(name, f"{grade:.1f}") for name, grade in self.baselines.items()]
        return [
            f"{self.board}: mean grades on {self.positions}.",
            "Intervals cover both seeds and positions. Costs are those of one seed.",
            Table(HEADINGS, [(*row, *[""] * len(HEADINGS[len(row) :])) for row in rows]),
            *differences_layout(self.differences),
            *self.notes(),
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        return {
            "game": self.board.name,
            "settings": self.board.settings,
            "book": self.book,
            "split": self.split,
            **self._marks.model_dump(include={"book_version", "book_digest", "book_overlap"}),
            "openings": len(self._marks.marks),
            "grades": [method.to_dict() for method in self.grades.values()],
            "failed": [method.label for method in self.failed],
            "baselines": self.baselines,
            "differences": [found.to_dict() for found in self.differences],
            "notes": self.notes(),
        }

    @property
    def _marks(self) -> Marks:
        return next(iter(self.grades.values())).marks[0]


def _baselines(board: Board, book: str, split: str, marks: Sequence[Marks]) -> dict[str, float]:
    """As a result holds them, or else from the book, if this process has it."""
    for each in marks:
        if each.baselines:
            return each.baselines
    found = (game := board.load()) and find_book(game, split, book)
    return found.yardsticks if found and found.digest == marks[0].book_digest else {}
