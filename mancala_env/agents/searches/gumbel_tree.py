"""The trees of the Gumbel search, compiled. The network is called from outside.

Values are kept as player 0's, and each node reads them by who moves in it. Depth plays no part:
extra moves and passes break the alternation.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mancala_env.arrays import Floats, Ints, Packed, PackedWord
from mancala_env.engine.move import move
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import is_legal, is_over, margin
from mancala_env.engine.storage import FIELDS, load, store
from mancala_env.jit import compiled, heed_signals, inlined

# Q-values, stretched to lie from 0 to 1, count as logits times (_C_VISIT + most visits) * _C_SCALE.
_C_VISIT, _C_SCALE = 50, 0.1
_NARROWEST = 1e-8
_NONE = -1

_NODE = np.dtype(
    [
        ("parent", np.int32),
        ("visits", np.int32),
        ("total", np.float32),
        ("own", np.float32),  # The network's value, or the result.
        ("sign", np.int8),  # Of the mover's values.
        ("legal", np.int8),  # How many moves there are to search: none once the round is decided.
    ],
    align=True,
)
_EDGE = np.dtype([("child", np.int32), ("logit", np.float32), ("prior", np.float32)])


class Forest(NamedTuple):
    """B trees with room for N nodes each. It is passed as a plain tuple, which is quicker.

    Attributes:
        nodes: [B * N], each tree's root first.
        edges: Each node's moves [B * N, A]. An illegal one has a logit of minus infinity.
        packed: Each node's position [B * N, 8].
        noise: The Gumbel noise [B, A] at the roots.
        used: How many nodes each tree has [B].
        waiting: At its start, the nodes that the network must score next [B].
    """

    nodes: NDArray[np.void]
    edges: NDArray[np.void]
    packed: Packed
    noise: Floats
    used: Ints
    waiting: Ints


def new_forest(roots: Packed, noise: Floats, visits: int) -> Forest:
    """Trees at `roots` [B, 8], all waiting for a score, with room for that many `visits`."""
    size, first = len(roots) * (visits + 1), np.arange(len(roots)) * (visits + 1)
    nodes, packed = np.zeros(size, _NODE), np.empty((size, FIELDS), PackedWord)
    nodes["parent"][first], packed[first] = _NONE, roots
    edges = np.empty((size, noise.shape[1]), _EDGE)
    return Forest(nodes, edges, packed, noise, np.ones(len(roots), np.int64), first)


@compiled
def advance(
    rules: Rules,
    arrays: tuple[Any, ...],
    schedule: Ints,
    margin_weight: float,
    logits: Floats,
    values: Floats,
) -> int:
    """Take in the finite scores of the nodes that waited, and search on. Returns how many wait."""
    forest, waiting = Forest(*arrays), 0
    room, scores = schedule.shape[1] + 1, np.empty(rules.actions(), np.float32)
    for row in range(len(values)):
        index = forest.waiting[row]
        tree = index // room
        root = forest.nodes[tree * room]
        _open(rules, forest, index, logits, row, values[row])
        # A move that is forced needs no search.
        while root["visits"] < room and root["legal"] > 1:
            if root["visits"] % 65536 == 0:
                heed_signals()
            visited = schedule[root["legal"], root["visits"] - 1]
            index = _descend(rules, forest, tree, tree * room, visited, margin_weight, scores)
            if forest.nodes[index]["legal"]:
                forest.waiting[waiting] = index
                waiting += 1
                break
            _back_up(forest, index)
    return waiting


@compiled
def conclude(arrays: tuple[Any, ...], actions: Ints, policy: Floats, values: Floats) -> None:
    """Fill the arrays of a `Found`."""
    forest = Forest(*arrays)
    for tree in range(len(actions)):
        root = tree * (len(forest.nodes) // len(actions))
        most = _complete(forest, root, values[tree])
        actions[tree] = _root_choice(forest, tree, root, most, policy[tree])
        _softmax(policy[tree])
        for action in range(values.shape[1]):
            if forest.edges[root, action]["logit"] == -np.inf:
                values[tree, action] = -np.inf


@inlined
def _open(rules: Rules, forest: Forest, index: int, logits: Floats, row: int, value: float) -> None:
    """Give a node the network's scores."""
    state, node, edges = load(rules, forest.packed, index), forest.nodes[index], forest.edges[index]
    top, mass, legal = np.float32(-np.inf), np.float32(0), 0
    for action in range(rules.actions()):
        edges[action]["child"], edges[action]["logit"], edges[action]["prior"] = _NONE, -np.inf, 0
        if is_legal(state, action):
            edges[action]["logit"] = logits[row, action]
            top, legal = max(top, logits[row, action]), legal + 1
    for action in range(rules.actions()):
        if edges[action]["logit"] > -np.inf:
            edges[action]["prior"] = max(np.exp(edges[action]["logit"] - top), np.float32(1e-30))
            mass += edges[action]["prior"]
    for action in range(rules.actions()):
        edges[action]["prior"] /= mass
    node["sign"], node["legal"] = 1 - 2 * state.player, legal
    node["own"] = node["sign"] * value
    _back_up(forest, index)


@inlined
def _back_up(forest: Forest, index: int) -> None:
    value = forest.nodes[index]["own"]
    while index != _NONE:
        node = forest.nodes[index]
        node["visits"] += 1
        node["total"] += value
        index = node["parent"]


@inlined
def _descend(
    rules: Rules, forest: Forest, tree: int, root: int, visited: int, weight: float, scores: Floats
) -> int:
    """Walk down to a decided node, or to a new one."""
    index, action = root, _root_choice(forest, tree, root, visited, scores)
    while forest.edges[index, action]["child"] != _NONE:
        index = int(forest.edges[index, action]["child"])
        if not forest.nodes[index]["legal"]:
            return index
        action = _inner_choice(forest, index, scores)
    child, state = (
        root + int(forest.used[tree]),
        move(rules, load(rules, forest.packed, index), action),
    )
    forest.used[tree] += 1
    forest.edges[index, action]["child"] = child
    store(forest.packed, child, state)
    node, lead = forest.nodes[child], margin(state, 0)
    decided = is_over(state) or 2 * max(state.captured0, state.captured1) > rules.counters()
    node["parent"], node["legal"] = index, not decided
    node["own"] = (1 - weight) * np.sign(lead) + weight * lead / rules.counters()
    return child


@inlined
def _visits(forest: Forest, index: int, action: int) -> int:
    child = forest.edges[index, action]["child"]
    return 0 if child == _NONE else int(forest.nodes[child]["visits"])


@inlined
def _complete(forest: Forest, index: int, values: Floats) -> int:
    """Write the mover's completed Q-values [A] at a node. Returns the most visits of any move.

    An unvisited move gets a mix of the node's own value and, by their priors, the visited ones'.
    """
    node, edges = forest.nodes[index], forest.edges[index]
    most, mass, expected = 0, 0.0, 0.0
    for action in range(len(values)):
        if edges[action]["child"] != _NONE:
            child = forest.nodes[edges[action]["child"]]
            values[action] = node["sign"] * child["total"] / child["visits"]
            most = max(most, child["visits"])
            mass += edges[action]["prior"]
            expected += edges[action]["prior"] * values[action]
    searched = (node["visits"] - 1) * expected / mass if most else 0.0
    mixed = (node["sign"] * node["own"] + searched) / node["visits"]
    for action in range(len(values)):
        if edges[action]["child"] == _NONE:
            values[action] = mixed
    return most


@inlined
def _improve(forest: Forest, index: int, scores: Floats) -> None:
    """Write the logits [A] of a node's improved policy: its own, plus the stretched Q-values."""
    most, low, high = _complete(forest, index, scores), scores[0], scores[0]
    for value in scores:
        low, high = min(low, value), max(high, value)
    scale = (_C_VISIT + most) * _C_SCALE / max(high - low, _NARROWEST)
    for action in range(len(scores)):
        scores[action] = forest.edges[index, action]["logit"] + scale * (scores[action] - low)


@inlined
def _root_choice(forest: Forest, tree: int, root: int, visited: int, scores: Floats) -> int:
    """Of the moves `visited` that often, the best with its noise. Leaves `_improve`'s scores."""
    _improve(forest, root, scores)
    best, chosen = -np.inf, _NONE
    for action in range(len(scores)):
        score = scores[action] + forest.noise[tree, action]
        if score > best and _visits(forest, root, action) == visited:
            best, chosen = score, action
    return chosen


@inlined
def _inner_choice(forest: Forest, index: int, scores: Floats) -> int:
    """The move whose share of the visits is furthest behind its share of the improved policy."""
    _improve(forest, index, scores)
    _softmax(scores)
    best, chosen = -np.inf, _NONE
    for action in range(len(scores)):
        behind = scores[action] - _visits(forest, index, action) / forest.nodes[index]["visits"]
        if behind > best and forest.edges[index, action]["logit"] > -np.inf:
            best, chosen = behind, action
    return chosen


@inlined
def _softmax(logits: Floats) -> None:
    top, mass = np.float32(-np.inf), np.float32(0)
    for logit in logits:
        top = max(top, logit)
    for action in range(len(logits)):
        logits[action] = np.exp(logits[action] - top) if logits[action] > -np.inf else 0
        mass += logits[action]
    for action in range(len(logits)):
        logits[action] /= mass
