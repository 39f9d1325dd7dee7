"""Best-first minimax over many trees at once, compiled. The network is called from outside.

Each step walks every tree down to a position that has not been scored, has the network score all
of these in one batch, and backs the values up. Values are always player 0's, and each node takes
the maximum or the minimum by who moves in it. Depth plays no part: extra moves and passes break
the alternation.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mancala_env.engine.board import total
from mancala_env.engine.legality import is_legal
from mancala_env.engine.move import move
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, captured, holes_owned, is_over, margin, take_own_sides
from mancala_env.engine.storage import FIELDS, load, store
from mancala_env.jit import compiled, inlined
from mancala_env.support.arrays import Floats, Ints, Packed, PackedWord

UNSCORED = -1

POLICY_TEMPERATURE = 1.0
"""The policy head learns softmax(counters won / this), so its logits tell what a move costs."""

# A scored position's own estimate counts for this many visits beside what the search finds.
_OWN_VISITS = 1.5
# The network's errors on different moves are partly independent, so a second good move adds to the
# chance of a win: by this share of what full independence would give.
_SECOND_CHANCE = 0.3

NODE = np.dtype(
    [
        ("parent", np.int32),
        ("first_child", np.int32),
        ("children", np.int32),
        ("action", np.int32),
        ("score", np.int32),  # The row of Forest.chances that holds the network's answer.
        ("visits", np.int32),
        ("value", np.float32),
        ("own", np.float32),  # The value before any search below.
        ("stalled", np.float32),  # The value if play stalled here; NaN after a capture.
        ("prior", np.float32),
        ("sign", np.int8),  # Of the mover's values. Kept here so that walks touch only the nodes.
        ("settled", np.bool_),  # The value is certain, so there is nothing below to search.
    ],
    align=True,
)
TREE = np.dtype(
    [
        ("root", np.int32),
        ("end", np.int32),  # Nodes from root to here are in use.
        ("scored", np.int32),
        ("outcome_weight", np.float32),
    ],
    align=True,
)


class Settings(NamedTuple):
    """How to search.

    Attributes:
        budget: How many positions a tree may have scored, once its root's moves are.
        all_moves: Whether to score all of a position's moves together, as training targets need.
        stall_chance: The chance, as the network was taught it, that a quiet move ends the round.
        exploration: How much a little-visited move may be behind and still be searched.
        root_exploration: The same for the first move.
    """

    budget: int
    all_moves: bool
    stall_chance: float
    exploration: float
    root_exploration: float


class Forest(NamedTuple):
    """B trees with N nodes and S scored positions in all.

    Attributes:
        trees: `TREE` records [B].
        nodes: `NODE` records [N]. A node's children are side by side, after it.
        packed: Each node's position [N, 8].
        chances: For each scored position [S, counters], that its mover wins more than k counters.
        policy: For each scored position, the policy logits [S, A].
        scored_nodes: Which node each of those rows belongs to [S].
    """

    trees: NDArray[np.void]
    nodes: NDArray[np.void]
    packed: Packed
    chances: Floats
    policy: Floats
    scored_nodes: Ints


def nodes_per_tree(budget: int, num_actions: int) -> int:
    """Room for the children of every position that a tree may score."""
    return (budget + num_actions + 1) * num_actions


def new_forest(rules: Rules, size: int, budget: int) -> Forest:
    """Uninitialised room for `size` trees."""
    num_actions = rules.actions()
    nodes, scores = size * nodes_per_tree(budget, num_actions), size * (budget + num_actions)
    return Forest(
        np.empty(size, TREE),
        np.empty(nodes, NODE),
        np.empty((nodes, FIELDS), PackedWord),
        np.empty((scores, rules.counters()), np.float32),
        np.empty((scores, num_actions), np.float32),
        np.empty(scores, np.int64),
    )


@inlined
def _sign(player: int) -> int:
    return 1 - 2 * player


@inlined
def _utility(rules: Rules, outcome: float, final_margin: float, outcome_weight: float) -> float:
    return outcome_weight * outcome + (1 - outcome_weight) * final_margin / rules.counters()


@inlined
def _certain_value(rules: Rules, state: State, outcome_weight: float) -> float:
    lead = margin(state, 0)
    return _utility(rules, np.sign(lead), lead, outcome_weight)


@inlined
def _chance_of(chances: Floats, row: int, on_board: int, counters: float) -> float:
    """That the mover wins at least `counters`, which may lie between whole numbers."""
    whole = int(np.floor(counters))
    low = 1.0 if whole <= 0 else 0.0 if whole > on_board else chances[row, whole - 1]
    high = 1.0 if whole < 0 else 0.0 if whole >= on_board else chances[row, whole]
    return float(low + (high - low) * (counters - whole))


@inlined
def _predicted_value(
    rules: Rules,
    chances: Floats,
    row: int,
    state: State,
    share: float,
    regret: float,
    outcome_weight: float,
) -> float:
    """The value of `state` if its mover ends with `regret` counters fewer than predicted."""
    on_board, taken = total(state.board), captured(state, state.player)
    to_draw = rules.counters() // 2 - taken + regret
    outcome = (
        _chance_of(chances, row, on_board, to_draw)
        + _chance_of(chances, row, on_board, to_draw + 1)
        - 1
    )
    final_margin = 2 * (taken + max(share - regret, 0.0)) - rules.counters()
    return _sign(state.player) * _utility(rules, outcome, final_margin, outcome_weight)


@inlined
def _add_node(
    rules: Rules, forest: Forest, index: int, parent: int, action: int, state: State, weight: float
) -> None:
    store(forest.packed, index, state)
    node = forest.nodes[index]
    node["parent"], node["action"], node["score"] = parent, action, UNSCORED
    node["first_child"] = node["children"] = node["visits"] = 0
    node["prior"], node["sign"] = 1, _sign(state.player)
    node["value"] = node["own"] = _certain_value(rules, state, weight)
    node["stalled"] = (
        _certain_value(rules, take_own_sides(state), weight) if state.quiet else np.nan
    )
    decided = weight > 0 and max(state.captured0, state.captured1) > rules.counters() // 2
    node["settled"] = is_over(state) or decided


@inlined
def _add_children(rules: Rules, forest: Forest, tree_index: int, index: int) -> None:
    tree = forest.trees[tree_index]
    node = forest.nodes[index]
    state = load(rules, forest.packed, index)
    node["first_child"] = tree["end"]
    for action in range(holes_owned(state, state.player)):
        if is_legal(rules, state, action):
            after = move(rules, state, action)
            _add_node(rules, forest, tree["end"], index, action, after, tree["outcome_weight"])
            tree["end"] += 1
            node["children"] += 1


@inlined
def children_of(forest: Forest, index: int) -> range:
    """The nodes that a node's legal moves lead to."""
    first = forest.nodes[index]["first_child"]
    return range(first, first + forest.nodes[index]["children"])


@inlined
def move_value(forest: Forest, settings: Settings, parent: int, child: int) -> float:
    """What the move to `child` is worth to the player who makes it."""
    node = forest.nodes[child]
    value = float(node["value"])
    if not np.isnan(node["stalled"]):
        value += settings.stall_chance * (node["stalled"] - value)
    return float(forest.nodes[parent]["sign"] * value)


@inlined
def _back_up(forest: Forest, settings: Settings, tree_index: int, index: int) -> None:
    """Value a node afresh from its children, then each of its ancestors."""
    weight = forest.trees[tree_index]["outcome_weight"]
    while index >= 0:
        node, sign = forest.nodes[index], forest.nodes[index]["sign"]
        best, second, all_settled, won = -np.inf, -1.0, True, False
        for child in children_of(forest, index):
            below, value = forest.nodes[child], move_value(forest, settings, index, child)
            if below["score"] != UNSCORED:
                second = max(second, min(best, value))
            best = max(best, value)
            all_settled &= below["settled"]
            won |= below["settled"] and weight > 0 and sign * below["value"] > weight / 2
        node["settled"] = all_settled or won
        node["visits"] += 1
        if not node["settled"]:
            best += weight * _SECOND_CHANCE * (1 - best) * (1 + second) / 2
            best += (sign * node["own"] - best) * _OWN_VISITS / (_OWN_VISITS + node["visits"])
        node["value"] = sign * best
        index = node["parent"]


@inlined
def _descend(forest: Forest, settings: Settings, index: int) -> int:
    """Follow the most urgent moves from an unsettled node to one that has not been scored."""
    exploration = settings.root_exploration
    while forest.nodes[index]["children"]:
        reach = exploration * np.sqrt(forest.nodes[index]["visits"])
        best, chosen = -np.inf, index
        for child in children_of(forest, index):
            node = forest.nodes[child]
            if not node["settled"]:
                bonus = reach * node["prior"] / (1 + node["visits"])
                urgency = move_value(forest, settings, index, child) + bonus
                if chosen == index or urgency > best:  # The first always counts, even if NaN.
                    best, chosen = urgency, child
        index, exploration = chosen, settings.exploration
    return index


@inlined
def _take_score(
    rules: Rules, forest: Forest, settings: Settings, tree_index: int, index: int
) -> None:
    """Grow a node that has just been scored. The policy head prices its unscored children."""
    node, state = forest.nodes[index], load(rules, forest.packed, index)
    row, weight = node["score"], forest.trees[tree_index]["outcome_weight"]
    share, top, mass = 0.0, -np.inf, 0.0
    for counters in range(total(state.board)):
        share += forest.chances[row, counters]
    node["value"] = node["own"] = _predicted_value(
        rules, forest.chances, row, state, share, 0.0, weight
    )
    if settings.budget == 0:
        return
    _add_children(rules, forest, tree_index, index)
    for child in children_of(forest, index):
        top = max(top, forest.policy[row, forest.nodes[child]["action"]])
    for child in children_of(forest, index):
        below = forest.nodes[child]
        gap = top - forest.policy[row, below["action"]]
        below["prior"] = np.exp(-gap)
        mass += below["prior"]
        if not below["settled"]:
            # The test is false for NaN too.
            regret = gap * POLICY_TEMPERATURE if gap < rules.counters() else rules.counters()
            below["value"] = _predicted_value(
                rules, forest.chances, row, state, share, regret, weight
            )
    for child in children_of(forest, index):
        forest.nodes[child]["prior"] /= mass
    _back_up(forest, settings, tree_index, index)


@inlined
def _request(forest: Forest, tree_index: int, nodes: range, used: int) -> int:
    for index in nodes:
        if not forest.nodes[index]["settled"]:
            forest.nodes[index]["score"] = used
            forest.scored_nodes[used] = index
            forest.trees[tree_index]["scored"] += 1
            used += 1
    return used


@compiled
def plant(
    rules: Rules, forest: Forest, settings: Settings, roots: Packed, outcome_weights: Floats
) -> int:
    """Start a tree at each of `roots` [B, 8]. Returns how many positions now wait for a score."""
    room, used = len(forest.nodes) // len(forest.trees), 0
    for at in range(len(roots)):
        tree, root, state = forest.trees[at], at * room, load(rules, roots, at)
        # Once the outcome is decided, only the margin is left to play for.
        decided = max(state.captured0, state.captured1) > rules.counters() // 2
        tree["outcome_weight"] = 0 if decided else outcome_weights[at]
        tree["root"], tree["end"], tree["scored"] = root, root + 1, 0
        _add_node(rules, forest, root, -1, -1, state, tree["outcome_weight"])
        _add_children(rules, forest, at, root)
        for child in children_of(forest, root):
            forest.nodes[child]["prior"] = 1 / forest.nodes[root]["children"]
        _back_up(forest, settings, at, root)
        used = _request(forest, at, children_of(forest, root), used)
    return used


@compiled
def advance(
    rules: Rules, arrays: tuple[Any, ...], how: tuple[Any, ...], start: int, end: int
) -> int:
    """Take in the scores in rows `start` to `end`, and ask for more. Returns where those end.

    The `Forest` and the `Settings` come as plain tuples, which is quicker.
    """
    forest, settings = Forest(*arrays), Settings(*how)
    room, used = len(forest.nodes) // len(forest.trees), end
    for row in range(start, end):
        index = forest.scored_nodes[row]
        at = index // room
        tree = forest.trees[at]
        _take_score(rules, forest, settings, at, index)
        # A tree's rows are side by side. Going on after its last one finds it still in the cache.
        if row + 1 < end and forest.scored_nodes[row + 1] // room == at:
            continue
        if tree["scored"] < settings.budget and not forest.nodes[tree["root"]]["settled"]:
            leaf = _descend(forest, settings, tree["root"])
            wanted = range(leaf, leaf + 1)
            if settings.all_moves:
                wanted = children_of(forest, forest.nodes[leaf]["parent"])
            used = _request(forest, at, wanted, used)
    return used


@compiled
def root_values(forest: Forest, settings: Settings) -> Floats:
    """What each move at the roots is worth to its mover [B, A]; minus infinity if illegal."""
    values = np.full((len(forest.trees), forest.policy.shape[1]), -np.inf, np.float32)
    for at in range(len(forest.trees)):
        root = forest.trees[at]["root"]
        for child in children_of(forest, root):
            values[at, forest.nodes[child]["action"]] = move_value(forest, settings, root, child)
    return values
