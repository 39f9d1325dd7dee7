"""Runs the best-first minimax search, with one network call for all trees at each step.

Value output `k` is the logit of the mover winning more than `k` of the counters on the board.
"""

import numpy as np
import torch

from mancala_env.engine.rules import Rules
from mancala_env.engine.storage import ROUND, column
from mancala_env.search import Score
from mancala_env.search import minimax_tree as tree
from mancala_env.search.minimax_tree import Forest, Settings
from mancala_env.support.arrays import Floats, Ints, Packed

# The margin keeps a small say, so that the agent still makes progress when it is sure to win.
_OUTCOME_WEIGHT = 0.98


def decide(
    rules: Rules, score: Score, roots: Packed, simulations: int, stall_chance: float, breadth: float
) -> tuple[Floats, Ints]:
    """Play the last round of a game to win it, and earlier ones for counters.

    The search explores `breadth` times as much at the root, and that many times less below it.
    """
    settings = Settings(simulations, False, stall_chance, 1 / breadth, breadth)
    weights = np.where(column(roots, ROUND) == rules.rounds(), _OUTCOME_WEIGHT, 0)
    forest = tree.new_forest(rules, len(roots), simulations)
    values, _ = search(rules, score, forest, settings, roots, weights.astype(np.float32))
    return values, values.argmax(axis=1)


def search(
    rules: Rules, score: Score, forest: Forest, settings: Settings, roots: Packed, weights: Floats
) -> tuple[Floats, int]:
    """Grow one tree of `forest` from each of `roots` [B, 8].

    `weights` [B] say how much each tree cares for winning (1) over the margin (0). Returns each
    move's value [B, A], and how many moves the search played.
    """
    start, end = 0, tree.plant(rules, forest, settings, roots, weights)
    plain = tuple(forest), tuple(settings)
    while start < end:
        policy, values = score(forest.packed[forest.scored_nodes[start:end]])
        torch.sigmoid(torch.from_numpy(values), out=torch.from_numpy(forest.chances[start:end]))
        forest.policy[start:end] = policy
        start, end = end, tree.advance(rules, *plain, start, end)
    played = int((forest.trees["end"] - forest.trees["root"] - 1).sum())
    return tree.root_values(forest, settings), played
