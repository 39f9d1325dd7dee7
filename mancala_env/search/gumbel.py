"""Runs Gumbel AlphaZero's search (Danihelka et al. 2022), one network call for all trees a step.

The tanh of the one value output is the mover's expected result in this round, from -1 to 1.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from mancala_env.engine.rules import Rules
from mancala_env.search import Score
from mancala_env.search import gumbel_tree as tree
from mancala_env.support.arrays import Floats, Ints, Packed

# In play the margin keeps a small say, so that a round that is decided is still played well.
_MARGIN_WEIGHT = 0.02


class Found(NamedTuple):
    """What a search found for the movers.

    Attributes:
        actions: The moves [B] that sequential halving left.
        policy: The improved policy [B, A], from the completed Q-values.
        values: The completed Q-values [B, A]; minus infinity if illegal.
        played: How many moves the search played.
    """

    actions: Ints
    policy: Floats
    values: Floats
    played: int


def decide(
    rules: Rules, score: Score, roots: Packed, simulations: int, prior_weight: float
) -> tuple[Floats, Ints]:
    """Search without noise. With 0 `simulations` that is the policy head's first choice.

    The logits count by `prior_weight`. With no noise, they would overrule the values.
    """

    def softened(packed: Packed) -> tuple[Floats, Floats]:
        logits, values = score(packed)
        return prior_weight * logits, values

    noise = np.zeros((len(roots), rules.actions()), np.float32)
    found = search(rules, softened, roots, simulations, noise, _MARGIN_WEIGHT)
    return found.values, found.actions


def search(
    rules: Rules,
    score: Score,
    roots: Packed,
    simulations: int,
    noise: Floats,
    margin_weight: float = 0.0,
) -> Found:
    """Search from `roots` [B, 8] with Gumbel `noise` [B, A], scoring at most `simulations`.

    The root is one of those positions, and is always scored.
    """
    visits = max(simulations - 1, 0)
    forest = tree.new_forest(roots, noise, visits)
    settings = (_schedule(rules.actions(), visits), margin_weight)
    waiting = len(roots)
    while waiting:
        used = forest.used[tree.NODES]
        policy, value = score(forest.packed[used - waiting : used].copy())
        scores = (policy.copy(), np.tanh(value[:, 0]))
        waiting = tree.advance(rules, tuple(forest), *settings, *scores)
    found = np.empty(len(roots), np.int64), np.empty_like(noise), np.empty_like(noise)
    tree.conclude(tuple(forest), *found)
    return Found(*found, int(forest.used[tree.MOVES]))


@functools.lru_cache(maxsize=8)
def _schedule(actions: int, visits: int) -> Ints:
    """Sequential halving, for each number of legal moves [A + 1, visits].

    Each visit goes to the best of the moves that have been visited this often. The budget is shared
    evenly among phases, and each phase keeps the better half of the moves, or the last two.
    """
    schedule = np.zeros((actions + 1, visits), np.int64)
    for legal in range(2, actions + 1):
        phases, left, done, sweeps = math.ceil(math.log2(legal)), legal, 0, 0
        while done < visits:
            more = max(visits // (phases * left), 1)
            phase = np.arange(sweeps, sweeps + more).repeat(left)[: visits - done]
            schedule[legal, done : done + len(phase)] = phase
            left, done, sweeps = max(left // 2, 2), done + len(phase), sweeps + more
    return schedule
