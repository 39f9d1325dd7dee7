"""`Trial`: a budget, a learning curve and a result file around anybody's training loop."""

import contextlib
import json
import numbers
import re
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from mancala_env.agents.registry import AgentLike
from mancala_env.cache import digest
from mancala_env.checks import MAX_SEED, brief, flag, one_of, printable, whole_number
from mancala_env.errors import FileError, InvalidArgumentError, TrainingError
from mancala_env.evaluation.grade import grade_on
from mancala_env.files import PathLike, as_path, prepare_folder, write_atomically
from mancala_env.progress import progress_bar
from mancala_env.rules.game import Game, as_game, counted, describe, round_settings, uncounted
from mancala_env.rules.meter import Meter
from mancala_env.solved.book import load_openings
from mancala_env.trials.clock import Stopwatch
from mancala_env.trials.hardware import accelerator_in_use
from mancala_env.trials.judging import books_of, judge
from mancala_env.trials.result import (
    RESULT_FILE,
    TRACKS,
    Budget,
    Curve,
    Result,
    Spent,
    checked_name,
    plain_config,
    write_result,
)

TRIAL_FILE, TRIAL_FORMAT = "trial.json", 1
METRICS_FILE, METRICS_FORMAT = "metrics.jsonl", 1
GRADE_KEYS = {"unseen": "unseen_grade", "openings": "grade"}
"""What a line of metrics calls the grade on each book."""

CURVE_POINTS, CURVE_OPENINGS = 10, 200

# A loop that asks this often for this long, without a step, is stepping some other game.
_IDLE_QUESTIONS, _IDLE_SECONDS = 100, 30
_NO_STEPS = (
    "No step has been made through trial.game, so there is nothing to count. Give trial.game, and "
    "not the game's name, to every environment, and step them in this process."
)


class Trial:
    """One seed of one method, under a budget. Give one of `track`, `steps` and `minutes`.

    Args:
        name: The method's. Comparisons group results by it.
        game: A game or its name.
        track: "steps" or "minutes", for the budget of that track.
        steps: A budget of your own, in moves by either seat.
        minutes: A budget of your own, in minutes of one core.
        seed: Tells this run from the method's others. It seeds nothing: your loop must.
        out: The folder of all your results.
        config: Your settings, for the result: a dict, a dataclass or a namespace.
        progress: Show a progress bar, in a terminal or a notebook.

    Attributes:
        game: One round of the game, which counts the steps made through it.
        folder: Where the curve and the result go, beneath `out`.
    """

    def __init__(
        self,
        name: str,
        game: Game | str,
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
        self._budget, self._config = _budget(track, steps, minutes), plain_config(config)
        self._shown, plain = flag("progress", progress), uncounted(as_game(game)).single_round()
        self.folder = _folder(out, self.name, plain, self.seed)
        self._refuse_to_overwrite()
        self._books = {
            book: load_openings(plain, "validation", book=book).first(CURVE_OPENINGS)
            for book in books_of(plain)
        }
        self._clock, self._exits = Stopwatch(), contextlib.ExitStack()
        self._idle, self._idle_questions = Stopwatch(), 0
        self._rows: list[dict[str, Any]] = []
        self._next_point = 0
        self._prepare_folder(plain)
        self._meter = Meter(is_budget=bool(self._budget.steps), on_first_step=self._clock.go)
        self.game = counted(plain, self._meter)

    def __repr__(self) -> str:
        return printable(f"<Trial of {self._title}: {self.progress:.0%} of {self._budget}>")

    def __enter__(self) -> Self:
        self._require_running()
        self._exits.enter_context(self._bar())
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if not self._meter.ended:
            self._end()
            if kind is None:
                message = f"The trial of {self._title} has no result: finish(agent) was not called."
                print(printable(message), file=sys.stderr)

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
        steps, minutes = self._budget.steps, self._budget.minutes
        return min(self.seconds / (60 * minutes) if minutes else self.steps / (steps or 1), 1.0)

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

    def report(self, agent: AgentLike) -> None:
        """Add a point to the curve, if one is due: the first time, and at each tenth of the budget.

        It costs the budget nothing, and otherwise returns at once, so call it after every update.
        """
        self._require_running()
        point = int(self.progress * CURVE_POINTS)
        if self.steps and point >= self._next_point:
            with self._clock.stopped():
                spent = self._spent()
                grades = {
                    name: grade_on(book, agent, progress=False).grade
                    for name, book in self._books.items()
                }
                self._add_point(spent, grades)
            self._next_point = point + 1

    def finish(self, agent: AgentLike) -> None:
        """End the trial: grade `agent`, write result.json in `folder`, and print validation."""
        self._require_running()
        if not self.steps:
            raise TrainingError(_NO_STEPS)
        with self._clock.stopped():
            spent = self._spent()
            result = judge(
                agent,
                self.game,
                name=self.name,
                seed=self.seed,
                budget=self._budget,
                spent=spent,
                config=self._config,
                curve=self._curve(),
                accelerator=accelerator_in_use(),
            )
            grades = {
                name: 100 * float(result.books.marks(name, "validation").held[: len(book)].mean())
                for name, book in self._books.items()
            }
            self._add_point(spent, grades)
            result = result.model_copy(update={"curve": self._curve()})
            write_result(self.folder / RESULT_FILE, result)
            self._end()
        print(printable(f"{self._title}: {summary(result)} The result is in {self.folder}"))

    @property
    def _title(self) -> str:
        return f"{self.name} at {describe(self.game)}, seed {self.seed}"

    def _spent(self) -> Spent:
        clock, processor = self._clock.read()
        return Spent(steps=self.steps, seconds=clock, processor_seconds=processor)

    def _prepare_folder(self, game: Game) -> None:
        """Clear away the curve of an earlier try, and say whose the new one is."""
        (prepare_folder(self.folder) / METRICS_FILE).unlink(missing_ok=True)
        about = {
            "format": TRIAL_FORMAT,
            "name": self.name,
            "game": game.name,
            "options": game.options,
            "seed": self.seed,
            "budget": self._budget.model_dump(exclude_none=True),
            "config": self._config,
        }
        write_atomically(self.folder / TRIAL_FILE, json.dumps(about, indent=2) + "\n")

    def _add_point(self, spent: Spent, grades: dict[Any, float]) -> None:
        self._refuse_to_overwrite()
        row = {"format": METRICS_FORMAT, "env_steps": spent.steps, "seconds": self.seconds}
        row |= {GRADE_KEYS[book]: round(grade, 2) for book, grade in grades.items()}
        self._rows = [*(each for each in self._rows if each["env_steps"] < spent.steps), row]
        lines = (json.dumps(each) + "\n" for each in self._rows)
        write_atomically(self.folder / METRICS_FILE, "".join(lines))

    def _curve(self) -> Curve:
        name, book = next(iter(self._books.items()))
        keys = ("env_steps", "seconds", GRADE_KEYS[name])
        steps, seconds, grades = ([row[key] for row in self._rows] for key in keys)
        return Curve(book=name, openings=len(book), steps=steps, seconds=seconds, grades=grades)

    @contextlib.contextmanager
    def _bar(self) -> Iterator[None]:
        """A thread moves the bar, since a library's loop may never come back to the trial."""
        with progress_bar(shown=self._shown) as bar:
            task, done = bar.add_task(printable(self._title), total=1), threading.Event()

            def follow() -> None:
                while not bar.disable and not done.wait(0.25):
                    bar.update(task, completed=self.progress)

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
    """The validation grades of `result`, and its track. It keeps the test grades to itself."""
    usual, unseen = result.books.openings.validation, result.books.unseen
    grades = f"{usual.grade:.1f} on the openings book"
    if unseen:
        grades = f"{unseen.validation.grade:.1f} on the unseen book and {grades}"
    else:
        grades += ", since this board has no unseen book"
    illegal = usual.illegal + (unseen.validation.illegal if unseen else 0)
    forfeits = f" Illegal moves lost {illegal:,} openings." * bool(illegal)
    track = f"the {result.track} track" if result.track else f"no track: {result.off_track}"
    return f"validation grade {grades}.{forfeits} It is on {track}."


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


def _folder(out: PathLike, name: str, game: Game, seed: int) -> Path:
    board = "-".join([game.name, *round_settings(game)])
    # Absolute, so that a library which changes directory does not move it.
    return as_path(out).absolute() / _file_name(board) / _file_name(name) / f"seed-{seed}"


def _file_name(text: str) -> str:
    """`text` if every file system takes it as it is, or else its plain parts and a digest."""
    plain = "-".join(re.findall(r"[a-z0-9_]+", text.lower()))[:60]
    if plain == text and not re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", text):
        return text
    return f"{plain}-{digest([text.encode(errors='surrogatepass')])[:8]}".lstrip("-")
