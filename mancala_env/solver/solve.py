"""Exact values for Python callers."""

import functools
import threading

import numpy as np
from numpy.typing import ArrayLike

from mancala_env.engine.board import total
from mancala_env.engine.legality import is_legal
from mancala_env.engine.move import move
from mancala_env.engine.rules import WIDTHS, Rules
from mancala_env.engine.state import STALL, is_over
from mancala_env.engine.storage import BOARD, OWNED, column, load
from mancala_env.jit import compiled
from mancala_env.rules import packing
from mancala_env.rules.counting import refuse_in_trial
from mancala_env.rules.game import (
    Game,
    GameLike,
    as_game,
    describe,
    first_position,
    initial_packed,
    pack_position,
    round_rules,
)
from mancala_env.rules.position import Position
from mancala_env.solver import endgames
from mancala_env.solver.assumptions import why_unsolvable
from mancala_env.solver.endgames import HORIZON, index_of
from mancala_env.solver.search import UNKNOWN, Workspace, best_rows, new_workspace, solve_rows
from mancala_env.solver.table_cache import load_table
from mancala_env.solver.transpositions import new_memory
from mancala_env.support.advice import game_options
from mancala_env.support.arrays import Floats, Ints, Packed
from mancala_env.support.checks import whole_number
from mancala_env.support.errors import SolverLimitError

MAX_NODES = 100_000_000
"""The default limit on the positions searched for one answer: about two minutes."""

MEMORY_MB = 256


class Solver:
    """Solves rounds of one game in fixed memory, and remembers what it has proved."""

    def __init__(
        self, game: Game, *, memory_mb: int = MEMORY_MB, table_counters: int | None = None
    ) -> None:
        refuse_in_trial(game, "The solver")
        if table_counters is None:
            table_counters = endgames.table_counters(game.rules)
        self._game = game
        self._table_counters = table_counters
        self._memory = new_memory(memory_mb)
        self._workspaces: dict[int, Workspace] = {}
        self._lock = threading.Lock()

    @property
    def nodes(self) -> int:
        """The positions searched so far."""
        return sum(int(work.nodes[0]) for work in self._workspaces.values())

    def margins(self, packed: Packed, max_nodes: int = MAX_NODES, *, skip: bool = False) -> Floats:
        """Each move's final margin [B, A] for the mover; minus infinity where it is illegal.

        A row that takes more than `max_nodes` raises `SolverLimitError`, or with `skip` is NaN.
        """
        game, margins = self._game, np.empty((len(packed), self._game.num_actions), np.float32)
        if not skip and not _reaches(game, game.holes_per_row) and max_nodes <= MAX_NODES:
            start = initial_packed(game)
            if (packed[:, BOARD] == start[:, BOARD]).all(axis=1).any():
                raise _beyond(game, start, f"it takes more than {MAX_NODES:,} positions")
        with self._lock:
            for work, rows in self._by_split(packed):
                part, found = packed[rows], np.full((len(rows), game.num_actions), UNKNOWN)
                open_rows, done = [], 0
                while done < len(rows):
                    done += solve_rows(game.rules, work, part[done:], found[done:], max_nodes)
                    if done < len(rows):
                        if not skip:
                            cause = f"it is still open after {max_nodes:,} positions"
                            raise _beyond(game, part[done:], cause)
                        open_rows.append(done)
                        done += 1
                margins[rows] = np.where(found == UNKNOWN, -np.inf, found)
                margins[rows[open_rows]] = np.nan
        return margins

    def best(
        self,
        packed: Packed,
        lowest: Ints | int,
        highest: Ints | int,
        max_nodes: int = MAX_NODES,
        *,
        skip: bool = False,
    ) -> tuple[Floats, Ints]:
        """The mover's margin [B] and best action [B], far more cheaply than from `margins`.

        Only even margins from `lowest` to `highest` are told apart: a better one counts as
        `highest`, and a worse one gives `lowest - 2` and action -1. Ties go by `progress`, then to
        the lowest action. `max_nodes` and `skip` are as in `margins`.
        """
        order = np.argsort(-self.progress(packed), axis=1, kind="stable")
        found = np.empty((len(packed), 2), np.int64)
        found[:, 0], found[:, 1] = lowest, highest
        with self._lock:
            for work, rows in self._by_split(packed):
                part = found[rows]
                best_rows(self._game.rules, work, packed[rows], order[rows], part, max_nodes)
                found[rows] = part
        still_open = found[:, 0] == UNKNOWN
        if still_open.any() and not skip:
            cause = f"it is still open after {max_nodes:,} positions"
            raise _beyond(self._game, packed[still_open], cause)
        return np.where(still_open, np.nan, found[:, 0]).astype(np.float32), found[:, 1]

    def progress(self, packed: Packed) -> Ints:
        """A rank [B, A] for moves of equal value: the higher, the sooner the round is settled."""
        ranks = np.zeros((len(packed), self._game.num_actions), np.int64)
        with self._lock:
            for work, rows in self._by_split(packed):
                ranks[rows] = _progress(self._game.rules, work, packed[rows])
        return ranks

    def _by_split(self, packed: Packed) -> list[tuple[Workspace, Ints]]:
        width = self._game.holes_per_row
        if cause := why_unsolvable(self._game):
            raise SolverLimitError(f"The solver would get {describe(self._game)} wrong. {cause}")
        splits = width - np.abs(column(packed, OWNED) - width)
        return [(self._work(s), np.flatnonzero(splits == s)) for s in np.unique(splits).tolist()]

    def _work(self, split: int) -> Workspace:
        if split not in self._workspaces:
            table = load_table(self._game, split, self._table_counters)
            self._workspaces[split] = new_workspace(
                self._game.rules, table, self._table_counters, self._memory
            )
        return self._workspaces[split]


def shared_solver(game: Game) -> Solver:
    """This process's solver for `game`, and for every game that has the same rounds."""
    refuse_in_trial(game, "The solver")
    return _solver_for(round_rules(game))


_solver_for = functools.lru_cache(maxsize=4)(Solver)


def within_reach(game: Game) -> bool:
    """Whether the solver finishes the start of `game` within its default limit."""
    return _reaches(game, game.holes_per_row) and not why_unsolvable(round_rules(game))


def _reaches(game: Game, width: int) -> bool:
    per_hole = game.counters // (2 * game.holes_per_row)
    return per_hole <= game.rules.solver_reach.get(width, per_hole)


def solve(game: GameLike, position: Position, *, max_nodes: int = MAX_NODES) -> dict[int, int]:
    """For each legal action, the mover's final counters minus the opponent's in this round.

    Both players maximise their own counters from there on. Raises `SolverLimitError` rather than
    search more than `max_nodes` positions.
    """
    game = as_game(game)
    margins = shared_solver(game).margins(pack_position(game, position), node_limit(max_nodes))[0]
    return {action: int(margin) for action, margin in enumerate(margins) if margin > -np.inf}


def solve_batch(game: GameLike, states: ArrayLike, *, max_nodes: int = MAX_NODES) -> Floats:
    """`solve` for `states` [B, S]: margins [B, A], minus infinity where a move is illegal."""
    game = as_game(game)
    return shared_solver(game).margins(packing.pack(game.rules, states), node_limit(max_nodes))


def node_limit(max_nodes: object) -> int:
    """`max_nodes`, checked."""
    return whole_number("max_nodes", max_nodes, 1, 10**12)


def _beyond(game: Game, packed: Packed, cause: str) -> SolverLimitError:
    """The error for the first row of `packed`."""
    advice = "Raise max_nodes to search longer"
    smaller = [w for w in WIDTHS if w < game.holes_per_row and _reaches(game, w)]
    if smaller and not within_reach(game):
        per_hole, width = game.counters // (2 * game.holes_per_row), smaller[-1]
        board = game_options(holes_per_row=width, counters_per_hole=per_hole)
        advice += f", or take a smaller board: {board}"
    return SolverLimitError(
        f"Position '{first_position(game, packed).to_text()}' of {describe(game)} is beyond the "
        f"solver: {cause}. {advice}."
    )


@compiled
def _progress(rules: Rules, work: Workspace, packed: Packed) -> Ints:
    """Fewer counters left come first, then a shorter horizon. Neither depends on past searches."""
    ranks = np.zeros((len(packed), rules.actions()), np.int64)
    for row in range(len(packed)):
        state = load(rules, packed, row)
        for action in range(rules.actions()):
            if is_legal(rules, state, action):
                after = move(rules, state, action)
                in_table = not is_over(after) and total(after.board) <= work.table_counters
                horizon = np.int64(work.table[HORIZON, index_of(after)]) if in_table else 0
                ranks[row, action] = (rules.counters() - total(after.board)) * (STALL + 1) - horizon
    return ranks
