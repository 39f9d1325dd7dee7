"""A run's reports as TensorBoard scalars and as a picture."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mancala_env.render.figures import save_figure
from mancala_env.support.checks import require
from mancala_env.support.progress import say
from mancala_env.trials.plots import plot_runs
from mancala_training.run_folder import CURVE_FILE, TENSORBOARD

_SECONDS_BETWEEN_PICTURES = 30


class Charts:
    """TensorBoard events and the learning curve. No failure of either costs the run."""

    def __init__(self, folder: Path, env_steps: int) -> None:
        self._folder, self._last_drawn = folder, time.monotonic()
        self._writer: Any = None
        self._failed: set[str] = set()
        with self._forgiven(TENSORBOARD):
            tensorboard = require("torch.utils.tensorboard", "viz")
            # Hides what an interrupted run logged after the state that it resumes from.
            self._writer = tensorboard.SummaryWriter(folder / TENSORBOARD, purge_step=env_steps + 1)

    def add(self, row: Mapping[str, Any], *, last: bool) -> None:
        """Log a report that has been saved, and now and then draw them all."""
        if TENSORBOARD not in self._failed:
            with self._forgiven(TENSORBOARD):
                for name in row.keys() - {"format", "grade_book"}:
                    self._writer.add_scalar(name, row[name], row["env_steps"])
                self._writer.flush()
        if last or time.monotonic() - self._last_drawn > _SECONDS_BETWEEN_PICTURES:
            self.draw()

    def draw(self) -> None:
        """Write what `mancala plot` makes of this run."""
        with self._forgiven(CURVE_FILE):
            save_figure(plot_runs(self._folder), self._folder / CURVE_FILE)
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
                say(f"The run goes on without its {chart}. {type(error).__name__}: {error}")
            self._failed.add(chart)
