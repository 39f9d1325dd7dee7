"""result.json: all that one seed of one method achieved, in a file that stands alone.

Reading one needs no `Game`, so it works where the game is not registered.
"""

import argparse
import dataclasses
import json
import math
import types
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
import pydantic
from pydantic import Field

from mancala_env.arrays import Bools
from mancala_env.checks import MAX_SEED, brief, check_format
from mancala_env.errors import FileError, InvalidArgumentError, MancalaError
from mancala_env.files import PathLike, read_json, write_atomically
from mancala_env.rules.game import Game, round_settings

RESULT_FILE = "result.json"
RESULT_FORMAT = 1
MAX_RESULT_BYTES = 4 << 20
MAX_CONFIG_BYTES = 100_000
MAX_NAME_LENGTH = 200

SHIPPED = Path(__file__).parent / "shipped"
"""The leaderboard's results, as GAME/NAME/seed-N/result.json."""
BASELINE = "baseline/"
"""What a comparison puts before the name of a shipped result."""

_KIND = "mancala-env result"
_HELD, _LOST, _ILLEGAL = "1", "0", "x"
_CONFIG_DEPTH = 20

BookName = Literal["unseen", "openings"]
Count = Annotated[int, Field(ge=0, lt=2**63)]
Amount = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=100)]


class _Part(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True
    )


class Budget(_Part):
    """What a run was given: `steps` or `minutes`."""

    steps: Annotated[Count, Field(gt=0)] | None = None
    minutes: Annotated[float, Field(gt=0)] | None = None

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if (self.steps is None) == (self.minutes is None):
            raise ValueError("it needs either steps or minutes")
        return self

    def __str__(self) -> str:
        amount, unit = (self.steps, "step") if self.steps else (self.minutes, "minute")
        return f"{amount:,.15g} {unit}{'s' * (amount != 1)}"


TRACKS = {"steps": {"steps": 2_000_000}, "minutes": {"minutes": 3.0}}
"""Each track's budget, as the arguments of `Budget`."""


class Board(_Part):
    """The round that was graded. `settings` is empty on the game's usual board."""

    name: str
    title: str
    settings: list[str]
    rules_version: int

    @classmethod
    def of(cls, game: Game) -> Self:
        """What a result says of `game`."""
        settings, version = round_settings(game), game.rules.version
        return cls(name=game.name, title=game.title, settings=settings, rules_version=version)

    @property
    def key(self) -> tuple[str, ...]:
        """What the results of one table share."""
        return self.name, *self.settings


class Spent(_Part):
    """What a run used. Our trainer's `steps` leave out the moves of its searches, and say so."""

    steps: Count
    seconds: Amount
    processor_seconds: Amount
    steps_leave_out_search: bool = False


class Marks(_Part):
    """One split of one book. `marks` has 1 for each opening held, 0 if lost, x if by a forfeit."""

    grade: Share
    book_version: int
    book_digest: str
    book_overlap: Annotated[float, Field(ge=0, le=1)] | None = None
    marks: Annotated[str, Field(pattern=f"^[{_HELD}{_LOST}{_ILLEGAL}]+$")]

    @classmethod
    def of(
        cls, held: Bools, illegal: Bools, version: int, digest: str, overlap: float | None = None
    ) -> Self:
        """From whether each opening [N] was held, and whether an illegal move lost it."""
        marks = "".join(np.where(held, _HELD, np.where(illegal, _ILLEGAL, _LOST)))
        grade = round(100 * float(np.mean(held)), 2)
        return cls(
            grade=grade, book_version=version, book_digest=digest, book_overlap=overlap, marks=marks
        )

    @property
    def held(self) -> Bools:
        """Whether each opening [N] was held."""
        return np.asarray(np.frombuffer(self.marks.encode(), np.uint8) == ord(_HELD))

    @property
    def illegal(self) -> int:
        """How many openings were lost by an illegal move."""
        return self.marks.count(_ILLEGAL)

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if abs((marked := 100 * self.held.mean()) - self.grade) > 0.006:
            raise ValueError(f"its marks give a grade of {marked:.2f}, not {self.grade}")
        return self


class Splits(_Part):
    """Both splits of one book."""

    validation: Marks
    test: Marks


class Books(_Part):
    """The marks on both books. `unseen` is None on a board that has no unseen book."""

    unseen: Splits | None
    openings: Splits

    def marks(self, book: str, split: str) -> Marks:
        """Those of one split, of a book that is there."""
        return cast(Marks, getattr(getattr(self, book), split))


class Curve(_Part):
    """The grade during training, on the first `openings` of the validation split of `book`."""

    book: BookName
    openings: Count
    steps: list[Count]
    seconds: list[Amount]
    grades: list[Share]

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.steps) == len(self.seconds) == len(self.grades):
            raise ValueError("its steps, seconds and grades differ in number")
        return self


class Result(_Part):
    """One seed of one method.

    Attributes:
        name: The method's, as `checked_name` allows.
        track: The track that it met. If there is none, `off_track` says why.
        observation: What the agent plays from, or None if it is given positions.
        move_seconds: The mean time of the agent's moves, by the clock or the processor if more.
        version: The release of mancala-env that wrote it.
        processor: Its model name.
        accelerator: The name of the GPU that training used, if any.
        config: The user's own settings, from `plain_config`.
    """

    name: str
    game: Board
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)]
    budget: Budget
    spent: Spent
    track: Literal["steps", "minutes"] | None
    off_track: str | None
    observation: str | None
    move_seconds: Amount
    version: str
    processor: str
    accelerator: str | None
    config: dict[str, Any]
    books: Books
    curve: Curve

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        checked_name(self.name)
        if (self.track is None) == (self.off_track is None):
            raise ValueError("it needs either a track or, under off_track, why it met none")
        if self.track and self.budget.model_dump(exclude_none=True) != TRACKS[self.track]:
            raise ValueError(f"a budget of {self.budget} is not that of the {self.track} track")
        if plain_config(self.config) != self.config:
            raise ValueError("its config holds more than plain JSON")
        return self

    @property
    def identity(self) -> tuple[int, Books]:
        """What a copy shares with its original, as does an exact rerun, whose times differ."""
        return self.seed, self.books

    @property
    def settings(self) -> dict[str, Any]:
        """`config` without the seed, which many programs keep among their settings."""
        return {k: v for k, v in self.config.items() if (k, v) != ("seed", self.seed)}

    @property
    def budget_in_words(self) -> str:
        """The same for two results only if their budgets are."""
        partial = self.budget.steps and self.spent.steps_leave_out_search
        return f"{self.budget} of self-play" if partial else str(self.budget)


def checked_name(name: object) -> str:
    """`name`, if it can be a method's. It is text, so it may hold slashes or markup."""
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME_LENGTH:
        raise InvalidArgumentError(
            f"A name must be text of 1 to {MAX_NAME_LENGTH} characters, not {brief(name)}."
        )
    if name.strip().lower().startswith(BASELINE):
        raise InvalidArgumentError(
            f"Names that begin {BASELINE!r} are kept for the shipped results, so {brief(name)} "
            "cannot be used. Choose another."
        )
    return name


def plain_config(config: object) -> dict[str, Any]:
    """A user's settings as a result holds them. Call it before training, so that it fails early.

    A mapping, a dataclass or a namespace will do. Paths, infinities and NaN become text.
    """
    plain = {} if config is None else _plain(config, "config", _CONFIG_DEPTH)
    if not isinstance(plain, dict):
        raise InvalidArgumentError(f"config must be a dict of settings, not {brief(config)}.")
    if (size := len(json.dumps(plain))) > MAX_CONFIG_BYTES:
        raise InvalidArgumentError(
            f"config takes {size:,} bytes as JSON; the limit is {MAX_CONFIG_BYTES:,}."
        )
    return plain


def read_result(path: PathLike) -> Result:
    """Read and check a file that `write_result` wrote."""
    stored = read_json(path, "result", MAX_RESULT_BYTES)
    try:
        if not isinstance(stored, dict) or stored.pop("kind", None) != _KIND:
            raise FileError("It is not a result of mancala-env.")
        check_format("result", stored.pop("format", None), RESULT_FORMAT)
        return Result.model_validate(stored)
    except MancalaError as error:
        raise FileError(f"Cannot use the result {path}. {error}") from None
    except pydantic.ValidationError as error:
        causes = "; ".join(map(_explain, error.errors()[:3]))
        raise FileError(f"The result {path} is damaged: {causes}.") from None


def write_result(path: PathLike, result: Result) -> None:
    """Write `result` whole or not at all. Of two that race for `path`, the second raises."""
    stored = {"kind": _KIND, "format": RESULT_FORMAT} | result.model_dump()
    stored["budget"] = result.budget.model_dump(exclude_none=True)
    write_atomically(path, _text(stored) + "\n", replace=False)


def _text(value: Any, indent: str = "") -> str:
    """JSON with a key on each line, and each list on one."""
    if not (isinstance(value, dict) and value):
        return json.dumps(value)
    inner = indent + "  "
    lines = (f"{inner}{json.dumps(key)}: {_text(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _plain(value: Any, where: str, depth: int) -> Any:
    if depth < 0:
        raise InvalidArgumentError(f"config is nested more than {_CONFIG_DEPTH} deep.")
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    elif isinstance(value, argparse.Namespace | types.SimpleNamespace):
        value = vars(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _plain(item, f"{where}.{key}", depth - 1) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [_plain(item, where, depth - 1) for item in value]
    if isinstance(value, Path) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    # Not its `repr`, which can hold an address, and then no two seeds would agree.
    raise InvalidArgumentError(
        f"{where} is {brief(value)}, but config holds only numbers, text, lists and dicts. "
        "Give it as text."
    )


def _explain(error: Any) -> str:
    place = ".".join(map(str, error["loc"]))
    if error["type"] == "missing":
        return f"the key {place!r} is missing"
    if error["type"] == "extra_forbidden":
        return f"the key {brief(place)} is unknown"
    if error["type"] == "value_error":
        return f"{f'in {place!r}, ' * bool(place)}{error['ctx']['error']}".rstrip(".")
    return f"{place!r} is {brief(error['input'])}, but {error['msg'].removeprefix('Input ')}"
