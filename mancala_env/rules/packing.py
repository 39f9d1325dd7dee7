"""Users' positions and actions, checked and put in the engine's forms."""

import contextlib
from typing import Any, NoReturn

import numpy as np

from mancala_env.engine.batched import playable
from mancala_env.engine.board import MAX_HOLES, Board, place, total
from mancala_env.engine.legality import has_move
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import STALL, State, is_over
from mancala_env.engine.storage import FIELDS, Fields, from_fields, to_fields
from mancala_env.jit import compiled, inlined
from mancala_env.rules.position import Position, position_fields
from mancala_env.support.arrays import Bools, Ints, Packed, PackedWord, PositionRows
from mancala_env.support.checks import brief
from mancala_env.support.errors import (
    IllegalActionError,
    InvalidArgumentError,
    InvalidPositionError,
)

_INT64 = np.dtype(np.int64)

VALID, _BOARD, _LATE, _OWNED, _FINISHED, _UNSETTLED, _BETWEEN, _NO_MOVE, _ENDED = range(9)


def fields_of(rules: Rules, position: Position) -> Fields:
    """The integers of a position with the right holes. `fault_in` checks the rest."""
    if not isinstance(position, Position):
        raise InvalidPositionError(f"Expected a mancala_env.Position, not {brief(position)}.")
    if len(position.holes) != 2 * rules.width():
        refuse(rules, position, _BOARD)
    return position_fields(position)


@inlined
def fault_in(rules: Rules, fields: Fields, finished_ok: bool) -> int:
    """What is wrong with a position whose holes fit their bytes, or `VALID`."""
    _, _, captured0, captured1, player, quiet, owned, number = fields
    state = from_fields(rules, fields)
    in_range = 0 <= player <= 1 and 0 <= quiet < STALL and 0 < owned < 2 * rules.width()
    if not in_range or number < 1 or total(state.board) + captured0 + captured1 != rules.counters():
        return _BOARD
    if number > rules.rounds():
        return _LATE
    if owned != state.owned:
        return _OWNED
    if is_over(state):
        if not finished_ok:
            return _FINISHED
        if player or quiet:
            return _UNSETTLED
        return _BETWEEN if rules.has_next_round(state) else VALID
    if not has_move(rules, state):
        return _NO_MOVE
    return VALID if rules.can_go_on(state) else _ENDED


@inlined
def is_position(rules: Rules, packed: Packed, row: int) -> bool:
    """Whether a row of `packed` [B, 8], which may hold any bits at all, is a valid position."""
    at = packed[np.uint64(row)]
    low, high, pairs = at[0], at[1], 0x00FF00FF00FF00FF
    # Summed in pairs of bytes, since a sum in one could wrap round to the right total.
    sums = (low & pairs) + (low >> 8 & pairs) + (high & pairs) + (high >> 8 & pairs)
    on_board, outside = sums * 0x0001000100010001 >> 48, (low | high) >> 8 * rules.width()
    fits = 0 <= at[2] <= rules.counters() and at[3] == rules.counters() - on_board - at[2] >= 0
    fields = (low, high, at[2], at[3], at[4], at[5], at[6], at[7])
    return fits and not outside and fault_in(rules, fields, True) == VALID


def refuse(rules: Rules, position: Position, fault: int, where: str = "") -> NoReturn:
    """Raise the error for a `fault` that `fault_in` found."""
    holes, counters = len(position.holes), sum(position.holes) + sum(position.captured)
    cause = {
        _BOARD: f"This game has {2 * rules.width()} holes and {rules.counters()} counters, "
        f"not {holes} and {counters}.",
        _LATE: "Its round is past the game's max_rounds.",
        _OWNED: f"Holes do not change hands in this game, so owned must be {rules.width()}.",
        _FINISHED: "The game is over, so there is no move to make. "
        "Start from an unfinished position.",
        _UNSETTLED: "A finished position has player 0 and quiet 0.",
        _BETWEEN: "Its board is empty, but the match would go on to another round.",
        _NO_MOVE: "The player to move has no counters to move, or none that the rules allow.",
        _ENDED: rules.cannot_go_on,
    }[fault]
    raise InvalidPositionError(f"Position '{position.to_text()}'{where} cannot be used. {cause}")


def pack(rules: Rules, states: object, *, finished_ok: bool = False) -> Packed:
    """Check `states` [B, S] and return them packed [B, 8]."""
    rows, holes = _as_array(states), 2 * rules.width()
    if rows is None or rows.shape[1:] != (holes + 6,) or rows.dtype.kind not in "iu":
        raise InvalidArgumentError(
            f"states must be integers of shape [B, {holes + 6}], as game.to_states returns, "
            f"not {_describe(states, rows)}."
        )
    packed = np.empty((len(rows), FIELDS), PackedWord)
    row, fault = _pack(rules, _as_int64(rows), finished_ok, packed)
    if fault == VALID:
        return packed
    numbers, where = rows[row].tolist(), f" in row {row}" if len(rows) > 1 else ""
    try:
        position = Position(numbers[:holes], numbers[holes : holes + 2], *numbers[holes + 2 :])
    except InvalidPositionError as error:
        raise InvalidPositionError(f"The position{where} cannot be used. {error}") from None
    refuse(rules, position, fault, where)


def unpack(rules: Rules, packed: Packed) -> PositionRows:
    """The inverse of `pack`: a new array [B, S]."""
    width, octets = rules.width(), np.ascontiguousarray(packed).view(np.uint8)
    return np.concatenate(
        [octets[:, :width], octets[:, 8 : 8 + width], packed[:, 2:]], axis=1, dtype=np.int32
    )


def as_action(action: Any, num_actions: int) -> int:
    """One action as an int in range. It may still be masked."""
    if type(action) is not int:
        array = _as_array(action)
        if array is None or array.ndim != 0 or array.dtype.kind not in "iu":
            raise IllegalActionError(f"An action must be an integer, not {brief(action)}.")
        action = int(array)
    if not 0 <= action < num_actions:
        raise IllegalActionError(
            f"Action {brief(action)} is out of range: actions go from 0 to {num_actions - 1}."
        )
    return int(action)


def as_integers(actions: object, size: int) -> Ints:
    """Actions [size] as int64. They may be out of range."""
    array = _as_array(actions)
    if array is None or array.shape != (size,):
        raise InvalidArgumentError(
            f"actions must have shape ({size},), one for each game, "
            f"not {_describe(actions, array)}."
        )
    if size and array.dtype.kind not in "iu":
        raise IllegalActionError(f"Actions must be integers, not {array.dtype}.")
    return _as_int64(array)


def as_actions(actions: Any, size: int, num_actions: int) -> Ints:
    """Actions [size] as int64, all in range. They may still be masked."""
    ready = type(actions) is np.ndarray and actions.dtype is _INT64 and actions.shape == (size,)
    checked: Ints = actions if ready and actions.flags.carray else as_integers(actions, size)
    if _largest(checked) >= num_actions:
        row = int(np.argmax((checked < 0) | (checked >= num_actions)))
        raise IllegalActionError(
            f"Action {np.asarray(actions)[row]} in row {row} is out of range: "
            f"actions go from 0 to {num_actions - 1}."
        )
    return checked


def check_legal(rules: Rules, packed: Packed, actions: Ints, exempt: Bools | None = None) -> None:
    """Raise unless each of `actions` [B] is legal in its row, or the row is `exempt` [B]."""
    fine = playable(rules, packed, actions)
    fine = fine if exempt is None else fine | exempt
    if not fine.all():
        row = int(fine.argmin())
        legal = playable(rules, packed[[row] * MAX_HOLES], np.arange(MAX_HOLES))
        where = f" in row {row}" if len(packed) > 1 else ""
        raise IllegalActionError(
            f"Action {actions[row]}{where} is illegal: that hole is empty or not the mover's, or "
            f"the rules forbid it. Legal actions: {np.flatnonzero(legal).tolist()}."
        )


def _as_array(values: object) -> Any:
    # These come of ragged lists, and of tensors that NumPy cannot see.
    with contextlib.suppress(TypeError, ValueError, RuntimeError):
        return np.asarray(values)
    return None


def _as_int64(array: Any) -> Ints:
    """One layout and type for all inputs, so that Numba compiles once."""
    usable = array.dtype == np.int64 and array.flags.carray
    checked: Ints = array if usable else np.array(array, np.int64, order="C")
    return checked


def _describe(values: object, array: Any) -> str:
    if array is None and type(values).__module__.startswith("jax"):
        return "a JAX tracer. Inside jax.jit, use mancala_env.integrations.pgx.make"
    if array is None or array.dtype == object:
        return brief(values)
    return f"{array.dtype} of shape {array.shape}"


@compiled
def _pack(rules: Rules, states: Ints, finished_ok: bool, packed: Packed) -> tuple[int, int]:
    """Returns the first row with a fault, and that fault."""
    holes = 2 * rules.width()
    for row in range(len(states)):
        at, board, left = states[row], Board(0, 0, rules.width()), rules.counters()
        for index in range(holes + 2):
            if not 0 <= at[index] <= left:
                return row, _BOARD
            left -= at[index]
            board = place(board, index, at[index]) if index < holes else board
        at = at[holes:]
        fields = to_fields(State(board, at[0], at[1], at[2], at[3], at[4], at[5]))
        fault = fault_in(rules, fields, finished_ok)
        if fault != VALID:
            return row, fault
        for field in range(FIELDS):
            packed[row, field] = fields[field]
    return -1, VALID


@compiled
def _largest(actions: Ints) -> int:
    """The largest action, with negative ones counting as huge."""
    largest = np.uint64(0)
    for row in range(len(actions)):
        largest = max(largest, np.uint64(actions[row]))
    return int(min(largest, np.uint64(MAX_HOLES)))
