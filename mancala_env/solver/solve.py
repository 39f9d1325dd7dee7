"""Exact values for Python callers."""

import functools
import threading

import numpy as np
from numpy.typing import ArrayLike

from mancala_env.arrays import Floats, Ints, Packed
from mancala_env.checks import whole_number
from mancala_env.errors import SolverLimitError
from mancala_env.jit import compiled
from mancala_env.rules import packing
from mancala_env.rules.board import COUNTERS, ROW, total
from mancala_env.rules.game import Game, as_game, first_position, pack_position
from mancala_env.rules.kernel import LAM_WALADACH, move
from mancala_env.rules.position import Position
from mancala_env.rules.state import PACKED_OWNED, STALL, is_legal, is_over, load
from mancala_env.solver.endgames import HORIZON, index_of
from mancala_env.solver.search import UNKNOWN, Workspace, new_workspace, solve_rows
from mancala_env.solver.table_cache import load_table
from mancala_env.solver.transpositions import new_memory

MAX_NODES = 100_000_000
"""The default limit on the positions searched for one answer: about two minutes."""

MEMORY_MB = 256

# Compiled code cannot be interrupted, so it hands control back this often for Ctrl-C.
_NODES_PER_CALL = 3_000_000


class Solver:
    """Solves rounds of one game in fixed memory, and remembers what it has proved."""

    def __init__(
        self, game: Game, *, memory_mb: int = MEMORY_MB, table_counters: int | None = None
    ) -> None:
        if table_counters is None:
            # Lam Waladach's endings loop for up to 200 moves, which a search handles badly.
            table_counters = 12 if game.rules.game == LAM_WALADACH else 10
        self._game = game
        self._table_counters = table_counters
        self._memory = new_memory(memory_mb)
        self._workspaces: dict[int, Workspace] = {}
        self._lock = threading.Lock()

    @property
    def nodes(self) -> int:
        """The positions searched so far."""
        return sum(int(work.nodes[0]) for work in self._workspaces.values())

    def margins(self, packed: Packed, max_nodes: int = MAX_NODES) -> Floats:
        """Each move's final margin [B, A] for the mover; minus infinity where it is illegal."""
        margins = np.full((len(packed), self._game.num_actions), UNKNOWN)
        with self._lock:
            for work, rows in self._by_split(packed):
                margins[rows] = _solve(work, packed[rows], margins[rows], max_nodes)
        return np.where(margins == UNKNOWN, -np.inf, margins).astype(np.float32)

    def progress(self, packed: Packed) -> Ints:
        """A rank [B, A] for moves of equal value: the higher, the sooner the round is settled."""
        ranks = np.zeros((len(packed), self._game.num_actions), np.int64)
        with self._lock:
            for work, rows in self._by_split(packed):
                ranks[rows] = _progress(work, packed[rows], self._game.num_actions)
        return ranks

    def _by_split(self, packed: Packed) -> list[tuple[Workspace, Ints]]:
        splits = ROW - np.abs(packed[:, PACKED_OWNED] - ROW)
        return [(self._work(s), np.flatnonzero(splits == s)) for s in np.unique(splits).tolist()]

    def _work(self, split: int) -> Workspace:
        if split not in self._workspaces:
            table = load_table(self._game, split, self._table_counters)
            self._workspaces[split] = new_workspace(
                self._game.rules.game, table, self._table_counters, self._memory
            )
        return self._workspaces[split]


def shared_solver(game: Game) -> Solver:
    """This process's solver for `game`. Options do not change what a round is worth."""
    return _solver_named(game.name)


@functools.cache
def _solver_named(name: str) -> Solver:
    return Solver(Game(name))


def solve(game: Game | str, position: Position, *, max_nodes: int = MAX_NODES) -> dict[int, int]:
    """For each legal action, the mover's final counters minus the opponent's in this round.

    Both players maximise their own counters from there on. Raises `SolverLimitError` rather than
    search more than `max_nodes` positions.
    """
    game = as_game(game)
    margins = shared_solver(game).margins(pack_position(game, position), node_limit(max_nodes))[0]
    return {action: int(margin) for action, margin in enumerate(margins) if margin > -np.inf}


def solve_batch(game: Game | str, states: ArrayLike, *, max_nodes: int = MAX_NODES) -> Floats:
    """`solve` for `states` [B, 18]: margins [B, A], minus infinity where a move is illegal."""
    game = as_game(game)
    return shared_solver(game).margins(packing.pack(game.rules, states), node_limit(max_nodes))


def node_limit(max_nodes: object) -> int:
    """`max_nodes`, checked."""
    return whole_number("max_nodes", max_nodes, 1, 10**12)


def _solve(work: Workspace, packed: Packed, margins: Ints, max_nodes: int) -> Ints:
    done = spent_on_row = 0
    while done < len(packed):
        if spent_on_row >= max_nodes:
            raise SolverLimitError(
                f"Position '{first_position(packed[done:]).to_text()}' is beyond the solver: "
                f"it is still open after {max_nodes:,} positions. Raise max_nodes to search longer."
            )
        allowance = min(_NODES_PER_CALL, max_nodes - spent_on_row)
        solved = solve_rows(work, packed[done:], margins[done:], work.nodes[0] + allowance)
        done += solved
        spent_on_row = 0 if solved else spent_on_row + allowance
    return margins


@compiled
def _progress(work: Workspace, packed: Packed, num_actions: int) -> Ints:
    """Fewer counters left come first, then a shorter horizon. Neither depends on past searches."""
    ranks = np.zeros((len(packed), num_actions), np.int64)
    for row in range(len(packed)):
        state = load(packed, row)
        for action in range(num_actions):
            if is_legal(state, action):
                after = move(work.game, state, action)
                in_table = not is_over(after) and total(after.board) <= work.table_counters
                horizon = np.int64(work.table[HORIZON, index_of(after)]) if in_table else 0
                ranks[row, action] = (COUNTERS - total(after.board)) * (STALL + 1) - horizon
    return ranks
