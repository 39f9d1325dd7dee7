"""How a network is built and read: all that a checkpoint must say beside the weights."""

import contextlib
import copy
import dataclasses
from typing import Any

import torch
from torch import nn

from mancala_env.networks.features import feature_size
from mancala_env.networks.model import Model, Spec
from mancala_env.networks.network import Network
from mancala_env.networks.seeding import OwnGenerator, seeded
from mancala_env.networks.tree import MAX_REACH, MAX_STRETCH, tree_size
from mancala_env.networks.weights import Tensors, misfit, named_tensors, plain
from mancala_env.rules.game import Game, encoding_of, round_rules
from mancala_env.rules.observation import OBSERVATIONS
from mancala_env.search.guided import SEARCHES
from mancala_env.support.checks import brief, number, one_of, whole_number
from mancala_env.support.errors import InvalidArgumentError, MancalaError
from mancala_env.support.importing import import_named

INPUTS = ("features", *OBSERVATIONS)
DEFAULT_SHAPE = {
    "width": 96,
    "blocks": 2,
    "pattern_width": 0,
    "lookahead": 32,
    "reach": 14,
    "stretch": 2.5,
}

NetworkLike = str | type[nn.Module]


@dataclasses.dataclass(frozen=True)
class Design:
    """A network's class, its arguments, its input, and the algorithm that gives its values meaning.

    Attributes:
        module: The name of the user's class `kind`, or None for the built-in network.
        settings: Those that the algorithm's search asks for.
    """

    arguments: dict[str, Any]
    algorithm: str = "minimax"
    input: str = "features"
    kind: type[nn.Module] = Network
    module: str | None = None
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)

    def spec(self, game: Game, *, training: bool = False) -> Spec:
        """What the network must do in `game`. In `training` its tree is not stretched."""
        search = SEARCHES[one_of("algorithm", self.algorithm, SEARCHES)]
        name = one_of("network input", self.input, INPUTS)
        inputs = feature_size(game.rules) if name == "features" else encoding_of(game, name).size
        tree = reach = 0
        if may_look_ahead(name, self.module) and self.arguments.get("lookahead"):
            reach = whole_number("reach", self.arguments.get("reach", 0), 0, MAX_REACH)
            stretch = number("stretch", self.arguments.get("stretch", 1), 1, MAX_STRETCH)
            reach = reach if training else round(reach * stretch)
            tree = tree_size(game.rules, reach)
        sizes = inputs + tree, game.num_actions, search.values(game)
        return Spec(game, *sizes, name, search.sees_score, tree, reach)

    def is_worth_a_gpu(self, game: Game) -> bool:
        """Whether the network is the user's, or has more weights than the default one."""
        if self.module:
            return True
        default = Design(DEFAULT_SHAPE, self.algorithm)
        with torch.device("meta"):
            own, usual = (
                sum(weight.numel() for weight in design.build(game).parameters())
                for design in (self, default)
            )
        return own > usual

    def build(self, game: Game, seed: int | None = None) -> nn.Module:
        """A new network in eval mode. A user's is tried once, and raises if it does not fit."""
        spec = self.spec(round_rules(game))
        if not self.module:
            with contextlib.nullcontext() if seed is None else OwnGenerator(seed):
                return self._made(spec)
        with seeded(seed):
            network = self._made(spec)
            Model(spec, network).check()
        for tensor in named_tensors(network).values():
            # Nothing can be copied into one that was expanded.
            if tensor.layout == torch.strided and not nn.parameter.is_lazy(tensor):
                tensor.data = tensor.data.contiguous()
        return network

    def load(self, game: Game, weights: Tensors, seed: int | None = None) -> nn.Module:
        """A new network with a copy of `weights`. A deep copy would miss layers in closures."""
        # On "meta" the built-in network takes no memory, whatever size a file claims.
        with torch.device("cpu" if self.module else "meta"):
            network = self.build(game, seed)
        held, weights = network.state_dict(), {plain(n): t for n, t in weights.items()}
        if faults := misfit(weights, {plain(name): t for name, t in held.items()}):
            raise InvalidArgumentError(
                f"The weights do not fit {self.module or 'the network'} with the arguments "
                f"{brief(self.arguments)}, as it is when built: {faults}."
            )
        copies = {n: weights[plain(n)].to("cpu", t.dtype, copy=True) for n, t in held.items()}
        network.load_state_dict(copies, assign=not self.module)
        return network

    def _made(self, spec: Spec) -> nn.Module:
        try:
            network = self.kind(spec, **copy.deepcopy(self.arguments))
            network.eval()
        except (MancalaError, MemoryError):
            raise
        except Exception as error:
            raise InvalidArgumentError(
                f"Cannot build {self.module or 'the network'}(spec, **{brief(self.arguments)}): "
                f"{type(error).__name__}: {error}"
            ) from error
        return network


def may_look_ahead(input: str, module: NetworkLike | None) -> bool:
    """Whether `lookahead` counts: only for the built-in network, and only on the features."""
    return module is None and input == "features"


def find_network(network: NetworkLike) -> type[nn.Module]:
    """The class that a user gave or named. Nothing but a torch module is ever called."""
    kind = import_named(network.strip(), "class") if isinstance(network, str) else network
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise InvalidArgumentError(
            f"A network is a subclass of torch.nn.Module or its name, and {brief(network)} is not."
        )
    return kind


def name_of(network: NetworkLike) -> str:
    """What configs and checkpoints record of a class."""
    return (
        network.strip() if isinstance(network, str) else f"{network.__module__}.{network.__name__}"
    )


def class_of(network: NetworkLike) -> str:
    """The class's own name, which stays when its file is moved or run as a script."""
    return name_of(network).rpartition(".")[2]


def as_advised(recorded: str) -> str:
    """The name to tell a user to give. A script's class goes by the name of the script's file."""
    return recorded[:200].replace("__main__.", "YOUR_SCRIPT.")
