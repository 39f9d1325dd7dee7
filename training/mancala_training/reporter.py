"""Rank 0's extra work: measuring, saving and showing the run."""

import contextlib
import functools
from collections.abc import Callable, Iterator

from rich.progress import Progress

from mancala_env.checks import printable
from mancala_env.progress import progress_bar
from mancala_env.solved.book import Book
from mancala_env.trials.trial import GRADE_KEYS
from mancala_training import monitor
from mancala_training.config import Config
from mancala_training.monitor import Charts, Metrics
from mancala_training.run_folder import RunFolder
from mancala_training.snapshot import Snapshot
from mancala_training.trainer import Trainer

Callback = Callable[[Metrics], object]

_GRADES = {book: key.replace("_", " ") for book, key in GRADE_KEYS.items()}


class Reporter:
    """Writes the reports of a run.

    Attributes:
        metrics: Every report so far, those before a resume included.
        wants_to_stop: Whether the callback has returned False.
    """

    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        resumed: Snapshot | None,
        callback: Callback | None,
        bar: Progress,
    ) -> None:
        self._config, self._folder, self._callback, self._bar = config, folder, callback, bar
        self._resumed = resumed
        self.metrics = list(resumed.metrics) if resumed else []
        self.wants_to_stop = False
        self._task = bar.add_task("Compiling (the first time only)", total=None)
        budget = f"{config.steps:,} moves" if config.steps else f"{config.minutes:g} minutes"
        verb = "Resuming" if resumed else "Training"
        self.say(f"{verb} {config.rules().title} in {folder.path}, for {budget} in all")
        if config.rules().has_rounds:
            self.say("It learns from single rounds, and then plays a match round by round.")
        self.charts = Charts(folder.path, resumed.totals.env_steps if resumed else 0, self.say)

    @functools.cached_property
    def _books(self) -> list[Book]:
        """Found at the first report, so that making a book does not hold up the start."""
        count = self._config.report.openings
        books = [book.first(count) for book in monitor.monitored_books(self._config)]
        if books:
            self.say("Grades are at simulations=0, and perfect play gets 100.")
        for book in books:
            self.say(f"The {_GRADES[book.name]} is on {len(book)} openings of the {book.label}.")
        return books

    def say(self, message: str) -> None:
        """Print a line where the progress bar is, without disturbing it."""
        self._bar.console.print(printable(message))

    def begin(self, trainer: Trainer) -> None:
        """Start the bar, and mend a folder whose last save was cut short."""
        self._bar.reset(
            self._task, total=1000, completed=int(1000 * trainer.progress), description="Self-play"
        )
        if self._resumed:
            self._folder.publish(
                self._resumed, trainer.checkpoint(self._resumed.config), self._config.report.keep
            )
            self.charts.draw(self.metrics)
            self._resumed = None

    def show_progress(self, trainer: Trainer) -> None:
        """Move the bar."""
        self._bar.update(self._task, completed=1000 * min(trainer.progress, 1))

    def report(self, trainer: Trainer, snapshot: Snapshot, *, last: bool) -> None:
        """Measure the network, save the run, and tell the user and the callback."""
        checkpoint = trainer.checkpoint(self._config)
        games = self._config.report.games
        row = monitor.measure(checkpoint, trainer.totals, self.metrics, games, self._books)
        self.metrics.append(row | trainer.take_losses())
        snapshot.metrics = self.metrics
        self._folder.save(snapshot, checkpoint, self._config.report.keep)
        self.charts.add(self.metrics, last=last)
        self.say(_progress_line(row))
        if self._callback is not None and self._callback(dict(self.metrics[-1])) is False:
            self.wants_to_stop = True


def report_cells(row: Metrics) -> dict[str, str]:
    """The main figures of a report under their names, padded to line up with other reports'."""
    minutes, seconds = divmod(round(row["seconds"]), 60)
    cells = {"time": f"{minutes:3}:{seconds:02}", "moves": f"{row['env_steps']:>13,}"}
    for book, key in GRADE_KEYS.items():
        if key in row:
            low, high = row[f"{key}_low"], row[f"{key}_high"]
            cells[_GRADES[book]] = f"{row[key]:5.1f} ({low:.0f}-{high:.0f})"
    cells["against greedy"] = f"{row['score_vs_greedy']:6.1%}"
    if "keeps_outcome" in row:
        cells["keeps the outcome"] = f"{row['keeps_outcome']:6.1%}"
    return cells


def _progress_line(row: Metrics) -> str:
    cells = report_cells(row)
    cost = f"{cells.pop('time')} {cells.pop('moves')} moves"
    return "   ".join([cost, *(f"{name} {cell}" for name, cell in cells.items())])


@contextlib.contextmanager
def reporting(
    config: Config, folder: RunFolder, resumed: Snapshot | None, callback: Callback | None
) -> Iterator[Reporter]:
    """A `Reporter` with its progress bar showing."""
    with progress_bar() as bar:
        reporter = Reporter(config, folder, resumed, callback, bar)
        with contextlib.closing(reporter.charts):
            yield reporter
