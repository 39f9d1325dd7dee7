"""Fits the network to samples."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from mancala_env.agents.model import Model
from mancala_env.errors import TrainingError
from mancala_training.algorithms.base import Algorithm
from mancala_training.ranks import Ranks
from mancala_training.replay import Samples
from mancala_training.sections import LearnerConfig

_WARM_UP_UPDATES = 30
# Two losses and a count travel with the gradient: all ranks see a NaN together, in one exchange.
_PASSENGERS = 3
_FIXED = "fixed."


class Learner:
    """Float32 weights as one vector, and a working copy of the network in the compute type.

    Attributes:
        model: The working copy, which self-play uses too.
    """

    def __init__(
        self,
        algorithm: Algorithm[Any],
        network: nn.Module,
        config: LearnerConfig,
        ranks: Ranks,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self._algorithm, self._config, self._ranks = algorithm, config, ranks
        self._first = network
        self._weights = parameters_to_vector(_trained(network)).detach().to(device)
        self._working = self._weights.to(dtype, copy=True)
        self.model = Model(algorithm.spec, copy.deepcopy(network).to(device, dtype).train())
        self._parameters = _trained(self.model.network)
        vector_to_parameters(self._working, self._parameters)  # They are now views of it.
        in_buffers = sum(buffer.numel() for buffer in self._shared_buffers())
        self._shared = self._weights.new_zeros(len(self._weights) + in_buffers + _PASSENGERS)
        self._weights.grad = self._shared[: len(self._weights)]
        self._optimiser = torch.optim.AdamW(
            [self._weights], betas=(0.9, 0.99), weight_decay=config.weight_decay, fused=True
        )

    def update(self, batch: Samples, updates_done: int, progress: float) -> tuple[Tensor, int]:
        """One step on all ranks. Returns the value and policy losses [2], and the moves played."""
        model, before = self.model, [buffer.clone() for buffer in self._shared_buffers()]
        model.simulator_calls = 0
        logits, values = model.network(model.inputs(batch.packed))
        value_loss = self._algorithm.value_loss(values.float(), batch)
        policy_loss = self._algorithm.policy_loss(logits.float(), batch)
        loss = value_loss + self._config.policy_weight * policy_loss
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        # Ranks share the changes to buffers, so that constant ones stay exactly as they are.
        buffers = list(zip(self._shared_buffers(), before, strict=True))
        changes = [torch.where(new == old, 0, new - old) for new, old in buffers]
        figures = [value_loss.detach(), policy_loss.detach(), torch.tensor(model.simulator_calls)]
        parts = [*gradients, *changes, *figures]
        slots = self._shared.split_with_sizes([part.numel() for part in parts])
        for slot, part in zip(slots, parts, strict=True):
            slot.copy_(part.flatten())
        self._ranks.average(self._shared)
        for (new, old), change in zip(buffers, slots[len(gradients) :], strict=False):
            new.copy_(old + change.view_as(old))
        passengers = self._shared[-_PASSENGERS:].to("cpu", copy=True)
        losses, played = passengers[:2], round(float(passengers[2]) * self._ranks.size)
        if not losses.isfinite().all():
            raise diverged("The loss")
        warm_up = min(1, (updates_done + 1) / _WARM_UP_UPDATES)
        self._optimiser.param_groups[0]["lr"] = (
            self._config.learning_rate * warm_up * (1 - progress)
        )
        self._optimiser.step()
        self._working.copy_(self._weights)
        return losses, played

    def export(self) -> nn.Module:
        """A float32 copy of the network, on the CPU."""
        if not self._weights.isfinite().all():
            raise diverged("A weight")
        network = copy.deepcopy(self._first)
        vector_to_parameters(self._weights.to("cpu", copy=True), _trained(network))
        _fill(network, _untrained(self.model.network))
        return network

    def state(self) -> dict[str, Tensor]:
        """The weights, the rest of the network, and the optimiser's moments once it has any."""
        fixed = {name: tensor.clone() for name, tensor in _untrained(self.model.network).items()}
        return {"weights": self._weights, **fixed, **self._optimiser.state.get(self._weights, {})}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """The inverse of `state`, for a new learner."""
        shapes = {name: tensor.shape for name, tensor in self.state().items()}
        if moments := {name: state[name] for name in state.keys() - shapes.keys()}:
            shapes |= dict.fromkeys(("exp_avg", "exp_avg_sq"), self._weights.shape)
            shapes["step"] = torch.Size()
        if {name: tensor.shape for name, tensor in state.items()} != shapes:
            raise TrainingError("The saved weights do not fit the network. Start a new run.")
        self._weights.copy_(state["weights"])
        self._working.copy_(self._weights)
        _fill(self.model.network, state)
        if moments:
            self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": {0: moments}})

    def _shared_buffers(self) -> list[Tensor]:
        """Those, such as running means, that each rank's batch moves in its own way."""
        buffers = self.model.network.buffers() if self._ranks.size > 1 else ()
        return [buffer for buffer in buffers if buffer.is_floating_point()]


def _trained(network: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in network.parameters() if parameter.requires_grad]


def _untrained(network: nn.Module) -> dict[str, Tensor]:
    """The buffers and the frozen parameters."""
    tensors = [*network.named_buffers(), *network.named_parameters()]
    return {_FIXED + name: tensor for name, tensor in tensors if not tensor.requires_grad}


def _fill(network: nn.Module, values: Mapping[str, Tensor]) -> None:
    for name, tensor in _untrained(network).items():
        tensor.copy_(values[name])


def diverged(what: str) -> TrainingError:
    """The error for a run in which `what` is no longer finite."""
    return TrainingError(
        f"{what} turned NaN or infinite, so training has stopped. The last good checkpoint is "
        "kept. Start a new run with a lower learner.learning_rate, from it if you like (--init)."
    )
