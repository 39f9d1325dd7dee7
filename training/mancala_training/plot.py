"""Compares runs and trials: which runs make a line, what it is called, and which measure is drawn.

A config is read as plain values, so any release's keys will do, and nothing it names is imported.
"""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mancala_env.advice import argument
from mancala_env.checks import brief, check_format, instance, one_of
from mancala_env.errors import FileError, InvalidArgumentError, MancalaError
from mancala_env.files import PathLike, as_path, read_json, read_text
from mancala_env.render.curves import COSTS, Panel, Rows, draw
from mancala_env.rules.game import Game, round_rules, round_settings
from mancala_env.rules.registry import game_names
from mancala_env.solved.book import has_book, load_openings
from mancala_env.trials.result import checked_name
from mancala_env.trials.trial import (
    GRADE_KEYS,
    METRICS_FILE,
    METRICS_FORMAT,
    TRIAL_FILE,
    TRIAL_FORMAT,
)
from mancala_training.config import (
    ADDED_KEYS,
    CONFIG_FORMAT,
    GAME_CLASS,
    MAX_CONFIG_BYTES,
    flattened,
    merged,
    read_toml,
)
from mancala_training.loading import CONFIG_FILE

MIXED_STEPS = (
    "Two kinds of step: a trial counts every move, and our trainer leaves out its searches' moves."
)

_MAX_METRICS_BYTES = 256 << 20
_TRIAL_COSTS = ("seconds", "env_steps")
_OLDER_MEASURES = ("keeps_outcome", "score_vs_greedy")
# These say where and how a run was watched, or which panel it is in. None makes another line.
_NO_SETTINGS = ("format", "game", GAME_CLASS, "options", "seed", "out", "resume", "report")
# Each of these brings other keys and defaults with it, so it is the first to be named.
_LEADING = ("algorithm", "network.module", "network.input")
_WHEN_LEFT_OUT = {
    "algorithm": "minimax",
    "network.input": "features",
    **dict(flattened(ADDED_KEYS)),
}
_NAMED_IN_FULL = 3

Settings = Mapping[str, str]


@dataclass(frozen=True)
class Run:
    """What a run called `name` recorded: its `config` as nested values, and its `metrics`.

    A user's `game` that is not registered here is only its name and options. `trial` is the name
    of the `Trial` that it was, if it was not our trainer's.
    """

    name: str
    game: Game | str
    config: Mapping[str, Any]
    metrics: Rows
    trial: str = ""

    @property
    def settings(self) -> Settings:
        """What makes it another experiment than the next run, as `--set` takes it."""
        return {
            key: value if isinstance(value, str) else json.dumps(value, default=str)
            for key, value in (_WHEN_LEFT_OUT | dict(flattened(self.config))).items()
            if key.partition(".")[0] not in _NO_SETTINGS
        }

    def has(self, measure: str) -> bool:
        """Whether any report gives `measure`."""
        return any(measure in row for row in self.metrics)


def plot_runs(runs: PathLike | Iterable[PathLike], x: str = "seconds", y: str | None = None) -> Any:
    """A matplotlib figure of learning curves. Runs that differ only in seed share a line.

    Args:
        runs: One or several results of `train`, or folders with runs or trials in or beneath them.
        x: "seconds", "env_steps", "simulator_calls" or "network_evals".
        y: A metric to draw in place of the grades, such as "value_loss".
    """
    folders: Any = runs if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]
    x, found = one_of("x axis", x, COSTS), read_runs(folders)
    if not found:
        raise InvalidArgumentError("There is nothing to plot. Name a run or its folder.")
    return draw(panels_of(found, y), x, caveat(found, x))


def read_runs(folders: Iterable[PathLike]) -> list[Run]:
    """The runs and trials in these folders, or else beneath them. Each counts once."""
    found = {}
    for top in map(as_path, folders):
        beneath = [] if (top / METRICS_FILE).exists() else sorted(top.glob(f"**/{METRICS_FILE}"))
        for path in [file.parent for file in beneath] or [top]:
            found[path.resolve()] = path, str(top.resolve().name / path.relative_to(top))
    return [_read_run(*each) for each in found.values()]


def caveat(runs: Sequence[Run], x: str) -> str:
    """What a reader must know of `runs` against the cost `x`, if anything."""
    if x not in _TRIAL_COSTS and any(run.trial for run in runs):
        raise InvalidArgumentError(
            f"A trial does not count {x}. Set {argument('x')} to seconds or env_steps."
        )
    mixed = x == "env_steps" and len({bool(run.trial) for run in runs}) > 1
    return MIXED_STEPS if mixed else ""


def panels_of(runs: Sequence[Run], measure: str | None = None) -> list[Panel]:
    """A panel for each game or board, of `measure` or else one for each grade.

    Where a run has no grade, more panels show all the runs of its board by the older measures.
    """
    if measure is not None:
        known = {key for run in runs for row in run.metrics for key in row} - {"format"}
        measure = one_of("measure", measure, sorted(known))
    panels = []
    for game, own in by_game(runs).items():
        older = () if all(run.has("grade") for run in own) else _OLDER_MEASURES
        groups = lines_of(own)
        for key in [measure] if measure else [*GRADE_KEYS.values(), *older]:
            lines = {
                label: measured
                for label, group in groups.items()
                if (measured := [run.metrics for run in group if run.has(key)])
            }
            if lines:
                panels.append(Panel(_title(game), lines, key, _levels(game, key)))
    return panels


def by_game(runs: Sequence[Run]) -> dict[Game | str, list[Run]]:
    """The runs of each game or board."""
    games: dict[Game | str, list[Run]] = {}
    for run in runs:
        game = round_rules(run.game) if isinstance(run.game, Game) else run.game
        games.setdefault(game, []).append(run)
    return games


def lines_of(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """The runs that have the same settings, under a label that tells them from the others."""
    lines: dict[str, list[Run]] = {}
    mixed = len({bool(run.trial) for run in runs}) > 1
    for trial in dict.fromkeys(run.trial for run in runs):
        own = [run for run in runs if run.trial == trial]
        for settings, group in _by_settings(own).items():
            if trial:
                label = ", ".join(filter(None, [f"trial {trial}" if mixed else trial, settings]))
            else:
                shared = group[0].settings["algorithm"] if mixed else "the same settings"
                label = settings or (own[0].name if len(own) == 1 else shared)
            lines[label] = group
    return lines


def _by_settings(runs: Sequence[Run]) -> dict[str, list[Run]]:
    groups: dict[frozenset[tuple[str, str]], list[Run]] = {}
    for run in runs:
        groups.setdefault(frozenset(run.settings.items()), []).append(run)
    if len(groups) == 1:
        return {"": list(runs)}
    settings = [group[0].settings for group in groups.values()]
    keys = differing(settings)
    named = keys if len(keys) <= _NAMED_IN_FULL else _enough_of(keys, settings)
    return {_label(group[0].settings, named): group for group in groups.values()}


def differing(settings: Sequence[Settings]) -> list[str]:
    """The keys in which `settings` differ, the leading ones first."""
    keys = dict.fromkeys([*_LEADING, *(key for each in settings for key in each)])
    return [key for key in keys if len({each.get(key) for each in settings}) > 1]


def _enough_of(keys: list[str], settings: Sequence[Settings]) -> list[str]:
    """`keys` without each one that tells apart no more of `settings` than those before it."""

    def told_apart(by: list[str]) -> int:
        return len({tuple(map(each.get, by)) for each in settings})

    return [
        key for at, key in enumerate(keys) if told_apart(keys[: at + 1]) > told_apart(keys[:at])
    ]


def _label(settings: Settings, keys: list[str]) -> str:
    given = [f"{key}={settings[key]}" for key in keys if key in settings]
    return ", ".join(given) or f"default {keys[0]}"


def _levels(game: Game | str, measure: str) -> Mapping[str, float]:
    for book, key in GRADE_KEYS.items():
        if key == measure and isinstance(game, Game) and has_book(game, book):
            return load_openings(game, "validation", book=book).baselines
    return {}


def _title(game: Game | str) -> str:
    if isinstance(game, str):
        return game
    settings = ", ".join(round_settings(game))
    title = f"{game.title}, one round" if game.has_rounds else game.title
    return f"{title} ({settings})" if settings else title


def _read_run(folder: Path, name: str) -> Run:
    if not (folder / METRICS_FILE).is_file():
        cause = f"it has no {METRICS_FILE} yet" if folder.is_dir() else "it is not a folder"
        raise FileError(f"Cannot plot {folder}: {cause}. Name a run folder that has a report.")
    is_trial = (folder / TRIAL_FILE).exists()
    lines = read_text(folder / METRICS_FILE, "metrics", _MAX_METRICS_BYTES).split("\n")
    try:
        costs = _TRIAL_COSTS if is_trial else tuple(COSTS)
        rows = [_read_row(line, at, costs) for at, line in enumerate(lines, 1) if line.strip()]
        run = (_trial if is_trial else _trainers)(folder, name, rows)
        if not any(map(run.has, ("grade", *_OLDER_MEASURES))):
            raise FileError(f"Its {METRICS_FILE} has no report with a measure of play.")
    except MancalaError as error:
        raise FileError(f"Cannot plot {folder}. {error}") from None
    return run


def _trainers(folder: Path, name: str, rows: Rows) -> Run:
    config = merged({}, read_toml(folder / CONFIG_FILE))  # Keys as people may have typed them.
    check_format("config format", config.get("format", CONFIG_FORMAT), CONFIG_FORMAT)
    return Run(name, _game(config, may_be_users=GAME_CLASS in config), config, rows)


def _trial(folder: Path, name: str, rows: Rows) -> Run:
    about = instance(TRIAL_FILE, read_json(folder / TRIAL_FILE, "trial", MAX_CONFIG_BYTES), dict)
    check_format("trial format", about.get("format"), TRIAL_FORMAT)
    config = instance("config", about.get("config"), dict) | {"budget": about.get("budget")}
    return Run(name, _game(about, may_be_users=True), config, rows, checked_name(about.get("name")))


def _game(recorded: Mapping[str, Any], *, may_be_users: bool) -> Game | str:
    name = instance("game", recorded.get("game", ""), str)
    options = instance("options", recorded.get("options", {}), dict)
    if name in game_names() or not may_be_users:
        return Game(name, **options)
    settings = ", ".join(f"{key}={value}" for key, value in options.items())
    return f"{name} ({settings})" if settings else name


def _read_row(line: str, number: int, costs: Sequence[str]) -> dict[str, float]:
    where = f"Line {number} of its {METRICS_FILE}"
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise FileError(f"{where} is not JSON: {error}.") from None
    if not isinstance(row, dict):
        raise FileError(f"{where} must be an object, not {brief(row)}.")
    check_format("metrics format", row.get("format"), METRICS_FORMAT)
    for key in (*costs, *row):
        value: Any = row.get(key)
        if type(value) not in (int, float) or (key in COSTS and not 0 <= value < math.inf):
            raise FileError(f"{where} needs a number for {brief(key)}, not {brief(value)}.")
    return row
