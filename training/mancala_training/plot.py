"""Compares run folders: which runs make a line, what it is called, and which measure is drawn.

A config is read as plain values, so any release's keys will do, and nothing it names is imported.
"""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mancala_env.checks import brief, check_format, instance, one_of
from mancala_env.errors import FileError, MancalaError
from mancala_env.files import PathLike, as_path, read_text
from mancala_env.render.curves import COSTS, Panel, Rows
from mancala_env.rules.game import Game, round_rules, round_settings
from mancala_env.rules.registry import game_names
from mancala_env.solved.book import has_book, load_openings
from mancala_training.config import CONFIG_FORMAT, GAME_CLASS, flattened, merged, read_toml
from mancala_training.loading import CONFIG_FILE, METRICS_FILE

METRICS_FORMAT = 1
GRADE_KEYS = {"unseen": "unseen_grade", "openings": "grade"}

_MAX_METRICS_BYTES = 256 << 20
_OLDER_MEASURES = ("keeps_outcome", "score_vs_greedy")
# These say where and how a run was watched, or which panel it is in. None makes another line.
_NO_SETTINGS = ("format", "game", GAME_CLASS, "options", "seed", "out", "resume", "report")
# Each of these brings other keys and defaults with it, so it is the first to be named.
_LEADING = ("algorithm", "network.module", "network.input")
_WHEN_LEFT_OUT = {
    "algorithm": "minimax",
    "network.input": "features",
    "network.lookahead": 0,
    "self_play.dealt": 0.0,
}
_NAMED_IN_FULL = 3

Settings = Mapping[str, str]


@dataclass(frozen=True)
class Run:
    """What a run called `name` recorded: its `config` as nested values, and its `metrics`.

    A user's `game` that is not registered here is only its name and options.
    """

    name: str
    game: Game | str
    config: Mapping[str, Any]
    metrics: Rows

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


def read_runs(folders: Iterable[PathLike]) -> list[Run]:
    """The runs in these folders. One that is named twice counts once."""
    return [_read_run(path) for path in {p.resolve(): p for p in map(as_path, folders)}.values()]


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
    groups: dict[frozenset[tuple[str, str]], list[Run]] = {}
    for run in runs:
        groups.setdefault(frozenset(run.settings.items()), []).append(run)
    if len(groups) == 1:
        return {runs[0].name if len(runs) == 1 else "the same settings": list(runs)}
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


def _read_run(folder: PathLike) -> Run:
    folder = as_path(folder)
    if not (folder / METRICS_FILE).is_file():
        cause = f"it has no {METRICS_FILE} yet" if folder.is_dir() else "it is not a folder"
        raise FileError(f"Cannot plot {folder}: {cause}. Name a run folder that has a report.")
    config = read_toml(folder / CONFIG_FILE)
    lines = read_text(folder / METRICS_FILE, "metrics", _MAX_METRICS_BYTES).split("\n")
    try:
        config = merged({}, config)  # Keys as people may have typed them.
        check_format("config format", config.get("format", CONFIG_FORMAT), CONFIG_FORMAT)
        rows = [_read_row(line, number) for number, line in enumerate(lines, 1) if line.strip()]
        run = Run(folder.resolve().name, _game(config, GAME_CLASS in config), config, rows)
        if not any(map(run.has, ("grade", *_OLDER_MEASURES))):
            raise FileError(f"Its {METRICS_FILE} has no report with a measure of play.")
    except MancalaError as error:
        raise FileError(f"Cannot plot {folder}. {error}") from None
    return run


def _game(recorded: Mapping[str, Any], may_be_users: bool) -> Game | str:
    name = instance("game", recorded.get("game", ""), str)
    options = instance("options", recorded.get("options", {}), dict)
    if name in game_names() or not may_be_users:
        return Game(name, **options)
    settings = ", ".join(f"{key}={value}" for key, value in options.items())
    return f"{name} ({settings})" if settings else name


def _read_row(line: str, number: int) -> dict[str, float]:
    where = f"Line {number} of its {METRICS_FILE}"
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise FileError(f"{where} is not JSON: {error}.") from None
    if not isinstance(row, dict):
        raise FileError(f"{where} must be an object, not {brief(row)}.")
    check_format("metrics format", row.get("format"), METRICS_FORMAT)
    for key in (*COSTS, *row):
        value: Any = row.get(key)
        if type(value) not in (int, float) or (key in COSTS and not 0 <= value < math.inf):
            raise FileError(f"{where} needs a number for {brief(key)}, not {brief(value)}.")
    return row
