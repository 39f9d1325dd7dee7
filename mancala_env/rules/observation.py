"""The one encoder of observations and action masks. `docs/observations.md` has it as tables."""

import itertools
from collections.abc import Callable

import numpy as np

from mancala_env.engine.legality import legal_actions
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import STALL, State, captured, is_over, margin, seen_by
from mancala_env.engine.storage import PLAYER, cell, column, get, load, new_columns
from mancala_env.jit import compiled, inlined, write_fractions, write_pair
from mancala_env.rules import description
from mancala_env.rules.description import AT_ONCE, describe_board, describe_moves
from mancala_env.support.arrays import Columns, Floats, Ints, Mask, Packed

OBSERVATION_VERSION = 0
OBSERVATIONS = ("counts", "one_hot", "preview")
"""Each begins with all of the one before it."""

_WIDEST_LEAD = 16


class Encoding:
    """One kind of observation of one game.

    Attributes:
        name: One of `OBSERVATIONS`.
        slices: Where each named part lies.
        size: F.
        high: The upper bounds [F]. The lower ones are 0.
    """

    def __init__(self, rules: Rules, name: str = "counts") -> None:
        self._rules, self.name = rules, name
        sizes = {"holes": 2 * rules.width(), "captured": 2, "quiet": 1, "my_turn": 1}
        bounds = {part: np.ones(size) for part, size in {**sizes, **rules.match_fields}.items()}
        if self.name != "counts":
            bounds["lead_level"] = np.ones(2 * _WIDEST_LEAD + 1)
            bounds |= description.board_bounds(rules)
        if self.name == "preview":
            bounds |= description.move_bounds(rules)
        edges = itertools.pairwise(itertools.accumulate(map(len, bounds.values()), initial=0))
        self.slices = dict(zip(bounds, itertools.starmap(slice, edges), strict=True))
        self.high: Floats = np.concatenate(list(bounds.values()), dtype=np.float32)
        self.size = len(self.high)
        self._counts = self.slices["lead_level"].start if name != "counts" else self.size

    def encode(self, packed: Packed, observers: Ints | None = None) -> tuple[Floats, Mask]:
        """New observations [B, F] and masks [B, A] for `observers` [B], by default the movers."""
        observers = column(packed, PLAYER) if observers is None else observers
        seen = np.empty((len(packed), self.size), np.float32)
        return seen, self.fill(packed, observers, seen)[0]

    def fill(self, packed: Packed, observers: Ints, seen: Floats) -> tuple[Mask, int]:
        """`encode` into `seen` [B, F]. Returns the masks, and the moves played for previews."""
        mask = np.empty((len(packed), self._rules.actions()), np.int8)
        _encode(self._rules, packed, observers, seen, mask)
        return mask, self.complete(packed, observers, seen)

    def complete(self, packed: Packed, observers: Ints, seen: Floats) -> int:
        """Fill what `encode_row` leaves of `seen` [B, F]. Returns the moves played to do so."""
        if self.name == "counts":
            return 0
        return self.add_details(self._rules, packed, observers, seen, self._counts)

    @property
    def add_details(self) -> Callable[[Rules, Packed, Ints, Floats, int], int]:
        """The compiled part of `complete`. Its last argument is the size of the counts."""
        return {"one_hot": _add_levels, "preview": _add_previews}.get(self.name, _add_nothing)


@compiled
def _encode(rules: Rules, packed: Packed, observers: Ints, observation: Floats, mask: Mask) -> None:
    for row in range(len(packed)):
        encode_row(rules, load(rules, packed, row), observers[row], observation, mask, row)


@inlined
def _add_nothing(_rules: Rules, _packed: Packed, _observers: Ints, _seen: Floats, _at: int) -> int:
    return 0


@compiled
def _add_levels(rules: Rules, packed: Packed, observers: Ints, seen: Floats, start: int) -> int:
    for row in range(len(packed)):
        state, line = load(rules, packed, row), seen[row, start:]
        for at in range(len(line)):
            line[at] = 0
        lead = max(min(margin(state, observers[row]), _WIDEST_LEAD), -_WIDEST_LEAD)
        line[_WIDEST_LEAD + lead] = 1
        describe_board(state, observers[row], line[2 * _WIDEST_LEAD + 1 :])
    return 0


@compiled
def _add_previews(rules: Rules, packed: Packed, observers: Ints, seen: Floats, start: int) -> int:
    played, moves = 0, seen.shape[1] - description.PER_MOVE * rules.actions()
    for first in range(0, len(packed), AT_ONCE):
        last = first + AT_ONCE
        part, seats, lines = packed[first:last].copy(), observers[first:last], seen[first:last]
        _add_levels(rules, part, seats, lines, start)
        for row in range(len(part)):
            if part[row, PLAYER] != seats[row]:  # Only the mover has moves to preview.
                part[row, 0] = part[row, 1] = 0
        played += describe_moves(rules, part, lines, moves - 1, moves)
    return played


@inlined
def encode_row(
    rules: Rules, state: State, observer: int, observation: Floats, mask: Mask, row: int
) -> None:
    """Write the "counts" to one row of `observation` [B, F], and fill that of `mask` [B, A].

    A single row needs no B.
    """
    _write(rules, state, observer, _as_bytes(rules, state, observer), observation, mask, row)


@compiled
def encode_block(
    rules: Rules, games: Columns, observation: Floats, mask: Mask, first: int, size: int
) -> None:
    """`encode_row` for the movers of `size` games, into the rows from `first`."""
    words = new_columns(5)
    for at in range(size):  # By itself, so that it runs on vector instructions.
        state = get(rules, games, at)
        low, high, numbers, legal_low, legal_high = _as_bytes(rules, state, state.player)
        words[cell(0, at)], words[cell(1, at)], words[cell(2, at)] = low, high, numbers
        words[cell(3, at)], words[cell(4, at)] = legal_low, legal_high
    for at in range(size):
        state, board = get(rules, games, at), (words[cell(0, at)], words[cell(1, at)])
        rest = words[cell(2, at)], words[cell(3, at)], words[cell(4, at)]
        _write(rules, state, state.player, board + rest, observation, mask, first + at)


@inlined
def _as_bytes(rules: Rules, state: State, observer: int) -> tuple[int, ...]:
    """A byte for each number: two rows of holes, the four after them, and two rows of the mask."""
    board = seen_by(state, observer)
    legal = legal_actions(rules, state)
    moves = state.player == observer
    score = captured(state, observer) | captured(state, 1 - observer) << 8
    numbers = score | state.quiet << 16 | (moves & (not is_over(state))) << 24
    return board.low, board.high, numbers, legal.low * moves, legal.high * moves


@inlined
def _write(
    rules: Rules,
    state: State,
    observer: int,
    words: tuple[int, ...],
    observation: Floats,
    mask: Mask,
    row: int,
) -> None:
    low, high, numbers, legal_low, legal_high = words
    width, at, counters = rules.width(), row * observation.shape[-1], np.float64(rules.counters())
    four = (counters, counters, counters, counters)
    # Each write covers what the one before it spilled.
    write_fractions(observation, at, low, four + four)
    if width > 4:
        write_fractions(observation, at + width, high, four + four)
    else:
        write_fractions(observation, at + width, high, four)
    write_fractions(observation, at + 2 * width, numbers, (counters, counters, float(STALL), 1.0))
    rules.observe_match(state, observer, observation, at + 2 * width + 4)
    for start in range(0, rules.actions(), width):
        word = legal_high if start else legal_low
        for pair in range((width + 1) // 2):
            hole = min(2 * pair, width - 2)
            write_pair(mask, row * rules.actions() + start + hole, word >> 8 * hole)
