"""Tries a user's network as a run will use it, before there is a run folder to leave behind."""

import warnings

import numpy as np
import torch

from mancala_env.networks.checkpoint import Checkpoint
from mancala_env.networks.devices import Hardware
from mancala_env.networks.model import NotFiniteError, alike, sample_positions
from mancala_env.networks.seeding import seeded
from mancala_env.networks.weights import as_stored, unlike
from mancala_env.support.errors import InvalidArgumentError, MancalaError
from mancala_training.footprint import explaining_memory
from mancala_training.learner import Learner
from mancala_training.replay import Samples
from mancala_training.trainer import Orders

_STEPS = 3


def vet(orders: Orders, hardware: Hardware) -> None:
    """Raise unless the network can play, learn and be saved on `hardware`, from any saved state."""
    try:
        with explaining_memory(orders.config, orders.weights):
            _rehearse(orders, hardware)
    except Exception as error:
        if isinstance(error, MancalaError) and not isinstance(error, NotFiniteError):
            raise
        raise InvalidArgumentError(
            f"{orders.design.module} cannot learn {hardware}. In train mode too, forward must give "
            f"two finite tensors with gradients, but a step raised {type(error).__name__}: {error}"
        ) from error


def _rehearse(orders: Orders, hardware: Hardware) -> None:
    name, spec = orders.design.module, orders.config.spec()
    packed = sample_positions(spec.game, orders.config.learner.batch_size)
    targets = (np.full((len(packed), n), 1 / n, np.float32) for n in (spec.values, spec.actions))
    batch = Samples(packed, *targets)

    def play(learner: Learner) -> torch.Tensor:
        return learner.model.outputs(learner.model.sample_inputs())

    def step(learner: Learner, count: int) -> torch.Tensor:
        play(learner)
        with seeded(count, hardware.device):
            return learner.update(batch, count, 0)

    learner = orders.learner(hardware)
    if not any(parameter.requires_grad for parameter in learner.exact):
        raise InvalidArgumentError(f"{name} has no parameters to train.")
    at_first = play(learner)
    if orders.resumed:
        learner.restore(orders.resumed.learner)
    for count in range(_STEPS):
        step(learner, count)
    Checkpoint(spec.game, orders.design, learner.model.network).as_file(learner.exact)

    resumed = orders.learner(hardware)
    if not alike(play(resumed), at_first):
        raise InvalidArgumentError(
            f"Training one {name} changes how another plays, so no checkpoint could hold it. Keep "
            "what training changes in persistent buffers, and not in the class or in a global."
        )
    resumed.restore(as_stored(learner.state()))
    lost = unlike(learner.model.network, resumed.model.network)
    same = step(learner, _STEPS).allclose(step(resumed, _STEPS))
    if not same and hardware.device.type == "cpu":  # A GPU need not repeat itself.
        warnings.warn(
            f"{name} learns differently once its run is saved and resumed{lost}. To resume "
            "exactly, keep all that training changes in buffers that __init__ makes.",
            stacklevel=1,
        )
