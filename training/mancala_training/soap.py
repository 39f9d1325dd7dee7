"""A variant of SOAP (Vyas et al. 2024): Adam on a matrix, along its gradients' principal axes.

Unlike the paper's, it starts from the plain axes and not from an eigendecomposition, turns them
before a step and not after it, and clips each step along them.
Torch has no second-order optimiser but Muon, which learned less here and needs fast bfloat16.
"""

import torch
from torch import Tensor

from mancala_env.networks.weights import Tensors

BETAS = (0.9, 0.99)
TIED_TO_THE_AXES = ("exp_avg_sq", "row_axes", "column_axes")
"""These mean something only together, so those of two ranks cannot be averaged."""

_SIDES = ("row", "column")
_LARGEST_SIDE, _EPSILON = 1024, 1e-8
# The axes are found by one round of power iteration at a time: often at first, and then seldom.
_FIRST_STEPS, _STEPS_BETWEEN_TURNS = 10, 20


def suits(weight: Tensor) -> bool:
    """Whether `weight` is a real matrix, or a kernel, that is small enough. Tables are not."""
    if weight.ndim < 2 or not weight.is_floating_point():
        return False
    return all(0 < side <= _LARGEST_SIDE for side in weight.flatten(1).shape)


def more_state(weight: Tensor) -> Tensors:
    """What is kept besides Adam's moments: each side's covariance and its axes [side, side]."""
    state = {}
    for side, size in zip(_SIDES, weight.flatten(1).shape, strict=True):
        state[f"{side}_covariance"] = weight.new_zeros(size, size)
        state[f"{side}_axes"] = torch.eye(size, dtype=weight.dtype, device=weight.device)
    return state


@torch.no_grad()
def step(weight: Tensor, gradient: Tensor, state: Tensors, rate: float, decay: float) -> None:
    """Move `weight` as AdamW would, if its axes were those in `state`."""
    (first, second), steps = BETAS, round(float(state["step"].add_(1)))
    gradient, mean, square = (
        t.flatten(1) for t in (gradient, state["exp_avg"], state["exp_avg_sq"])
    )
    for dim, (side, seen) in enumerate(zip(_SIDES, (gradient, gradient.T), strict=True)):
        covariance = state[f"{side}_covariance"].addmm_(seen, seen.T, beta=second, alpha=1 - second)
        if steps < _FIRST_STEPS or steps % _STEPS_BETWEEN_TURNS == 0:
            square.copy_(square.index_select(dim, _turn(state[f"{side}_axes"], covariance)))
    rows, columns = state["row_axes"], state["column_axes"]
    mean.lerp_(gradient, 1 - first)
    square.lerp_((rows.T @ gradient @ columns).square_(), 1 - second)
    scale = (square / (1 - second**steps)).sqrt_().add_(_EPSILON).mul_(1 - first**steps)
    # An axis that has just turned may have a stale, tiny scale, which would blow the step up.
    direction = (rows.T @ mean @ columns).div_(scale).clamp_(-1, 1)
    change = (rows @ direction @ columns.T).view(weight.shape)
    weight.mul_(1 - rate * decay).sub_(change * rate)


def _turn(axes: Tensor, covariance: Tensor) -> Tensor:
    """Turn `axes` towards the eigenvectors, the largest first. Returns their new order."""
    moved = covariance @ axes
    order = (axes * moved).sum(0).argsort(descending=True, stable=True)
    axes.copy_(torch.linalg.qr(moved[:, order].cpu()).Q)  # Not every accelerator has QR.
    return order
