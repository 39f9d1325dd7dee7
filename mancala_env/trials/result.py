"""result.json: all that one seed of one method achieved, in a file that stands alone.

Reading one needs no `Game`, so it works where the game is not registered.
"""

import argparse
import dataclasses
import json
import math
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic
from pydantic import Field

from mancala_env.migrations import CONFIG, RESULT
from mancala_env.render.curves import Rows
from mancala_env.rules.game import Game, board_name, round_settings, round_title
from mancala_env.rules.registry import game_names
from mancala_env.support.arrays import Bools
from mancala_env.support.checks import MAX_SEED, brief
from mancala_env.support.errors import FileError, InvalidArgumentError, MancalaError
from mancala_env.support.files import PathLike, read_json, write_atomically
from mancala_env.support.formats import explained, keys_of
from mancala_env.support.settings import flattened, parse_setting, plain

RESULT_FILE = "result.json"
MAX_RESULT_BYTES = 4 << 20
MAX_CONFIG_BYTES = 100_000
MAX_NAME_LENGTH = 200

SHIPPED = Path(__file__).parent / "shipped"
"""The leaderboard's results, as GAME/NAME/seed-N/result.json."""
TIMED_SEARCH = SHIPPED / "alphabeta.json"
"""For the minutes track: under each book's digest, the deepest alphabeta that keeps its limit."""
BASELINE = "baseline/"
"""What a comparison puts before the name of a shipped result."""

_HELD, _LOST, _ILLEGAL = "1", "0", "x"

BookName = Literal["unseen", "openings"]
Split = Literal["validation", "test"]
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

    @property
    def track(self) -> Any:
        """The track whose budget this is, or None."""
        return next((name for name, given in TRACKS.items() if Budget(**given) == self), None)

    def share(self, steps: float, seconds: float) -> float:
        """How much of it these are."""
        return seconds / (60 * self.minutes) if self.minutes else steps / (self.steps or 1)


TRACKS: dict[str, Any] = {"steps": {"steps": 2_000_000}, "minutes": {"minutes": 3.0}}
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

    def load(self) -> Game | None:
        """The game, unless it is a user's that is not registered here."""
        known = self.name in game_names()
        return Game(self.name, **dict(map(parse_setting, self.settings))) if known else None

    @property
    def heading(self) -> str:
        """Its title, with as few settings as tell it from the usual board."""
        settings = board_name(game).split("-")[1:] if (game := self.load()) else self.settings
        return " ".join([self.title, *settings])

    def __str__(self) -> str:
        if game := self.load():
            return round_title(game)
        return f"{self.title} ({', '.join(self.settings)})" if self.settings else self.title


class Spent(_Part):
    """What a run used. Our trainer's `steps` leave out the moves of its searches, and say so."""

    steps: Count
    seconds: Amount
    processor_seconds: Amount
    steps_leave_out_search: bool = False


class Marks(_Part):
    """One split of one book. `marks` has 1 for each position held, 0 if lost, x if by a forfeit.

    `baselines` has the grades of random, greedy and alphabeta, for those who lack the game.
    """

    grade: Share
    book_version: int
    book_digest: str
    book_overlap: Annotated[float, Field(ge=0, le=1)] | None = None
    baselines: dict[str, Share] = {}
    marks: Annotated[str, Field(pattern=f"^[{_HELD}{_LOST}{_ILLEGAL}]+$")]

    @classmethod
    def of(cls, held: Bools, illegal: Bools, **about: Any) -> Self:
        """From whether each position [N] was held, and whether an illegal move lost it."""
        marks = "".join(np.where(held, _HELD, np.where(illegal, _ILLEGAL, _LOST)))
        return cls(grade=round(100 * float(np.mean(held)), 2), marks=marks, **about)

    @property
    def held(self) -> Bools:
        """Whether each position [N] was held."""
        return np.asarray(np.frombuffer(self.marks.encode(), np.uint8) == ord(_HELD))

    @property
    def illegal(self) -> int:
        """How many positions were lost by an illegal move."""
        return self.marks.count(_ILLEGAL)

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if abs((marked := 100 * self.held.mean()) - self.grade) > 0.006:
            raise ValueError(f"its marks give a grade of {marked:.2f}, not {self.grade}")
        return self


class Curve(_Part):
    """The grade during training, on `openings` validation positions of `book` or on them all."""

    book: BookName
    openings: Count
    simulations: Count | None = None
    steps: list[Count]
    seconds: list[Amount]
    grades: list[Share]

    @classmethod
    def of(cls, metrics: Rows) -> Self:
        """From the reports that graded as the last one did."""
        graded = [row for row in metrics if "grade" in row]
        rows = [row for row in graded if graded_as(row) == graded_as(graded[-1])]
        first: Any = rows[0] if rows else {"grade_book": "unseen"}
        return cls(
            book=first["grade_book"],
            openings=first.get("grade_positions", 0),
            simulations=first.get("grade_simulations"),
            steps=[row["env_steps"] for row in rows],
            seconds=[row["seconds"] for row in rows],
            grades=[row["grade"] for row in rows],
        )

    def as_metrics(self) -> Rows:
        """The inverse of `of`."""
        about = {"grade_book": self.book, "grade_simulations": self.simulations}
        points = zip(self.steps, self.seconds, self.grades, strict=True)
        return [{"env_steps": n, "seconds": t, "grade": grade, **about} for n, t, grade in points]

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.steps) == len(self.seconds) == len(self.grades):
            raise ValueError("its steps, seconds and grades differ in number")
        return self


class Entry(_Part):
    """One seed of one method, as it is known before training.

    Attributes:
        name: The method's, as `checked_name` allows.
        config: The user's own settings, from `plain_config`.
    """

    name: Annotated[str, pydantic.AfterValidator(lambda name: checked_name(name))]
    game: Board
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)]
    budget: Budget
    config: dict[str, Any]

    @property
    def settings(self) -> dict[str, Any]:
        """The budget and the flat config, without the seed, which many programs keep there."""
        return self.budget.model_dump(exclude_none=True) | {
            f"config.{key}" if key in ("steps", "minutes") else key: value
            for key, value in flattened(self.config).items()
            if (key.rpartition(".")[2], value) != ("seed", self.seed)
        }


class Result(Entry):
    """What that seed achieved.

    Attributes:
        track: The track that it met, if it asked for one.
        off_track: Each limit of its budget or its track that it broke.
        observation: What the agent plays from, or None if it is given positions.
        move_seconds: The mean time of the agent's moves, by the clock or the processor if more.
        version: The release of mancala-env that wrote it.
        processor: Its model name.
        accelerator: The name of the GPU that training used, if any.
        books: The marks that were taken. A book is None if the board has none.
    """

    spent: Spent
    track: Literal["steps", "minutes"] | None
    off_track: str | None
    observation: str | None
    move_seconds: Amount
    version: str
    processor: str
    accelerator: str | None
    books: dict[BookName, dict[Split, Marks] | None]
    curve: Curve

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if self.track != (due := None if self.off_track else self.budget.track):
            raise ValueError(f"its budget and its off_track give the track {due}, not {self.track}")
        if plain_config(self.config) != self.config:
            raise ValueError("its config holds more than plain JSON")
        return self

    @property
    def budget_in_words(self) -> str:
        """The same for two results only if their budgets are."""
        partial = self.budget.steps and self.spent.steps_leave_out_search
        return f"{self.budget} of self-play" if partial else str(self.budget)

    @property
    def shared_its_core(self) -> bool:
        """Whether its minutes gave it much less than a core."""
        spent = self.spent
        return bool(self.budget.minutes) and 0 < spent.processor_seconds < 0.8 * spent.seconds

    def remarks(self) -> list[str]:
        """What is wrong with it, in sentences without their full stops."""
        fault = "On no track, since " if self.budget.track else "Beware: "
        starved = "Under 80% of the minutes were processor time, so the core was probably shared"
        remarks = {f"{fault}{self.off_track}": self.off_track, starved: self.shared_its_core}
        return [remark for remark, applies in remarks.items() if applies]


def graded_as(row: Mapping[str, Any]) -> tuple[Any, int | None]:
    """The book of a report's grade, and the simulations of an agent that has those."""
    return row["grade_book"], row.get("grade_simulations")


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
    values = {} if config is None else plain(config, _as_json)
    if not isinstance(values, dict):
        raise InvalidArgumentError(f"config must be a dict of settings, not {brief(config)}.")
    if (size := len(json.dumps(values))) > MAX_CONFIG_BYTES:
        raise InvalidArgumentError(
            f"config takes {size:,} bytes as JSON; the limit is {MAX_CONFIG_BYTES:,}."
        )
    return values


def read_result(path: PathLike) -> Result:
    """Read and check a file that `write_result` wrote."""
    stored = read_json(path, "result", MAX_RESULT_BYTES)
    try:
        values = {k: v for k, v in RESULT.read(stored).items() if k not in RESULT.header}
        result = Result.model_validate(values)
        if result.spent.steps_leave_out_search:  # Our trainer's config has a format of its own.
            return result.model_copy(update={"config": CONFIG.read(result.config)})
    except MancalaError as error:
        raise FileError(f"Cannot use the result {path}. {error}") from None
    except pydantic.ValidationError as error:
        causes = explained(error, keys_of(Result))
        raise FileError(f"The result {path} is damaged. {causes}") from None
    return result


def write_result(path: PathLike, result: Result) -> None:
    """Write `result` whole or not at all. Of two that race for `path`, the second raises."""
    stored = RESULT.header | result.model_dump()
    stored["budget"] = result.budget.model_dump(exclude_none=True)
    write_atomically(path, _text(stored) + "\n", replace=False)


def _text(value: Any, indent: str = "") -> str:
    """JSON with a key on each line, and each list on one."""
    if not (isinstance(value, dict) and value):
        return json.dumps(value)
    inner = indent + "  "
    lines = (f"{inner}{json.dumps(key)}: {_text(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _as_json(value: Any, where: str) -> Any:
    if isinstance(value, argparse.Namespace | types.SimpleNamespace):
        return plain(vars(value), _as_json, where)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return plain(fields, _as_json, where)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    # Not its `repr`, which can hold an address, and then no two seeds would agree.
    raise InvalidArgumentError(
        f"{where} is {brief(value)}, but config holds only numbers, text, lists and dicts. "
        "Give it as text."
    )
