"""The built-in network's arithmetic for a few rows, compiled.

A search for one move scores one position at a time, and torch then spends most of each call on
itself. This gives the same numbers, but for rounding, from the same memory.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mancala_env.jit import add_in_any_order, compiled, inlined
from mancala_env.networks import lookahead_kernel
from mancala_env.networks.features import PATTERN_LEVELS
from mancala_env.networks.lookahead import Lookahead
from mancala_env.networks.network import Block, Network
from mancala_env.networks.tree import PER_NODE
from mancala_env.support.arrays import Floats

FEW = 4
"""The stand-in pays for up to this many searches at once, if each scores more positions than it."""


def for_few_rows(network: nn.Module) -> nn.Module:
    """A stand-in for one search, or else `network`: only its weights' values may have changed."""
    if type(network) is not Network:
        return network
    modules, weights = list(network.modules()), list(network.parameters())
    hooked = any(m._forward_hooks or m._forward_pre_hooks or "forward" in vars(m) for m in modules)
    end = [nn.Linear] if network.lookahead is None else [nn.Linear, Lookahead, nn.Linear]
    blocks = [Block, nn.Linear, nn.Linear] * ((len(modules) - len(end)) // 3 - 1)
    as_built = (
        list(map(type, modules)) == [Network, nn.Linear, nn.Sequential, *blocks, *end]
        and [weight.shape for weight in weights] == network.weight_shapes
        and all(w.is_cpu and w.dtype == torch.float32 and w.is_contiguous() for w in weights)
    )
    return _StandIn(network) if as_built and not hooked else network


class _StandIn(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        arrays = [weight.detach().numpy() for weight in network.parameters()]
        table = np.zeros((0, 0), np.float32) if network.patterns is None else arrays.pop(0)
        self._patterns = (table, network.places.numpy(), np.float32(network.unit))
        self._lookahead = None
        if network.lookahead is not None:
            *arrays, patterns, scales, outlook = arrays
            self._lookahead = ((patterns, scales, network.lookahead.layout.places), outlook)
        self._layers = (tuple(arrays[::2]), tuple(arrays[1::2]))
        self._values = network.values

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        rows, values = inputs.numpy(), self._values
        out = _forward(rows, values, self._patterns, self._lookahead, *self._layers)
        return torch.from_numpy(out[:, values:]), torch.from_numpy(out[:, :values])


@compiled
def _forward(
    inputs: Floats,
    values: int,
    patterns: Any,
    lookahead: Any,
    weights: tuple[Floats, ...],
    biases: tuple[Floats, ...],
) -> Floats:
    """`Network.forward`, from [B, I] to the values and the policy side by side [B, V + A]."""
    out = np.zeros((len(inputs), len(biases[-1])), np.float32)
    width, before_tree = weights[0].shape
    for row in range(len(inputs)):
        stream, hidden = np.zeros(width, np.float32), np.zeros(width, np.float32)
        _add_layer(weights[0], biases[0], inputs[row], stream)
        _add_patterns(patterns, inputs[row], stream)
        if lookahead is not None:
            table, outlook = lookahead
            actions = out.shape[1] - values
            nodes = inputs[row, before_tree:].astype(np.int16).reshape(1, -1, PER_NODE)
            best, logits = lookahead_kernel.forward(nodes, actions, table)
            _add_layer(outlook, hidden, best[0], stream)  # Still zeros, for it has no bias.
            for action in range(actions):
                out[row, values + action] = logits[0, action]
        for up in range(1, len(weights) - 1, 2):
            hidden.fill(0)
            _add_layer(weights[up], biases[up], stream, hidden)
            _relu(hidden)
            _add_layer(weights[up + 1], biases[up + 1], hidden, stream)
        _relu(stream)
        _add_layer(weights[-1], biases[-1], stream, out[row])
    return out


@inlined
def _add_layer(weight: Floats, bias: Floats, inputs: Floats, out: Floats) -> None:
    for unit in range(len(out)):
        total = bias[unit]
        for at in range(weight.shape[1]):
            total = add_in_any_order(total, weight[unit, at] * inputs[at])
        out[unit] += total


@inlined
def _add_patterns(patterns: Any, inputs: Floats, stream: Floats) -> None:
    table, places, unit = patterns
    holes, windows = places.shape
    for window in range(windows):
        row = window * len(table) // windows
        for hole in range(holes):
            row += min(round(inputs[hole] * unit), PATTERN_LEVELS - 1) * int(places[hole, window])
        for at in range(table.shape[1]):
            stream[at] += table[row, at]


@inlined
def _relu(numbers: Floats) -> None:
    for at in range(len(numbers)):
        numbers[at] = 0 if numbers[at] < 0 else numbers[at]  # NaN stays, to be noticed.
