"""The ladder of players that learn nothing: random, greedy, alphabeta, mcts and perfect."""

from typing import Any

import numpy as np

from mancala_env.agents.base import MAX_SIMULATIONS, PackedAgent, SimulatingAgent, best_actions
from mancala_env.engine import batched
from mancala_env.engine.storage import to_packed
from mancala_env.rules.game import Game
from mancala_env.search import alphabeta, rollouts
from mancala_env.solver.solve import MAX_NODES, node_limit, shared_solver
from mancala_env.support.arrays import Ints, Packed
from mancala_env.support.checks import whole_number
from mancala_env.support.errors import SolverLimitError

MAX_DEPTH = 32
LADDER = ("random", "greedy", "alphabeta:depth=6", "mcts:simulations=200", "perfect")
YARDSTICKS = LADDER[:3]
"""Those that stand in every table of grades."""


class RandomAgent(PackedAgent):
    """Any legal move, each as likely as another."""

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        return batched.random_actions(self.game.rules, packed, streams)


class GreedyAgent(PackedAgent):
    """The best margin after this move. Ties are broken at random."""

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        return best_actions(alphabeta.move_values(self.game.rules, packed, 1), streams)


class AlphaBetaAgent(PackedAgent):
    """The best margin after `depth` moves, whoever makes them. Ties are broken at random."""

    searches = True

    def __init__(self, game: Game, *, depth: int = 6, **common: Any) -> None:
        super().__init__(game, **common)
        self.depth = whole_number("depth", depth, 1, MAX_DEPTH)

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        return best_actions(alphabeta.move_values(self.game.rules, packed, self.depth), streams)


class MctsAgent(SimulatingAgent):
    """Upper-confidence tree search, with one random rollout of the round for each simulation."""

    def __init__(self, game: Game, *, simulations: int = 200, **common: Any) -> None:
        super().__init__(game, **common)
        self.simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        visits = rollouts.visit_counts(self.game.rules, packed, self.simulations, streams)
        return best_actions(visits, streams)


class PerfectAgent(PackedAgent):
    """The best margin under perfect play. Among equal moves, one that settles the round soonest."""

    knows_answers = True

    def __init__(self, game: Game, *, max_nodes: int = MAX_NODES, **common: Any) -> None:
        super().__init__(game, **common)
        self.max_nodes = node_limit(max_nodes)

    def prepare(self) -> None:
        """Solve the start of every round that this game can have."""
        try:
            shared_solver(self.game).margins(
                to_packed(self.game.rules.round_starts()), self.max_nodes
            )
        except SolverLimitError as error:
            raise SolverLimitError(f"perfect cannot play {self.game.title}. {error}") from None

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        solver = shared_solver(self.game)
        margins = solver.margins(packed, self.max_nodes)
        optimal = margins == margins.max(axis=1, keepdims=True)
        ranks = np.where(optimal, solver.progress(packed), -np.inf)
        return best_actions(ranks.astype(np.float32), streams)
