"""The folder of a run: who may write to it, and what it holds."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import filelock

from mancala_env.agents.checkpoint import LATEST, Checkpoint
from mancala_env.errors import FileError, MancalaError, TrainingError
from mancala_env.files import PARTIAL_SUFFIX, prepare_folder, write_atomically
from mancala_training.config import (
    CONFIG_FILE,
    STATE_FILE,
    Config,
    flattened,
    is_run_config,
    load_config,
)
from mancala_training.snapshot import Snapshot, load_snapshot

RUNS = Path("runs")
CURVE_FILE = "curve.png"

_METRICS, _CHECKPOINTS, _LOCK = "metrics.jsonl", "checkpoints", ".lock"
# These may differ when a run is resumed. Any other change would make it another experiment.
_MAY_CHANGE = (
    "minutes",
    "steps",
    "workers",
    "threads",
    "device",
    "precision",
    "report",
    "options",
    "init",
)


class RunFolder:
    """A run folder that this process has locked. Get one from `open_run_folder`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def stored_config(self) -> Config | None:
        """The config of the run that is already here, if any."""
        return load_config(self.path) if (self.path / CONFIG_FILE).exists() else None

    def write_config(self, config: Config) -> None:
        """Record the resolved config."""
        write_atomically(self.path / CONFIG_FILE, config.to_toml())

    def load_state(self) -> Snapshot | None:
        """The state to go on from, or None if nothing was saved."""
        if (self.path / STATE_FILE).exists():
            return load_snapshot(self.path / STATE_FILE)
        if (self.path / LATEST).exists():
            raise TrainingError(
                f"{self.path} has a checkpoint but no {STATE_FILE}, so it cannot be resumed. "
                f"Start a new run from it with --init {self.path}."
            )
        return None

    def save(self, snapshot: Snapshot, checkpoint: Checkpoint, keep: int) -> None:
        """Write the state, then all that follows from it."""
        snapshot.save(self.path / STATE_FILE)
        self.publish(snapshot, checkpoint, keep)

    def publish(self, snapshot: Snapshot, checkpoint: Checkpoint, keep: int) -> None:
        """Bring the checkpoints and metrics into line with a saved state, and prune old ones."""
        folder = self.path / _CHECKPOINTS
        checkpoint.save(self.path / LATEST)
        checkpoint.save(folder / f"step-{snapshot.totals.env_steps:012}.safetensors")
        lines = [json.dumps(row) + "\n" for row in snapshot.metrics]
        write_atomically(self.path / _METRICS, "".join(lines))
        for old in sorted(folder.glob(f"step-{'[0-9]' * 12}.safetensors"))[:-keep]:
            old.unlink()


@contextlib.contextmanager
def open_run_folder(config: Config) -> Iterator[RunFolder]:
    """Lock the folder for `config`. It must be empty or new, unless the run is being resumed."""
    path = prepare_folder(os.path.expanduser(config.out) if config.out else _default_path(config))
    _check_usable(path, config.resume)
    lock = filelock.FileLock(path / _LOCK)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise TrainingError(
            f"Another run is writing to {path}. Wait for it, or choose another folder with --out."
        ) from None
    except OSError as error:
        raise FileError(f"Cannot lock {path}: {error.strerror}.") from None
    try:
        _check_usable(path, config.resume)  # Again: a run may have come and gone meanwhile.
        for folder in (path, path / _CHECKPOINTS):
            for left_by_a_crash in folder.glob(f".*{PARTIAL_SUFFIX}"):
                left_by_a_crash.unlink()
        yield RunFolder(path)
    finally:
        lock.release()


def differences(config: Config, stored: Config) -> list[str]:
    """How `config` differs from a `stored` one in what a resumed run must keep."""
    then = dict(flattened(stored.to_dict()))
    fixed_elsewhere = (*_MAY_CHANGE, "network") if config.init else _MAY_CHANGE
    return [
        f"{key} was {then.get(key)!r} and is now {value!r}"
        for key, value in flattened(config.to_dict())
        if value != then.get(key) and key.partition(".")[0] not in fixed_elsewhere
    ]


def _check_usable(path: Path, resume: bool) -> None:
    names = {entry.name for entry in path.iterdir() if not entry.name.startswith(".")}
    is_run = CONFIG_FILE in names and is_run_config(path / CONFIG_FILE)
    if is_run and not resume:
        raise TrainingError(
            f"{path} already holds a run. Add --resume to go on with it, or choose another --out."
        )
    if not is_run and names & {CONFIG_FILE, STATE_FILE, _METRICS, _CHECKPOINTS, LATEST, CURVE_FILE}:
        raise TrainingError(f"{path} holds files that a run would overwrite. Choose another --out.")


def _default_path(config: Config) -> Path:
    """The newest folder under runs/ with this config if resuming, or else a new one."""
    runs = prepare_folder(RUNS)
    found = (re.fullmatch(rf"{config.game}-([0-9]{{1,9}})", entry.name) for entry in runs.iterdir())
    numbers = sorted((int(match[1]) for match in found if match), reverse=True)
    for number in numbers if config.resume else ():
        with contextlib.suppress(MancalaError):
            stored = load_config(runs / f"{config.game}-{number}")
            if stored.init == config.init and not differences(config, stored):
                return runs / f"{config.game}-{number}"
    for number in itertools.count(max(numbers, default=0) + 1):
        with contextlib.suppress(FileExistsError):  # Another run took it first.
            (path := runs / f"{config.game}-{number}").mkdir()
            break
    return path
