"""Where a run ended, and how that is shown."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mancala_env.answers.book import load_openings
from mancala_env.evaluation.grade import ladder_layout
from mancala_env.render.layout import LaidOut, Layout, short_repr
from mancala_env.rules.game import describe
from mancala_env.support.files import LATEST
from mancala_env.trials.plots import plot_runs
from mancala_training.config import Config
from mancala_training.reporter import Metrics, report_in_words


@dataclass(frozen=True, repr=False)
class TrainingResult(LaidOut):
    """Where a run ended. It is also a path, so `make_agent(result, game)` loads its agent.

    Attributes:
        folder: The run folder.
        config: The resolved config.
        metrics: The lines of `metrics.jsonl`.
        finished: Whether the budget was spent, rather than the run being stopped.
    """

    folder: Path
    config: Config
    metrics: list[Metrics]
    finished: bool

    @property
    def checkpoint(self) -> Path:
        """The newest checkpoint."""
        return self.folder / LATEST

    def __fspath__(self) -> str:
        return str(self.folder)

    def plot(self, x: str = "seconds", y: str | None = None) -> Any:
        """The learning curve, as `plot_runs` draws it."""
        return plot_runs(self.folder, x, y)

    def layout(self) -> Layout:
        """The last report's grade, beside the baselines'."""
        last = self.metrics[-1]
        if "grade" not in last:
            return [f"{self._title}. It scores {report_in_words(last)[-1]}."]
        book = load_openings(self.config.load_game())
        if book.name != last["grade_book"]:
            book = load_openings(book.game, book=last["grade_book"])
        name = f"{self.folder}:simulations={last['grade_simulations']}"
        graded = name, last["grade"], (last["grade_low"], last["grade_high"])
        part = book.first(last.get("grade_positions", self.config.report.openings))
        return [f"{self._title}.", *ladder_layout(part, [graded])]

    def __repr__(self) -> str:
        return short_repr(", ".join([self._title, *report_in_words(self.metrics[-1])]))

    @property
    def _title(self) -> str:
        state = "Finished" if self.finished else "Stopped"
        game = describe(self.config.load_game())
        return f"{state} run of {self.config.algorithm} at {game}, in {self.folder}"
