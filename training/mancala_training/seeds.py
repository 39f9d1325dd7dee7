"""Runs the trainer once for each of some seeds, one after another or side by side."""

import contextlib
import io
import multiprocessing
import multiprocessing.connection
import re
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mancala_env.answers.book import load_openings
from mancala_env.support.advice import argument, for_command_line, on_command_line, resuming
from mancala_env.support.checks import brief, whole_number
from mancala_env.support.errors import InvalidArgumentError, MancalaError, TrainingError
from mancala_env.support.files import as_path, prepare_folder
from mancala_env.support.limits import usable_cores
from mancala_env.support.progress import is_silent, silence, warn
from mancala_env.support.settings import differing, in_words
from mancala_env.trials.result import RESULT_FILE, Entry, Result, read_result
from mancala_env.trials.runs import entry_of
from mancala_training.config import Config
from mancala_training.loading import holds_a_run, load_config
from mancala_training.ranks import torchrun_rank
from mancala_training.run import run
from mancala_training.run_folder import differences
from mancala_training.signals import postponed_signals

MAX_SEEDS = 1000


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


def train_seeds(config: Config, seeds: Sequence[int], jobs: int = 1) -> list[Result]:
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
    config = _as_begun(config, out) if config.resume else config
    folders = {seed: out / f"seed-{seed}" for seed in seeds}
    configs = {path: config.updated({"seed": seed, "out": path}) for seed, path in folders.items()}
    if left := [own for folder, own in configs.items() if not _is_finished(own, folder)]:
        # These fail before the training and not after it, and make the book once for all seeds.
        config.network.design(config.algorithm)
        load_openings(config.load_game())
    busy = min(jobs, len(left)) * config.workers * config.threads
    if config.minutes and busy > (cores := usable_cores()):
        warn(f"{busy} processes share {cores} cores, so each will learn less in its minutes.")
    if jobs > 1 and len(left) > 1:
        _in_processes(left, jobs)
    else:
        for own in left:
            _attempt(own)
    if failed := [str(s) for s, folder in folders.items() if not (folder / RESULT_FILE).exists()]:
        raise TrainingError(
            f"These seeds have no result: {', '.join(failed)}. Once the cause is mended, the same "
            f"{resuming()} goes on."
        )
    return [read_result(folder / RESULT_FILE) for folder in folders.values()]


def _as_begun(config: Config, out: Path) -> Config:
    """`config`, with what it leaves out from the first run and the first result in `out`."""
    given, earlier = config.given(), sorted(out.glob("seed-*"))
    if folder := next(filter(holds_a_run, earlier), None):
        config = load_config(folder)
        if changes := differences(given | {"seed": config.seed}, config):
            raise TrainingError(
                f"The run in {folder} has another config: {'; '.join(changes)}. Change that back "
                f"to go on, or choose another {argument('out')}."
            )
    for result in map(read_result, sorted(out.glob(f"seed-*/{RESULT_FILE}"))[:1]):
        simulations = result.config.get("simulations")
        config = config.updated({"name": result.name, "report.simulations": simulations})
    return config.updated(given)


def _is_finished(config: Config, folder: Path) -> bool:
    """Whether `folder` has the result of `config`. Raises if it holds anything in the way."""
    has_result = (folder / RESULT_FILE).exists()
    if not config.resume and (has_result or holds_a_run(folder)):
        raise TrainingError(
            f"{folder} already holds a run. Add {argument('resume', True)} to go on with the "
            f"seeds that have not finished, or choose another {argument('out')}."
        )
    if has_result:
        then, now = _terms(read_result(folder / RESULT_FILE)), _terms(entry_of(config.to_dict()))
        if changes := in_words([key for key in differing(then, now) if key in then], then, now):
            raise TrainingError(
                f"The result in {folder} is of another experiment, and is never overwritten: "
                f"{'; '.join(changes)}. Change that back, or choose another {argument('out')}."
            )
    return has_result


def _terms(entry: Entry) -> dict[str, Any]:
    return {"name": entry.name, "seed": entry.seed, "game": str(entry.game), **entry.settings}


def _attempt(config: Config) -> None:
    """Train and grade one seed, or say why that failed."""
    try:
        prepare_folder(str(config.out))  # It stays if the seed fails, so that `compare` counts it.
        run(lambda: config, stands_alone=True)
    except MancalaError as error:
        warn(f"Seed {config.seed} has failed. {error}")


def _in_processes(left: list[Config], jobs: int) -> None:
    """`_attempt` each in a process of its own. They save and stop when we die or close a pipe."""
    context = multiprocessing.get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)
    running: dict[Any, int] = {}
    with postponed_signals() as signals:
        try:
            while (left or running) and not signals:
                while left and len(running) < jobs:
                    job = (config := left.pop(0)), theirs, on_command_line(), is_silent()
                    (child := context.Process(target=_attempt_beside_others, args=job)).start()
                    running[child] = config.seed
                multiprocessing.connection.wait([child.sentinel for child in running], timeout=0.2)
                for child in [child for child in running if not child.is_alive()]:
                    seed = running.pop(child)
                    if code := child.exitcode:
                        fate = f"was killed by signal {-code}" if code < 0 else f"ended with {code}"
                        warn(f"Seed {seed} has failed. Its process {fate}, perhaps for its memory.")
        finally:
            ours.close()
            for child in running:
                child.join()


def _attempt_beside_others(config: Config, parent: Any, flags: bool, quiet: bool) -> None:
    def stop_with_parent() -> None:
        with contextlib.suppress(EOFError, OSError):
            parent.recv()
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    with (
        for_command_line(flags),
        silence(quiet),
        contextlib.redirect_stderr(_Labelled(f"seed {config.seed}: ")),
        contextlib.suppress(KeyboardInterrupt),
    ):
        _attempt(config)


class _Labelled(io.TextIOBase):
    """Standard error with a label before each line. It is no terminal, so it gets no bar."""

    def __init__(self, label: str) -> None:
        self._label, self._stream, self._unfinished = label, sys.stderr, ""

    def write(self, text: str) -> int:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        print("".join(f"{self._label}{line}\n" for line in lines), end="", file=self._stream)
        return len(text)
