"""Fits the network to samples."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from mancala_env.agents.network import Network
from mancala_env.agents.search import network_input
from mancala_env.engine.storage import CAPTURED, column
from mancala_env.errors import TrainingError
from mancala_env.rules.game import Game
from mancala_training.config import LearnerConfig
from mancala_training.ranks import Ranks
from mancala_training.targets import Samples

_WARM_UP_UPDATES = 30
# Two losses and a count travel with the gradient: all ranks see a NaN together, in one exchange.
_PASSENGERS = 3


class Learner:
    """Float32 weights as one vector, and a working copy of the network in the compute type.

    Attributes:
        network: The working copy, which self-play uses too.
    """

    def __init__(
        self,
        game: Game,
        network: Network,
        config: LearnerConfig,
        ranks: Ranks,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self._game, self._config, self._ranks = game, config, ranks
        self._weights = parameters_to_vector(network.parameters()).detach().to(device)
        self._working = self._weights.to(dtype, copy=True)
        self.network = copy.deepcopy(network).to(device, dtype)
        self._parameters = list(self.network.parameters())
        vector_to_parameters(self._working, self._parameters)  # They are now views of it.
        self._shared = self._weights.new_zeros(len(self._weights) + _PASSENGERS)
        self._weights.grad = self._shared[:-_PASSENGERS]
        self._optimiser = torch.optim.AdamW(
            [self._weights], betas=(0.9, 0.99), weight_decay=config.weight_decay, fused=True
        )

    def update(self, batch: Samples, updates_done: int, progress: float) -> tuple[Tensor, int]:
        """One step on all ranks. Returns the value and policy losses [2], and the moves played."""
        inputs, played = network_input(self.network, self._game.rules, batch.states)
        losses = self._losses(inputs, batch)
        loss = losses[0] + self._config.policy_weight * losses[1]
        parts = [
            *torch.autograd.grad(loss, self._parameters),
            losses.detach(),
            torch.tensor(played),
        ]
        for slot, part in zip(
            self._shared.split_with_sizes([p.numel() for p in parts]), parts, strict=True
        ):
            slot.copy_(part.flatten())
        self._ranks.average(self._shared)
        passengers = self._shared[-_PASSENGERS:].to("cpu", copy=True)
        losses, played = passengers[:2], round(float(passengers[2]) * self._ranks.size)
        if not losses.isfinite().all():
            raise _diverged("The loss")
        warm_up = min(1, (updates_done + 1) / _WARM_UP_UPDATES)
        self._optimiser.param_groups[0]["lr"] = (
            self._config.learning_rate * warm_up * (1 - progress)
        )
        self._optimiser.step()
        self._working.copy_(self._weights)
        return losses, played

    def export(self) -> Network:
        """A float32 copy of the network, on the CPU."""
        if not self._weights.isfinite().all():
            raise _diverged("A weight")
        network = copy.deepcopy(self.network).to("cpu", torch.float32)
        vector_to_parameters(self._weights.to("cpu", copy=True), network.parameters())
        return network

    def state(self) -> dict[str, Tensor]:
        """The weights and the optimiser's moments."""
        return {"weights": self._weights, **self._optimiser.state[self._weights]}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """The inverse of `state`."""
        shapes = {name: state[name].shape for name in state.keys() - {"step"}}
        if shapes != dict.fromkeys(("weights", "exp_avg", "exp_avg_sq"), self._weights.shape):
            raise TrainingError("The saved weights do not fit the network. Start a new run.")
        self._weights.copy_(state["weights"])
        self._working.copy_(self._weights)
        moments = {name: tensor for name, tensor in state.items() if name != "weights"}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": {0: moments}})

    def _losses(self, inputs: Tensor, batch: Samples) -> Tensor:
        on_board = self._game.counters - column(batch.states, CAPTURED).sum(axis=1, keepdims=True)
        chances, policy, counters = (
            torch.from_numpy(array).to(inputs.device)
            for array in (batch.chances, batch.policy, on_board)
        )
        prediction = self.network(inputs)
        possible = torch.arange(self._game.counters, device=inputs.device) < counters
        value_loss = functional.binary_cross_entropy_with_logits(
            prediction.value.float(), chances, possible.float(), reduction="sum"
        )
        policy_loss = functional.cross_entropy(prediction.policy.float(), policy)
        return torch.stack([value_loss / len(inputs), policy_loss])


def _diverged(what: str) -> TrainingError:
    return TrainingError(
        f"{what} turned NaN or infinite, so training has stopped. The last good checkpoint is "
        "kept. Start a new run with a lower learner.learning_rate, from it if you like (--init)."
    )
