"""What a training run does. Values that a config leaves out come from its algorithm."""

import functools
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic
import tomli_w
import torch
from pydantic import Field

from mancala_env.advice import worded
from mancala_env.checks import brief, check_format, normal_name, one_of, unknown_name
from mancala_env.errors import FileError, InvalidArgumentError
from mancala_env.files import read_text
from mancala_env.games import GAMES
from mancala_env.networks.design import Design, check_input, name_of
from mancala_env.networks.model import Spec
from mancala_env.rules.game import Game, as_game
from mancala_env.rules.options import options_of
from mancala_env.rules.registry import find_game, game_names, is_ours
from mancala_training.algorithms import ALGORITHMS
from mancala_training.sections import (
    ANY_CASE,
    LearnerConfig,
    NetworkConfig,
    RecordedName,
    ReportConfig,
    Section,
    SelfPlayConfig,
)

CONFIG_FORMAT = 1
MAX_CONFIG_BYTES = 1 << 20
GAME_CLASS = "game_class"
HEADING = "# A resolved config of mancala-env.\n"

_MAX_POSITIONS_PER_SEARCH = 4_000_000
_DEFAULT_ALGORITHM = "minimax"
_BUDGETS, _WHERE = ("minutes", "steps"), {"out", "resume"}

ADDED_KEYS: dict[str, dict[str, Any]] = {
    "network": {"lookahead": 0, "reach": 0},
    "self_play": {"dealt": 0.0},
    "learner": {"replay": True, "optimiser": "adamw"},
}
"""Each table's later keys, the oldest first, with the values that runs had before them."""

KeyPath = tuple[str, ...]


class Config(Section):
    """A whole run. `Config(game="french_wari", minutes=1)` fills in the rest."""

    format: int = CONFIG_FORMAT
    """The version of the config format."""
    game: str
    """The game's name. It may be given as a `Game`, or as "py:module.Class"."""
    algorithm: str = _DEFAULT_ALGORITHM
    """What is searched and learned. Each has defaults of its own."""
    options: dict[str, Any] = Field(default_factory=dict)
    """The game's options. Training covers every value of those that do not shape a round."""
    minutes: float | None = Field(None, gt=0, le=1_000_000)
    """The budget in minutes of training. Compiling and reports do not count."""
    steps: int | None = Field(None, ge=1, le=10**15)
    """The budget in self-play moves, instead. Such a run is reproducible."""
    seed: int = Field(0, ge=0, le=2**63 - 1)
    """Seeds the weights and the games."""
    out: str | None = Field(None, min_length=1)
    """The run folder. By default a new one under runs/."""
    resume: bool = False
    """Go on with the run in that folder."""
    init: str | None = Field(None, min_length=1)
    """A checkpoint, a run folder or "pretrained" to start from. It decides the network's shape."""
    transfer: bool | None = None
    """Lets `init` be of another game or board, if its network has the same sizes."""
    workers: int = Field(1, ge=1, le=256)
    """Ranks to start on this machine."""
    threads: int = Field(1, ge=1, le=256)
    """torch's threads in each rank."""
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], ANY_CASE] = "auto"
    """Where the network runs."""
    precision: Annotated[Literal["auto", "float32", "bfloat16"], ANY_CASE] = "auto"
    """What the network computes in: by default bfloat16 where the hardware has it."""
    network: NetworkConfig
    self_play: pydantic.SerializeAsAny[SelfPlayConfig]
    learner: LearnerConfig
    report: ReportConfig = ReportConfig()
    _rules: Game  # Kept, so that other processes get a user's class with the config.

    def __init__(self, /, **values: Any) -> None:
        given = _with_named_game(merged({}, values))
        values = _with_defaults(given)
        try:
            super().__init__(**values)
        except pydantic.ValidationError as error:
            causes = (_explain(cause, values["algorithm"]) for cause in error.errors()[:5])
            raise InvalidArgumentError(" ".join(causes)) from None
        # pydantic takes the game's defaults for given values, which would overrule a resumed run.
        self.model_fields_set.intersection_update(given)
        for name, section in self:
            if isinstance(section, Section):
                section.model_fields_set.intersection_update(given.get(name, ()))
        self._rules = Game(self.game, **self.options)
        check_input(self.algorithm, self.network.input)
        if self.minutes is not None and self.steps is not None:
            raise InvalidArgumentError("Give the budget as minutes or as steps, not both.")
        if self.self_play.games * (self.self_play.simulations + 12) > _MAX_POSITIONS_PER_SEARCH:
            raise InvalidArgumentError(
                "self_play.games times (self_play.simulations + 12) must be at most "
                f"{_MAX_POSITIONS_PER_SEARCH:,}. Lower one of them."
            )

    @pydantic.field_validator("self_play", mode="before")
    @classmethod
    def _as_the_algorithms(cls, values: Any, info: pydantic.ValidationInfo) -> Any:
        return ALGORITHMS[info.data["algorithm"]].settings_kind.model_validate(values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and self.model_dump() == other.model_dump()

    def given(self) -> dict[str, Any]:
        """The values that were asked for, and not filled in from defaults."""
        return self.model_dump(exclude_unset=True, exclude_none=True)

    def rules(self) -> Game:
        """The game with its options."""
        return self._rules

    def spec(self) -> Spec:
        """What the network must do. This imports nothing."""
        return Design(self.network.shape(), self.algorithm, self.network.input).spec(self.rules())

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """A copy with `changes`, whose keys may be dotted, as in "learner.batch_size"."""
        return type(self)(**merged(self.given(), changes))

    def to_dict(self, *, given_only: bool = False) -> dict[str, Any]:
        """What a run folder and a checkpoint record: all but `out` and `resume`."""
        values = self.model_dump(exclude_unset=given_only, exclude_none=True, exclude=_WHERE)
        if self.network.module is not None:
            values["network"]["module"] = name_of(self.network.module)
        if not (given_only or is_ours(self._rules.rules)):  # For those who do not have the class.
            values |= {GAME_CLASS: importable_name(self._rules), "options": self._rules.options}
        return values

    def to_toml(self) -> str:
        """`to_dict` as a file that `load_config` reads."""
        return HEADING + tomli_w.dumps(self.to_dict())


def recorded_config(values: Mapping[str, Any]) -> Config:
    """The config that a run stored. It imports no game, and its network has yet to be named."""
    values = merged({}, values)
    if GAME_CLASS in values and values.get("game") not in game_names():
        way = worded("give {} to load_game first", "add --game {}")
        raise InvalidArgumentError(
            f"Its game, {brief(values.get('game'))}, is not one of ours, and opening a run imports "
            f"nothing. If you trust that module, {way.format(brief(values[GAME_CLASS]))}."
        )
    find_game(values.get("game"))
    config = Config(**values)
    if config.network.module is None:
        return config
    return config.updated({"network.module": RecordedName(config.network.module)})


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of nested dicts under its dotted key. As in TOML, a key with a dot is quoted."""
    for name, value in values.items():
        key = f'"{name}"' if "." in name else name
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def read_toml(path: Path) -> dict[str, Any]:
    """The values in a config file."""
    try:
        return tomllib.loads(read_text(path, "config", MAX_CONFIG_BYTES))
    except (ValueError, RecursionError) as error:
        raise FileError(f"The config {path} is not valid TOML: {error}.") from None


def importable_name(game: Game) -> str:
    """What names `game` in a new process."""
    kind = find_game(game.name)
    return game.name if is_ours(game.rules) else f"py:{kind.__module__}.{kind.__name__}"


def _with_named_game(values: dict[str, Any]) -> dict[str, Any]:
    """`values` with the game registered and given by its name, and all its options in a table."""
    check_format("config format", values.get("format", CONFIG_FORMAT), CONFIG_FORMAT)
    if "game" not in values:
        raise InvalidArgumentError('The key "game" is missing. Add game = "french_wari", say.')
    game = as_game(values["game"])
    if game != Game(game.name, **game.options):
        raise InvalidArgumentError(
            f"The rules of {game.name} have changed since that Game was loaded. Load it again."
        )
    own = (options_of(find_game(game.name)).keys() - Config.model_fields.keys()) & values.keys()
    named = {f"options.{k}" if k in own else k: v for k, v in values.items() if k != GAME_CLASS}
    options = {"options": game.options} if game is values["game"] else {}
    return merged(options, named | {"game": game.name})


def _with_defaults(values: dict[str, Any]) -> dict[str, Any]:
    algorithm = one_of("algorithm", values.get("algorithm", _DEFAULT_ALGORITHM), ALGORITHMS)
    kind = ALGORITHMS[algorithm]
    defaults = merged({"minutes": 3, **kind.defaults}, kind.tuned.get(values["game"], {}))
    # A table that an earlier release wrote whole means what it did, without what was added since.
    tables: dict[str, type[Section]] = {
        "network": NetworkConfig,
        "self_play": kind.settings_kind,
        "learner": LearnerConfig,
    }
    for name, added in ADDED_KEYS.items():
        fields, table = tables[name].model_fields, values.get(name)
        whole = {key for key, field in fields.items() if field.is_required()} - {"input"}
        if isinstance(table, dict) and whole <= table.keys():
            for key in reversed(added):
                if key in table:
                    break
                defaults = merged(defaults, {f"{name}.{key}": added[key]})
    return merged(defaults, values | {"algorithm": algorithm})


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table. A new budget replaces the old one."""
    if not isinstance(changes, Mapping):
        raise InvalidArgumentError(f"Changes to a config are a dict, not {brief(changes)}.")
    given: dict[str, Any] = {}
    game_options = {option for kind in GAMES.values() for option in options_of(kind)}
    for path, value in _paths(_plain(changes)):
        if path[0] in game_options - Config.model_fields.keys():
            path = ("options", *path)
        if value is not None or path[0] not in _BUDGETS:
            nested = functools.reduce(lambda inner, key: {key: inner}, reversed(path), value)
            given = _laid_over(given, nested)
    replaced = _BUDGETS if given.keys() & _BUDGETS else ()
    return dict(_laid_over({key: base[key] for key in base if key not in replaced}, given))


def _plain(value: Any) -> Any:
    """`value` in Python's own types, if it is of NumPy's, OmegaConf's or the like."""
    if isinstance(value, pydantic.BaseModel):
        return value.model_dump()
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, np.generic | np.ndarray | torch.Tensor):
        return value.tolist()
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [_plain(inner) for inner in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _paths(values: dict[str, Any], above: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each value under its keys in our spelling. A network's arguments stay as they were given."""
    seen = set()
    for dotted, value in values.items():
        keys = (*above, *dotted.split("."))
        path = (*map(normal_name, keys[:2]), *keys[2:])
        if path in seen:
            raise InvalidArgumentError(f"The config key {brief('.'.join(path))} is given twice.")
        seen.add(path)
        if value and isinstance(value, dict) and len(path) == 1:
            yield from _paths(value, path)
        else:
            yield path, value


def _laid_over(below: object, above: Any) -> Any:
    if not isinstance(above, dict):
        return above
    values = below if isinstance(below, dict) else {}
    return values | {key: _laid_over(values.get(key), value) for key, value in above.items()}


def _explain(error: Any, algorithm: str) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] != "extra_forbidden":
        rule = "Input should be a table" if error["type"] == "model_type" else error["msg"]
        rule = rule.replace("Input", "the value").removeprefix("Value error, ")
        return f"{key}: {rule}, not {brief(error['input'])}."
    known = []
    for name, field in Config.model_fields.items():
        kind = ALGORITHMS[algorithm].settings_kind if name == "self_play" else field.annotation
        inner = getattr(kind, "model_fields", None)
        known += [f"{name}.{leaf}" for leaf in inner] if inner else [name]
    misplaced = [name for name in known if name.endswith(f".{error['loc'][-1]}")]
    if misplaced:
        return f"Unknown config key {brief(key)}. Did you mean {misplaced[0]!r}?"
    return unknown_name(
        "config key" if algorithm == _DEFAULT_ALGORITHM else f"{algorithm} config key", key, known
    )
