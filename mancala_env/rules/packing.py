"""The gate to compiled code: users' states and actions are checked and packed here."""

from typing import Any

import numpy as np

from mancala_env.arrays import Bools, Ints, Packed, States
from mancala_env.checks import brief
from mancala_env.errors import IllegalActionError, InvalidArgumentError, InvalidPositionError
from mancala_env.jit import compiled
from mancala_env.rules.batched import playable
from mancala_env.rules.board import COUNTERS, HOLES, ROW, Board, add, arc, count, is_empty, total
from mancala_env.rules.kernel import LAM_WALADACH, Rules, next_round
from mancala_env.rules.lam_waladach import FOUR
from mancala_env.rules.position import STATE_SIZE, Position
from mancala_env.rules.state import PACKED_SIZE, STALL, State, is_over, load, side, store

_INT64 = np.dtype(np.int64)

_FAULTS = (
    "It is malformed.",
    "Its round is past the game's max_rounds.",
    "Holes do not change hands in this game, so owned must be 6.",
    "The game is over, so there is no move to make. Start from an unfinished position.",
    "A finished position has player 0 and quiet 0.",
    "Its board is empty, but the match would go on to another round.",
    "The player to move has no counters to move.",
    "An unfinished round of Lam Waladach has more than four counters on the board.",
)
_MALFORMED, _LATE, _OWNED, _FINISHED, _UNSETTLED, _BETWEEN, _NO_MOVE, _TOO_FEW, _VALID = range(9)


def pack(rules: Rules, states: object, *, finished_ok: bool = False) -> Packed:
    """Check `states` [B, 18] and return them packed [B, 8]."""
    rows = _as_array(states)
    if rows is None or rows.ndim != 2 or rows.shape[1] != STATE_SIZE or rows.dtype.kind not in "iu":
        raise InvalidArgumentError(
            f"states must be integers of shape [B, {STATE_SIZE}], as game.to_states returns, "
            f"not {_describe(states, rows)}."
        )
    packed = np.empty((len(rows), PACKED_SIZE), np.int64)
    row, fault = _pack(rules, _as_int64(rows), finished_ok, packed)
    if fault == _VALID:
        return packed
    cause = _FAULTS[fault]
    try:
        where = f"Position '{Position.from_row(rows[row].tolist()).to_text()}'"
    except InvalidPositionError as error:
        where, cause = "The position", str(error)
    if len(rows) > 1:
        where += f" in row {row}"
    raise InvalidPositionError(f"{where} cannot be used. {cause}")


def unpack(packed: Packed) -> States:
    """The inverse of `pack`: a new array [B, 18]."""
    states = np.empty((len(packed), STATE_SIZE), np.int32)
    _unpack(packed, states)
    return states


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


def check_legal(packed: Packed, actions: Ints, exempt: Bools | None = None) -> None:
    """Raise unless each of `actions` [B] is legal in its row, or the row is `exempt` [B]."""
    fine = playable(packed, actions) if exempt is None else playable(packed, actions) | exempt
    if not fine.all():
        row = int(fine.argmin())
        legal = np.flatnonzero(playable(packed[[row] * HOLES], np.arange(HOLES))).tolist()
        where = f" in row {row}" if len(packed) > 1 else ""
        raise IllegalActionError(
            f"Action {actions[row]}{where} is illegal: that hole is empty or not the mover's. "
            f"Legal actions: {legal}."
        )


def _as_array(values: object) -> Any:
    try:
        return np.asarray(values)
    except (TypeError, ValueError, RuntimeError):  # Ragged lists, and tensors NumPy cannot see.
        return None


def _as_int64(array: Any) -> Ints:
    """One layout and type for all inputs, so that Numba compiles once."""
    usable = array.dtype == np.int64 and array.flags.carray
    checked: Ints = array if usable else np.array(array, np.int64, order="C")
    return checked


def _describe(values: object, array: Any) -> str:
    if array is None or array.dtype == object:
        return brief(values)
    return f"{array.dtype} of shape {array.shape}"


@compiled
def _pack(rules: Rules, states: Ints, finished_ok: bool, packed: Packed) -> tuple[int, int]:
    for row in range(len(states)):
        counts = states[row, : HOLES + 2]
        if counts.min() < 0 or counts.max() > COUNTERS or counts.sum() != COUNTERS:
            return row, _MALFORMED
        board = Board(0, 0)
        for hole in range(HOLES):
            board = add(board, arc(hole, 1), counts[hole])
        captured0, captured1, player, quiet, owned, number = states[row, HOLES:]
        state = State(board, captured0, captured1, player, quiet, owned, number)
        fault = _fault(rules, state, finished_ok)
        if fault != _VALID:
            return row, fault
        store(packed, row, state)
    return -1, _VALID


@compiled
def _fault(rules: Rules, state: State, finished_ok: bool) -> int:
    in_range = 0 <= state.player <= 1 and 0 <= state.quiet < STALL and 0 < state.owned < HOLES
    if not in_range or state.round < 1:
        return _MALFORMED
    if state.round > rules.max_rounds:
        return _LATE
    if rules.game != LAM_WALADACH and state.owned != ROW:
        return _OWNED
    if is_over(state):
        if not finished_ok:
            return _FINISHED
        if state.player or state.quiet:
            return _UNSETTLED
        return _VALID if is_over(next_round(rules, state)) else _BETWEEN
    if is_empty(side(state, state.player)):
        return _NO_MOVE
    if rules.game == LAM_WALADACH and total(state.board) <= FOUR:
        return _TOO_FEW
    return _VALID


@compiled
def _unpack(packed: Packed, states: States) -> None:
    for row in range(len(packed)):
        board = load(packed, row).board
        for hole in range(HOLES):
            states[row, hole] = count(board, hole)
        for field in range(STATE_SIZE - HOLES):
            states[row, HOLES + field] = packed[row, len(board) + field]


@compiled
def _largest(actions: Ints) -> int:
    """The largest action, with negative ones counting as huge."""
    largest = np.uint64(0)
    for row in range(len(actions)):
        largest = max(largest, np.uint64(actions[row]))
    return int(min(largest, np.uint64(HOLES)))
