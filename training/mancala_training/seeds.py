"""Runs the trainer once for each of some seeds, and writes the result files that trials write."""

import contextlib
import dataclasses
import io
import multiprocessing
import multiprocessing.connection
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mancala_env.advice import argument, for_command_line, on_command_line, resuming
from mancala_env.agents.base import MAX_SIMULATIONS
from mancala_env.agents.registry import make_agent
from mancala_env.checks import brief, printable, whole_number
from mancala_env.errors import InvalidArgumentError, MancalaError, TrainingError
from mancala_env.files import as_path
from mancala_env.networks.devices import torch_threads
from mancala_env.progress import is_silent, silence
from mancala_env.solved.book import load_openings
from mancala_env.trials.hardware import accelerator_in_use
from mancala_env.trials.judging import books_of, judge
from mancala_env.trials.result import (
    RESULT_FILE,
    Board,
    Budget,
    Curve,
    Result,
    Spent,
    checked_name,
    plain_config,
    read_result,
    write_result,
)
from mancala_env.trials.trial import GRADE_KEYS
from mancala_training.config import GAME_CLASS, Config, flattened
from mancala_training.loading import holds_a_run, load_config
from mancala_training.ranks import torchrun_rank
from mancala_training.run import TrainingResult, train
from mancala_training.run_folder import differences
from mancala_training.signals import postponed_signals

MAX_SEEDS, SIMULATIONS = 1000, 32

# A result gives these a place of their own, or they make no other method.
_NOT_THE_METHOD = {"format", "game", GAME_CLASS, "options", "minutes", "steps", "seed"}
_NOT_THE_METHOD |= {"device", "report"}


@dataclasses.dataclass(frozen=True)
class Method:
    """What all the seeds share: the results' `name`, the config, and the search in grading."""

    name: str
    config: Config
    simulations: int

    @property
    def budget(self) -> Budget:
        """That of each seed."""
        return Budget(steps=self.config.steps, minutes=self.config.minutes)

    @property
    def settings(self) -> dict[str, Any]:
        """A result's `config`."""
        values = {k: v for k, v in self.config.to_dict().items() if k not in _NOT_THE_METHOD}
        return plain_config(values | {"simulations": self.simulations})


def parse_seeds(text: str) -> list[int]:
    """The seeds of "3", "0-4" or "0,2,5-7"."""
    seeds: dict[int, None] = {}
    for part in re.split(r"\s*,\s*", text.strip()):
        ends = re.fullmatch(r"([0-9]{1,18})(?:\s*-\s*([0-9]{1,18}))?", part)
        if not (ends and (span := range(int(ends[1]), int(ends[2] or ends[1]) + 1))):
            raise InvalidArgumentError(f"Give seeds as 3, 0-4 or 0,2,5-7, not {brief(text)}.")
        seeds |= dict.fromkeys(span[: MAX_SEEDS + 1])
        if len(seeds) > MAX_SEEDS:
            raise InvalidArgumentError(f"One command trains at most {MAX_SEEDS:,} seeds.")
    return list(seeds)


def train_seeds(
    config: Config, seeds: Sequence[int], jobs: int, name: str | None, simulations: int | None
) -> list[Result]:
    """Train and grade each seed in its folder under `config.out`, `jobs` at a time.

    A seed that fails does not stop the others. With `config.resume`, finished seeds are skipped,
    and what is not given comes from the seeds that are there.
    """
    jobs = whole_number(argument("jobs"), jobs, 1, 256)
    if config.out is None or holds_a_run(out := as_path(config.out)):
        raise InvalidArgumentError(
            f"{argument('seeds')} needs {argument('out', 'FOLDER')}, to hold seed-0 and the others."
        )
    if torchrun_rank() is not None:
        raise TrainingError(
            f"{argument('seeds')} starts its own processes. Run it without torchrun."
        )
    folders = {seed: out / f"seed-{seed}" for seed in seeds}
    method = _method(config, out, name, simulations)
    left = [(method, *item) for item in folders.items() if not _is_finished(method, *item)]
    if left:
        _check_gradable(method)
    busy = min(jobs, len(left)) * method.config.workers * method.config.threads
    if method.budget.minutes and busy > (cores := os.cpu_count() or busy):
        _say(f"{busy} processes share {cores} cores, so each will learn less in its minutes.")
    if jobs > 1 and len(left) > 1:
        _in_processes(left, jobs)
    else:
        for job in left:
            _attempt(*job)
    if failed := [str(s) for s, folder in folders.items() if not (folder / RESULT_FILE).exists()]:
        raise TrainingError(
            f"These seeds have no result: {', '.join(failed)}. Once the cause is mended, the same "
            f"{resuming()} goes on."
        )
    return [read_result(folder / RESULT_FILE) for folder in folders.values()]


def _method(config: Config, out: Path, name: str | None, simulations: int | None) -> Method:
    earlier = sorted(out.glob("seed-*")) if config.resume else []
    if run := next(filter(holds_a_run, earlier), None):
        stored = load_config(run)
        if changes := differences(config.given() | {"seed": stored.seed}, stored):
            raise TrainingError(
                f"The run in {run} has another config: {'; '.join(changes)}. Change that back to "
                f"go on, or choose another {argument('out')}."
            )
        config = stored.updated(config.given())
    if done := next((path for folder in earlier for path in folder.glob(RESULT_FILE)), None):
        result = read_result(done)
        name = result.name if name is None else name
        simulations = result.config.get("simulations") if simulations is None else simulations
    simulations = SIMULATIONS if simulations is None else simulations
    return Method(
        checked_name(config.algorithm if name is None else name),
        config,
        whole_number(argument("simulations"), simulations, 0, MAX_SIMULATIONS),
    )


def _is_finished(method: Method, seed: int, folder: Path) -> bool:
    """Whether `folder` has the result of this seed. Raises if it holds anything in the way."""
    has_result = (folder / RESULT_FILE).exists()
    if not method.config.resume and (has_result or holds_a_run(folder)):
        raise TrainingError(
            f"{folder} already holds a run. Add {argument('resume', True)} to go on with the "
            f"seeds that have not finished, or choose another {argument('out')}."
        )
    if has_result:
        found = read_result(folder / RESULT_FILE)
        then = {"name": found.name, "seed": found.seed, "budget": found.budget, "game": found.game}
        game = Board.of(method.config.rules())
        now = {"name": method.name, "seed": seed, "budget": method.budget, "game": game}
        then, now = dict(flattened(then | found.config)), dict(flattened(now | method.settings))
        if keys := [key for key in now if then.get(key) != now[key]]:
            changes = "; ".join(f"{key} was {then.get(key)} and is now {now[key]}" for key in keys)
            raise TrainingError(
                f"The result in {folder} is of another experiment, and is never overwritten: "
                f"{changes}. Change that back, or choose another {argument('out')}."
            )
    return has_result


def _check_gradable(method: Method) -> None:
    """Fail before the training and not after it. This makes the books, once for all the seeds."""
    config = method.config
    plain_config(method.settings)
    config.network.design(config.algorithm)
    for book in books_of(config.rules()):
        load_openings(config.rules(), "validation", book=book)


def _attempt(method: Method, seed: int, folder: Path) -> None:
    """Train and grade one seed, or say why that failed."""
    try:
        run = train(method.config.updated({"seed": seed, "out": folder}))
        if run is not None and run.finished:
            if not is_silent():
                _say(f"Grading {folder}")
            with torch_threads(1):
                write_result(folder / RESULT_FILE, _judged(method, run))
    except MancalaError as error:
        _say(f"Seed {seed} has failed. {error}")


def _judged(method: Method, run: TrainingResult) -> Result:
    config, game, last = run.config, run.config.rules(), run.metrics[-1]
    book = books_of(game)[0]
    rows = [row for row in run.metrics if GRADE_KEYS[book] in row]
    steps, seconds, grades = (
        [r[k] for r in rows] for k in ("env_steps", "seconds", GRADE_KEYS[book])
    )
    openings = min(config.report.openings, len(load_openings(game, "validation", book=book)))
    options = {"simulations": method.simulations, "network": config.network.module}
    result = judge(
        make_agent(run, game, **options),
        game,
        name=method.name,
        seed=config.seed,
        budget=method.budget,
        spent=Spent(
            steps=last["env_steps"],
            seconds=last["seconds"],
            processor_seconds=last.get("processor_seconds", 0.0),
            steps_leave_out_search=True,
        ),
        config=dataclasses.replace(method, config=config).settings,
        curve=Curve(book=book, openings=openings, steps=steps, seconds=seconds, grades=grades),
        accelerator=accelerator_in_use(),
    )
    if config.init and result.track:
        why = "it began from a checkpoint, whose training is not counted"
        return result.model_copy(update={"track": None, "off_track": why})
    return result


def _in_processes(left: list[tuple[Method, int, Path]], jobs: int) -> None:
    """`_attempt` each in a process of its own. On Ctrl-C or SIGTERM, all save before we stop."""
    context = multiprocessing.get_context("spawn")
    running: list[multiprocessing.process.BaseProcess] = []
    with postponed_signals() as signals:
        try:
            while (left or running) and not signals:
                while left and len(running) < jobs:
                    job = (*left.pop(0), on_command_line(), is_silent())
                    running.append(context.Process(target=_attempt_beside_others, args=job))
                    running[-1].start()
                multiprocessing.connection.wait([child.sentinel for child in running], timeout=0.2)
                running = [child for child in running if child.is_alive()]
        finally:
            for child in running:
                child.terminate()
            for child in running:
                child.join()


def _attempt_beside_others(
    method: Method, seed: int, folder: Path, flags: bool, quiet: bool
) -> None:
    with (
        for_command_line(flags),
        silence(quiet),
        contextlib.redirect_stderr(_Labelled(f"seed {seed}: ")),
        contextlib.suppress(KeyboardInterrupt),
    ):
        _attempt(method, seed, folder)


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)


class _Labelled(io.TextIOBase):
    """Standard error with a label before each line. It is no terminal, so it gets no bar."""

    def __init__(self, label: str) -> None:
        self._label, self._stream, self._unfinished = label, sys.stderr, ""

    def write(self, text: str) -> int:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        print("".join(f"{self._label}{line}\n" for line in lines), end="", file=self._stream)
        return len(text)
