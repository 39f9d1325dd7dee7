"""Rank 0's extra work: measuring, saving and showing the run."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from mancala_env.agents.learned import LearnedAgent
from mancala_env.agents.registry import make_agent
from mancala_env.answers.book import NO_UNSEEN_BOOK, Book, find_book
from mancala_env.answers.suite import has_suite
from mancala_env.evaluation.evaluate import evaluate
from mancala_env.migrations import METRICS
from mancala_env.networks.checkpoint import Checkpoint
from mancala_env.rules.registry import is_ours
from mancala_env.support.progress import progress_bar, say
from mancala_env.trials.judging import Examiner
from mancala_env.trials.result import RESULT_FILE, write_result
from mancala_env.trials.runs import entry_of, spent_by
from mancala_training.charts import Charts
from mancala_training.config import Config
from mancala_training.run_folder import RunFolder
from mancala_training.snapshot import Snapshot, Totals
from mancala_training.trainer import Trainer

Metrics = dict[str, Any]
Callback = Callable[[Metrics], object]


class Reporter(contextlib.ExitStack):
    """Writes the reports of a run, and its result. Leaving it closes the bar and the charts.

    Attributes:
        wants_to_stop: Whether the callback has returned False.
    """

    def __init__(
        self, config: Config, folder: RunFolder, resumed: Snapshot | None, callback: Callback | None
    ) -> None:
        super().__init__()
        self._config, self._folder, self._callback = config, folder, callback
        self._game, self._lines = config.load_game(), list(resumed.metrics) if resumed else []
        self._examiner: Examiner | None = None
        self.wants_to_stop = False
        verb, budget = "Resuming" if resumed else "Training", entry_of(config.to_dict()).budget
        say(f"{verb} {self._game.title} in {folder.path}, for {budget} in all")
        if self._game.has_rounds:
            say("It learns from single rounds, and then plays a match round by round.")
        self._bar = self.enter_context(progress_bar("Self-play", 1))
        self._charts = Charts(folder.path, resumed.totals.env_steps if resumed else 0)
        self.callback(self._charts.close)

    @property
    def metrics(self) -> list[Metrics]:
        """Every report so far, those before a resume included."""
        return [METRICS.read(line) for line in self._lines]

    @functools.cached_property
    def _book(self) -> Book | None:
        """Found at the first report, so that making a book does not hold up the start."""
        report = self._config.report
        if book := find_book(self._game) if report.openings else None:
            each = f"at simulations={report.simulations}, on {book.first(report.openings)}"
            caveat = f" {NO_UNSEEN_BOOK}" if book.stands_in else ""
            say(f"Each grade is {each}. The last is on all {len(book):,}.{caveat}")
        return book

    def mend(self, trainer: Trainer, resumed: Snapshot) -> None:
        """Bring a folder whose last save was cut short into line with its state."""
        self._folder.publish(
            resumed, trainer.checkpoint(resumed.config)[1], self._config.report.keep
        )
        self._charts.draw()

    def show_progress(self, trainer: Trainer) -> None:
        """Move the bar."""
        self._bar.update(min(trainer.progress, 1) - self._bar.n)

    def report(self, trainer: Trainer, snapshot: Snapshot, *, last: bool) -> None:
        """Measure the network, save the run, and tell the user and the callback."""
        settings, (checkpoint, contents) = self._config.report, trainer.checkpoint(self._config)
        row = METRICS.header | self._costs(trainer.totals)
        if self._book:
            agent = LearnedAgent(self._game, checkpoint, simulations=settings.simulations)
            self._examiner = Examiner(agent, self._game, progress=True)
            row |= self._examiner.report(self._book, settings.openings * (trainer.progress < 1))
        row |= _without_search(checkpoint, settings.games) | trainer.take_losses()
        snapshot.metrics = self._lines = [*self._lines, row]
        self._folder.save(snapshot, contents, settings.keep)
        self._charts.add(row, last=last)
        say("   ".join(report_in_words(row)))
        if self._callback is not None and self._callback(dict(row)) is False:
            self.wants_to_stop = True

    def finish(self, *, stands_alone: bool) -> None:
        """Write the result of a run that has spent its budget, unless it has one.

        One that `stands_alone` has every grade. Otherwise `compare` takes those that it needs from
        the checkpoint, which it can open only if the game and the network are ours.
        """
        config, path, metrics = self._config, self._folder.path, self.metrics
        if (path / RESULT_FILE).exists():
            return
        if self._examiner is None:
            options = {"simulations": config.report.simulations, "network": config.network.module}
            agent = make_agent(path, self._game, **options)
            self._examiner = Examiner(agent, self._game, progress=True)
        if stands_alone or (
            self._book and (config.network.module or not is_ours(self._game.rules))
        ):
            self._examiner.mark_everything()
        elif self._book:
            self._examiner.marks(self._book)
        result = self._examiner.result(entry_of(config.to_dict()), spent_by(metrics[-1]), metrics)
        write_result(path / RESULT_FILE, result)

    def _costs(self, totals: Totals) -> Metrics:
        now = dataclasses.asdict(totals)
        before = self._lines[-1] if self._lines else dataclasses.asdict(Totals())
        elapsed, counts = now["seconds"] - before["seconds"], ("env_steps", "network_evals")
        return now | {f"{key}_per_second": (now[key] - before[key]) / elapsed for key in counts}


def report_in_words(row: Metrics) -> list[str]:
    """The time, the moves and the grade of a report, padded to line up with other reports'."""
    minutes, seconds = divmod(round(row["seconds"]), 60)
    strength = f"{row['score_vs_greedy']:.0%} against greedy, without search"
    if "grade" in row:
        strength = "grade {grade:5.1f} ({grade_low:.0f} to {grade_high:.0f})".format_map(row)
    return [f"{minutes:3}:{seconds:02}", f"{row['env_steps']:>11,} moves", strength]


def _without_search(checkpoint: Checkpoint, games: int) -> Metrics:
    """Quick measures of the network itself, in single rounds. A board with no book has them too."""
    game = checkpoint.game.single_round()
    agent = LearnedAgent(game, checkpoint, simulations=0)
    found = evaluate(
        agent,
        game,
        ("random", "greedy"),
        games,
        exact=has_suite(game),
        openings="random",
        grade=False,
        progress=False,
    )
    exact = dataclasses.asdict(found.exact.overall) if found.exact else {}
    scores = {f"score_vs_{match.opponent}": match.score for match in found.matches}
    return scores | {name: value for name, value in exact.items() if isinstance(value, float)}
