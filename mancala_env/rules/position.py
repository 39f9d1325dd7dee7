"""A position as a Python value."""

import dataclasses
from collections.abc import Iterable
from typing import Any, Protocol, Self

from mancala_env.drawing import notebook, svg
from mancala_env.engine.board import Board
from mancala_env.engine.rules import COUNTERS_PER_HOLE, MAX_ROUNDS, USUAL_WIDTH, WIDTHS
from mancala_env.engine.state import STALL, State, hole_of, holes_owned
from mancala_env.engine.storage import Fields
from mancala_env.rules.position_text import read_fields
from mancala_env.support.checks import brief, is_integer, whole_number
from mancala_env.support.errors import InvalidArgumentError, InvalidPositionError

_HALF: Any = None


class _HasBoard(Protocol):
    @property
    def holes_per_row(self) -> int: ...


@dataclasses.dataclass(frozen=True, slots=True)
class Position:
    """One moment of a game.

    Attributes:
        holes: The counters in each hole, in sowing order from player 0's left.
        captured: The counters that each player has taken this round.
        player: Who is to move.
        quiet: Moves since the last capture.
        owned: How many holes player 0 owns. By default half.
        round: The round being played, from 1.
    """

    holes: tuple[int, ...]
    captured: tuple[int, ...]
    player: int
    quiet: int = 0
    owned: int = _HALF
    round: int = 1

    def __post_init__(self) -> None:
        _set(self, "holes", _counts("holes", self.holes))
        _set(self, "captured", _counts("captured", self.captured))
        holes, counters = len(self.holes), sum(self.holes) + sum(self.captured)
        if holes / 2 not in WIDTHS:
            raise InvalidPositionError(
                f"holes must have length {2 * USUAL_WIDTH}, or on other boards an even one from "
                f"{2 * WIDTHS[0]} to {2 * WIDTHS[-1]}, not {holes}."
            )
        if len(self.captured) != 2:
            raise InvalidPositionError(f"captured must have length 2, not {len(self.captured)}.")
        if self.owned is _HALF:
            _set(self, "owned", holes // 2)
        ranges = {"player": (0, 1), "quiet": (0, STALL - 1), "owned": (1, holes - 1)}
        for name, (low, high) in (ranges | {"round": (1, MAX_ROUNDS)}).items():
            value = getattr(self, name)
            if not (is_integer(value) and low <= value <= high):
                raise InvalidPositionError(
                    f"{name} must be a whole number from {low} to {high:,}, not {brief(value)}."
                )
            _set(self, name, int(value))
        if counters % holes or counters // holes not in COUNTERS_PER_HOLE:
            raise InvalidPositionError(
                f"A position has {4 * holes} counters in its {holes} holes and captured together, "
                f"or on other boards {COUNTERS_PER_HOLE[0]} to {COUNTERS_PER_HOLE[-1]} for each "
                f"hole, not {brief(counters)}."
            )

    def _repr_svg_(self) -> str:
        return svg.board(self)

    def _repr_html_(self) -> str:
        return notebook.image(self, svg.board(self))

    def holes_of(self, player: int) -> tuple[int, ...]:
        """The holes that `player` owns, in sowing order: their action `a` lifts the `a`-th."""
        player = whole_number("player", player, 0, 1)
        state = State(Board(0, 0, len(self.holes) // 2), 0, 0, player, 0, self.owned, 1)
        return tuple(hole_of(state, action) for action in range(holes_owned(state, player)))

    def to_row(self) -> tuple[int, ...]:
        """The numbers of this position, in the order of a row of states."""
        return (*self.holes, *self.captured, self.player, self.quiet, self.owned, self.round)

    @classmethod
    def from_row(cls, row: Iterable[int], game: _HasBoard | None = None) -> Self:
        """The inverse of `to_row`. `quiet`, `owned` and `round` may be left off the end.

        The row has twelve holes, unless it is of a `game` with another board.
        """
        numbers, holes = _numbers("A row", row), _holes_in(game) or 2 * USUAL_WIDTH
        if not holes + 3 <= len(numbers) <= holes + 6:
            raise InvalidPositionError(
                f"A row with {holes} holes has {holes + 3} to {holes + 6} numbers, "
                f"not {len(numbers)}."
            )
        return cls(numbers[:holes], numbers[holes : holes + 2], *numbers[holes + 2 :])

    def to_text(self) -> str:
        """This position as `from_text` and the command line read it."""
        holes, captured = (" ".join(map(str, part)) for part in (self.holes, self.captured))
        return (
            f"{holes} / {captured} / {self.player} "
            f"quiet={self.quiet} owned={self.owned} round={self.round}"
        )

    @classmethod
    def from_text(cls, text: str, game: _HasBoard | None = None) -> Self:
        """Read numbers in the order of `to_row`, or under their names as in `repr` and JSON.

        Slashes and brackets mark the groups, and each is counted. Without such marks there are
        twelve holes, unless the position is of a `game` with another board.
        """
        return cls(**read_fields(text, _holes_in(game)))


_set = object.__setattr__


def position_fields(position: Position) -> Fields:
    """`position` as the engine's eight integers."""
    holes = position.holes
    both, bits = int.from_bytes(holes, "little"), 4 * len(holes)
    first, second = position.captured
    turn = position.player, position.quiet, position.owned, position.round
    return both & (1 << bits) - 1, both >> bits, first, second, *turn


def position_from(width: int, fields: Fields) -> Position:
    """The inverse of `position_fields`. The engine's own positions need no checks."""
    low, high, first, second, player, quiet, owned, number = fields
    position = object.__new__(Position)
    _set(position, "holes", tuple((low | high << 8 * width).to_bytes(2 * width, "little")))
    _set(position, "captured", (first, second))
    _set(position, "player", player)
    _set(position, "quiet", quiet)
    _set(position, "owned", owned)
    _set(position, "round", number)
    return position


def _holes_in(game: _HasBoard | None) -> int | None:
    game = getattr(game, "game", game)  # A task's.
    if game is not None and not hasattr(game, "holes_per_row"):
        raise InvalidArgumentError(f"game must be one from load_game, not {brief(game)}.")
    return None if game is None else 2 * game.holes_per_row


def _numbers(name: str, values: Any) -> tuple[Any, ...]:
    try:
        return tuple(values)
    except TypeError:
        raise InvalidPositionError(f"{name} must be numbers, not {brief(values)}.") from None


def _counts(name: str, values: Any) -> tuple[int, ...]:
    counts = _numbers(name, values)
    for value in counts:
        if type(value) is not int and not is_integer(value):
            raise InvalidPositionError(f"{name} must be whole numbers, not {brief(value)}.")
        if value < 0:
            raise InvalidPositionError(f"{name} has a negative count, {brief(value)}.")
    return tuple(map(int, counts))
