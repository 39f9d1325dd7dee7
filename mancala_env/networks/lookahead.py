"""The built-in network's lookahead: many small minimax searches over learned patterns.

Each channel has its own value for every pattern of holes and for a counter won, and backs these up
through all moves and replies. The rest of the network learns what to make of the results.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mancala_env.networks import lookahead_kernel as kernel
from mancala_env.networks.features import LEAD, PATTERN_LEVELS, PER_NODE, SIGN, WINDOWS


class Lookahead(nn.Module):
    """Maps the features' tree [B, A * (1 + A) * 6] to each channel's value and a policy.

    Attributes:
        patterns: For a move and for a reply, what each pattern in each window of the board reached
            is worth to its mover [2, windows, patterns, channels].
        scales: What a counter is worth if a move wins it, the same for a reply, and each channel's
            say in the policy [3, channels].
    """

    def __init__(self, row: int, actions: int, patterns: int, channels: int) -> None:
        super().__init__()
        self.actions = actions
        self.places = (PATTERN_LEVELS ** (row // 2), PATTERN_LEVELS ** (row - row // 2))
        self.patterns = nn.Parameter(torch.empty(2, WINDOWS, patterns, channels).normal_(std=0.01))
        self.scales = nn.Parameter(torch.empty(3, channels).uniform_(0, 0.25))

    def forward(self, tree: Tensor) -> tuple[Tensor, Tensor]:
        """The best move's value [B, channels], and a logit for each move [B, A]."""
        nodes = tree.to(torch.int16).reshape(-1, self.actions, 1 + self.actions, PER_NODE)
        dtype = self.patterns.dtype
        if _torch_is_watching() or not tree.is_cpu or dtype not in (torch.float32, torch.bfloat16):
            return _in_torch(nodes, self.places, self.patterns, self.scales)
        apply: Callable[..., tuple[Tensor, Tensor]] = _Compiled.apply
        best, policy = apply(nodes.contiguous(), self.places, self.patterns, self.scales)
        return best.to(dtype), policy.to(dtype)


def _in_torch(
    nodes: Tensor, places: tuple[int, int], patterns: Tensor, scales: Tensor
) -> tuple[Tensor, Tensor]:
    """`Lookahead.forward` for `nodes` [B, A, 1 + A, 6], on any device."""
    quarters, size = nodes[..., :WINDOWS].long(), patterns.shape[2]
    rows = (quarters + quarters.roll(-1, -1) * quarters.new_tensor(places * 2)) % size
    rows = rows + size * torch.arange(WINDOWS, device=nodes.device)
    lead, sign = nodes[..., LEAD, None], nodes[..., SIGN, None]

    def looked_up(ply: int, rows: Tensor) -> Tensor:
        return nn.functional.embedding(rows, patterns[ply].flatten(0, 1)).sum(-2)

    replies = lead[:, :, 1:] * scales[1] + sign[:, :, 1:] * looked_up(1, rows[:, :, 1:])
    reached = looked_up(0, rows[:, :, 0]) + _best(replies, sign[:, :, 1:] != 0)
    moves = lead[:, :, 0] * scales[0] + sign[:, :, 0] * reached
    return _best(moves, sign[:, :, 0] != 0), moves @ scales[2]


def _torch_is_watching() -> bool:
    """Whether a trace, an export or a `torch.func` transform needs to see each operation."""
    recording = torch.compiler.is_compiling() or torch._C._get_tracing_state()
    return bool(recording or torch._C._are_functorch_transforms_active())


def _best(values: Tensor, legal: Tensor) -> Tensor:
    """The highest legal one of `values` [..., A, channels], or 0 if none is legal."""
    return values.where(legal, -torch.inf).max(-2).values.where(legal.any(-2), 0)


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, nodes: Tensor, places: Any, *weights: Tensor) -> tuple[Tensor, ...]:
        ctx.save_for_backward(nodes, *weights)
        ctx.places = places
        return tuple(map(torch.from_numpy, kernel.forward(nodes.numpy(), _table(places, *weights))))

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        nodes, *weights = ctx.saved_tensors
        if torch.is_grad_enabled():  # For second derivatives, which the kernel does not have.
            pull = torch.func.vjp(functools.partial(_in_torch, nodes, ctx.places), *weights)[1]
            return None, None, *pull(tuple(gradient.to(weights[0]) for gradient in outer))
        arrays = (np.ascontiguousarray(gradient.numpy()) for gradient in outer)
        gradients = kernel.backward(nodes.numpy(), _table(ctx.places, *weights), *arrays)
        return None, None, *map(torch.from_numpy, gradients)


def _table(places: tuple[int, int], patterns: Tensor, scales: Tensor) -> kernel.Table:
    bits = patterns.view(torch.int16) if patterns.dtype == torch.bfloat16 else patterns.detach()
    return bits.contiguous().numpy(), scales.detach().float().contiguous().numpy(), places
