"""`Trial`: a budget, a learning curve and a result file around anybody's training loop."""

import contextlib
import json
import numbers
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from mancala_env.agents.registry import AgentLike
from mancala_env.answers.book import load_openings
from mancala_env.migrations import METRICS, TRIAL
from mancala_env.render.layout import short_repr
from mancala_env.rules.game import GameLike, describe
from mancala_env.rules.meter import Meter
from mancala_env.rules.task import Task
from mancala_env.support.cache import digest
from mancala_env.support.checks import MAX_SEED, brief, flag, one_of, printable, whole_number
from mancala_env.support.errors import FileError, InvalidArgumentError, TrainingError
from mancala_env.support.files import (
    PathLike,
    as_path,
    locked,
    patiently,
    prepare_folder,
    write_atomically,
)
from mancala_env.support.progress import for_console, progress_bar, warn
from mancala_env.trials.clock import Stopwatch
from mancala_env.trials.judging import NOT_FROM_THE_OBSERVATION, Examiner
from mancala_env.trials.result import (
    RESULT_FILE,
    TRACKS,
    Board,
    Budget,
    Entry,
    Result,
    Spent,
    checked_name,
    plain_config,
    write_result,
)
from mancala_env.trials.runs import METRICS_FILE, TRIAL_FILE

CURVE_POINTS, CURVE_OPENINGS = 10, 200

# A loop that asks this often for this long, without a step, is stepping some other game.
_IDLE_QUESTIONS, _IDLE_SECONDS = 100, 30
_NO_STEPS = (
    "No step has been made through trial.task, so there is nothing to count. Give trial.task, and "
    "not the game's name, to every environment, and step them in this process."
)


class Trial:
    """One seed of one method, under a budget. Give one of `track`, `steps` and `minutes`.

    Args:
        name: The method's. Comparisons group results by it.
        game: A task. A game or its name means its default task.
        track: "steps" or "minutes", for the budget of that track.
        steps: A budget of your own, in moves by either seat.
        minutes: A budget of your own, in minutes of one core.
        seed: Tells this run from the method's others. It seeds nothing: your loop must.
        out: The folder of all your results.
        config: Your settings, for the result: a dict, a dataclass or a namespace.
        progress: Show a progress bar, in a terminal or a notebook.

    Attributes:
        task: The task, which counts the steps made through it. Give it to every environment.
        game: Its game, which counts them too.
        folder: Where the curve and the result go, beneath `out`.
    """

    def __init__(
        self,
        name: str,
        game: GameLike,
        *,
        track: str | None = None,
        steps: int | None = None,
        minutes: float | None = None,
        seed: int = 0,
        out: PathLike = "results",
        config: object = None,
        progress: bool = True,
    ) -> None:
        self.name, self.seed = checked_name(name), whole_number("seed", seed, 0, MAX_SEED)
        self._budget, task = _budget(track, steps, minutes), Task(game).counted(None)
        plain = task.game
        about: Any = {"name": self.name, "seed": self.seed, "config": plain_config(config)}
        self._entry = Entry(**about, game=Board.of(plain), budget=self._budget)
        self._shown, self.folder = flag("progress", progress), _folder(out, self._entry)
        self._refuse_to_overwrite()
        self._book = load_openings(plain)
        self._clock, self._idle, self._idle_questions = Stopwatch(), Stopwatch(), 0
        self._rows: list[dict[str, Any]] = []
        self._next_point, self._may_finish_late = 0, False
        with contextlib.ExitStack() as held:
            held.enter_context(self._locked())
            patiently((self.folder / METRICS_FILE).unlink, True)  # The curve of an earlier try.
            about |= {"game": plain.name, "options": plain.options}
            about["budget"] = self._budget.model_dump(exclude_none=True)
            write_atomically(self.folder / TRIAL_FILE, json.dumps(TRIAL.header | about, indent=2))
            self._exits = held.pop_all()
        self._meter = Meter(is_budget=bool(self._budget.steps), on_first_step=self._clock.go)
        self.task = task.counted(self._meter)
        self.game = self.task.game

    def __repr__(self) -> str:
        return short_repr(f"Trial of {self._title}: {self.progress:.0%} of {self._budget}")

    def __enter__(self) -> Self:
        self._require_running()
        self._exits.enter_context(self._bar())
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if not self._meter.ended:
            self._end()
            if self._may_finish_late:
                warn(f"The trial of {self._title} has no result yet. Call its finish(agent) again.")
            elif kind is None:
                warn(f"The trial of {self._title} has no result: finish(agent) was not called.")

    @property
    def steps(self) -> int:
        """The moves made through `game` so far, by either seat."""
        return self._meter.steps

    @property
    def seconds(self) -> float:
        """The time since the first step, less compiling and `report`.

        Under a budget of minutes it is the processor's time, if that is more than the clock's.
        """
        times = self._clock.read()
        return max(times) if self._budget.minutes else times.clock

    @property
    def progress(self) -> float:
        """The share of the budget that is spent, from 0 to 1."""
        return min(self._budget.share(self.steps, self.seconds if self._budget.minutes else 0), 1.0)

    @property
    def spent(self) -> bool:
        """Whether it is time to stop training."""
        if not self.steps and not self._meter.ended:
            self._idle_questions += 1
            if self._idle_questions == 1:
                self._idle.go()
            if self._idle_questions > _IDLE_QUESTIONS and self._idle.read().clock > _IDLE_SECONDS:
                raise TrainingError(_NO_STEPS)
        return self.progress >= 1 or self._meter.ended

    def report(self, agent: AgentLike) -> float | None:
        """Add a point to the curve, if one is due: the first time, and at each tenth of the budget.

        It costs the budget nothing, and otherwise returns at once, so call it after every update.
        Returns the new point's grade, or None.
        """
        self._require_running()
        point = int(self.progress * CURVE_POINTS)
        if not self.steps or point < self._next_point:
            return None
        with self._clock.stopped():
            examiner = Examiner(agent, self.task)
            grade = self._add_point(self.steps, examiner.report(self._book, CURVE_OPENINGS))
        if self._budget.track == "steps" and not (self._next_point or examiner.observation):
            warn(f"The trial of {self._title} will be on no track: {NOT_FROM_THE_OBSERVATION}.")
        self._next_point = point + 1
        return grade

    def finish(self, agent: AgentLike) -> float:
        """End the trial: grade `agent`, write result.json in `folder`, and print validation.

        Returns the validation grade. If it fails, it can be called again, even after the `with`.
        """
        if not self._may_finish_late:
            self._require_running()
        if not self.steps:
            raise TrainingError(_NO_STEPS)
        self._may_finish_late, (clock, processor) = True, self._clock.read()
        spent = Spent(steps=self.steps, seconds=clock, processor_seconds=processor)
        lock = self._locked() if self._meter.ended else contextlib.nullcontext()
        with self._clock.stopped(), lock:
            self._refuse_to_overwrite()
            examiner = Examiner(agent, self.task, progress=self._shown)
            examiner.mark_everything()
            grade = self._add_point(spent.steps, examiner.report(self._book, None))
            result = examiner.result(self._entry, spent, self._rows)
            write_result(self.folder / RESULT_FILE, result)
            self._may_finish_late = False
            self._end()
        said = f"{self._title}: {summary(result)} The result is in {self.folder}"
        print(for_console(printable(said)))
        return grade

    @property
    def _title(self) -> str:
        return f"{self.name} at {describe(self.game)}, seed {self.seed}"

    def _locked(self) -> contextlib.AbstractContextManager[None]:
        return locked(
            prepare_folder(self.folder),
            f"Another trial is running in {self.folder}. Take another name or seed, or end that "
            "one, as a `with` block does.",
        )

    def _add_point(self, steps: int, graded: dict[str, Any]) -> float:
        row = {**METRICS.header, "env_steps": steps, "seconds": self.seconds, **graded}
        self._rows = [*(each for each in self._rows if each["env_steps"] < steps), row]
        try:
            lines = (json.dumps(each) + "\n" for each in self._rows)
            write_atomically(self.folder / METRICS_FILE, "".join(lines))
        except FileError as error:  # The next point writes them all, and so does the result.
            warn(f"The trial goes on, but its curve is not saved yet. {error}")
        return float(graded["grade"])

    @contextlib.contextmanager
    def _bar(self) -> Iterator[None]:
        """A thread moves the bar, since a library's loop may never come back to the trial."""
        with progress_bar(self._title, 1, shown=self._shown) as bar:
            done = threading.Event()

            def follow() -> None:
                while not bar.disable and not done.wait(0.25):
                    bar.update(self.progress - bar.n)

            threading.Thread(target=follow, daemon=True).start()
            try:
                yield
            finally:
                done.set()

    def _end(self) -> None:
        self._meter.end()
        self._clock.stop()
        self._exits.close()

    def _require_running(self) -> None:
        if self._meter.ended:
            raise TrainingError(f"The trial of {self._title} has ended. Start a new Trial.")

    def _refuse_to_overwrite(self) -> None:
        if (self.folder / RESULT_FILE).exists():
            raise FileError(
                f"{self.folder / RESULT_FILE} exists already, and a result is never overwritten. "
                "Take another name, seed or out, or delete that file."
            )


def summary(result: Result) -> str:
    """The validation grade of `result`, and its track. It keeps the test grade to itself."""
    unseen = result.books["unseen"]
    marks = (unseen or result.books["openings"] or {})["validation"]
    book = "unseen book" if unseen else "openings book, since this board has no unseen book"
    sentences = [
        f"validation grade {marks.grade:.1f} on the {book}",
        *[f"Illegal moves lost {marks.illegal:,} positions"] * bool(marks.illegal),
        *[f"It is on the {result.track} track"] * bool(result.track),
        *result.remarks(),
    ]
    return ". ".join(sentences) + "."


def _budget(track: object, steps: object, minutes: Any) -> Budget:
    if sum(given is not None for given in (track, steps, minutes)) != 1:
        raise InvalidArgumentError(
            'A trial needs exactly one budget: track="steps", track="minutes", steps= or minutes=.'
        )
    if track is not None:
        return Budget.model_validate(TRACKS[one_of("track", track, TRACKS)])
    if steps is not None:
        return Budget(steps=whole_number("steps", steps, 1, 10**18))
    is_number = isinstance(minutes, numbers.Real) and not isinstance(minutes, bool)
    if not (is_number and 0 < minutes <= 1e9):
        raise InvalidArgumentError(
            f"minutes must be a number above 0, up to a billion, not {brief(minutes)}."
        )
    return Budget(minutes=float(minutes))


def _folder(out: PathLike, entry: Entry) -> Path:
    board, name = _file_name("-".join(entry.game.key)), _file_name(entry.name)
    # Absolute, so that a library which changes directory does not move it.
    return as_path(out).absolute() / board / name / f"seed-{entry.seed}"


def _file_name(text: str) -> str:
    """`text` if every file system takes it as it is, or else its plain parts and a digest."""
    plain = "-".join(re.findall(r"[a-z0-9_]+", text.lower()))[:60]
    if plain == text and not re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", text):
        return text
    return f"{plain}-{digest([text.encode(errors='surrogatepass')])[:8]}".lstrip("-")
