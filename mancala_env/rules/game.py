"""The rules for Python callers: every argument is checked before the engine sees it."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from mancala_env.engine import batched, move
from mancala_env.engine.legality import is_legal, legal_actions
from mancala_env.engine.rules import Rules
from mancala_env.engine.storage import (
    CAPTURED,
    FIELDS,
    PLAYER,
    Fields,
    column,
    from_fields,
    to_fields,
    to_packed,
)
from mancala_env.jit import compiled
from mancala_env.rules import packing
from mancala_env.rules.meter import Meter
from mancala_env.rules.observation import OBSERVATIONS, Encoding
from mancala_env.rules.options import BOARD_OPTIONS, check_options, make_rules, options_of
from mancala_env.rules.packing import VALID, fault_in, fields_of
from mancala_env.rules.position import Position, position_from
from mancala_env.rules.registry import find_game, imported, is_ours
from mancala_env.rules.trace import Trace, TracedLap, trace_move, trace_opening
from mancala_env.support.arrays import Bools, Floats, Mask, Packed, PackedWord, PositionRows
from mancala_env.support.checks import brief, one_of
from mancala_env.support.errors import InvalidArgumentError


@dataclasses.dataclass(frozen=True, init=False, repr=False, eq=False)
class Game:
    """The rules of one game under fixed options. It holds no position. Get one from `load_game`.

    Attributes:
        name: As `load_game` takes it.
        title: The name as people write it.
        summary: The rules in brief.
        holes_per_row: Half the holes.
        counters: All the counters.
        has_rounds: Whether it is a match of rounds, under some options if not under these.
        has_stores: Whether captured counters lie in stores that sowings pass.
        num_actions: A, the size of an action mask.
        observation_size: F, the size of the default observation.
    """

    name: str
    title: str
    summary: str
    holes_per_row: int
    counters: int
    has_rounds: bool
    has_stores: bool
    num_actions: int
    observation_size: int
    rules: Rules
    _kind: type[Rules]
    _options: dict[str, Any]
    meter: Meter | None

    def __init__(self, name: str, /, **options: Any) -> None:
        self._set_up(find_game(name), options)

    def _set_up(self, kind: type[Rules], options: dict[str, Any]) -> None:
        checked = check_options(kind, options)
        rules = make_rules(kind, checked)
        vars(self).update(
            name=kind.name,
            title=kind.title,
            summary=kind.summary,
            holes_per_row=rules.width(),
            counters=rules.counters(),
            has_rounds=rules.has_rounds(),
            has_stores=kind.has_stores,
            num_actions=rules.actions(),
            observation_size=Encoding(rules).size,
            rules=rules,
            _kind=kind,
            _options=checked,
            meter=None,
        )

    @property
    def options(self) -> dict[str, Any]:
        """All options but a usual board's: `load_game(game.name, **game.options) == game`."""
        defaults = options_of(self._kind)
        board = {name: value for name, value in self._options.items() if name in BOARD_OPTIONS}
        usual = all(value == defaults[name].default for name, value in board.items())
        return {name: v for name, v in self._options.items() if not (usual and name in board)}

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"load_game({self.name!r}{options})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and (self._kind, self.rules) == (other._kind, other.rules)

    def __hash__(self) -> int:
        return hash((self.name, self.rules))

    def __getstate__(self) -> dict[str, Any]:
        # The rules carry a user's class with them.
        own = {} if is_ours(self.rules) else {"own_rules": self._kind(*cast(Any, self.rules))}
        meter = {"meter": self.meter} if self.meter else {}
        return {"name": self.name, "_options": self._options, **own, **meter}

    def __setstate__(self, state: dict[str, Any]) -> None:
        kind = type(state["own_rules"]) if "own_rules" in state else find_game(state["name"])
        self._set_up(kind, state["_options"])
        vars(self)["meter"] = state.get("meter")

    def _under(self, options: dict[str, Any]) -> "Game":
        """The same rules under `options`, uncounted, whatever has been registered since."""
        derived = object.__new__(Game)
        derived._set_up(self._kind, options)
        return derived

    def counted(self, meter: Meter | None) -> "Game":
        """This game, with its steps going to a trial's `meter`, or nowhere.

        It equals the plain game, so a cache that is keyed by games must hold only uncounted ones.
        """
        if self.meter is meter:
            return self
        twin = object.__new__(Game)
        vars(twin).update(vars(self), meter=meter)
        return twin

    def single_round(self) -> "Game":
        """This game, ending after its first round."""
        return self if self.rules.rounds() == 1 else as_game(self, **self.rules.one_round())

    def initial(self) -> Position:
        """The first position in which somebody has a choice."""
        return first_position(self, initial_packed(self))

    def opening(self) -> tuple[TracedLap, ...]:
        """The laps that are played for the starter before `initial`, if any."""
        return trace_opening(self.rules, self.rules.initial())

    def legal_actions(self, position: Position) -> list[int]:
        """The mover's actions, ascending. Empty when the game is over."""
        rules = self.rules
        fault, low, high = _look(rules, fields_of(rules, position), True)
        if fault != VALID:
            packing.refuse(rules, position, fault)
        return list(_listed(low | high << 8 * self.holes_per_row))

    def is_over(self, position: Position) -> bool:
        """Whether the game has ended. Then `position.captured` holds the final counts."""
        return not self.legal_actions(position)

    def play(self, position: Position, action: int) -> Position:
        """The position after `action`. Raises `IllegalActionError` if it is not legal."""
        rules = self.rules
        fields, action = fields_of(rules, position), packing.as_action(action, self.num_actions)
        played, after = _play(rules, fields, action)
        if not played:
            packing.check_legal(rules, pack_position(self, position), np.array([action]))
        if self.meter:
            self.meter.count(1)
        return position_from(self.holes_per_row, after)

    def trace(self, position: Position, action: int) -> Trace:
        """What `play` does, lap by lap."""
        self.play(position, action)
        state = from_fields(self.rules, fields_of(self.rules, position))
        return trace_move(self.rules, state, int(action))

    def to_states(self, positions: Iterable[Position]) -> PositionRows:
        """Rows [B, S]: the holes, both captured counts, player, quiet, owned and round."""
        if not np.iterable(positions):
            raise InvalidArgumentError(f"Expected a list of positions, not {brief(positions)}.")
        fields = np.array([fields_of(self.rules, position) for position in positions], PackedWord)
        states = packing.unpack(self.rules, fields.reshape(-1, FIELDS))
        packing.pack(self.rules, states, finished_ok=True)
        return states

    def to_positions(self, states: ArrayLike) -> list[Position]:
        """The inverse of `to_states`."""
        packed = packing.pack(self.rules, states, finished_ok=True)
        return [position_from(self.holes_per_row, fields) for fields in packed.tolist()]

    def play_batch(self, states: ArrayLike, actions: ArrayLike) -> PositionRows:
        """New states [B, S] after `actions` [B]. Every row must be unfinished, and legal."""
        rules, packed = self.rules, packing.pack(self.rules, states)
        checked = packing.as_actions(actions, len(packed), self.num_actions)
        packing.check_legal(rules, packed, checked)
        if self.meter:
            self.meter.count(len(packed))
        return packing.unpack(rules, batched.play(rules, packed, checked))

    def transition(
        self, states: ArrayLike, actions: ArrayLike
    ) -> tuple[PositionRows, Floats, Floats]:
        """`play_batch` for planners: new states [B, S], the movers' rewards [B] and discounts [B].

        These are as in `make_batch`, but nothing restarts. A finished row stays as it is, with 0
        and 0. So does a row whose action is masked, with -1 and 0.
        """
        rules, packed = self.rules, packing.pack(self.rules, states, finished_ok=True)
        checked = packing.as_actions(actions, len(packed), self.num_actions)
        if self.meter:
            self.meter.count(len(packed) - int(batched.finished(packed).sum()))
        legal, movers = batched.playable(rules, packed, checked), column(packed, PLAYER)
        packed[legal] = batched.play(rules, packed[legal], checked[legal])
        over, (first, second) = batched.finished(packed), column(packed, CAPTURED).T
        outcomes = np.sign(first - second) * (1 - 2 * movers)
        rewards = np.where(over, legal * outcomes, legal - 1)
        discount = (legal & ~over) * np.where(packed[:, PLAYER] == movers, 1, -1)
        return (
            packing.unpack(rules, packed),
            rewards.astype(np.float32),
            discount.astype(np.float32),
        )

    def is_over_batch(self, states: ArrayLike) -> Bools:
        """Which of `states` [B, S] are finished [B]."""
        return batched.finished(packing.pack(self.rules, states, finished_ok=True))

    def observe(self, states: ArrayLike, observation: str = "counts") -> tuple[Floats, Mask]:
        """Each mover's observation, float32 [B, F], and action mask, int8 [B, A].

        `observation` is "counts", "one_hot" or "preview".
        """
        packed = packing.pack(self.rules, states, finished_ok=True)
        return encoding_of(self, observation).encode(packed)

    def observation_slices(self, observation: str = "counts") -> dict[str, slice]:
        """Where each named part of an observation lies. The last one ends at F."""
        return dict(encoding_of(self, observation).slices)


class HasGame:
    """What stands wherever a game does, and brings more with it: a `Task`."""

    game: Game


GameLike = Game | HasGame | str


def load_game(name: str, /, **options: Any) -> Game:
    """The rules of a game, such as "french_wari", under the options that its page lists.

    "py:module.Class" imports and registers a game of your own. `Game(name)` never imports.
    """
    return Game(imported(name), **options)


def as_game(game: GameLike, /, **options: Any) -> Game:
    """`game` itself, a task's, or the game of that name, with `options` applied."""
    game = game.game if isinstance(game, HasGame) else game
    if isinstance(game, Game):
        return game._under(game.options | options).counted(game.meter) if options else game
    return load_game(game, **options)


@functools.lru_cache(maxsize=256)
def round_rules(game: Game) -> Game:
    """`game` with the default for each option that does not shape a round.

    Games that agree in this share their solver, their suites and their trained networks.
    """
    options = options_of(game._kind)
    return game._under({k: v for k, v in game.options.items() if options[k].shapes_round})


def describe(game: Game) -> str:
    """The name of `game` and the options that shape its rounds, as messages give them."""
    listed = ", ".join(round_settings(game))
    return f"{game.name} ({listed})" if listed else game.name


def round_title(game: Game) -> str:
    """The same as people write it, and that it is one round where the game can have several."""
    listed = ", ".join([*round_settings(game), *["one round"] * game.has_rounds])
    return f"{game.title} ({listed})" if listed else game.title


def board_name(game: Game) -> str:
    """The name of `game` with each option that makes its rounds unusual, as files are named."""
    return "-".join([game.name, *unusual_settings(game)])


def unusual_settings(game: Game) -> list[str]:
    """Each option that shapes a round and is not the default, as `--set` takes it."""
    usual, own = options_of(game._kind), round_rules(game.counted(None)).options
    return [f"{k}={str(v).lower()}" for k, v in own.items() if v != usual[k].default]


def round_settings(game: Game) -> list[str]:
    """The options that shape a round as `--set` takes them, or none if all are the defaults."""
    if round_rules(game) == game._under({}):
        return []
    options, given = options_of(game._kind), game._options
    return [f"{k}={str(v).lower()}" for k, v in given.items() if options[k].shapes_round]


@functools.lru_cache(maxsize=256)
def _start(game: Game) -> Packed:
    return to_packed([game.rules.initial()])


def initial_packed(game: Game) -> Packed:
    """A new array [1, 8] with the first position of `game`."""
    return _start(game).copy()


def pack_position(game: Game, position: Position) -> Packed:
    """One unfinished position, checked and packed [1, 8]."""
    fields = fields_of(game.rules, position)
    if (fault := _look(game.rules, fields, False)[0]) != VALID:
        packing.refuse(game.rules, position, fault)
    return np.array([fields], PackedWord)


def first_position(game: Game, packed: Packed) -> Position:
    """The position in the first row of `packed`."""
    return position_from(game.holes_per_row, packed[0].tolist())


def observe_packed(game: Game, packed: Packed) -> tuple[Floats, Mask]:
    """The movers' default observations [B, F] and masks [B, A]."""
    return encoding_of(game, "counts").encode(packed)


def encoding_of(game: Game, observation: str) -> Encoding:
    """The encoder of the `observation` that a user named."""
    return _encoding(game, one_of("observation", observation, OBSERVATIONS))


@functools.lru_cache(maxsize=256)
def _encoding(game: Game, observation: str) -> Encoding:
    return Encoding(game.rules, observation)


@functools.cache
def _listed(legal: int) -> tuple[int, ...]:
    """The actions whose bytes are set in `legal`."""
    return tuple(bit // 8 for bit in range(0, legal.bit_length(), 8) if legal >> bit & 1)


@compiled
def _look(rules: Rules, fields: Fields, finished_ok: bool) -> tuple[int, int, int]:
    """What is wrong with a position, and both halves of its `legal_actions`."""
    legal = legal_actions(rules, from_fields(rules, fields))
    return fault_in(rules, fields, finished_ok), legal.low, legal.high


@compiled
def _play(rules: Rules, fields: Fields, action: int) -> tuple[bool, Fields]:
    """Whether the position and the action are valid, and if so the position after it."""
    state = from_fields(rules, fields)
    if fault_in(rules, fields, False) != VALID or not is_legal(rules, state, action):
        return False, fields
    return True, to_fields(move.play(rules, state, action))
