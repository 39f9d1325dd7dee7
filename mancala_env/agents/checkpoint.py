"""The checkpoint format: one safetensors file, with JSON metadata. Loading one runs no code."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from mancala_env.agents.features import FEATURES_VERSION
from mancala_env.agents.network import Network
from mancala_env.checks import check_format, probability
from mancala_env.errors import FileError, MancalaError
from mancala_env.files import PathLike, check_readable, write_atomically
from mancala_env.rules.game import Game
from mancala_env.rules.observation import OBSERVATION_VERSION

CHECKPOINT_FORMAT = 1
MAX_CHECKPOINT_BYTES = 4 << 30
LATEST = "latest.safetensors"
"""The checkpoint that stands for a run folder."""


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """A network and where it came from.

    Attributes:
        game: What it was trained for. It plays that game under any options.
        network: The network.
        stall_chance: The chance of a stall after each quiet move that its values allow for.
        config: The training config.
        seed: The training seed.
        cost: `env_steps`, `simulator_calls`, `network_evals`, `updates` and `seconds`.
    """

    game: Game
    network: Network
    stall_chance: float
    config: dict[str, Any] = dataclasses.field(default_factory=dict)
    seed: int | None = None
    cost: dict[str, Any] = dataclasses.field(default_factory=dict)

    def save(self, path: PathLike) -> None:
        """Write the file, whole or not at all."""
        weights = self.network.state_dict()
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise FileError(f"Not writing {path}: some weights are NaN or infinite.")
        fields = {
            "format_version": CHECKPOINT_FORMAT,
            "options": self.game.options,
            "observation_version": OBSERVATION_VERSION,
            "features_version": FEATURES_VERSION,
            "network": self.network.shape,
            "stall_chance": self.stall_chance,
            "config": self.config,
            "seed": self.seed,
            "cost": self.cost,
        }
        write_tensors(path, "checkpoint", weights, fields, game=self.game.name)


def load_checkpoint(path: PathLike, game: Game | None = None) -> Checkpoint:
    """Read a checkpoint, or a run folder's latest, onto the CPU. It must be of `game`, if given."""
    path = Path(path, LATEST) if Path(path).is_dir() else Path(path)
    tensors, metadata = read_tensors(path, "checkpoint", CHECKPOINT_FORMAT, MAX_CHECKPOINT_BYTES)
    try:
        checkpoint = _assemble(tensors, metadata)
    except MancalaError as error:
        raise FileError(f"Cannot use the checkpoint {path}. {error}") from None
    if game is not None and game.name != checkpoint.game.name:
        raise FileError(
            f"The checkpoint {path} plays {checkpoint.game.name}, not {game.name}. "
            "Choose that game, or another checkpoint."
        )
    return checkpoint


def write_tensors(
    path: PathLike,
    kind: str,
    tensors: Mapping[str, torch.Tensor],
    fields: Mapping[str, Any],
    **texts: str,
) -> None:
    """Write a safetensors file of some `kind`. `fields` are stored as JSON, `texts` as they are."""
    metadata = {name: json.dumps(value) for name, value in fields.items()}
    copies = {
        name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()
    }
    write_atomically(
        path, safetensors.torch.save(copies, {"kind": f"mancala-env {kind}", **texts, **metadata})
    )


def read_tensors(
    path: Path, kind: str, newest_format: int, max_bytes: int
) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    """The tensors and raw metadata of a file from `write_tensors`, if of that kind and format."""
    check_readable(path, kind, max_bytes)
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("kind") != f"mancala-env {kind}":
                raise FileError(f"It is a safetensors file, but not a {kind} of mancala-env.")
            check_format("format", json_field(metadata, "format_version", int), newest_format)
            return {name: file.get_tensor(name).clone() for name in file.keys()}, metadata  # noqa: SIM118
    except MancalaError as error:
        raise FileError(f"Cannot use the {kind} {path}. {error}") from None
    except (safetensors.SafetensorError, OSError, RuntimeError, ValueError) as error:
        raise FileError(
            f"The {kind} {path} is cut off or is not a safetensors file ({error}). "
            "Copy or download it again."
        ) from None


def json_field(metadata: Mapping[str, str], name: str, kind: Any) -> Any:
    """One JSON value of the metadata, which must be an instance of `kind`."""
    try:
        value = json.loads(metadata[name])
    except (KeyError, ValueError, RecursionError):
        raise FileError(f"Its metadata has no readable {name!r}.") from None
    if not isinstance(value, kind):
        raise FileError(f"In its metadata, {name!r} has the wrong type.")
    return value


def _assemble(tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> Checkpoint:
    check_format("features", json_field(metadata, "features_version", int), FEATURES_VERSION)
    observation_version = json_field(metadata, "observation_version", int)
    check_format("observation", observation_version, OBSERVATION_VERSION, oldest=0)
    game = Game(metadata.get("game", ""), **json_field(metadata, "options", dict))
    shape = json_field(metadata, "network", dict)
    with torch.device("meta"):  # Takes no memory, whatever size the metadata claims.
        network = Network(game.num_actions, *map(shape.get, ("width", "blocks", "pattern_width")))
    expected = {name: tensor.shape for name, tensor in network.state_dict().items()}
    if {name: tensor.shape for name, tensor in tensors.items()} != expected:
        raise FileError("Its weights do not fit the network that its metadata describes.")
    weights = {name: tensor.float() for name, tensor in tensors.items()}
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise FileError("Some of its weights are NaN or infinite.")
    network.load_state_dict(weights, assign=True)
    return Checkpoint(
        game,
        network,
        probability("Its stall_chance", json_field(metadata, "stall_chance", int | float)),
        json_field(metadata, "config", dict),
        json_field(metadata, "seed", int | None),
        json_field(metadata, "cost", dict),
    )
