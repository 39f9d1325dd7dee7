"""The built-in network's lookahead: many small minimax searches over learned patterns.

Each channel has its own value for every pattern of holes and for a counter won, and backs these up
through a tree of moves. The rest of the network learns what to make of the results.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mancala_env.networks import lookahead_kernel as kernel
from mancala_env.networks.features import PATTERN_LEVELS
from mancala_env.networks.model import Spec
from mancala_env.networks.tree import FIRST_NODE, LEAD, LINK, PER_NODE, ROOT, WINDOWS, tree_depth


class Layout(NamedTuple):
    """How to read trees: what each quarter's code is worth in a window, and the first moves."""

    places: tuple[int, int]
    actions: int


class Lookahead(nn.Module):
    """Maps the features' tree [B, N * 6] to each channel's value and a policy.

    Attributes:
        patterns: For an inner node and for a leaf, what each pattern in each window of its board
            is worth to its mover [2, windows, patterns, channels]. First moves count as inner.
        scales: What a counter won is worth on the way to an inner node, the same for a leaf, and
            each channel's say in the policy [3, channels].
    """

    def __init__(self, spec: Spec, patterns: int, channels: int) -> None:
        super().__init__()
        row = spec.game.holes_per_row
        places = (PATTERN_LEVELS ** (row // 2), PATTERN_LEVELS ** (row - row // 2))
        self.layout = Layout(places, spec.actions)
        self.patterns = nn.Parameter(torch.empty(2, WINDOWS, patterns, channels).normal_(std=0.01))
        self.scales = nn.Parameter(torch.empty(3, channels).uniform_(0, 0.25))

    def forward(self, tree: Tensor) -> tuple[Tensor, Tensor]:
        """The best move's value [B, channels], and a logit for each move [B, A]."""
        nodes, dtype = torch.unflatten(tree.to(torch.int16), 1, (-1, PER_NODE)), self.patterns.dtype
        if _torch_is_watching() or not tree.is_cpu or dtype not in (torch.float32, torch.bfloat16):
            return _in_torch(nodes, self.layout, self.patterns, self.scales)
        apply: Callable[..., tuple[Tensor, Tensor]] = _Compiled.apply
        best, policy = apply(nodes.contiguous(), self.layout, self.patterns, self.scales)
        return best.to(dtype), policy.to(dtype)


def _in_torch(
    nodes: Tensor, layout: Layout, patterns: Tensor, scales: Tensor
) -> tuple[Tensor, Tensor]:
    """`Lookahead.forward` for `nodes` [B, N, 6], on any device."""
    quarters, size = nodes[..., :WINDOWS].long(), patterns.shape[2]
    rows = (quarters + quarters.roll(-1, -1) * quarters.new_tensor(layout.places * 2)) % size
    links, sign = nodes[..., LINK, None].long().abs(), nodes[..., LINK, None].sign()
    by_link = nn.functional.pad(links, (0, 0, FIRST_NODE, 0))
    has_children = torch.zeros_like(by_link).scatter(1, links, 1).bool()
    leaves = ~has_children[:, FIRST_NODE:] & (links != ROOT)
    rows = rows + size * (torch.arange(WINDOWS, device=nodes.device) + WINDOWS * leaves)
    looked_up = nn.functional.embedding(rows, patterns.flatten(0, 2)).sum(-2)
    values = own = nodes[..., LEAD, None] * scales[1].where(leaves, scales[0]) + sign * looked_up
    links = links.expand_as(own)
    for _ in range(
        tree_depth(nodes.shape[1]) - 1
    ):  # Each turn settles a level, from the leaves up.
        values = own + sign * _best_children(values, links)[:, FIRST_NODE:]
    return _best_children(values, links)[:, ROOT], values[:, : layout.actions] @ scales[2]


def _best_children(values: Tensor, links: Tensor) -> Tensor:
    """For each link the highest of the `values` [B, N, channels] that have it, or 0 [B, 2 + N, …].

    As in the kernel, the first of equals gets the whole gradient.
    """
    scores, count = values.detach(), values.shape[1]
    lowest = torch.full_like(nn.functional.pad(scores, (0, 0, FIRST_NODE, 0)), -torch.inf)
    best = lowest.scatter_reduce(1, links, scores, "amax").gather(1, links)
    places = torch.arange(count, dtype=torch.float32, device=scores.device)[:, None]
    rivals = places.where((scores == best) | scores.isnan(), count)
    nobody = torch.full_like(lowest, count, dtype=torch.float32)
    first = nobody.scatter_reduce(1, links, rivals, "amin")
    return nn.functional.pad(values, (0, 0, 0, 1)).gather(1, first.long())


def _torch_is_watching() -> bool:
    """Whether a trace, an export or a `torch.func` transform needs to see each operation."""
    recording = torch.compiler.is_compiling() or torch._C._get_tracing_state()
    return bool(recording or torch._C._are_functorch_transforms_active())


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, nodes: Tensor, layout: Layout, *weights: Tensor) -> tuple[Tensor, ...]:
        ctx.save_for_backward(nodes, *weights)
        ctx.layout = layout
        outputs = kernel.forward(nodes.numpy(), layout.actions, _table(layout, *weights))
        return tuple(map(torch.from_numpy, outputs))

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        nodes, *weights = ctx.saved_tensors
        if torch.is_grad_enabled():  # For second derivatives, which the kernel does not have.
            pull = torch.func.vjp(functools.partial(_in_torch, nodes, ctx.layout), *weights)[1]
            return None, None, *pull(tuple(gradient.to(weights[0]) for gradient in outer))
        arrays = (np.ascontiguousarray(gradient.numpy()) for gradient in outer)
        gradients = kernel.backward(nodes.numpy(), _table(ctx.layout, *weights), *arrays)
        return None, None, *map(torch.from_numpy, gradients)


def _table(layout: Layout, patterns: Tensor, scales: Tensor) -> kernel.Table:
    bits = patterns.view(torch.int16) if patterns.dtype == torch.bfloat16 else patterns.detach()
    return bits.contiguous().numpy(), scales.detach().float().contiguous().numpy(), layout.places
