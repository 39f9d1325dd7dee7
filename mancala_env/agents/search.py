"""Runs the compiled tree search, with one network call for all trees at each step."""

from typing import NamedTuple

import numpy as np
import torch

from mancala_env.agents import tree
from mancala_env.agents.features import feature_size, features
from mancala_env.agents.network import Network
from mancala_env.agents.tree import Forest, Settings
from mancala_env.arrays import Floats, Packed
from mancala_env.engine.rules import Rules

# On a CPU torch compiles a bfloat16 product afresh for each new shape, so we use few shapes.
_BFLOAT16_ROWS = 64


class Cost(NamedTuple):
    """What a search took: positions that the network scored, and moves that the rules played."""

    network_evals: int
    simulator_calls: int


def network_input(
    network: Network, rules: Rules, packed: Packed, multiple: int = 1
) -> tuple[torch.Tensor, int]:
    """Features [B, I] in the type and on the device of `network`, and the moves that they played.

    Rows of zeros bring B up to a `multiple`.
    """
    rows = -(-len(packed) // multiple) * multiple
    inputs = np.empty((rows, feature_size(rules)), np.float32)
    inputs[len(packed) :] = 0
    played = features(rules, packed, inputs[: len(packed)])
    return torch.from_numpy(inputs).to(network.stem.weight), played


@torch.inference_mode()
def search(
    network: Network,
    rules: Rules,
    forest: Forest,
    settings: Settings,
    roots: Packed,
    outcome_weights: Floats,
) -> Cost:
    """Grow one tree of `forest` from each of `roots` [B, 8].

    `outcome_weights` [B] say how much each tree cares for winning (1) over the margin (0).
    """
    multiple = _BFLOAT16_ROWS if network.stem.weight.dtype == torch.bfloat16 else 1
    chances, policy = torch.from_numpy(forest.chances), torch.from_numpy(forest.policy)
    start, end = 0, tree.plant(rules, forest, settings, roots, outcome_weights)
    played = 0
    while start < end:
        waiting = forest.packed[forest.scored_nodes[start:end]]
        inputs, moves = network_input(network, rules, waiting, multiple)
        prediction = network(inputs)
        chances[start:end].copy_(prediction.value[: end - start]).sigmoid_()
        policy[start:end] = prediction.policy[: end - start]
        played += moves
        start, end = end, tree.advance(rules, forest, settings, start, end)
    return Cost(end, played + int((forest.trees["end"] - forest.trees["root"] - 1).sum()))
