"""A position as a Python value, and as text that people can type."""

import dataclasses
import re
from collections.abc import Iterable
from typing import Any, Self

from mancala_env.checks import brief, is_integer, unknown_name, whole_number
from mancala_env.errors import InvalidPositionError
from mancala_env.rules.board import COUNTERS, HOLES, Board
from mancala_env.rules.state import STALL, State, hole_of, holes_owned

MAX_ROUNDS = 1_000_000
STATE_SIZE = 18

_RANGES = {
    "player": (0, 1),
    "quiet": (0, STALL - 1),
    "owned": (1, HOLES - 1),
    "round": (1, MAX_ROUNDS),
}
_TEXT_HELP = (
    "Give the 12 holes, both players' captured counters and the player to move, then quiet, "
    "owned and round if needed, as in '4 4 4 4 4 4 4 4 4 4 4 4 / 0 0 / 0'."
)


@dataclasses.dataclass(frozen=True, slots=True)
class Position:
    """One moment of a game.

    Attributes:
        holes: The counters in each hole, in sowing order from player 0's left.
        captured: The counters that each player has taken this round.
        player: Who is to move.
        quiet: Moves since the last capture.
        owned: How many holes player 0 owns.
        round: The round being played, from 1.
    """

    holes: tuple[int, ...]
    captured: tuple[int, ...]
    player: int
    quiet: int = 0
    owned: int = 6
    round: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "holes", _counts("holes", self.holes, HOLES))
        object.__setattr__(self, "captured", _counts("captured", self.captured, 2))
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if not (is_integer(value) and low <= value <= high):
                raise InvalidPositionError(
                    f"{name} must be a whole number from {low} to {high:,}, not {brief(value)}."
                )
            object.__setattr__(self, name, int(value))
        if (counters := sum(self.holes) + sum(self.captured)) != COUNTERS:
            raise InvalidPositionError(
                f"A position has {COUNTERS} counters in its holes and captured together, "
                f"not {brief(counters)}."
            )

    def holes_of(self, player: int) -> tuple[int, ...]:
        """The holes that `player` owns, in sowing order: their action `a` lifts the `a`-th."""
        player = whole_number("player", player, 0, 1)
        state = State(Board(0, 0), 0, 0, player, 0, self.owned, 1)
        return tuple(hole_of(state, action) for action in range(holes_owned(state, player)))

    def to_row(self) -> tuple[int, ...]:
        """The 18 numbers of this position, in the order of a row of states."""
        return (*self.holes, *self.captured, self.player, self.quiet, self.owned, self.round)

    @classmethod
    def from_row(cls, row: Iterable[int]) -> Self:
        """The inverse of `to_row`. `quiet`, `owned` and `round` may be left off the end."""
        numbers = tuple(row)
        if not HOLES + 3 <= len(numbers) <= STATE_SIZE:
            raise InvalidPositionError(f"A row has 15 to {STATE_SIZE} numbers, not {len(numbers)}.")
        return cls(numbers[:HOLES], numbers[HOLES : HOLES + 2], *numbers[HOLES + 2 :])

    def to_text(self) -> str:
        """This position as `from_text` and the command line read it."""
        holes, captured = (" ".join(map(str, part)) for part in (self.holes, self.captured))
        return (
            f"{holes} / {captured} / {self.player} "
            f"quiet={self.quiet} owned={self.owned} round={self.round}"
        )

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Read numbers set apart by spaces, commas, slashes or brackets, in the order of `to_row`.

        A field's name starts that field, so `repr` and JSON forms read too.
        """
        sizes = {"holes": HOLES, "captured": 2} | dict.fromkeys(_RANGES, 1)
        fields: dict[str, list[int]] = {}
        name = "holes"
        for word in re.findall(r"""[^\s,;/|()\[\]{}=:"']+""", text.lower()):
            if word in sizes and word not in fields:
                name = word
                fields[name] = []
            elif re.fullmatch(r"[-+]?[0-9]{1,9}", word):
                if len(fields.get(name, ())) == sizes[name]:
                    name = next((other for other in sizes if other not in fields), "")
                if not name:
                    raise InvalidPositionError(f"The position has too many numbers. {_TEXT_HELP}")
                fields.setdefault(name, []).append(int(word))
            elif word in sizes:
                raise InvalidPositionError(f"The position gives {word} twice. {_TEXT_HELP}")
            elif word != "position":
                raise InvalidPositionError(f"{unknown_name('field', word, sizes)} {_TEXT_HELP}")
        for name in ("holes", "captured", "player", *fields):
            if len(fields.get(name, ())) != sizes[name]:
                raise InvalidPositionError(f"The position lacks a number for {name}. {_TEXT_HELP}")
        values: dict[str, Any] = {k: v if sizes[k] > 1 else v[0] for k, v in fields.items()}
        return cls(**values)


def _counts(name: str, values: Any, length: int) -> tuple[int, ...]:
    try:
        counts = tuple(values)
    except TypeError:
        raise InvalidPositionError(
            f"{name} must be {length} counts, not {brief(values)}."
        ) from None
    if len(counts) != length:
        raise InvalidPositionError(f"{name} must have length {length}, not {len(counts)}.")
    for value in counts:
        if type(value) is not int and not is_integer(value):
            raise InvalidPositionError(f"{name} must be whole numbers, not {brief(value)}.")
        if value < 0:
            raise InvalidPositionError(f"{name} has a negative count, {brief(value)}.")
    return tuple(map(int, counts))
