"""The rules for Python callers: every argument is checked before the kernel sees it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mancala_env.arrays import Bools, Floats, Ints, Mask, Packed, States
from mancala_env.checks import brief, one_of, unknown_name, whole_number
from mancala_env.errors import InvalidArgumentError, InvalidPositionError
from mancala_env.rules import batched, kernel, observation, packing
from mancala_env.rules.board import HOLES, ROW
from mancala_env.rules.position import MAX_ROUNDS, STATE_SIZE, Position
from mancala_env.rules.state import PACKED_PLAYER
from mancala_env.rules.trace import Trace, trace_move

CAPTURED = slice(HOLES, HOLES + 2)
PLAYER, QUIET, OWNED, ROUND = range(HOLES + 2, STATE_SIZE)

_LAST_OPENING = {"every_round": MAX_ROUNDS, "first_round": 1, "never": 0}


@dataclass(frozen=True)
class _Kind:
    code: int
    title: str
    num_actions: int
    observation_size: int
    defaults: Mapping[str, Any]


_MATCH_OPTIONS = {"max_rounds": 100, "opening": "every_round"}

GAMES = {
    "french_wari": _Kind(kernel.FRENCH_WARI, "French Wari", ROW, observation.ROUND_SIZE, {}),
    "lam_waladach": _Kind(
        kernel.LAM_WALADACH, "Lam Waladach", HOLES, observation.MATCH_SIZE, _MATCH_OPTIONS
    ),
}


class Game:
    """The rules of one game under fixed options. It holds no position. Get one from `load_game`.

    Attributes:
        name: "french_wari" or "lam_waladach".
        title: The name as people write it.
        num_actions: A, the size of an action mask.
        observation_size: F, the size of an observation.
    """

    def __init__(self, name: str, /, **options: Any) -> None:
        self.name = one_of("game", name, GAMES)
        kind = GAMES[self.name]
        for option in options.keys() - kind.defaults.keys():
            raise InvalidArgumentError(unknown_name(f"{self.name} option", option, kind.defaults))
        given = {"max_rounds": 1, "opening": "never", **kind.defaults, **options}
        checked: dict[str, Any] = {
            "max_rounds": whole_number("max_rounds", given["max_rounds"], 1, MAX_ROUNDS),
            "opening": one_of("opening", given["opening"], _LAST_OPENING),
        }
        self._options = {option: checked[option] for option in kind.defaults}
        self.title = kind.title
        self.num_actions = kind.num_actions
        self.observation_size = kind.observation_size
        self.rules = kernel.Rules(
            kind.code, checked["max_rounds"], _LAST_OPENING[checked["opening"]]
        )

    @property
    def options(self) -> dict[str, Any]:
        """All options, defaults included: `load_game(game.name, **game.options) == game`."""
        return dict(self._options)

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options.items())
        return f"load_game({self.name!r}{options})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and self.rules == other.rules

    def __hash__(self) -> int:
        return hash(self.rules)

    def single_round(self) -> "Game":
        """This game, ending after its first round."""
        if self.rules.max_rounds == 1:
            return self
        return Game(self.name, **self._options | {"max_rounds": 1})

    def initial(self) -> Position:
        """The first position in which somebody has a choice."""
        return first_position(batched.round_start(self.rules, ROW, 1))

    def legal_actions(self, position: Position) -> list[int]:
        """The mover's actions, ascending. Empty when the game is over."""
        mask = observe_packed(self, pack_position(self, position, finished_ok=True))[1]
        return [action for action, legal in enumerate(mask[0].tolist()) if legal]

    def is_over(self, position: Position) -> bool:
        """Whether the game has ended. Then `position.captured` holds the final counts."""
        pack_position(self, position, finished_ok=True)
        return not any(position.holes)

    def play(self, position: Position, action: int) -> Position:
        """The position after `action`. Raises `IllegalActionError` if it is not legal."""
        return first_position(batched.play(self.rules, *self._checked(position, action)))

    def trace(self, position: Position, action: int) -> Trace:
        """What `play` does, lap by lap."""
        packed, actions = self._checked(position, action)
        return trace_move(self.rules, packed, int(actions[0]))

    def to_states(self, positions: Iterable[Position]) -> States:
        """Rows [B, 18]: the 12 holes, both captured counts, player, quiet, owned and round."""
        if not isinstance(positions, Iterable):
            raise InvalidArgumentError(f"Expected a list of positions, not {brief(positions)}.")
        rows = np.array([_row(position) for position in positions], np.int32)
        states = rows.reshape(-1, STATE_SIZE)
        packing.pack(self.rules, states, finished_ok=True)
        return states

    def to_positions(self, states: ArrayLike) -> list[Position]:
        """The inverse of `to_states`."""
        rows = packing.unpack(packing.pack(self.rules, states, finished_ok=True))
        return [Position.from_row(row) for row in rows.tolist()]

    def play_batch(self, states: ArrayLike, actions: ArrayLike) -> States:
        """New states [B, 18] after `actions` [B]. Every row must be unfinished, and legal."""
        packed = packing.pack(self.rules, states)
        checked = packing.as_actions(actions, len(packed), self.num_actions)
        packing.check_legal(packed, checked)
        return packing.unpack(batched.play(self.rules, packed, checked))

    def is_over_batch(self, states: ArrayLike) -> Bools:
        """Which of `states` [B, 18] are finished [B]."""
        return batched.finished(packing.pack(self.rules, states, finished_ok=True))

    def observe(self, states: ArrayLike) -> tuple[Floats, Mask]:
        """Each mover's observation, float32 [B, F], and action mask, int8 [B, A]."""
        return observe_packed(self, packing.pack(self.rules, states, finished_ok=True))

    def _checked(self, position: Position, action: int) -> tuple[Packed, Ints]:
        packed = pack_position(self, position)
        actions = np.array([packing.as_action(action, self.num_actions)])
        packing.check_legal(packed, actions)
        return packed, actions


def load_game(name: str, /, **options: Any) -> Game:
    """The rules of "french_wari", or of "lam_waladach" with `max_rounds` and `opening`."""
    return Game(name, **options)


def as_game(game: Game | str, /, **options: Any) -> Game:
    """`game` itself or the game of that name, with `options` applied."""
    if isinstance(game, Game):
        return Game(game.name, **game.options | options) if options else game
    return Game(game, **options)


def pack_position(game: Game, position: Position, *, finished_ok: bool = False) -> Packed:
    """One checked position, packed [1, 8]."""
    return packing.pack(game.rules, [_row(position)], finished_ok=finished_ok)


def first_position(packed: Packed) -> Position:
    """The position in the first row of `packed`."""
    return Position.from_row(packing.unpack(packed[:1])[0].tolist())


def observe_packed(
    game: Game, packed: Packed, observers: Ints | None = None
) -> tuple[Floats, Mask]:
    """New observations [B, F] and masks [B, A] for `observers` [B], by default the movers."""
    if observers is None:
        observers = packed[:, PACKED_PLAYER].copy()
    seen = np.empty((len(packed), game.observation_size), np.float32)
    mask = np.empty((len(packed), game.num_actions), np.int8)
    observation.encode(game.rules, packed, observers, seen, mask)
    return seen, mask


def _row(position: Position) -> tuple[int, ...]:
    if not isinstance(position, Position):
        raise InvalidPositionError(f"Expected a mancala_env.Position, not {brief(position)}.")
    return position.to_row()
