"""Finds the config that a name, a file, a run folder or a dict stands for."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mancala_env.migrations import CONFIG
from mancala_env.rules.game import Game
from mancala_env.rules.registry import game_names, imported
from mancala_env.rules.task import Task
from mancala_env.support.advice import argument
from mancala_env.support.checks import brief, normal_name, unknown_name
from mancala_env.support.errors import FileError, InvalidArgumentError, MancalaError
from mancala_env.support.files import LATEST, PathLike, as_path, read_text, read_toml
from mancala_env.trials.runs import CONFIG_FILE, MAX_CONFIG_BYTES
from mancala_training.config import HEADING, Config, merged, recorded_config
from mancala_training.ranks import torchrun_rank
from mancala_training.snapshot import load_snapshot

STATE_FILE = "state.safetensors"

ConfigLike = Config | Game | Task | Mapping[str, Any] | PathLike


def load_config(
    source: ConfigLike, changes: Mapping[str, Any] | None = None, /, **more: Any
) -> Config:
    """The config of a game, a TOML file, a run folder or a dict, with some keys changed.

    `load_config("french_wari", {"learner.batch_size": 512}, minutes=1, out="runs/short")`
    """
    changes = merged(merged({}, {} if changes is None else changes), more)
    if isinstance(source, Config):
        return source.updated(changes)
    if isinstance(source, Mapping):
        return Config(**merged(merged({}, source), changes))
    if isinstance(source, Game | Task) or (
        isinstance(source, str) and normal_name(imported(source)) in game_names()
    ):
        return Config(**merged({"game": source}, changes))
    if not isinstance(source, str | os.PathLike):
        raise InvalidArgumentError(f"A config is a game, a file or a dict, not {brief(source)}.")

    imported(changes.get("game", ""))  # A file cannot import its game, but the user can.
    path = as_path(source)
    if os.path.isdir(path):
        path /= CONFIG_FILE
    elif not os.path.exists(path) and not path.suffix and len(path.parts) == 1:
        raise InvalidArgumentError(
            f"{unknown_name('game', str(source), game_names())} Or name a TOML file, a run folder, "
            "or a game of your own as py:module.Class."
        )
    stored = _stored_values(path)
    of_a_run = path.name == CONFIG_FILE and holds_a_run(path.parent)
    if of_a_run:
        if changes.get("resume"):
            stored.setdefault("out", str(path.parent))
        if torchrun_rank() is not None:
            stored.pop("workers", None)  # How the run was last started is no order to torchrun.
    # A run may be somebody else's, and shared in part. Only a user's own file may name a module.
    beside_a_checkpoint = path.name == CONFIG_FILE and os.path.exists(path.with_name(LATEST))
    recorded = of_a_run or beside_a_checkpoint or os.path.isdir(as_path(source))
    try:
        if recorded or _has_heading(path):
            stored = CONFIG.read(CONFIG.header | stored)
        config = recorded_config(stored) if recorded else Config(**stored)
    except MancalaError as error:
        raise FileError(f"Cannot use the config {path}. {error}") from None
    return config.updated(changes)


def holds_a_run(folder: Path) -> bool:
    """Whether a run began in `folder`. A config.toml alone may be a person's own."""
    return (folder / STATE_FILE).exists() or _has_heading(folder / CONFIG_FILE)


def _has_heading(path: Path) -> bool:
    """Whether a run wrote this config, wherever it has been copied to."""
    return path.is_file() and read_text(path, "config", MAX_CONFIG_BYTES).startswith(HEADING)


def _stored_values(path: Path) -> dict[str, Any]:
    """What the file at `path` says. A run's state stands in for its lost config.toml."""
    if path.name == CONFIG_FILE and not os.path.exists(path):
        if os.path.exists(state := path.with_name(STATE_FILE)):
            return load_snapshot(state).config.to_dict()
        raise FileError(
            f"Cannot read the config {path}: there is no such file, and no {STATE_FILE} beside "
            f"it. To start from a checkpoint, name a game and add {argument('init', 'CHECKPOINT')}."
        )
    return read_toml(path, "config", MAX_CONFIG_BYTES)
