"""What a training run does. Values that a config leaves out come from its game's default file."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
import tomli_w
from pydantic import Field

from mancala_env.agents.network import MAX_BLOCKS, MAX_WIDTH
from mancala_env.checks import brief, check_format, normal_name, one_of, unknown_name
from mancala_env.errors import FileError, InvalidArgumentError
from mancala_env.files import read_text, shipped_folder
from mancala_env.games import GAMES
from mancala_env.rules.game import Game
from mancala_env.rules.options import options_of

CONFIG_FORMAT = 1
MAX_CONFIG_BYTES = 1 << 20
HEADING = "# A resolved config of mancala-env.\n"

_MAX_POSITIONS_PER_SEARCH = 4_000_000
_BUDGETS = ("minutes", "steps")

Share = Annotated[float, Field(ge=0, le=1)]
_ANY_CASE = pydantic.BeforeValidator(lambda n: normal_name(n) if isinstance(n, str) else n)


class _Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class NetworkConfig(_Section):
    """The network's shape."""

    width: int = Field(ge=1, le=MAX_WIDTH)
    """Units in each layer."""
    blocks: int = Field(ge=0, le=MAX_BLOCKS)
    """Residual blocks, of two layers each."""
    pattern_width: int = Field(ge=0, le=MAX_WIDTH)
    """The length of the vector learned for each pattern of six holes, up to `width`. 0 for none."""


class SelfPlayConfig(_Section):
    """How each rank makes its training positions."""

    games: int = Field(ge=1, le=100_000)
    """Games played at once."""
    simulations: int = Field(ge=0, le=10_000)
    """Positions scored for each move. The last position's moves are all scored, even past this."""
    random_moves: Share
    """The chance of playing a random move instead of the best one."""
    quiet_limit: int = Field(ge=1, le=200)
    """A game is dropped after this many moves without a capture."""
    drop_endings: Share
    """The chance, after each move with ten counters or fewer left, that the game is dropped."""
    second_chance: Share
    """How far targets treat the two best moves' chances as independent. 0 is plain minimax."""
    stall_chance: float = Field(ge=0, le=0.5)
    """Targets assume that each quiet move stalls the round with this chance."""
    even_split: Share
    """Where holes change hands, the share of rounds with a row each. The rest cover all splits."""


class LearnerConfig(_Section):
    """How the network is fitted."""

    batch_size: int = Field(ge=1, le=1_000_000)
    """Positions in each rank's part of an update."""
    buffer_size: int = Field(ge=1, le=20_000_000)
    """Positions that each rank keeps."""
    reuse: float = Field(gt=0, le=1000)
    """How often a position is trained on, on average."""
    learning_rate: float = Field(gt=0, le=1e30)
    """AdamW's highest rate. It falls in a line to zero as the budget is spent."""
    weight_decay: float = Field(ge=0, le=1)
    """AdamW's weight decay."""
    policy_weight: float = Field(ge=0, le=1000)
    """The policy loss's weight beside the value loss."""


class ReportConfig(_Section):
    """How a run is watched and saved."""

    times: int = Field(default=20, ge=1, le=10_000)
    """Reports in a run. Each writes metrics, a checkpoint and the state to resume from."""
    max_seconds: float = Field(default=240.0, gt=0, le=280)
    """The longest time between two reports."""
    games: int = Field(default=200, ge=2, le=100_000, multiple_of=2)
    """Games against each baseline in a report, and in the closing evaluation."""
    openings: int = Field(default=250, ge=0, le=1000)
    """How many of the validation book's openings a report grades on. With 0, nothing is graded."""
    keep: int = Field(default=3, ge=1, le=1_000_000)
    """How many of the newest checkpoints are kept."""


class Config(_Section):
    """A whole run. `Config(game="french_wari", minutes=1)` fills in the rest."""

    format: int = CONFIG_FORMAT
    """The version of the config format."""
    game: str
    """The game's name."""
    options: dict[str, Any] = {}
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
    workers: int = Field(1, ge=1, le=256)
    """Ranks to start on this machine."""
    threads: int = Field(1, ge=1, le=256)
    """torch's threads in each rank."""
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], _ANY_CASE] = "auto"
    """Where the network runs."""
    precision: Annotated[Literal["auto", "float32", "bfloat16"], _ANY_CASE] = "auto"
    """What the network computes in: by default bfloat16 where the hardware has it."""
    network: NetworkConfig
    self_play: SelfPlayConfig
    learner: LearnerConfig
    report: ReportConfig = ReportConfig()

    def __init__(self, /, **values: Any) -> None:
        given = merged({}, values)
        try:
            super().__init__(**_with_defaults(given))
        except pydantic.ValidationError as error:
            raise InvalidArgumentError(" ".join(map(_explain, error.errors()[:5]))) from None
        # pydantic takes the game's defaults for given values, which would overrule a resumed run.
        self.model_fields_set.intersection_update(given)
        for name, section in self:
            if isinstance(section, _Section):
                section.model_fields_set.intersection_update(given.get(name, ()))
        self.rules()
        if self.minutes is not None and self.steps is not None:
            raise InvalidArgumentError("Give the budget as minutes or as steps, not both.")
        if self.self_play.games * (self.self_play.simulations + 12) > _MAX_POSITIONS_PER_SEARCH:
            raise InvalidArgumentError(
                "self_play.games times (self_play.simulations + 12) must be at most "
                f"{_MAX_POSITIONS_PER_SEARCH:,}. Lower one of them."
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and self.model_dump() == other.model_dump()

    def given(self) -> dict[str, Any]:
        """The values that were asked for, and not filled in from defaults."""
        return self.model_dump(exclude_unset=True, exclude_none=True)

    def rules(self) -> Game:
        """The game with its options."""
        return Game(self.game, **self.options)

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """A copy with `changes`, whose keys may be dotted, as in "learner.batch_size"."""
        return type(self)(**merged(self.given(), changes))

    def to_dict(self) -> dict[str, Any]:
        """What a run folder and a checkpoint record: all but `out` and `resume`."""
        return self.model_dump(exclude_none=True, exclude={"out", "resume"})

    def to_toml(self) -> str:
        """`to_dict` as a file that `load_config` reads."""
        return HEADING + tomli_w.dumps(self.to_dict())


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of nested dicts under its dotted key."""
    for key, value in values.items():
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


def _with_defaults(values: dict[str, Any]) -> dict[str, Any]:
    check_format("config format", values.get("format", CONFIG_FORMAT), CONFIG_FORMAT)
    if "game" not in values:
        raise InvalidArgumentError('The key "game" is missing. Add game = "french_wari", say.')
    game = one_of("game", values["game"], GAMES)
    return merged(read_toml(shipped_folder("configs") / f"{game}.toml"), values | {"game": game})


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, a section deep. A new budget replaces the old one."""
    changes, values = _with_normal_keys(changes), dict(base)
    if any(changes.get(key) is not None for key in _BUDGETS):
        values = {key: value for key, value in values.items() if key not in _BUDGETS}
    game_options = {option for kind in GAMES.values() for option in options_of(kind)}
    for dotted, given in changes.items():
        key, _, inner = (f"options.{dotted}" if dotted in game_options else dotted).partition(".")
        value = {inner: given} if inner else given
        if isinstance(value, pydantic.BaseModel):
            value = value.model_dump()
        if isinstance(value, Mapping):
            below = values.get(key)
            value = {**(below if isinstance(below, Mapping) else {}), **_with_normal_keys(value)}
        if value is not None or key not in _BUDGETS:
            values[key] = os.fspath(value) if isinstance(value, os.PathLike) else value
    return values


def _with_normal_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise InvalidArgumentError(f"Changes to a config are a dict, not {brief(values)}.")
    normal = {}
    for key, value in values.items():
        if (name := normal_name(str(key))) in normal:
            raise InvalidArgumentError(f"The config key {brief(name)} is given twice.")
        normal[name] = value
    return normal


def _explain(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] != "extra_forbidden":
        rule = "Input should be a table" if error["type"] == "model_type" else error["msg"]
        return f"{key}: {rule.replace('Input', 'the value')}, not {brief(error['input'])}."
    known = []
    for name, field in Config.model_fields.items():
        inner = getattr(field.annotation, "model_fields", None)
        known += [f"{name}.{leaf}" for leaf in inner] if inner else [name]
    misplaced = [name for name in known if name.endswith(f".{error['loc'][-1]}")]
    if misplaced:
        return f"Unknown config key {brief(key)}. Did you mean {misplaced[0]!r}?"
    return unknown_name("config key", key, known)
