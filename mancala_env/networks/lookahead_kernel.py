"""`Lookahead.forward` and its gradients, compiled. It takes one tree at a time.

Most of the time would go on waiting for rows of the pattern table, which is larger than a core's
cache. So each pass over a tree asks for the rows that the next pass will need.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mancala_env.jit import compiled, inlined
from mancala_env.jit.lanes import (
    LANES,
    LINE,
    Lanes,
    add_up,
    ask_for,
    read,
    spread,
    where_above,
    write,
)
from mancala_env.networks.tree import FIRST_NODE, LEAD, LINK, ROOT, WINDOWS
from mancala_env.support.arrays import Floats, Ints

Nodes = NDArray[np.int16]
Table = tuple[NDArray[Any], Floats, tuple[int, int]]
"""The `patterns`, `scales` and `places` of a `Lookahead`."""

_Gradients = tuple[Floats, Floats]

_POLICY = 2
_NODES_AHEAD = 8


class _Room(NamedTuple):
    """What is worked out for one tree. All but `rows` are indexed by each node's link.

    Attributes:
        childless: Whether the node has no children [2 + N].
        rows: Where the flat `patterns` have each window of its board [N, WINDOWS].
        values: What the move to it is worth, and then the gradient of that [(2 + N) * LANES].
        best: The highest value among its children, or 0 [(2 + N) * LANES].
    """

    childless: Ints
    rows: Ints
    values: Floats
    best: Floats


@compiled
def forward(nodes: Nodes, actions: int, table: Table) -> tuple[Floats, Floats]:
    """From [B, N, 6] to the best values [B, channels] and the logits [B, A]."""
    size, channels, room = len(nodes), table[0].shape[3], _new_room(nodes)
    best, policy = np.empty((size, channels), np.float32), np.zeros((size, actions), np.float32)
    for row in range(size):
        tree = nodes[row, : _survey(nodes[row], actions, room)]
        _find_rows(tree, actions, table, room)
        for lane in range(0, channels, LANES):
            spoilt = _back_up(tree, actions, table, lane, room)
            write(best, row * channels + lane, read(room.best, ROOT * LANES) + spoilt)
            say = read(table[1], _POLICY * channels + lane) + spoilt
            for action in range(actions):
                value = read(room.values, (FIRST_NODE + action) * LANES)
                policy[row, action] += add_up(value * say)
    return best, policy


@compiled
def backward(nodes: Nodes, table: Table, of_best: Floats, of_policy: Floats) -> _Gradients:
    """The gradients of `patterns` and `scales`, from those of what `forward` gave."""
    actions, channels, zero = of_policy.shape[1], table[0].shape[3], spread(0)
    patterns, scales, _ = table
    gradients = _aligned(patterns.size).reshape(patterns.shape), np.zeros_like(scales)
    room, reached = _new_room(nodes), np.empty(nodes.shape[1], np.int64)
    unclaimed = _aligned(room.best.size)  # The gradient of each `best`, until a child takes it.
    gradients[0].fill(0)
    unclaimed.fill(0)
    for row in range(len(nodes)):
        tree = nodes[row, : _survey(nodes[row], actions, room)]
        _find_rows(tree, actions, table, room)
        for lane in range(0, channels, LANES):
            _back_up(tree, actions, table, lane, room)
            write(unclaimed, ROOT * LANES, read(of_best, row * channels + lane))
            say, count = read(scales, _POLICY * channels + lane), 0
            for place in range(len(tree)):
                link = tree[np.uint64(place), LINK]
                own, parent = (FIRST_NODE + place) * LANES, abs(link) * LANES
                value, left = read(room.values, own), read(unclaimed, parent)
                share = where_above(read(room.best, parent), value, zero, left)
                write(unclaimed, parent, left - share)
                if place < actions:
                    logit = spread(of_policy[row, place])
                    _add(gradients[1], _POLICY * channels + lane, logit * value)
                    share = share + logit * say
                write(room.values, own, share)
                write(unclaimed, own, spread(np.sign(link)) * share)
                reached[np.uint64(count)] = place
                count += add_up(share * share) != 0  # Many nodes are on no channel's best line.
            _credit(tree, reached[:count], actions, lane, room, gradients)
    return gradients


@compiled
def _aligned(size: int) -> Floats:
    """Uninitialised room that begins on a line of the cache, so that no vector lies across two."""
    padded = np.empty(size + LINE, np.float32)
    start = -np.int64(padded.ctypes.data) % LINE // padded.itemsize
    return padded[start : start + size]


@compiled
def _new_room(nodes: Nodes) -> _Room:
    size = FIRST_NODE + nodes.shape[1]
    childless, rows = np.empty(size, np.int64), np.empty((nodes.shape[1], WINDOWS), np.int64)
    return _Room(childless, rows, _aligned(size * LANES), _aligned(size * LANES))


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
def _find_rows(tree: Nodes, actions: int, table: Table, room: _Room) -> None:
    _, _, size, channels = table[0].shape
    for place in range(len(tree) - 1, -1, -1):
        node, first = tree[np.uint64(place)], _is_leaf(place, actions, room) * WINDOWS
        for window in range(WINDOWS):
            pattern = node[window] + node[(window + 1) % WINDOWS] * table[2][window % 2]
            at = ((first + window) * size + (pattern & size - 1)) * channels
            room.rows[np.uint64(place), window] = at
            ask_for(table[0], at)


@inlined
def _back_up(tree: Nodes, actions: int, table: Table, lane: int, room: _Room) -> Lanes:
    """Fill `room`, children first. Returns 0, or NaN if a maximum has hidden a bad value."""
    for link in range(FIRST_NODE + len(tree)):
        write(room.best, link * LANES, spread(0 if room.childless[link] else -np.inf))
    total, channels = spread(0), table[0].shape[3]
    next_lane = min(lane + LANES, channels - LANES)
    for place in range(len(tree) - 1, -1, -1):
        node, own = tree[np.uint64(place)], FIRST_NODE + place
        rows = room.rows[np.uint64(place)]
        seen = read(table[0], rows[0] + lane)
        for window in range(1, WINDOWS):
            seen = seen + read(table[0], rows[window] + lane)
        for window in range(WINDOWS):
            ask_for(table[0], rows[window] + next_lane)
        counter = read(table[1], _is_leaf(place, actions, room) * channels + lane)
        seen = seen + read(room.best, own * LANES)
        value = spread(node[LEAD]) * counter + spread(np.sign(node[LINK])) * seen
        write(room.values, own * LANES, value)
        best, total = read(room.best, abs(node[LINK]) * LANES), total + value
        write(room.best, abs(node[LINK]) * LANES, where_above(best, value, best, value))
    return total - total


@inlined
def _is_leaf(place: int, actions: int, room: _Room) -> int:
    return int(room.childless[np.uint64(FIRST_NODE + place)] & (place >= actions))


@inlined
def _credit(
    tree: Nodes, places: Ints, actions: int, lane: int, room: _Room, gradients: _Gradients
) -> None:
    """Add to `gradients` what the nodes at `places` pass on, from their own in `room.values`."""
    of_patterns, of_scales = gradients
    for nth, place in enumerate(places):
        later = places[np.uint64(min(nth + _NODES_AHEAD, len(places) - 1))]
        for window in range(WINDOWS):
            ask_for(of_patterns, room.rows[np.uint64(later), window] + lane)
        node, share = tree[np.uint64(place)], read(room.values, (FIRST_NODE + place) * LANES)
        scale = _is_leaf(place, actions, room) * of_scales.shape[1] + lane
        _add(of_scales, scale, spread(node[LEAD]) * share)
        share = spread(np.sign(node[LINK])) * share
        for window in range(WINDOWS):
            _add(of_patterns, room.rows[np.uint64(place), window] + lane, share)


@inlined
def _add(array: Floats, at: int, lanes: Lanes) -> None:
    write(array, at, read(array, at) + lanes)
