"""Fits the network to samples."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import vector_to_parameters

from mancala_env.errors import TrainingError
from mancala_env.networks.model import Model, NotFiniteError
from mancala_training.algorithms.base import Algorithm
from mancala_training.ranks import Ranks
from mancala_training.replay import Samples
from mancala_training.sections import LearnerConfig

_WARM_UP_UPDATES = 30
_FIXED = "fixed."


class Learner:
    """Float32 weights as one vector, and a working copy of the network in the compute type.

    `new_network` gives a network with the first weights, each time another.

    Attributes:
        model: The working copy, which self-play uses too.
    """

    def __init__(
        self,
        algorithm: Algorithm[Any],
        new_network: Callable[[], nn.Module],
        config: LearnerConfig,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self._algorithm, self._config, self._new_network = algorithm, config, new_network
        network = new_network()
        first = torch.cat([parameter.detach().flatten() for parameter in _trained(network)])
        # With the optimiser's state behind the weights, ranks average it all in place.
        self._all = torch.zeros(3 * len(first) + 1, device=device)
        self._weights, mean, square, step = self._all.split_with_sizes([len(first)] * 3 + [1])
        self._moments = {"exp_avg": mean, "exp_avg_sq": square, "step": step.view(())}
        self._working = self._weights.copy_(first).to(dtype, copy=True)
        self.model = Model(algorithm.spec, network.to(device, dtype))
        network.train()
        self._parameters = _trained(self.model.network)
        vector_to_parameters(self._working, self._parameters)  # They are now views of it.
        self._weights.grad = torch.zeros_like(self._weights)
        self._gradients = self._weights.grad.split_with_sizes([p.numel() for p in self._parameters])
        self._optimiser = torch.optim.AdamW(
            [self._weights], betas=(0.9, 0.99), weight_decay=config.weight_decay, fused=True
        )
        self._optimiser.state[self._weights] = self._moments

    def update(self, batch: Samples, updates_done: int, progress: float) -> Tensor:
        """One step on this rank. Returns the value and policy losses [2]."""
        logits, values = self.model.network(self.model.inputs(batch.packed))
        value_loss = self._algorithm.value_loss(values.float(), batch)
        policy_loss = self._algorithm.policy_loss(logits.float(), batch)
        losses = torch.stack([value_loss, policy_loss]).detach().cpu()
        if not losses.isfinite().all():
            raise NotFiniteError("losses")
        loss = value_loss + self._config.policy_weight * policy_loss
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        for slot, gradient in zip(self._gradients, gradients, strict=True):
            slot.copy_(gradient.to_dense().flatten())
        warm_up = min(1, (updates_done + 1) / _WARM_UP_UPDATES)
        self._optimiser.param_groups[0]["lr"] = (
            self._config.learning_rate * warm_up * (1 - progress)
        )
        self._optimiser.step()
        self._working.copy_(self._weights)
        return losses

    @contextlib.contextmanager
    def apart_from(self, ranks: Ranks) -> Iterator[None]:
        """Learn alone meanwhile. Then all ranks take the mean of their weights and other state."""
        if ranks.size == 1:
            yield
            return
        before = [buffer.clone() for buffer in self._numeric_buffers()]
        yield
        ranks.average(self._all)
        self._working.copy_(self._weights)
        if not before:
            return
        # It is the changes to buffers that are shared, so that constant ones stay as they are.
        pairs = list(zip(self._numeric_buffers(), before, strict=True))
        changes = [torch.where(new == old, 0, new - old).flatten().float() for new, old in pairs]
        ranks.average(mean := torch.cat(changes))
        for (new, old), change in zip(
            pairs, mean.split_with_sizes(list(map(len, changes))), strict=True
        ):
            new.copy_(old + change.view_as(old).to(old))

    def export(self) -> nn.Module:
        """A float32 copy of the network, on the CPU."""
        if not self._weights.isfinite().all():
            raise diverged("A weight")
        network, parts = self._new_network(), self._parts()
        vector_to_parameters(self._weights.to("cpu", copy=True), _trained(network))
        for name, tensor in _untrained(network).items():
            tensor.copy_(parts[name])
        return network

    def state(self) -> dict[str, Tensor]:
        """Copies of the weights, the rest of the network, and the optimiser's moments."""
        return {name: tensor.clone() for name, tensor in self._parts().items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """The inverse of `state`, for a new learner. Moments that are left out stay zero."""
        parts, state = self._parts(), {**self._moments, **state}
        if {n: t.shape for n, t in state.items()} != {n: t.shape for n, t in parts.items()}:
            raise TrainingError("The saved weights do not fit the network. Start a new run.")
        for name, tensor in parts.items():
            tensor.copy_(state[name])
        self._working.copy_(self._weights)

    def _parts(self) -> dict[str, Tensor]:
        return {"weights": self._weights, **_untrained(self.model.network), **self._moments}

    def _numeric_buffers(self) -> list[Tensor]:
        return [buffer for buffer in self.model.network.buffers() if buffer.dtype != torch.bool]


def _trained(network: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in network.parameters() if parameter.requires_grad]


def _untrained(network: nn.Module) -> dict[str, Tensor]:
    """The buffers and the frozen parameters."""
    tensors = [*network.named_buffers(), *network.named_parameters()]
    return {_FIXED + name: tensor for name, tensor in tensors if not tensor.requires_grad}


def diverged(what: str) -> TrainingError:
    """The error for a run in which `what` is no longer finite."""
    return TrainingError(
        f"{what} turned NaN or infinite, so training has stopped. The last good checkpoint is "
        "kept. Start a new run with a lower learner.learning_rate, from it if you like (--init)."
    )
