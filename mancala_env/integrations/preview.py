"""Action masks for any torch network."""

from typing import Any

import torch
from torch import Tensor

from mancala_env.support.checks import brief, instance
from mancala_env.support.errors import InvalidArgumentError

__all__ = ["masked"]


def masked(logits: Tensor, action_mask: Any) -> Tensor:
    """`logits` [..., A] with illegal actions made impossible, yet finite for an empty mask."""
    # Half of float16's range, so that a softmax can still subtract the largest logit.
    lowest = -3e4 if instance("logits", logits, Tensor).dtype == torch.float16 else -1e9
    try:
        illegal = torch.as_tensor(action_mask, device=logits.device) == 0
        return logits.masked_fill(illegal, lowest)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidArgumentError(
            f"action_mask must be an array that fits logits of shape {tuple(logits.shape)}, "
            f"not {brief(action_mask)}: {error}"
        ) from error
