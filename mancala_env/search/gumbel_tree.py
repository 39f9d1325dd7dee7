"""The trees of the Gumbel search, compiled. The network is called from outside.

Values are kept as player 0's, and each node reads them by who moves in it. Depth plays no part:
extra moves and passes break the alternation.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mancala_env.arrays import Floats, Ints, Packed, PackedWord
from mancala_env.engine.board import count
from mancala_env.engine.legality import legal_actions
from mancala_env.engine.move import move
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import is_over, margin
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
        ("own", np.float32),  # The network's value, or the result.
        ("edge", np.int8),  # Which of its parent's leads here.
        ("sign", np.int8),  # Of the mover's values.
        ("legal", np.int8),  # How many moves there are to search: none once the round is decided.
    ],
    align=True,
)
# What lies below a move is summed here, so that choosing one touches no other node.
_EDGE = np.dtype(
    [
        ("action", np.int32),
        ("child", np.int32),
        ("visits", np.int32),
        ("total", np.float32),
        ("logit", np.float32),
        ("prior", np.float32),
    ]
)


class Forest(NamedTuple):
    """B trees with room for N nodes each. It is passed as a plain tuple, which is quicker.

    Attributes:
        nodes: [B * N], each tree's root first.
        edges: Each node's legal moves, at the start of its row [B * N, A].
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
        _open(rules, forest, index, logits[row], values[row])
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
    forest, scores = Forest(*arrays), np.empty(policy.shape[1], np.float32)
    policy.fill(0)
    values.fill(-np.inf)
    for tree in range(len(actions)):
        root = tree * (len(forest.nodes) // len(actions))
        edges, legal = forest.edges[root], forest.nodes[root]["legal"]
        most, _ = _complete(forest, root, scores)
        for at in range(legal):
            values[tree, edges[at]["action"]] = scores[at]
        actions[tree] = edges[_root_choice(forest, tree, root, most, scores)]["action"]
        _softmax(scores, legal)
        for at in range(legal):
            policy[tree, edges[at]["action"]] = scores[at]


@inlined
def _open(rules: Rules, forest: Forest, index: int, logits: Floats, value: float) -> None:
    """Give a node the network's scores. Overwrites `logits` [A]."""
    state, node, edges = load(rules, forest.packed, index), forest.nodes[index], forest.edges[index]
    is_legal, legal = legal_actions(rules, state), 0
    for action in range(rules.actions()):
        edges[legal]["action"], logits[legal] = action, logits[action]
        legal += count(is_legal, action)
    for at in range(legal):
        edge = edges[at]
        edge["child"], edge["visits"], edge["total"], edge["logit"] = _NONE, 0, 0, logits[at]
    _softmax(logits, legal)
    for at in range(legal):
        edges[at]["prior"] = max(logits[at], np.float32(1e-30))
    node["sign"], node["legal"] = 1 - 2 * state.player, legal
    node["own"] = node["sign"] * value
    _back_up(forest, index)


@inlined
def _back_up(forest: Forest, index: int) -> None:
    node = forest.nodes[index]
    value = node["own"]
    node["visits"] += 1
    while node["parent"] != _NONE:
        edge, node = forest.edges[node["parent"], node["edge"]], forest.nodes[node["parent"]]
        node["visits"] += 1
        edge["visits"] += 1
        edge["total"] += value


@inlined
def _descend(
    rules: Rules, forest: Forest, tree: int, root: int, visited: int, weight: float, scores: Floats
) -> int:
    """Walk down to a decided node, or to a new one."""
    index, at = root, _root_choice(forest, tree, root, visited, scores)
    while forest.edges[index, at]["child"] != _NONE:
        index = int(forest.edges[index, at]["child"])
        if not forest.nodes[index]["legal"]:
            return index
        at = _inner_choice(forest, index, scores)
    edge, child = forest.edges[index, at], root + int(forest.used[tree])
    state = move(rules, load(rules, forest.packed, index), int(edge["action"]))
    forest.used[tree] += 1
    edge["child"] = child
    store(forest.packed, child, state)
    node, lead = forest.nodes[child], margin(state, 0)
    decided = is_over(state) or 2 * max(state.captured0, state.captured1) > rules.counters()
    node["parent"], node["edge"], node["legal"] = index, at, not decided
    node["own"] = (1 - weight) * np.sign(lead) + weight * lead / rules.counters()
    return child


@inlined
def _complete(forest: Forest, index: int, values: Floats) -> tuple[int, float]:
    """Write the mover's completed Q-value of each edge. Returns the most visits, and the mix.

    An unvisited move gets a mix of the node's own value and, by their priors, the visited ones'.
    """
    node, edges = forest.nodes[index], forest.edges[index]
    most, mass, expected = 0, 0.0, 0.0
    for at in range(node["legal"]):
        edge = edges[at]
        values[at] = node["sign"] * edge["total"] / max(edge["visits"], 1)
        most = max(most, edge["visits"])
        mass += edge["prior"] * (edge["visits"] > 0)
        expected += edge["prior"] * values[at]
    searched = (node["visits"] - 1) * expected / mass if most else 0.0
    mixed = np.float32((node["sign"] * node["own"] + searched) / node["visits"])
    for at in range(node["legal"]):
        values[at] = values[at] if edges[at]["visits"] else mixed
    return most, float(mixed)


@inlined
def _improve(forest: Forest, index: int, scores: Floats) -> None:
    """Write the logits of a node's improved policy: its own, plus the stretched Q-values."""
    (most, mixed), legal = _complete(forest, index, scores), forest.nodes[index]["legal"]
    # An illegal move counts as unvisited in the range, as it does in mctx.
    low = high = mixed if legal < len(scores) else scores[0]
    for at in range(legal):
        low, high = min(low, scores[at]), max(high, scores[at])
    scale = (_C_VISIT + most) * _C_SCALE / max(high - low, _NARROWEST)
    for at in range(legal):
        scores[at] = forest.edges[index, at]["logit"] + scale * (scores[at] - low)


@inlined
def _root_choice(forest: Forest, tree: int, root: int, visited: int, scores: Floats) -> int:
    """Of the edges `visited` that often, the best with its noise. Leaves `_improve`'s scores."""
    _improve(forest, root, scores)
    best, chosen = -np.inf, 0
    for at in range(forest.nodes[root]["legal"]):
        edge = forest.edges[root, at]
        score = scores[at] + forest.noise[tree, edge["action"]]
        if (score > best) & (edge["visits"] == visited):
            best, chosen = score, at
    return chosen


@inlined
def _inner_choice(forest: Forest, index: int, scores: Floats) -> int:
    """The edge whose share of the visits is furthest behind its share of the improved policy."""
    node, best, chosen = forest.nodes[index], -np.inf, 0
    _improve(forest, index, scores)
    _softmax(scores, node["legal"])
    for at in range(node["legal"]):
        behind = scores[at] - forest.edges[index, at]["visits"] / node["visits"]
        if behind > best:
            best, chosen = behind, at
    return chosen


@inlined
def _softmax(logits: Floats, size: int) -> None:
    top, mass = np.float32(-np.inf), np.float32(0)
    for at in range(size):
        top = max(top, logits[at])
    for at in range(size):
        logits[at] = np.exp(logits[at] - top)
        mass += logits[at]
    for at in range(size):
        logits[at] /= mass
