"""The trees of the Gumbel search, compiled. The network is called from outside.

Values are kept as player 0's, and each node reads them by who moves in it. Depth plays no part:
extra moves and passes break the alternation.

A block of trees is walked side by side, so that the processor can overlap their waits for memory:
the network has pushed them out of its cache. No tree depends on another.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mancala_env.engine.board import MAX_HOLES, count
from mancala_env.engine.legality import has_move, legal_actions
from mancala_env.engine.move import move
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, margin
from mancala_env.engine.storage import BLOCK, FIELDS, cell, get, load, put, store
from mancala_env.jit import compiled, heed_signals, inlined, on_stack, prefetch
from mancala_env.support.arrays import Columns, Floats, Ints, Packed, PackedWord

# Q-values, stretched to lie from 0 to 1, count as logits times (_C_VISIT + most visits) * _C_SCALE.
_C_VISIT, _C_SCALE = 50, 0.1
_NARROWEST = 1e-8
_NONE, _DECIDED = -1, -2
# For each tree of a block: the node and the edge at which its walk stands. Then a list of trees.
_AT_NODE, _AT_EDGE, _WALKING = range(3)
_WALKS, _LEAVES = (_WALKING + 1) * BLOCK, FIELDS * BLOCK
_GROUPS = MAX_HOLES + 1
_GROUPED = _GROUPS * BLOCK

_NODE = np.dtype(
    [
        ("first", np.uint64),  # Of its edges.
        ("edge", np.uint64),  # Which leads here. Roots share edge 0, which nobody reads.
        ("parent", np.uint32),  # A root is its own.
        ("visits", np.int32),
        ("own", np.float32),  # The network's value.
        ("sign", np.int8),  # Of the mover's values.
        ("legal", np.int8),  # How many edges it has.
    ],
    align=True,
)
# What lies below a move is summed here, so that choosing one touches no other node.
_EDGE = np.dtype(
    [
        ("action", np.int16),
        ("lead", np.int16),  # Of player 0, if the move decides the round. Then it has no node.
        ("child", np.int32),
        ("visits", np.int32),
        ("total", np.float32),
        ("logit", np.float32),
        ("prior", np.float32),
    ]
)
Record = Any

NODES, EDGES, MOVES = range(3)


class Forest(NamedTuple):
    """B trees with room for N nodes in all. It is passed as a plain tuple, which is quicker.

    Nodes and edges lie in the order of their making, with no gaps to waste the processor's cache.

    Attributes:
        nodes: [N], the roots first. The last ones in use wait for the network.
        edges: The nodes' legal moves [1 + N * A].
        packed: Each node's position [N, 8].
        noise: The Gumbel noise [B, A] at the roots.
        used: How many `NODES` and `EDGES` there are, and how many `MOVES` were played [3].
    """

    nodes: NDArray[np.void]
    edges: NDArray[np.void]
    packed: Packed
    noise: Floats
    used: Ints


def new_forest(roots: Packed, noise: Floats, visits: int) -> Forest:
    """Trees at `roots` [B, 8], all waiting for a score, with room for that many `visits`."""
    trees, size = len(roots), len(roots) * (visits + 1)
    nodes, packed = np.empty(size, _NODE), np.empty((size, FIELDS), PackedWord)
    nodes["parent"][:trees], nodes["edge"][:trees], packed[:trees] = np.arange(trees), 0, roots
    edges = np.empty(1 + size * noise.shape[1], _EDGE)
    edges[0] = 0
    return Forest(nodes, edges, packed, noise, np.array([trees, 1, 0], np.int64))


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
    forest, scores = Forest(*arrays), np.empty(rules.actions(), np.float32)
    before, walks, leaves = forest.used[NODES], on_stack(_WALKS), on_stack(_LEAVES)
    results = np.empty(BLOCK, np.float32)
    for start in range(0, len(values), BLOCK):
        size, first = min(len(values) - start, BLOCK), before - len(values) + start
        for row in range(size):
            at = start + row
            results[row] = _open(rules, forest, first + row, logits[at], values[at])
            walks[cell(_AT_NODE, row)], walks[cell(_WALKING, row)] = first + row, row
        busy, passes = size, 0
        while busy:
            _back_up(forest, walks, busy, results)
            busy = _with_budget(forest, walks, busy, schedule.shape[1])
            _descend(forest, schedule, walks, busy, scores)
            busy = _play(rules, forest, walks, busy, margin_weight, leaves, results)
            passes += 1
            if passes % 4096 == 0:
                heed_signals()
        for row in range(size):
            if walks[cell(_AT_EDGE, row)] != _NONE:
                _grow(forest, walks, row, get(rules, leaves, row))
    return int(forest.used[NODES] - before)


@compiled
def conclude(arrays: tuple[Any, ...], actions: Ints, policy: Floats, values: Floats) -> None:
    """Fill the arrays of a `Found`."""
    forest, scores = Forest(*arrays), np.empty(policy.shape[1], np.float32)
    policy.fill(0)
    values.fill(-np.inf)
    for tree in range(len(actions)):
        root = forest.nodes[tree]
        edges = forest.edges[root["first"] :]
        most, _ = _complete(forest, root, scores)
        for at in range(root["legal"]):
            values[tree, edges[at]["action"]] = scores[at]
        actions[tree] = edges[_root_choice(forest, root, most, scores)]["action"]
        _softmax(scores, root["legal"])
        for at in range(root["legal"]):
            policy[tree, edges[at]["action"]] = scores[at]


@inlined
def _node(forest: Forest, walks: Columns, row: int) -> Record:
    return forest.nodes[np.uint64(walks[cell(_AT_NODE, row)])]


@inlined
def _edge(forest: Forest, node: Record, at: int) -> Record:
    return forest.edges[node["first"] + np.uint64(at)]


@inlined
def _open(rules: Rules, forest: Forest, index: int, logits: Floats, value: float) -> float:
    """Give a node the network's scores, and return its value. Overwrites `logits` [A]."""
    state, node = load(rules, forest.packed, index), forest.nodes[index]
    is_legal, legal, node["first"] = legal_actions(rules, state), 0, forest.used[EDGES]
    for action in range(rules.actions()):
        _edge(forest, node, legal)["action"], logits[np.uint64(legal)] = action, logits[action]
        legal += count(is_legal, action)
    forest.used[EDGES] += legal
    for at in range(legal):
        edge = _edge(forest, node, at)
        edge["child"], edge["visits"], edge["total"], edge["logit"] = _NONE, 0, 0, logits[at]
    _softmax(logits, legal)
    for at in range(legal):
        _edge(forest, node, at)["prior"] = max(logits[at], np.float32(1e-30))
    node["sign"], node["legal"], node["visits"] = 1 - 2 * state.player, legal, 0
    node["own"] = node["sign"] * value
    return float(node["own"])


@inlined
def _back_up(forest: Forest, walks: Columns, busy: int, results: Floats) -> None:
    """Take `busy` walks, level by level, up to their roots, adding their `results` [BLOCK]."""
    rows = on_stack(BLOCK)
    for at in range(busy):
        rows[at] = walks[cell(_WALKING, at)]
    while busy:
        climbing, busy = busy, 0
        for at in range(climbing):
            prefetch(forest.edges, _node(forest, walks, rows[at])["edge"])
        for at in range(climbing):
            rows[np.uint64(busy)] = row = rows[at]
            index = walks[cell(_AT_NODE, row)]
            node = forest.nodes[np.uint64(index)]
            node["visits"] += 1
            _add(forest.edges[node["edge"]], results[np.uint64(row)])
            walks[cell(_AT_NODE, row)] = node["parent"]
            busy += index >= len(forest.noise)


@inlined
def _add(edge: Record, result: float) -> None:
    edge["visits"] += 1
    edge["total"] += result


@inlined
def _with_budget(forest: Forest, walks: Columns, busy: int, visits: int) -> int:
    """Of `busy` walks at their roots, keep those that have `visits` left, and count them."""
    kept = 0
    for at in range(busy):
        walks[cell(_WALKING, kept)] = row = walks[cell(_WALKING, at)]
        root, walks[cell(_AT_EDGE, row)] = _node(forest, walks, row), _NONE
        # A move that is forced needs no search.
        kept += (root["visits"] <= visits) & (root["legal"] > 1)
    return kept


@inlined
def _descend(forest: Forest, schedule: Ints, walks: Columns, busy: int, scores: Floats) -> None:
    """Take `busy` walks, level by level, from their roots to edges that lead to no node."""
    rows, groups, sizes = on_stack(BLOCK), on_stack(_GROUPED), on_stack(_GROUPS)
    for at in range(busy):
        rows[at] = walks[cell(_WALKING, at)]
    while busy:
        # Nodes with equally many edges go together, so that no loop's end is mispredicted.
        for legal in range(_GROUPS):
            sizes[legal] = 0
        for at in range(busy):
            node = _node(forest, walks, rows[at])
            legal = node["legal"]
            for ahead in range(0, 6, 2):  # The cache lines of a usual node's edges.
                prefetch(forest.edges, int(np.int64(node["first"])) + ahead)
            groups[cell(legal, sizes[legal])] = rows[at]
            sizes[legal] += 1
        busy = 0
        for legal in range(_GROUPS):
            for at in range(sizes[legal]):
                rows[np.uint64(busy)] = row = groups[cell(legal, at)]
                index = walks[cell(_AT_NODE, row)]
                node = forest.nodes[np.uint64(index)]
                if index < len(forest.noise):
                    chosen = _root_choice(forest, node, schedule[legal, node["visits"] - 1], scores)
                else:
                    chosen = _inner_choice(forest, node, scores)
                child = _edge(forest, node, chosen)["child"]
                walks[cell(_AT_EDGE, row)] = np.int64(node["first"]) + chosen
                walks[cell(_AT_NODE, row)] = max(index, child)  # A child is made after its parent.
                busy += child >= 0
                prefetch(forest.packed, FIELDS * index * (child == _NONE))


@inlined
def _play(
    rules: Rules,
    forest: Forest,
    walks: Columns,
    busy: int,
    weight: float,
    leaves: Columns,
    results: Floats,
) -> int:
    """Make the last moves of `busy` walks, into `leaves`. Returns how many decide the round.

    Those need no network, so they get their `results` here and walk on.
    """
    kept = 0
    for at in range(busy):
        walks[cell(_WALKING, kept)] = row = walks[cell(_WALKING, at)]
        index, edge = walks[cell(_AT_NODE, row)], forest.edges[walks[cell(_AT_EDGE, row)]]
        if edge["child"] == _NONE:
            state = move(rules, load(rules, forest.packed, index), int(edge["action"]))
            forest.used[MOVES] += 1
            put(leaves, row, state)
            won = 2 * max(state.captured0, state.captured1) > rules.counters()
            if won or not has_move(rules, state):
                edge["child"], edge["lead"] = _DECIDED, margin(state, 0)
        if edge["child"] == _DECIDED:
            lead = int(edge["lead"])
            results[row] = (1 - weight) * np.sign(lead) + weight * lead / rules.counters()
            _add(edge, results[row])
            kept += 1
    return kept


@inlined
def _grow(forest: Forest, walks: Columns, row: int, state: State) -> None:
    """Add a node where one walk stands, to wait for the network."""
    index, node = forest.used[NODES], forest.nodes[forest.used[NODES]]
    node["parent"], node["edge"] = walks[cell(_AT_NODE, row)], walks[cell(_AT_EDGE, row)]
    forest.edges[node["edge"]]["child"] = index
    store(forest.packed, index, state)
    forest.used[NODES] += 1


@inlined
def _complete(forest: Forest, node: Record, values: Floats) -> tuple[int, float]:
    """Write the mover's completed Q-value of each edge. Returns the most visits, and the mix.

    An unvisited move gets a mix of the node's own value and, by their priors, the visited ones'.
    """
    most, mass, expected = 0, 0.0, 0.0
    for at in range(node["legal"]):
        edge = _edge(forest, node, at)
        values[at] = node["sign"] * edge["total"] / max(edge["visits"], 1)
        most = max(most, edge["visits"])
        mass += edge["prior"] * (edge["visits"] > 0)
        expected += edge["prior"] * values[at]
    searched = (node["visits"] - 1) * expected / mass if most else 0.0
    mixed = np.float32((node["sign"] * node["own"] + searched) / node["visits"])
    for at in range(node["legal"]):
        values[at] = values[at] if _edge(forest, node, at)["visits"] else mixed
    return most, float(mixed)


@inlined
def _improve(forest: Forest, node: Record, scores: Floats) -> None:
    """Write the logits of a node's improved policy: its own, plus the stretched Q-values."""
    (most, mixed), legal = _complete(forest, node, scores), node["legal"]
    # An illegal move counts as unvisited in the range, as it does in mctx.
    low = high = mixed if legal < len(scores) else scores[0]
    for at in range(legal):
        low, high = min(low, scores[at]), max(high, scores[at])
    scale = (_C_VISIT + most) * _C_SCALE / max(high - low, _NARROWEST)
    for at in range(legal):
        scores[at] = _edge(forest, node, at)["logit"] + scale * (scores[at] - low)


@inlined
def _root_choice(forest: Forest, root: Record, visited: int, scores: Floats) -> int:
    """Of the edges `visited` that often, the best with its noise. Leaves `_improve`'s scores."""
    _improve(forest, root, scores)
    best, chosen = -np.inf, 0
    for at in range(root["legal"]):
        edge = _edge(forest, root, at)
        score = scores[at] + forest.noise[root["parent"], edge["action"]]
        if (score > best) & (edge["visits"] == visited):
            best, chosen = score, at
    return chosen


@inlined
def _inner_choice(forest: Forest, node: Record, scores: Floats) -> int:
    """The edge whose share of the visits is furthest behind its share of the improved policy."""
    best, chosen = -np.inf, 0
    if node["visits"] == 1 or node["legal"] == 1:  # The search cannot improve on the prior.
        for at in range(node["legal"]):
            scores[at] = _edge(forest, node, at)["prior"]
    else:
        _improve(forest, node, scores)
        _softmax(scores, node["legal"])
    for at in range(node["legal"]):
        behind = scores[at] - _edge(forest, node, at)["visits"] / node["visits"]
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
