"""Fits the network to samples."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from mancala_env.networks.devices import Hardware
from mancala_env.networks.model import Model, NotFiniteError
from mancala_env.networks.network import Network
from mancala_env.networks.weights import Tensors, misfit, named_tensors, plain, under
from mancala_env.support.advice import argument
from mancala_env.support.errors import TrainingError
from mancala_training import soap
from mancala_training.algorithms.base import Algorithm
from mancala_training.ranks import Ranks
from mancala_training.replay import Samples
from mancala_training.sections import LearnerConfig

NETWORK, UNSAVED = "network.", "unsaved."
"""In a state, these begin the names of what a checkpoint holds too, and of the other buffers."""

_WARM_UP_UPDATES = 30


class Learner:
    """A network that it takes over, and its optimiser.

    Attributes:
        model: The network as it computes, which self-play uses too.
        exact: For each parameter, what the optimiser moves: itself, or if it is narrower than
            float32, a float32 copy.
    """

    def __init__(
        self,
        algorithm: Algorithm[Any],
        network: nn.Module,
        config: LearnerConfig,
        hardware: Hardware,
    ) -> None:
        self.algorithm, self._config = algorithm, config
        network.to(hardware.device).train()
        first = {
            p: p.detach() for p in network.parameters() if p.is_floating_point() or p.is_complex()
        }
        if hardware.dtype == torch.bfloat16:
            network.bfloat16()
        self.model = Model(algorithm.spec, network)
        self.exact: dict[Tensor, Tensor] = {
            p: p if p.itemsize >= 4 else values.float() for p, values in first.items()
        }
        self._narrow = {p: exact for p, exact in self.exact.items() if p is not exact}
        fused = all(exact.is_floating_point() for exact in self.exact.values())
        self._by_soap = set(
            filter(soap.suits, self.exact.values() if config.optimiser == "soap" else ())
        )
        self._adamw = torch.optim.AdamW(
            [{"params": list(self.exact.values())}],
            betas=soap.BETAS,
            weight_decay=config.weight_decay,
            fused=fused,
        )
        # Made now, so that a rank which has yet to learn has something to average.
        self._moments: dict[Tensor, Tensors] = self._adamw.state
        for exact in self.exact.values():
            self._moments[exact] = {
                "exp_avg": exact.new_zeros(exact.shape),
                "exp_avg_sq": exact.new_zeros(exact.shape),
                "step": torch.zeros(
                    (), dtype=torch.float32, device=exact.device if fused else "cpu"
                ),
            }
        for exact in self._by_soap:
            self._moments[exact] |= soap.more_state(exact)
        learning = {exact for p, exact in self.exact.items() if p.requires_grad}
        self._the_leaders = [
            self._moments[exact][name]
            for exact in self._by_soap & learning
            for name in soap.TIED_TO_THE_AXES
        ]
        learning |= {t for exact in learning for t in self._moments[exact].values()}
        parts = sorted(self._parts().items())
        self._learning = [name for name, tensor in parts if tensor in learning]
        self._others = [name for name, tensor in parts if tensor not in learning]

    def update(self, batch: Samples, updates_done: int, progress: float) -> Tensor:
        """One step on this rank. Returns the value and policy losses [2]."""
        logits, values = self.model.network(self.model.inputs(batch.packed))
        value_loss = self.algorithm.value_loss(values.float(), batch)
        policy_loss = self.algorithm.policy_loss(logits.float(), batch)
        losses = torch.stack([value_loss, policy_loss]).detach().cpu()
        if not losses.isfinite().all():
            raise NotFiniteError("losses")
        loss = value_loss + self._config.policy_weight * policy_loss
        trained = [parameter for parameter in self.exact if parameter.requires_grad]
        gradients = torch.autograd.grad(loss, trained, materialize_grads=True)
        if type(self.model.network) is not Network:
            self._follow_the_network()
        warm_up = min(1, (updates_done + 1) / _WARM_UP_UPDATES)
        rate = self._config.learning_rate * warm_up * (1 - progress)
        for parameter, gradient in zip(trained, gradients, strict=True):
            exact = self.exact[parameter]
            dense = gradient.to_dense().to(exact.dtype).contiguous()
            if exact in self._by_soap:
                soap.step(exact, dense, self._moments[exact], rate, self._config.weight_decay)
            else:
                exact.grad = dense
        self._adamw.param_groups[0]["lr"] = rate
        self._adamw.step()
        for exact in self.exact.values():
            exact.grad = None
        self._round_for_the_network()
        return losses

    @contextlib.contextmanager
    def apart_from(self, ranks: Ranks) -> Iterator[None]:
        """Learn alone meanwhile. Then all ranks take the mean of their weights and other state."""
        if ranks.size == 1:
            yield
            return
        parts = self._parts()
        before = {name: parts[name].clone() for name in self._others if name in parts}
        yield
        for tensor in self._the_leaders:  # So that the mean is what rank 0 has.
            tensor.mul_(0 if ranks.rank else ranks.size)
        parts = self._parts()
        _average(ranks, [parts[name] for name in self._learning], torch.float32)
        if self._others:  # What no rank has changed must not be rounded.
            votes = [_vote(before.get(name), parts.get(name)) for name in self._others]
            shared = zip(self._others, ranks.add_up(torch.tensor(votes)) > 0, strict=True)
            _average(ranks, [parts[name] for name, share in shared if share], torch.float64)
        self._round_for_the_network()

    def state(self) -> Tensors:
        """Copies of the parameters, the buffers and the optimiser's moments, by name."""
        return {name: t.detach().to("cpu", copy=True) for name, t in self._parts().items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """The inverse of `state`, for a new learner. Moments that are left out stay zero."""
        parts = self._parts()
        if faults := misfit(under(NETWORK, state), under(NETWORK, parts)):
            raise TrainingError(
                f"The run's saved weights do not fit the network: {faults}. Change the class back "
                "to resume, or start a new run."
            )
        for name, tensor in parts.items():
            if name in state and state[name].shape == tensor.shape:
                tensor.detach().copy_(state[name])
        self._round_for_the_network()

    def _parts(self) -> Tensors:
        """The tensors themselves, as they are now: a forward may have replaced some."""
        parts, saved = {}, set(map(plain, self.model.network.state_dict()))
        for name, tensor in named_tensors(self.model.network).items():
            exact = self.exact.get(tensor, tensor)
            kind = NETWORK if name in saved or isinstance(tensor, nn.Parameter) else UNSAVED
            parts[kind + name] = exact
            parts |= {f"{m}.{name}": t for m, t in self._moments.get(exact, {}).items()}
        return parts

    def _follow_the_network(self) -> None:
        """Take up what a user's forward did to its own weights, as through `.data`."""
        for parameter, exact in self.exact.items():
            if parameter.shape != self._moments[exact]["exp_avg"].shape:
                raise TrainingError("A parameter of the network has changed its shape.")
            if parameter is not exact:
                untouched = parameter == exact.to(parameter.dtype)
                exact.copy_(exact.where(untouched, parameter.detach()))
            exact.data = exact.data.contiguous()  # The fused step ignores strides.

    def _round_for_the_network(self) -> None:
        for parameter, exact in self._narrow.items():
            parameter.detach().copy_(exact)


def diverged(what: str) -> TrainingError:
    """The error for a run in which `what` is no longer finite."""
    return TrainingError(
        f"{what} turned NaN or infinite, so training has stopped. The last good checkpoint is "
        "kept. Start a new run with a lower learner.learning_rate, from it if you like "
        f"({argument('init')})."
    )


def _vote(before: Tensor | None, now: Tensor | None) -> float:
    """For sharing a tensor if this rank has changed it, and a veto if it is gone or reshaped."""
    if before is None or now is None or before.shape != now.shape:
        return -torch.inf
    return float(not now.equal(before))


def _average(ranks: Ranks, tensors: list[Tensor], at_least: torch.dtype) -> None:
    """Replace each of `tensors` with its mean over the ranks, in one exchange."""
    if not tensors:
        return
    reals = [torch.view_as_real(t.detach()) if t.is_complex() else t.detach() for t in tensors]
    flat = torch.cat([torch.zeros(0, dtype=at_least), *(real.cpu().flatten() for real in reals)])
    ranks.average(flat)
    for real, mean in zip(reals, flat.split_with_sizes([t.numel() for t in reals]), strict=True):
        real.copy_(mean.view(real.shape))
