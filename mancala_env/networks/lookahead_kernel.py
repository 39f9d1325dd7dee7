"""`Lookahead.forward` and its gradients, compiled. It takes one tree at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mancala_env.arrays import Floats, Ints
from mancala_env.jit import compiled, inlined
from mancala_env.jit.lanes import LANES, Lanes, add_up, read, spread, where_above, write
from mancala_env.networks.tree import FIRST_NODE, LEAD, LINK, ROOT, WINDOWS

Nodes = NDArray[np.int16]
Table = tuple[NDArray[Any], Floats, tuple[int, int]]
"""The `patterns`, `scales` and `places` of a `Lookahead`."""

_POLICY = 2


class _Room(NamedTuple):
    """What is worked out for one tree, under each node's link.

    Attributes:
        childless: Whether the node has no children [2 + N].
        values: What the move to it is worth [2 + N, LANES].
        best: The highest value among its children, or 0 [2 + N, LANES].
    """

    childless: Ints
    values: Floats
    best: Floats


@compiled
def forward(nodes: Nodes, actions: int, table: Table) -> tuple[Floats, Floats]:
    """From [B, N, 6] to the best values [B, channels] and the logits [B, A]."""
    size, channels, room = len(nodes), table[0].shape[3], _new_room(nodes)
    best, policy = np.empty((size, channels), np.float32), np.zeros((size, actions), np.float32)
    for row in range(size):
        used = _survey(nodes[row], actions, room)
        for lane in range(0, channels, LANES):
            spoilt = _back_up(nodes[row, :used], actions, table, lane, room)
            write(best, row * channels + lane, read(room.best, ROOT * LANES) + spoilt)
            say = read(table[1], _POLICY * channels + lane) + spoilt
            for action in range(actions):
                value = read(room.values, (FIRST_NODE + action) * LANES)
                policy[row, action] += add_up(value * say)
    return best, policy


@compiled
def backward(
    nodes: Nodes, table: Table, of_best: Floats, of_policy: Floats
) -> tuple[Floats, Floats]:
    """The gradients of `patterns` and `scales`, from those of what `forward` gave."""
    actions, channels, zero = of_policy.shape[1], table[0].shape[3], spread(0)
    gradients = np.zeros(table[0].shape, np.float32), np.zeros(table[1].shape, np.float32)
    room = _new_room(nodes)
    unclaimed = np.zeros_like(room.best)  # The gradient of each `best`, until a child takes it.
    for row in range(len(nodes)):
        tree = nodes[row, : _survey(nodes[row], actions, room)]
        for lane in range(0, channels, LANES):
            _back_up(tree, actions, table, lane, room)
            write(unclaimed, ROOT * LANES, read(of_best, row * channels + lane))
            say = read(table[1], _POLICY * channels + lane)
            for place in range(len(tree)):
                own, parent = (FIRST_NODE + place) * LANES, abs(tree[place, LINK]) * LANES
                value, left = read(room.values, own), read(unclaimed, parent)
                share = where_above(read(room.best, parent), value, zero, left)
                write(unclaimed, parent, left - share)
                if place < actions:
                    logit = spread(of_policy[row, place])
                    _add(gradients[1], _POLICY * channels + lane, logit * value)
                    share = share + logit * say
                if add_up(share * share):  # Many nodes are on no channel's best line.
                    leaf = _is_leaf(place, actions, room)
                    share = _credit(tree[place], table, leaf, lane, share, gradients)
                write(unclaimed, own, share)
    return gradients


@compiled
def _new_room(nodes: Nodes) -> _Room:
    size = FIRST_NODE + nodes.shape[1]
    values, best = np.empty((size, LANES), np.float32), np.empty((size, LANES), np.float32)
    return _Room(np.empty(size, np.int64), values, best)


@inlined
def _survey(tree: Nodes, actions: int, room: _Room) -> int:
    """Find the childless nodes of a tree [N, 6]. Returns how many places it uses."""
    room.childless[0] = room.childless[ROOT] = 1
    for place in range(len(tree)):
        link = np.uint64(abs(tree[place, LINK]))
        if place >= actions and not link:
            return place
        if link >= FIRST_NODE + place:  # Compiled code checks no bounds.
            raise ValueError("The network's input does not end in a tree of moves.")
        room.childless[FIRST_NODE + place], room.childless[link] = 1, 0
    return len(tree)


@inlined
def _back_up(tree: Nodes, actions: int, table: Table, lane: int, room: _Room) -> Lanes:
    """Fill `room`, children first. Returns 0, or NaN if a maximum has hidden a bad value."""
    for link in range(FIRST_NODE + len(tree)):
        write(room.best, link * LANES, spread(0 if room.childless[link] else -np.inf))
    total = spread(0)
    for place in range(len(tree) - 1, -1, -1):
        node, own = tree[np.uint64(place)], (FIRST_NODE + place) * LANES
        value = _value(node, table, _is_leaf(place, actions, room), lane, read(room.best, own))
        write(room.values, own, value)
        best, total = read(room.best, abs(node[LINK]) * LANES), total + value
        write(room.best, abs(node[LINK]) * LANES, where_above(best, value, best, value))
    return total - total


@inlined
def _is_leaf(place: int, actions: int, room: _Room) -> int:
    return int(room.childless[np.uint64(FIRST_NODE + place)] & (place >= actions))


@inlined
def _value(node: Nodes, table: Table, leaf: int, lane: int, below: Lanes) -> Lanes:
    seen = read(table[0], _place(node, table, leaf, 0) + lane)
    for window in range(1, WINDOWS):
        seen = seen + read(table[0], _place(node, table, leaf, window) + lane)
    counter = read(table[1], leaf * table[0].shape[3] + lane)
    return spread(node[LEAD]) * counter + spread(np.sign(node[LINK])) * (seen + below)


@inlined
def _credit(
    node: Nodes, table: Table, leaf: int, lane: int, outer: Lanes, gradients: tuple[Floats, Floats]
) -> Lanes:
    """The backward pass of `_value`. Returns the gradient of `below`."""
    _add(gradients[1], leaf * table[0].shape[3] + lane, spread(node[LEAD]) * outer)
    inner = spread(np.sign(node[LINK])) * outer
    for window in range(WINDOWS):
        _add(gradients[0], _place(node, table, leaf, window) + lane, inner)
    return inner


@inlined
def _place(node: Nodes, table: Table, leaf: int, window: int) -> int:
    """Where the flat `patterns` have the channels for one window of a node's board."""
    _, _, size, channels = table[0].shape
    pattern = node[window] + node[(window + 1) % WINDOWS] * table[2][window % 2]
    return int(((leaf * WINDOWS + window) * size + (pattern & size - 1)) * channels)


@inlined
def _add(array: Floats, at: int, lanes: Lanes) -> None:
    write(array, at, read(array, at) + lanes)
