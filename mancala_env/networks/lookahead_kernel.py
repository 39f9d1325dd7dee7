"""`Lookahead.forward` and its gradients, compiled. It skips illegal moves and stores no tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mancala_env.arrays import Floats
from mancala_env.jit import compiled, inlined
from mancala_env.jit.lanes import LANES, Lanes, add_up, read, spread, where_above, write
from mancala_env.networks.features import LEAD, SIGN, WINDOWS

Nodes = NDArray[np.int16]
Table = tuple[NDArray[Any], Floats, tuple[int, int]]
"""The `patterns`, `scales` and `places` of a `Lookahead`."""

_MOVE, _REPLY, _POLICY = range(3)


@compiled
def forward(nodes: Nodes, table: Table) -> tuple[Floats, Floats]:
    """From [B, A, 1 + A, 6] to the best values [B, channels] and the logits [B, A]."""
    size, actions, channels = len(nodes), nodes.shape[1], table[0].shape[3]
    best, policy = np.empty((size, channels), np.float32), np.zeros((size, actions), np.float32)
    for row in range(size):
        for lane in range(0, channels, LANES):
            top, say = spread(-np.inf), read(table[1], _POLICY * channels + lane)
            total = spread(0)
            for action in range(actions):
                if nodes[row, action, 0, SIGN]:
                    value = _move_value(nodes[row, action], table, lane)[0]
                    top, total = where_above(top, value, top, value), total + value
                    policy[row, action] += add_up(value * say)
            top = where_above(top, spread(-np.inf), top, spread(0))
            write(best, row * channels + lane, _spoilt_by(total, top))
    return best, policy


@compiled
def backward(
    nodes: Nodes, table: Table, of_best: Floats, of_policy: Floats
) -> tuple[Floats, Floats]:
    """The gradients of `patterns` and `scales`, from those of what `forward` gave."""
    actions, channels, zero = nodes.shape[1], table[0].shape[3], spread(0)
    gradients = np.zeros(table[0].shape, np.float32), np.zeros(table[1].shape, np.float32)
    values, replies = np.empty((2, actions, LANES), np.float32)
    for row in range(len(nodes)):
        for lane in range(0, channels, LANES):
            top, say = spread(-np.inf), read(table[1], _POLICY * channels + lane)
            for action in range(actions):
                if nodes[row, action, 0, SIGN]:
                    value, reply = _move_value(nodes[row, action], table, lane)
                    top = where_above(top, value, top, value)
                    write(values, action * LANES, value)
                    write(replies, action * LANES, reply)
            unclaimed = read(of_best, row * channels + lane)
            for action in range(actions):
                if nodes[row, action, 0, SIGN]:
                    value, logit = read(values, action * LANES), spread(of_policy[row, action])
                    _add(gradients[1], _POLICY * channels + lane, logit * value)
                    share = where_above(top, value, zero, unclaimed)
                    unclaimed = unclaimed - share
                    reply = read(replies, action * LANES)
                    _credit_move(
                        nodes[row, action], table, lane, reply, share + logit * say, gradients
                    )
    return gradients


@inlined
def _move_value(branch: Nodes, table: Table, lane: int) -> tuple[Lanes, Lanes]:
    """The value of a move [1 + A, 6], and of the best reply to it."""
    best, total = spread(-np.inf if branch[1, SIGN] else 0), spread(0)
    for reply in range(1, len(branch)):
        if not branch[reply, SIGN]:
            break
        value = _value(branch[reply], table, _REPLY, lane, spread(0))
        best, total = where_above(best, value, best, value), total + value
    return _value(branch[0], table, _MOVE, lane, _spoilt_by(total, best)), best


@inlined
def _spoilt_by(total: Lanes, best: Lanes) -> Lanes:
    """`best`, or NaN if the `total` of its rivals is not finite. A maximum would hide that."""
    return best + (total - total)


@inlined
def _value(node: Nodes, table: Table, ply: int, lane: int, below: Lanes) -> Lanes:
    for window in range(WINDOWS):
        below = below + read(table[0], _place(node, table, ply, window) + lane)
    counter = read(table[1], ply * table[0].shape[3] + lane)
    return spread(node[LEAD]) * counter + spread(node[SIGN]) * below


@inlined
def _credit_move(
    branch: Nodes,
    table: Table,
    lane: int,
    best: Lanes,
    outer: Lanes,
    gradients: tuple[Floats, Floats],
) -> None:
    """Pass the `outer` gradient of a move's value to the move, and to its first `best` reply."""
    unclaimed, zero = _credit(branch[0], table, _MOVE, lane, outer, gradients), spread(0)
    for reply in range(1, len(branch)):
        if not branch[reply, SIGN]:
            break
        share = where_above(best, _value(branch[reply], table, _REPLY, lane, zero), zero, unclaimed)
        unclaimed = unclaimed - share
        _credit(branch[reply], table, _REPLY, lane, share, gradients)


@inlined
def _credit(
    node: Nodes, table: Table, ply: int, lane: int, outer: Lanes, gradients: tuple[Floats, Floats]
) -> Lanes:
    """The backward pass of `_value`. Returns the gradient of `below`."""
    _add(gradients[1], ply * table[0].shape[3] + lane, spread(node[LEAD]) * outer)
    inner = spread(node[SIGN]) * outer
    for window in range(WINDOWS):
        _add(gradients[0], _place(node, table, ply, window) + lane, inner)
    return inner


@inlined
def _place(node: Nodes, table: Table, ply: int, window: int) -> int:
    """Where the flat `patterns` have the channels for one window of a node's board."""
    _, _, size, channels = table[0].shape
    pattern = node[window] + node[(window + 1) % WINDOWS] * table[2][window % 2]
    return int(((ply * WINDOWS + window) * size + (pattern & size - 1)) * channels)


@inlined
def _add(array: Floats, at: int, lanes: Lanes) -> None:
    write(array, at, read(array, at) + lanes)
