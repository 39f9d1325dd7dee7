"""Seeing a run: the figures of each report, as TensorBoard scalars and as a picture."""

import contextlib
import dataclasses
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mancala_env.agents.learned import LearnedAgent
from mancala_env.checks import require
from mancala_env.evaluation.evaluate import evaluate
from mancala_env.evaluation.grade import grade_on
from mancala_env.networks.checkpoint import Checkpoint
from mancala_env.render.curves import draw
from mancala_env.render.figures import save_figure
from mancala_env.solved.book import Book, has_book, is_ready, load_openings
from mancala_env.solved.suite import has_suite
from mancala_env.solver.solve import within_reach
from mancala_env.trials.trial import GRADE_KEYS, METRICS_FORMAT
from mancala_training.config import Config
from mancala_training.plot import panels_of, read_runs
from mancala_training.run_folder import CURVE_FILE, TENSORBOARD
from mancala_training.snapshot import Totals

Metrics = dict[str, Any]

_SECONDS_BETWEEN_PICTURES = 30


def monitored_books(config: Config) -> list[Book]:
    """The whole validation books that a run is graded on, the unseen one first.

    It waits for no book to be made, but for the openings of a board that the solver finishes.
    """
    game = config.rules()
    quick = {"unseen": False, "openings": within_reach(game)} if config.report.openings else {}
    return [
        load_openings(game, "validation", book=book)
        for book, is_quick in quick.items()
        if (is_quick or is_ready(game, book)) and has_book(game, book)
    ]


def measure(
    checkpoint: Checkpoint, totals: Totals, earlier: list[Metrics], games: int, books: list[Book]
) -> Metrics:
    """A report's figures, but for the losses. The network plays single rounds without search."""
    game = checkpoint.game.single_round()
    agent = LearnedAgent(game, checkpoint, simulations=0)
    result = evaluate(
        agent, game, games=games, exact=has_suite(game), split="validation", progress=False
    )
    exact = dataclasses.asdict(result.exact.overall) if result.exact else {}
    grades: Metrics = {}
    for book in books:
        graded, key = grade_on(book, agent, progress=False), GRADE_KEYS[book.name]
        low, high = graded.interval
        grades |= {key: graded.grade, f"{key}_low": low, f"{key}_high": high}
    now, before = (
        dataclasses.asdict(totals),
        earlier[-1] if earlier else dataclasses.asdict(Totals()),
    )
    elapsed = now["seconds"] - before["seconds"]
    return {
        "format": METRICS_FORMAT,
        **now,
        **{
            f"{n}_per_second": (now[n] - before[n]) / elapsed
            for n in ("env_steps", "network_evals")
        },
        **grades,
        **{f"score_vs_{match.opponent}": match.score for match in result.matches},
        **{name: value for name, value in exact.items() if isinstance(value, float)},
    }


class Charts:
    """TensorBoard events and the learning curve. No failure of either costs the run."""

    def __init__(self, folder: Path, env_steps: int, say: Callable[[str], None]) -> None:
        self._folder, self._say, self._last_drawn = folder, say, time.monotonic()
        self._writer: Any = None
        self._failed: set[str] = set()
        with self._forgiven(TENSORBOARD):
            tensorboard = require("torch.utils.tensorboard", "viz")
            # Hides what an interrupted run logged after the state that it resumes from.
            self._writer = tensorboard.SummaryWriter(folder / TENSORBOARD, purge_step=env_steps + 1)

    def add(self, metrics: list[Metrics], *, last: bool) -> None:
        """Log the newest of `metrics`, and now and then draw them all."""
        row = metrics[-1]
        if TENSORBOARD not in self._failed:
            with self._forgiven(TENSORBOARD):
                for name in row.keys() - {"format"}:
                    self._writer.add_scalar(name, row[name], row["env_steps"])
                self._writer.flush()
        if last or time.monotonic() - self._last_drawn > _SECONDS_BETWEEN_PICTURES:
            self.draw(metrics)

    def draw(self, metrics: list[Metrics]) -> None:
        """Write what `mancala plot` makes of this run, with `metrics` as its reports."""
        with self._forgiven(CURVE_FILE):
            run = dataclasses.replace(read_runs([self._folder])[0], metrics=metrics)
            save_figure(draw(panels_of([run])), self._folder / CURVE_FILE)
        self._last_drawn = time.monotonic()

    def close(self) -> None:
        """Finish the event file."""
        if self._writer is not None:
            with self._forgiven(TENSORBOARD):
                self._writer.close()

    @contextlib.contextmanager
    def _forgiven(self, chart: str) -> Iterator[None]:
        """Tell the user, once, that `chart` failed, and go on."""
        try:
            yield
        except Exception as error:
            if chart not in self._failed:
                self._say(f"The run goes on without its {chart}. {type(error).__name__}: {error}")
            self._failed.add(chart)
