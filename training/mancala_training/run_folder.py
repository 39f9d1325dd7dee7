"""The folder of a run: who may write to it, and what it holds."""

import contextlib
import itertools
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import tomli_w

from mancala_env.advice import argument, worded
from mancala_env.errors import FileError, MancalaError, TrainingError
from mancala_env.files import PARTIAL_SUFFIX, as_path, prepare_folder, write_atomically
from mancala_env.networks.checkpoint import LATEST, Checkpoint
from mancala_env.networks.design import class_of
from mancala_env.rules.game import Game, describe, round_rules
from mancala_env.trials.trial import METRICS_FILE
from mancala_training.config import (
    GAME_CLASS,
    Config,
    flattened,
    merged,
    read_toml,
    recorded_config,
)
from mancala_training.loading import CONFIG_FILE, STATE_FILE, holds_a_run, load_config
from mancala_training.sections import SHAPE
from mancala_training.snapshot import Snapshot, load_snapshot

RUNS = Path("runs")
CURVE_FILE, TENSORBOARD = "curve.png", "tensorboard"

_CHECKPOINTS, _GIVEN_FILE, _LOCK = "checkpoints", "given.toml", ".lock"
# These may differ when a run is resumed. Any other change would make it another experiment.
_HARDWARE = ("workers", "threads", "device", "precision")
_START = ("init", "transfer", "out", "resume")
_MAY_CHANGE = ("minutes", "steps", *_HARDWARE, *_START, "report", "options")
_SET_BY_INIT = tuple(f"network.{key}" for key in SHAPE)
# The defaults of release 0.1.0 that have changed since.
_FIRST_DEFAULTS = {
    "network": {"width": 128, "pattern_width": 64},
    "learner": {"batch_size": 2048, "reuse": 1.5, "learning_rate": 0.005},
}
_FIRST_TUNED = {"french_wari": {"self_play": {"random_moves": 0.8, "second_chance": 0.5}}}


class RunFolder:
    """A run folder that this process has locked. Get one from `open_run_folder`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def recorded_config(self) -> Config | None:
        """What config.toml says, if it is here."""
        try:
            return load_config(self.path) if (self.path / CONFIG_FILE).exists() else None
        except FileError as error:
            if not (self.path / STATE_FILE).exists():
                raise
            raise FileError(f"{error} Mend it, or delete it: {STATE_FILE} holds a copy.") from None

    def write_config(self, config: Config, asked: Config) -> None:
        """Record the resolved config, and what the command that began the run `asked` for."""
        is_new = not holds_a_run(self.path)
        write_atomically(self.path / CONFIG_FILE, config.to_toml())
        if is_new:
            given = {"format": asked.format} | asked.to_dict(given_only=True)
            write_atomically(self.path / _GIVEN_FILE, tomli_w.dumps(given))

    def load_state(self) -> Snapshot | None:
        """The state to go on from, or None if nothing was saved."""
        if not (self.path / STATE_FILE).exists():
            return None
        try:
            state = load_snapshot(self.path / STATE_FILE)
        except FileError as error:
            raise FileError(f"{error} {_way_out(self.path)}") from None
        if any(kept > self._checkpoint_of(state) for kept in _checkpoints(self.path)):
            raise TrainingError(
                f"The {STATE_FILE} of {self.path} is older than its checkpoints, which resuming "
                f"would overwrite. Move the later ones away to go back. {_way_out(self.path)}"
            )
        return state

    def checkpoints(self) -> list[Path]:
        """The run's checkpoint files, the newest first."""
        return [*self.path.glob(LATEST), *reversed(_checkpoints(self.path))]

    def save(self, snapshot: Snapshot, checkpoint: Checkpoint, keep: int) -> None:
        """Write the state, then all that follows from it."""
        snapshot.save(self.path / STATE_FILE)
        self.publish(snapshot, checkpoint, keep)

    def publish(self, snapshot: Snapshot, checkpoint: Checkpoint, keep: int) -> None:
        """Bring the checkpoints and metrics into line with a saved state, and prune old ones."""
        checkpoint.save(self.path / LATEST)
        checkpoint.save(self._checkpoint_of(snapshot))
        lines = [json.dumps(row) + "\n" for row in snapshot.metrics]
        write_atomically(self.path / METRICS_FILE, "".join(lines))
        for old in _checkpoints(self.path)[:-keep]:
            old.unlink()

    def _checkpoint_of(self, snapshot: Snapshot) -> Path:
        return self.path / _CHECKPOINTS / f"step-{snapshot.totals.env_steps:012}.safetensors"


@contextlib.contextmanager
def open_run_folder(config: Config) -> Iterator[RunFolder]:
    """Lock the folder for `config`. It must be empty or new, unless the run is being resumed.

    A run that fails before its first save takes away what it made, so it can be tried again.
    """
    path, is_new = _place(config)
    _check_usable(prepare_folder(path), config.resume)
    try:
        with _locked(path):
            _check_usable(path, config.resume)  # Again: a run may have come and gone meanwhile.
            for folder in (path, path / _CHECKPOINTS):
                for left_by_a_crash in folder.glob(f".*{PARTIAL_SUFFIX}"):
                    left_by_a_crash.unlink()
            with _undone_unless_saved(path):
                yield RunFolder(path)
    except Exception:
        if is_new:
            with contextlib.suppress(OSError):
                path.rmdir()
        raise


def differences(values: Mapping[str, Any], stored: Config) -> list[str]:
    """How a config's `values` differ from a `stored` one in what a resumed run must keep."""
    then = _by_key(stored.to_dict())
    free = (*_MAY_CHANGE, GAME_CLASS, *(_SET_BY_INIT if stored.init else ()))
    was, name = stored.rules(), values.get("game", stored.game)
    game = Game(name, **values.get("options", was.options if name == was.name else {}))
    if round_rules(game) != round_rules(was):
        return [f"the game was {describe(was)} and is now {describe(game)}"]
    return [
        f"{key} was {then.get(key)!r} and is now {value!r}"
        for key, value in _by_key(values).items()
        if value != then.get(key) and key not in free and key.partition(".")[0] not in free
    ]


def _by_key(values: Mapping[str, Any]) -> dict[str, Any]:
    return {k: class_of(v) if k == "network.module" else v for k, v in flattened(values)}


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = filelock.FileLock(path / _LOCK)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise TrainingError(
            f"Another run is writing to {path}. Wait for it, or choose another {argument('out')}. "
            f"If none is, a killed run has left its lock: delete {path / _LOCK}."
        ) from None
    except (OSError, NotImplementedError) as error:
        raise FileError(f"Cannot lock {path}: {error}. Choose another {argument('out')}.") from None
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def _undone_unless_saved(path: Path) -> Iterator[None]:
    before = set(os.listdir(path))
    try:
        yield
    except Exception:
        if CONFIG_FILE not in before and not (path / STATE_FILE).exists():
            if TENSORBOARD not in before:
                shutil.rmtree(path / TENSORBOARD, ignore_errors=True)
            for name in (CONFIG_FILE, _GIVEN_FILE, _LOCK):
                with contextlib.suppress(OSError):
                    (path / name).unlink()
        raise


def _check_usable(path: Path, resume: bool) -> None:
    names, is_run = set(os.listdir(path)), holds_a_run(path)
    has_checkpoints = LATEST in names or _checkpoints(path)
    # The state is written first, so any of these without it means that it was lost.
    if STATE_FILE not in names and (
        has_checkpoints or (is_run and names & {METRICS_FILE, CURVE_FILE})
    ):
        raise TrainingError(
            f"{path} holds results that a run would overwrite, and no {STATE_FILE} to resume "
            f"from. {_way_out(path)}"
        )
    if is_run and not resume:
        raise TrainingError(
            f"{path} already holds a run. Add {argument('resume', True)} to go on with it, or "
            f"choose another {argument('out')}."
        )
    if not is_run and names & {CONFIG_FILE, _GIVEN_FILE, METRICS_FILE, _CHECKPOINTS, CURVE_FILE}:
        raise TrainingError(
            f"{path} holds files that a run would overwrite. Choose another {argument('out')}."
        )


def _checkpoints(path: Path) -> list[Path]:
    """The numbered checkpoints of the run in `path`, oldest first."""
    return sorted(path.glob(f"{_CHECKPOINTS}/step-{'[0-9]' * 12}.safetensors"))


def _way_out(path: Path) -> str:
    kept = [*_checkpoints(path), *path.glob(LATEST)]
    start = argument("init", str(kept[-1]) if kept else "CHECKPOINT")
    doubt = "" if kept else ", if you have one"
    return f"A new run, in another folder, can start from {start}{doubt}."


def _place(config: Config) -> tuple[Path, bool]:
    """The run's folder, and whether it is new.

    Without `out`, that is the newest under runs/ with this config if resuming, or else a new one.
    """
    if config.out:
        path = as_path(config.out)
        return path, not os.path.lexists(path)
    runs = prepare_folder(RUNS)
    found = (re.fullmatch(rf"{config.game}-([0-9]{{1,9}})", entry.name) for entry in runs.iterdir())
    numbers = sorted((int(match[1]) for match in found if match), reverse=True)
    if config.resume:
        earlier = [runs / f"{config.game}-{number}" for number in numbers]
        if begun := _first_begun_by(config, earlier):
            return begun, False
    for number in itertools.count(max(numbers, default=0) + 1):
        with contextlib.suppress(FileExistsError):  # Another run took it first.
            (path := runs / f"{config.game}-{number}").mkdir()
            break
    return path, True


def _first_begun_by(config: Config, folders: list[Path]) -> Path | None:
    """The first of `folders` whose run agrees with `config` in all that either was given.

    Release 0.1.0 did not record that. Of its runs, we take the one nearest to what it would have
    made of `config`.
    """
    first = merged(_FIRST_DEFAULTS, _FIRST_TUNED.get(config.game, {}))
    as_then = merged(merged(config.to_dict(), first), config.given())
    older: dict[frozenset[str], Path] = {}
    for folder in folders:
        with contextlib.suppress(MancalaError):
            stored, file = load_config(folder), folder / _GIVEN_FILE
            given = recorded_config(read_toml(file)).given() if file.exists() else _fixed(stored)
            agree = not (differences(config.given(), stored) or differences(given, config))
            if agree and stored.init == config.init:
                if file.exists():
                    return folder
                older.setdefault(frozenset(differences(as_then, stored)), folder)
    nearest = [older[apart] for apart in older if not any(other < apart for other in older)]
    if len(nearest) > 1:
        names = " or ".join(map(str, nearest))
        raise TrainingError(
            f"This {worded('call', 'command')} could have begun {names}. "
            f"Name a folder with {argument('out')}."
        )
    return nearest[0] if nearest else None


def _fixed(stored: Config) -> dict[str, Any]:
    """Those values of `stored` that no change of defaults explains."""
    network = {"module"} if stored.init else {"module", "arguments", "input"}
    keys: Any = {"seed": True, "algorithm": True, "options": True, "network": network}
    return stored.model_dump(include=keys, exclude_none=True)
