"""The methods of one game, side by side."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any, Self

from mancala_env.checks import unknown_name
from mancala_env.errors import InvalidArgumentError
from mancala_env.render.tables import Layout, Table
from mancala_env.trials.methods import Difference, Method
from mancala_env.trials.pooling import Found, find_results, openings_of, pooled
from mancala_env.trials.result import BASELINE, SHIPPED, Board

_PAIRED = "Differences are paired by opening. In a tie, the interval includes zero."
_CAUTIONS = {
    "budgets differ": "Where budgets differ, a verdict may show the budget and not the method.",
    "processors differ": "Where processors differ, a minute was not the same amount of work.",
    "tracks differ": "Where tracks differ, only one of the two kept the track's limits.",
}


@dataclasses.dataclass(frozen=True, eq=False)
class Standings:
    """Methods that played the same openings.

    Attributes:
        grades: Each method under its name, the highest first.
        remarks: Sentences on what was done in place of what was asked.
    """

    board: Board
    book: str
    split: str
    grades: dict[str, Method]
    remarks: tuple[str, ...]

    @classmethod
    def of(cls, found: Sequence[Found], book: str, split: str, shipped: Sequence[Found]) -> Self:
        """The results of one board, beside those of `shipped` that met the same track."""
        first, remarks = found[0].result, []
        if all(openings_of(one.result, book, split) is None for one in found):
            book = "openings"
            remarks.append("This board has no unseen book, so training may have met the openings.")
        tracks = {one.result.track for one in found} - {None}
        rivals = [
            one
            for one in shipped
            if one.result.game.key == first.game.key and one.result.track in tracks
        ]
        played = openings_of(first, book, split)
        fit = [one for one in rivals if openings_of(one.result, book, split) == played]
        if len(fit) < len(rivals):
            remarks.append("Shipped results are left out, since their book is another version.")
        methods = sorted(pooled([*found, *fit], book, split), key=lambda method: -method.grade)
        return cls(first.game, book, split, {m.name: m for m in methods}, tuple(remarks))

    @property
    def title(self) -> str:
        """The game, and its board if that is not the usual one."""
        settings = ", ".join(self.board.settings)
        return f"{self.board.title} ({settings})" if settings else self.board.title

    @property
    def openings(self) -> str:
        """Which openings these are."""
        count = self._any.held.shape[1]
        return f"{count:,} {self.split} openings of the {self.book} book"

    @functools.cached_property
    def differences(self) -> list[Difference]:
        """Each pair's, the higher less the lower, but not those of two shipped rows."""
        return [
            higher.less(lower)
            for higher, lower in itertools.combinations(self.grades.values(), 2)
            if not (higher.name.startswith(BASELINE) and lower.name.startswith(BASELINE))
        ]

    def method(self, name: str) -> Method:
        """The method of that name."""
        if isinstance(name, str) and name in self.grades:
            return self.grades[name]
        message = unknown_name("method", name, self.grades)
        if str(name).startswith(BASELINE):
            message += " Shipped rows stand only beside results that met their track."
        raise InvalidArgumentError(message)

    def grades_table(self) -> Table:
        """A row for each method."""
        return Table(Method.HEADINGS, [method.cells() for method in self.grades.values()])

    def notes(self) -> list[str]:
        """What the tables cannot say. Methods that share a note are named together."""
        names: dict[str, list[str]] = {}
        for method in self.grades.values():
            for note in method.notes():
                names.setdefault(note, []).append(method.name)
        cautions = {found.caution for found in self.differences}
        return [
            *self.remarks,
            *(f"{note}: {', '.join(own)}." for note, own in names.items()),
            *(sentence for caution, sentence in _CAUTIONS.items() if caution in cautions),
        ]

    def layout(self) -> Layout:
        """The title, the tables and their notes."""
        rows = [found.cells() for found in self.differences]
        overlap = self._any.marks[0].book_overlap
        met = "" if overlap is None else f", of which random play meets {overlap:.1%}"
        paired: Layout = [_PAIRED, Table(Difference.HEADINGS, rows)] if rows else []
        return [
            f"{self.title}: mean grades on {self.openings}{met}.",
            "Intervals cover both seeds and openings. Costs are those of one seed.",
            self.grades_table(),
            *paired,
            *self.notes(),
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        marks = self._any.marks[0]
        return {
            "game": self.board.name,
            "settings": self.board.settings,
            "book": self.book,
            "split": self.split,
            "book_version": marks.book_version,
            "book_digest": marks.book_digest,
            "book_overlap": marks.book_overlap,
            "openings": len(marks.marks),
            "grades": [method.to_dict() for method in self.grades.values()],
            "differences": [found.to_dict() for found in self.differences],
            "notes": self.notes(),
        }

    @property
    def _any(self) -> Method:
        return next(iter(self.grades.values()))


def shipped_results() -> list[Found]:
    """The results that come with the package, under their own names."""
    return find_results(SHIPPED)[0] if SHIPPED.is_dir() else []


def by_board(found: Sequence[Found]) -> list[list[Found]]:
    """The results of each game, and of each of its boards."""
    keys = sorted({one.result.game.key for one in found})
    return [[one for one in found if one.result.game.key == key] for key in keys]
