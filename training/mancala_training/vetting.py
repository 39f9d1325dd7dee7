"""Tries a user's network as a run will use it, before there is a run folder to leave behind."""

import torch
from torch import Tensor

from mancala_env.errors import InvalidArgumentError
from mancala_env.networks.design import Design, Tensors
from mancala_env.networks.model import Model
from mancala_env.rules.game import Game


def first_weights(design: Design, game: Game, batch_size: int) -> Tensors:
    """Those of a new network. A user's must survive being saved, and take a learning step."""
    network = design.build(game)
    weights = network.state_dict()
    if not design.module:
        return weights
    for name, value in weights.items():
        if not isinstance(value, Tensor) or torch.nn.parameter.is_lazy(value):
            raise InvalidArgumentError(
                f"{design.module} cannot be saved: {name!r} in its state_dict() is not a tensor "
                "with values. Remove extra state, and lazy layers that forward does not use."
            )
    trained = [weight for weight in network.parameters() if weight.requires_grad]
    if not trained:
        raise InvalidArgumentError(f"{design.module} has no parameters to train.")

    weights = {name: tensor.clone() for name, tensor in weights.items()}
    inputs, reloaded = Model(design.spec(game), network).trial_inputs(), design.load(game, weights)
    with torch.no_grad():
        pairs = zip(network(inputs.clone()), reloaded(inputs.clone()), strict=True)
        if not all(torch.allclose(*pair, atol=1e-5) for pair in pairs):
            raise InvalidArgumentError(
                f"{design.module} plays differently once saved and loaded, so a part of it is not "
                "in its state_dict(). Keep layers in an nn.ModuleList, and random tensors in "
                "persistent buffers."
            )
    try:
        network.train()
        policy, values = network(inputs[:batch_size])
        torch.autograd.grad(policy.sum() + values.sum(), trained, allow_unused=True)
    except Exception as error:
        raise InvalidArgumentError(
            f"{design.module} cannot learn. In train mode too, forward must give two tensors that "
            f"have gradients, but it raised {type(error).__name__}: {error}"
        ) from error
    return weights
