"""Finds and reads the folders of trials and of our trainer's runs, for plots and comparisons alike.

A config is read as plain values, so this needs no torch, and imports nothing that a file names.
"""

import dataclasses
import functools
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pydantic

import mancala_env
from mancala_env.agents.base import SIMULATIONS
from mancala_env.agents.registry import make_agent
from mancala_env.answers.book import load_openings
from mancala_env.migrations import CONFIG, METRICS, TRIAL
from mancala_env.render.curves import COSTS, Rows
from mancala_env.rules.game import Game
from mancala_env.rules.registry import game_names
from mancala_env.support.cache import digest
from mancala_env.support.checks import brief
from mancala_env.support.errors import FileError, InvalidArgumentError, MancalaError
from mancala_env.support.files import LATEST, PathLike, as_path, read_json, read_text, read_toml
from mancala_env.trials.judging import Examiner
from mancala_env.trials.result import (
    RESULT_FILE,
    Board,
    Budget,
    Curve,
    Entry,
    Marks,
    Result,
    Spent,
    checked_name,
    read_result,
)

CONFIG_FILE, TRIAL_FILE, METRICS_FILE = "config.toml", "trial.json", "metrics.jsonl"
MAX_CONFIG_BYTES, _MAX_METRICS_BYTES = 1 << 20, 256 << 20
Places = PathLike | Iterable[PathLike]

# An entry gives these a place of their own, or they make no other method.
_NOT_THE_METHOD = {"name", "game", "game_class", "options", "minutes", "steps", "seed"}
_NOT_THE_METHOD |= {"device", "report"}


@dataclasses.dataclass(frozen=True)
class Run:
    """One seed of one method.

    Attributes:
        path: Its folder, or the file of its result if the user named that.
        entry: What it is. Once it has finished, this is its `Result`.
        by_trainer: Whether our trainer ran it, and not a user's loop.
        label: What the user has called it, in place of its own name.
    """

    path: Path
    entry: Entry
    by_trainer: bool
    label: str | None = None

    @property
    def name(self) -> str:
        """The row or the line that it belongs to."""
        return self.label or self.entry.name

    @property
    def is_unnamed(self) -> bool:
        """Whether it goes by its algorithm, as nobody has named it."""
        return self.by_trainer and not self.label and self.name == self.entry.config["algorithm"]

    @property
    def result(self) -> Result:
        """That of a finished run."""
        assert isinstance(self.entry, Result)
        return self.entry

    @property
    def is_finished(self) -> bool:
        """Whether it has a `result`."""
        return isinstance(self.entry, Result)

    @functools.cached_property
    def metrics(self) -> Rows:
        """Its reports, or else the curve in its result."""
        if not os.path.isfile(file := self.path / METRICS_FILE):
            return self.result.curve.as_metrics() if self.is_finished else []
        lines = enumerate(read_text(file, "metrics", _MAX_METRICS_BYTES).split("\n"), 1)
        return [_report(line, f"line {at} of {file}") for at, line in lines if line.strip()]

    def marks(self, book: Any, split: Any) -> tuple[str, Marks]:
        """The book that serves for `book`, and the marks on it. A checkpoint may be graded now."""
        book = "openings" if self.result.books.get(book, {}) is None else book
        if marks := (self.result.books.get(book) or {}).get(split):
            return book, marks
        if not self.by_trainer:
            raise FileError(f"The trial in {self.path} was not graded on the {book} book.")
        try:
            game = self.entry.game.load() or Game(self.entry.game.name)
            agent = make_agent(self.path, game, simulations=self.entry.config.get("simulations"))
        except MancalaError as error:
            raise FileError(
                f"{self.path} has no {split} grade on the {book} book, and cannot be given one. "
                f"{error}"
            ) from None
        positions = load_openings(game, split, book=book)
        examiner = Examiner(agent, game, progress=True)
        weights = digest([(self.path / LATEST).read_bytes()])
        what = f"{weights} {self.entry.config['simulations']} {mancala_env.__version__}"
        stored = positions.cached(what, lambda: examiner.marks(positions).model_dump())
        return positions.name, Marks.model_validate(stored)


def find_runs(places: Places | Mapping[Any, Places]) -> list[Run]:
    """The runs and trials in or beneath some folders, or in a dict of labels with their folders."""
    found: dict[tuple[str | None, Path], Run] = {}
    for label, place in _labelled(places):
        if not os.path.exists(place):
            raise FileError(f"Cannot look for runs in {place}: there is no such folder.")
        paths = list(_folders_beneath(place, set())) or [place]
        runs = {path: run for path in paths if (run := _read(path))}
        finished = {path.parent: run for path, run in runs.items() if run.is_finished}
        for path in paths:  # A seed that has crashed may have left no word of its method.
            seed, sibling = re.fullmatch(r"seed-(\d{1,18})", path.name), finished.get(path.parent)
            if seed and sibling and not (path in runs and runs[path].is_finished):
                about = {key: getattr(sibling.entry, key) for key in Entry.model_fields}
                entry = Entry.model_validate(about | {"seed": int(seed[1])})
                runs[path] = Run(path, entry, sibling.by_trainer)
        if not runs:
            raise FileError(f"There is no trial and no run of the trainer in or beneath {place}.")
        for path, run in runs.items():
            found.setdefault((label, path.resolve()), dataclasses.replace(run, label=label))
    if not found:
        raise InvalidArgumentError("There is nothing to show. Name a folder of runs or trials.")
    return list(found.values())


def entry_of(config: Mapping[str, Any]) -> Entry:
    """What a run of our trainer is, from its whole `config`."""
    settings = {key: value for key, value in config.items() if key not in _NOT_THE_METHOD}
    return Entry(
        name=config.get("name", config["algorithm"]),
        game=_board(config, is_users="game_class" in config),
        seed=config["seed"],
        budget=Budget(steps=config.get("steps"), minutes=config.get("minutes")),
        config=settings | {"simulations": config["report"].get("simulations", SIMULATIONS)},
    )


def spent_by(report: Mapping[str, Any]) -> Spent:
    """What our trainer had spent at that `report`."""
    times = {key: report.get(key, 0.0) for key in ("seconds", "processor_seconds")}
    return Spent(steps=report["env_steps"], **times, steps_leave_out_search=True)


def _read(path: Path) -> Run | None:
    if os.path.lexists(file := path if path.is_file() else path / RESULT_FILE):
        result = read_result(file)
        return Run(path, result, result.spent.steps_leave_out_search)
    try:
        if (path / TRIAL_FILE).exists():
            about = TRIAL.read(read_json(path / TRIAL_FILE, "trial", MAX_CONFIG_BYTES))
            about = about | {"game": _board(about, is_users=True)}
            return Run(path, Entry(**{key: about[key] for key in Entry.model_fields}), False)
        if (path / CONFIG_FILE).exists() and (path / METRICS_FILE).exists():
            config = CONFIG.read(read_toml(path / CONFIG_FILE, "config", MAX_CONFIG_BYTES))
            return _with_result_if_spent(Run(path, entry_of(config), True))
    except MancalaError as error:
        raise FileError(f"Cannot use {path}. {error}") from None
    except (KeyError, TypeError, AttributeError, pydantic.ValidationError) as error:
        raise FileError(f"Cannot use {path}. A part of it is missing or damaged: {error}") from None
    return None


def _with_result_if_spent(run: Run) -> Run:
    """A run that has spent its budget is finished, even if it has written no result."""
    spent = spent_by(run.metrics[-1]) if run.metrics else None
    if not spent or run.entry.budget.share(spent.steps, spent.seconds) < 1:
        return run
    result = Result(
        **dict(run.entry),
        track=None,
        observation=None,
        accelerator=None,
        spent=spent,
        off_track="its run has no result.json, to say what it ran on and how fast it plays",
        move_seconds=0.0,
        version="unknown",
        processor="unknown",
        books={},
        curve=Curve.of(run.metrics),
    )
    return dataclasses.replace(run, entry=result)


def _board(recorded: Mapping[str, Any], *, is_users: bool) -> Board:
    name, options = recorded["game"], recorded["options"]
    if name in game_names() or not is_users:
        return Board.of(Game(name, **options))
    settings = [f"{key}={str(value).lower()}" for key, value in options.items()]
    return Board(name=name, title=name, settings=settings, rules_version=0)


def _report(line: str, where: str) -> dict[str, Any]:
    try:
        row = METRICS.read(json.loads(line))
    except (ValueError, RecursionError, FileError) as error:
        raise FileError(f"Cannot read {where}. {error}") from None
    for key in ("seconds", "env_steps", *row):
        value: Any = row.get(key)
        is_number = type(value) in (int, float) and (key not in COSTS or 0 <= value < math.inf)
        if not (is_number or key == "grade_book"):
            raise FileError(f"In {where}, {brief(key)} must be a number, not {brief(value)}.")
    return row


def _labelled(places: Any, label: str | None = None) -> Iterator[tuple[str | None, Path]]:
    if isinstance(places, Mapping) and label is None:
        for name, own in places.items():
            if not (listed := list(_labelled(own, None if name is None else checked_name(name)))):
                raise InvalidArgumentError(f"The label {brief(name)} has no folders.")
            yield from listed
    elif isinstance(places, Iterable) and not isinstance(places, str | bytes):
        yield from ((label, as_path(place)) for place in places)
    else:
        yield label, as_path(places)


def _folders_beneath(place: Path, seen: set[Path]) -> Iterator[Path]:
    """`place`, if it is a folder, and those inside it. Links are followed, once."""
    if os.path.isdir(place) and place.resolve() not in seen:
        seen.add(place.resolve())
        yield place
        try:
            inside = sorted(place.iterdir())
        except OSError as error:
            raise FileError(f"Cannot look for runs in {place}: {error.strerror}.") from error
        for path in inside:
            yield from _folders_beneath(path, seen)
