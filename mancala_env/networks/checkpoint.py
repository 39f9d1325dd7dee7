"""The checkpoint format: one safetensors file, with JSON metadata. Loading one runs no code."""

import dataclasses
import functools
import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from mancala_env.migrations import CHECKPOINT, CONFIG
from mancala_env.networks.design import (
    Design,
    NetworkLike,
    as_advised,
    class_of,
    find_network,
    name_of,
)
from mancala_env.networks.features import FEATURES_VERSION
from mancala_env.networks.model import Model
from mancala_env.networks.tensor_files import (
    Content,
    as_metadata,
    file_bytes,
    json_field,
    read_tensors,
)
from mancala_env.networks.weights import Tensors, as_stored, plain, uncompiled
from mancala_env.rules.game import Game, describe, round_rules
from mancala_env.rules.observation import OBSERVATION_VERSION
from mancala_env.search.guided import SEARCHES
from mancala_env.support.advice import worded
from mancala_env.support.checks import brief, check_format, number, one_of
from mancala_env.support.errors import FileError, InvalidArgumentError, MancalaError
from mancala_env.support.files import LATEST, PathLike, as_path, write_atomically

MAX_CHECKPOINT_BYTES = 4 << 30

_NAME_THE_NETWORK = "add :network={0} to the agent's name"


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """A network and where it came from.

    Attributes:
        game: What it was trained for, or transferred to. It plays under any options that do not
            shape a round.
        design: How the network is built and read.
        network: The network.
        config: The training config.
        seed: The training seed.
        cost: `env_steps`, `simulator_calls`, `network_evals`, `updates` and `seconds`.
    """

    game: Game
    design: Design
    network: torch.nn.Module
    config: dict[str, Any] = dataclasses.field(default_factory=dict)
    seed: int | None = None
    cost: dict[str, Any] = dataclasses.field(default_factory=dict)

    def save(self, path: PathLike) -> None:
        """Write the file, whole or not at all, and only if it would open and play the same."""
        try:
            contents, _ = self.as_file({})
        except MancalaError as error:
            raise FileError(f"Not writing {path}. {error}") from None
        write_atomically(path, contents)

    def as_file(self, exact: Mapping[torch.Tensor, torch.Tensor]) -> tuple[bytes, Tensors]:
        """What `save` writes and the weights in it, with `exact` values for some parameters."""
        if not isinstance(self.game, Game):
            raise FileError(f"Its game must be a Game, not {brief(self.game)}.")
        design, network = self.design, uncompiled(self.network)
        if type(network) is not design.kind:
            raise FileError(
                f"This checkpoint holds {design.module or 'the built-in network'}, not a "
                f"{type(network).__name__}. Train that class by network.module, or save its "
                "state_dict() yourself."
            )
        model = Model(design.spec(self.game), network)
        fields = {
            "options": self.game.options,
            "observation_version": OBSERVATION_VERSION,
            "features_version": FEATURES_VERSION,
            "algorithm": design.algorithm,
            "input": design.input,
            "module": design.module,
            "network": design.arguments,
            "sizes": model.spec.sizes(),
            **design.settings,
            "config": self.config,
            "seed": self.seed,
            "cost": self.cost,
        }
        metadata = {"game": self.game.name, **as_metadata(fields)}
        with model.searching():  # It will be loaded in eval mode.
            held = network.state_dict(keep_vars=True)
            weights = as_stored({name: exact.get(t, t) for name, t in held.items()})
            read_back = _design(metadata, design.kind if design.module else None, "")
            model.check_copy(_assemble(weights, metadata, read_back, self.game).network)
        return file_bytes(CHECKPOINT, weights, metadata), weights


def load_checkpoint(
    path: PathLike,
    game: Game,
    network: NetworkLike | None = None,
    advice: str = _NAME_THE_NETWORK,
    *,
    transfer: bool = False,
) -> Checkpoint:
    """Read a checkpoint of `game`, or a run folder's latest, onto the CPU.

    A user's own class is never imported by the name in the file. They must give it as `network`,
    and are otherwise told so by `advice`, with that name filled in. With `transfer`, one of another
    game of the same sizes becomes a checkpoint of `game`.
    """
    path = as_path(path)
    kind = None if network is None else find_network(network)

    def assemble(tensors: Tensors, metadata: dict[str, str]) -> Checkpoint:
        design = _design(metadata, kind, advice)
        return _assemble(tensors, metadata, design, _game(metadata, design, game, transfer))

    checkpoint = _read(path, assemble)
    recorded = checkpoint.design.module
    if network and recorded and class_of(network) != class_of(recorded):
        warnings.warn(
            f"The checkpoint {path} was saved from {brief(recorded)}, and is loaded into "
            f"{name_of(network)}. Unless that is the same class renamed, it will play differently.",
            stacklevel=2,
        )
    return checkpoint


def read_weights(path: Path) -> Tensors:
    """The tensors of a checkpoint file, whatever its game and its network."""
    return _read(path, lambda tensors, _: {plain(name): t for name, t in tensors.items()})


def trained_game(path: Path) -> Game:
    """The game of a checkpoint file or a run folder."""
    return _read(
        path, lambda _, stored: Game(stored.get("game", ""), **json_field(stored, "options", dict))
    )


def _read(path: Path, assemble: Callable[[Tensors, dict[str, str]], Content]) -> Content:
    return read_tensors(
        path / LATEST if os.path.isdir(path) else path, CHECKPOINT, MAX_CHECKPOINT_BYTES, assemble
    )


def _assemble(tensors: Tensors, metadata: dict[str, str], design: Design, game: Game) -> Checkpoint:
    network = design.load(game, tensors)
    finite = all(weight.isfinite().all() for weight in network.parameters())
    if not finite or any(buffer.isnan().any() for buffer in network.buffers()):
        raise FileError("Some of its weights are NaN or infinite.")
    origin = {"config": dict, "seed": int | None, "cost": dict}
    config, seed, cost = (json_field(metadata, *field) for field in origin.items())
    return Checkpoint(game, design, network, config and CONFIG.read(config), seed, cost)


def _game(metadata: dict[str, str], design: Design, wanted: Game, transfer: bool) -> Game:
    """The game to build a stored network for, if it may play the `wanted` one."""
    name, options = metadata.get("game", ""), json_field(metadata, "options", dict)
    advice = (
        "To use it in another game of the same sizes, add :transfer=true to the agent's name, or "
        f"{worded('transfer=True to make_agent or train', '--transfer to --init')}."
    )
    try:
        own = Game(name, **options)
    except InvalidArgumentError as error:
        if not transfer:
            cause = f"It plays {brief(name)}, not {describe(wanted)}. {error} {advice}"
            raise FileError(cause) from None
        sizes = json_field(metadata, "sizes", list)
    else:
        if describe(own) == describe(wanted):  # A user may have edited the rules since.
            return own if round_rules(own) == round_rules(wanted) else wanted
        name, sizes = describe(own), design.spec(own).sizes()
    if sizes != (needed := design.spec(wanted).sizes()):
        raise FileError(
            f"It plays {name[:100]}, not {describe(wanted)}, and cannot transfer, as the sizes "
            f"differ: its inputs, actions and values are {brief(sizes)}, not {needed}. Choose "
            "that game, or another checkpoint."
        )
    if not transfer:
        raise FileError(
            f"It plays {name}, not {describe(wanted)}. Choose that game, or another checkpoint. "
            f"{advice}"
        )
    return wanted


def _design(metadata: dict[str, str], kind: type[torch.nn.Module] | None, advice: str) -> Design:
    field = functools.partial(json_field, metadata)
    check_format("features", field("features_version", int), FEATURES_VERSION)
    check_format("observation", field("observation_version", int), OBSERVATION_VERSION, oldest=0)
    algorithm = one_of("algorithm", field("algorithm", str), SEARCHES)
    ranges = SEARCHES[algorithm].settings
    settings = {name: number(name, field(name, object), *ranges[name]) for name in ranges}
    design = Design(field("network", dict), algorithm, field("input", str), settings=settings)
    module = field("module", str | None)
    if module is None:
        if kind is not None:
            raise FileError(
                f"It holds the built-in network, not a {kind.__name__}. Name no network."
            )
        return design
    if kind is None:
        raise FileError(
            f"It holds a network of the class {brief(module)}, and opening a file imports nothing. "
            f"If you trust that module, {advice.format(as_advised(module))}."
        )
    return dataclasses.replace(design, kind=kind, module=module)
