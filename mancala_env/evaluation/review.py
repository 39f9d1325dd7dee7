"""The solver's view of whole games: the best line, and what each move of a record cost."""

from mancala_env.agents.baselines import PerfectAgent
from mancala_env.evaluation.exact import Mistake
from mancala_env.rules.game import Game
from mancala_env.rules.position import Position
from mancala_env.rules.trace import Trace
from mancala_env.solver.solve import MAX_NODES, solve

QUICK_NODES = 3_000_000
"""A limit for when somebody is waiting: a few seconds at most."""


def best_line(game: Game, position: Position, max_nodes: int = MAX_NODES) -> list[Trace]:
    """Perfect play by both sides, from `position` to the end of its round."""
    perfect = PerfectAgent(game, seed=0, max_nodes=max_nodes)
    line = [game.trace(position, perfect.act(position))]
    while line[-1].round_counts is None:
        line.append(game.trace(line[-1].after, perfect.act(line[-1].after)))
    return line


def find_mistake(game: Game, position: Position, action: int) -> Mistake | None:
    """What a legal move gave away, if anything. Raises `SolverLimitError` if slow to tell."""
    margins = solve(game, position, max_nodes=QUICK_NODES)
    best = max(margins, key=margins.__getitem__)
    if margins[action] == margins[best]:
        return None
    return Mistake(position, action, margins[action], best, margins[best])
