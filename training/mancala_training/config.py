"""What a training run does. Values that a config leaves out come from its algorithm."""

import functools
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

import pydantic
import tomli_w
from pydantic import Field

from mancala_env.games import GAMES
from mancala_env.migrations import CONFIG
from mancala_env.networks.design import DEFAULT_SHAPE, INPUTS, Design, may_look_ahead, name_of
from mancala_env.networks.model import Spec
from mancala_env.rules.game import Game, as_game
from mancala_env.rules.options import options_of
from mancala_env.rules.registry import find_game, game_names, is_ours
from mancala_env.rules.task import Task
from mancala_env.support.advice import worded
from mancala_env.support.checks import brief, check_format, normal_name, one_of
from mancala_env.support.errors import InvalidArgumentError
from mancala_env.support.formats import explained, keys_of
from mancala_env.support.settings import plain
from mancala_env.trials.result import checked_name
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

GAME_CLASS = "game_class"
HEADING = "# A resolved config of mancala-env.\n"

_MAX_POSITIONS_PER_SEARCH = 4_000_000
_DEFAULT_ALGORITHM = "minimax"
_BUDGETS, _WHERE = ("minutes", "steps"), {"out", "resume"}

KeyPath = tuple[str, ...]


class Config(Section):
    """A whole run. `Config(game="french_wari", minutes=1)` fills in the rest."""

    format: int = CONFIG.version
    """The version of the config format."""
    game: str
    """The game's name. It may be given as a `Game`, a `Task` or "py:module.Class"."""
    name: Annotated[str, pydantic.AfterValidator(checked_name)] | None = None
    """What comparisons and plots call the method. By default its algorithm."""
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
            algorithm = values["algorithm"]
            known = [*keys_of(Config), *keys_of(ALGORITHMS[algorithm].settings_kind, "self_play.")]
            what = "config key" if algorithm == _DEFAULT_ALGORITHM else f"{algorithm} config key"
            raise InvalidArgumentError(explained(error, dict.fromkeys(known), what)) from None
        # pydantic takes the game's defaults for given values, which would overrule a resumed run.
        self.model_fields_set.intersection_update(given)
        for name, section in self:
            if isinstance(section, Section):
                section.model_fields_set.intersection_update(given.get(name, ()))
        self._rules = Game(self.game, **self.options)
        one_of("network input", self.network.input, INPUTS)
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

    def load_game(self) -> Game:
        """The game with its options."""
        return self._rules

    def spec(self) -> Spec:
        """What the network must do in training. This imports nothing."""
        design = Design(self.network.shape(), self.algorithm, self.network.input)
        return design.spec(self.load_game(), training=True)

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


def importable_name(game: Game) -> str:
    """What names `game` in a new process."""
    kind = find_game(game.name)
    return game.name if is_ours(game.rules) else f"py:{kind.__module__}.{kind.__name__}"


def _with_named_game(values: dict[str, Any]) -> dict[str, Any]:
    """`values` with the game registered and given by its name, and all its options in a table."""
    check_format("config format", values.pop("format", CONFIG.version), CONFIG.version)
    if "game" not in values:
        raise InvalidArgumentError('The key "game" is missing. Add game = "french_wari", say.')
    game = as_game(values["game"])
    if game != Game(game.name, **game.options):
        raise InvalidArgumentError(
            f"The rules of {game.name} have changed since that Game was loaded. Load it again."
        )
    own = (options_of(find_game(game.name)).keys() - Config.model_fields.keys()) & values.keys()
    named = {f"options.{k}" if k in own else k: v for k, v in values.items() if k != GAME_CLASS}
    return merged(_brought_by(values["game"]), named | {"game": game.name})


def _brought_by(game: object) -> dict[str, Any]:
    """The keys that a game object or a task sets. Each algorithm has its own kind of preview."""
    brought: dict[str, Any] = (
        {"options": as_game(game).options} if isinstance(game, Game | Task) else {}
    )
    if isinstance(game, Task) and game.observation != "preview":
        brought["network"] = {"input": game.observation}
    if isinstance(game, Task) and game.start == "usual":
        brought["self_play"] = {"dealt": 0.0}
    return brought


def _with_defaults(values: dict[str, Any]) -> dict[str, Any]:
    algorithm = one_of("algorithm", values.get("algorithm", _DEFAULT_ALGORITHM), ALGORITHMS)
    kind, asked = ALGORITHMS[algorithm], values.get("network")
    network = {"input": "features", **DEFAULT_SHAPE}
    defaults = {"minutes": 3, "network": network, **kind.defaults}
    if isinstance(asked, dict):
        if asked.get("module") is not None:
            defaults = merged(defaults, kind.for_own_networks)
        defaults = merged(defaults, {"network": _without_lookahead(asked, network)})
    return merged(defaults, values | {"algorithm": algorithm})


def _without_lookahead(asked: dict[str, Any], defaults: dict[str, Any]) -> dict[str, int]:
    """Zeros for its keys if the `asked` network has none. Raises if that would drop a value."""
    network = defaults | asked
    possible = may_look_ahead(normal_name(str(network["input"])), network.get("module"))
    if possible and network["lookahead"]:
        return {}
    if asked.get("lookahead", asked.get("reach")):
        raise InvalidArgumentError(
            "network.lookahead and network.reach need the built-in network, network.input=features "
            "and a lookahead above 0. Leave them out, or set network.lookahead=0."
        )
    return {"lookahead": 0, "reach": 0}


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table. A new budget replaces the old one."""
    if not isinstance(changes, Mapping):
        raise InvalidArgumentError(f"Changes to a config are a dict, not {brief(changes)}.")
    given: dict[str, Any] = {}
    game_options = {option for kind in GAMES.values() for option in options_of(kind)}
    for path, value in _paths(plain(changes, _dumped)):
        if path[0] in game_options - Config.model_fields.keys():
            path = ("options", *path)
        if value is not None or path[0] not in _BUDGETS:
            nested = functools.reduce(lambda inner, key: {key: inner}, reversed(path), value)
            given = _laid_over(given, nested)
    replaced = _BUDGETS if given.keys() & _BUDGETS else ()
    return dict(_laid_over({key: base[key] for key in base if key not in replaced}, given))


def _dumped(value: Any, _where: str) -> Any:
    return value.model_dump() if isinstance(value, pydantic.BaseModel) else value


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
