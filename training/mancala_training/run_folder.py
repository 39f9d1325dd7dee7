"""The folder of a run: who may write to it, and what it holds."""

import contextlib
import itertools
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from mancala_env.migrations import CONFIG
from mancala_env.networks.design import DEFAULT_SHAPE, class_of
from mancala_env.rules.game import Game, describe, round_rules
from mancala_env.support.advice import argument
from mancala_env.support.errors import FileError, MancalaError, TrainingError
from mancala_env.support.files import (
    LATEST,
    LOCK_FILE,
    PARTIAL_SUFFIX,
    as_path,
    locked,
    patiently,
    prepare_folder,
    read_toml,
    write_atomically,
)
from mancala_env.support.settings import differing, flattened, in_words
from mancala_env.trials.result import RESULT_FILE
from mancala_env.trials.runs import CONFIG_FILE, MAX_CONFIG_BYTES, METRICS_FILE
from mancala_training.config import GAME_CLASS, Config, recorded_config
from mancala_training.loading import STATE_FILE, holds_a_run, load_config
from mancala_training.snapshot import Snapshot, load_snapshot

RUNS = Path("runs")
CURVE_FILE, TENSORBOARD = "curve.png", "tensorboard"

_CHECKPOINTS, _GIVEN_FILE = "checkpoints", "given.toml"
# These may differ when a run is resumed. Any other change would make it another experiment.
_HARDWARE = ("workers", "threads", "device", "precision")
_START = ("init", "transfer", "out", "resume")
_MAY_CHANGE = ("minutes", "steps", *_HARDWARE, *_START, "name", "report", "options")
_SET_BY_INIT = tuple(f"network.{key}" for key in DEFAULT_SHAPE)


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
            given = CONFIG.header | asked.to_dict(given_only=True)
            write_atomically(self.path / _GIVEN_FILE, tomli_w.dumps(given))

    def retire_result(self, state: Snapshot) -> None:
        """A run that goes on has outgrown its result, which moves beside that checkpoint."""
        with contextlib.suppress(FileNotFoundError):
            (self.path / RESULT_FILE).replace(self._checkpoint_of(state).with_suffix(".json"))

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

    def save(self, snapshot: Snapshot, checkpoint: bytes, keep: int) -> None:
        """Write the state, then all that follows from it."""
        snapshot.save(self.path / STATE_FILE)
        self.publish(snapshot, checkpoint, keep)

    def publish(self, snapshot: Snapshot, checkpoint: bytes, keep: int) -> None:
        """Bring the checkpoints and metrics into line with a saved state, and prune old ones."""
        for path in (self.path / LATEST, self._checkpoint_of(snapshot)):
            write_atomically(path, checkpoint)
        lines = [json.dumps(row) + "\n" for row in snapshot.metrics]
        write_atomically(self.path / METRICS_FILE, "".join(lines))
        for old in _checkpoints(self.path)[:-keep]:
            with contextlib.suppress(PermissionError):  # If it is open, the next report prunes it.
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
        busy = (
            f"Another run is writing to {path}. Wait for it, or choose another {argument('out')}."
        )
        with locked(path, busy):
            _check_usable(path, config.resume)  # Again: a run may have come and gone meanwhile.
            for folder in (path, path / _CHECKPOINTS):
                for left_by_a_crash in folder.glob(f".*{PARTIAL_SUFFIX}"):
                    patiently(left_by_a_crash.unlink)
            with _undone_unless_saved(path):
                yield RunFolder(path)
    except Exception:
        if is_new:
            with contextlib.suppress(OSError):
                path.rmdir()
        raise


def differences(values: Mapping[str, Any], stored: Config, keys: Iterable[str] = ()) -> list[str]:
    """How a config's `values`, or only its `keys`, differ from what a resumed run must keep."""
    was, name = stored.load_game(), values.get("game", stored.game)
    game = Game(name, **values.get("options", was.options if name == was.name else {}))
    if round_rules(game) != round_rules(was):
        return [f"the game was {describe(was)} and is now {describe(game)}"]
    then, now = (
        {k: class_of(v) if k == "network.module" and v else v for k, v in flattened(each).items()}
        for each in (stored.to_dict(), values)
    )
    free = {*_MAY_CHANGE, GAME_CLASS, *(_SET_BY_INIT if stored.init else ())}
    fixed = {key for key in keys or now if free.isdisjoint((key, key.partition(".")[0]))}
    return in_words([key for key in differing(then, now) if key in fixed], then, now)


@contextlib.contextmanager
def _undone_unless_saved(path: Path) -> Iterator[None]:
    before = set(os.listdir(path))
    try:
        yield
    except Exception:
        if CONFIG_FILE not in before and not (path / STATE_FILE).exists():
            if TENSORBOARD not in before:
                shutil.rmtree(path / TENSORBOARD, ignore_errors=True)
            for name in (CONFIG_FILE, _GIVEN_FILE, LOCK_FILE):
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
    ours = {CONFIG_FILE, _GIVEN_FILE, METRICS_FILE, RESULT_FILE, _CHECKPOINTS, CURVE_FILE}
    if not is_run and names & ours:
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
    found = (re.fullmatch(rf"{config.game}-([0-9]{{1,9}})", path.name) for path in RUNS.glob("*"))
    numbers = sorted((int(match[1]) for match in found if match), reverse=True)
    if config.resume:
        return _begun_by(config, [RUNS / f"{config.game}-{number}" for number in numbers]), False
    prepare_folder(RUNS)
    for number in itertools.count(max(numbers, default=0) + 1):
        with contextlib.suppress(FileExistsError):  # Another run took it first.
            (path := RUNS / f"{config.game}-{number}").mkdir()
            break
    return path, True


def _begun_by(config: Config, folders: list[Path]) -> Path:
    """The first of `folders` whose run agrees with `config` in all that either was given."""
    apart = {}
    for folder in folders:
        with contextlib.suppress(MancalaError):
            stored = given = load_config(folder)
            if (file := folder / _GIVEN_FILE).exists():
                given = recorded_config(read_toml(file, "config", MAX_CONFIG_BYTES))
            asked = {*flattened(given.given()), *flattened(config.given())}
            apart[folder] = differences(config.to_dict(), stored, asked)
            starts = {"init": stored.init}, {"init": config.init}
            apart[folder] += in_words(differing(*starts), *starts)
            if not apart[folder]:
                return folder
    nearest = min(apart, key=lambda folder: len(apart[folder]), default=None)
    way = f" The nearest is {nearest}, where {'; '.join(apart[nearest][:3])}." if nearest else ""
    raise TrainingError(
        f"No run of {config.game} in {RUNS} has these settings.{way} Name a run with "
        f"{argument('out')}, or leave out {argument('resume')} to start a new one."
    )
