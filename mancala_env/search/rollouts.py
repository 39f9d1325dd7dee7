"""Monte Carlo tree search (UCT) with random rollouts to the end of the round."""

import numpy as np
from numpy.typing import NDArray

from mancala_env.engine.legality import is_legal
from mancala_env.engine.move import move
from mancala_env.engine.random_play import draw, random_action
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, holes_owned, is_over, margin
from mancala_env.engine.storage import load
from mancala_env.jit import compiled, heed_signals, inlined
from mancala_env.support.arrays import Floats, Ints, Packed

_EXPLORATION = np.sqrt(2)

_NODE = np.dtype(
    [
        ("parent", np.int32),
        ("first_child", np.int32),
        ("children", np.int32),
        ("action", np.int32),
        ("chooser", np.int32),  # Who made the move to this node. The total is theirs.
        ("visits", np.int32),
        ("total", np.float64),
    ],
    align=True,
)


def visit_counts(rules: Rules, packed: Packed, simulations: int, streams: Ints) -> Floats:
    """How often each move [B, A] was tried; minus infinity for illegal ones."""
    nodes = np.zeros(1 + (simulations + 1) * rules.actions(), _NODE)
    return _visit_counts(rules, packed, simulations, streams, nodes)


@compiled
def _visit_counts(
    rules: Rules, packed: Packed, simulations: int, streams: Ints, nodes: NDArray[np.void]
) -> Floats:
    counts = np.full((len(packed), rules.actions()), -np.inf, np.float32)
    for row in range(len(packed)):
        root = load(rules, packed, row)
        nodes[0]["visits"] = 0
        used = _expand(rules, nodes, 0, 1, root, streams, row)
        for number in range(simulations):
            if (row * simulations + number) % 8192 == 8191:
                heed_signals()
            used = _simulate(rules, nodes, used, root, streams, row)
        for child in range(1, 1 + nodes[0]["children"]):
            counts[row, nodes[child]["action"]] = nodes[child]["visits"]
    return counts


@inlined
def _simulate(
    rules: Rules, nodes: NDArray[np.void], used: int, state: State, streams: Ints, row: int
) -> int:
    """Walk down to a new node, play on at random, and credit the result. Returns the nodes used."""
    index = 0
    while not is_over(state) and (index == 0 or nodes[index]["visits"]):
        if not nodes[index]["children"]:
            used = _expand(rules, nodes, index, used, state, streams, row)
        index = _most_promising(nodes, index)
        state = move(rules, state, nodes[index]["action"])
    while not is_over(state):  # The stall rule bounds this loop.
        state = move(rules, state, random_action(rules, state, streams, row))
    # Only the last round is won or lost. In the others, counters become holes.
    lead = margin(state, 0)
    result = np.sign(lead) if state.round == rules.rounds() else lead / rules.counters()
    while index:
        nodes[index]["visits"] += 1
        nodes[index]["total"] += -result if nodes[index]["chooser"] else result
        index = nodes[index]["parent"]
    nodes[0]["visits"] += 1
    return used


@inlined
def _expand(
    rules: Rules,
    nodes: NDArray[np.void],
    index: int,
    used: int,
    state: State,
    streams: Ints,
    row: int,
) -> int:
    """Add a node's children, shuffled so that the order of first visits favours no hole."""
    first = used
    for action in range(holes_owned(state, state.player)):
        if is_legal(rules, state, action):
            child = nodes[used]
            child["parent"], child["chooser"] = index, state.player
            child["children"] = child["visits"] = child["total"] = 0
            other = nodes[first + draw(streams, row, used - first + 1)]
            child["action"] = other["action"]
            other["action"] = action
            used += 1
    nodes[index]["first_child"], nodes[index]["children"] = first, used - first
    return used


@inlined
def _most_promising(nodes: NDArray[np.void], index: int) -> int:
    first = int(nodes[index]["first_child"])
    log_visits = np.log(max(nodes[index]["visits"], 1))
    best, chosen = -np.inf, first
    for child in range(first, first + nodes[index]["children"]):
        visits = nodes[child]["visits"]
        if visits == 0:
            return child
        bound = nodes[child]["total"] / visits + _EXPLORATION * np.sqrt(log_visits / visits)
        if bound > best:
            best, chosen = bound, child
    return chosen
