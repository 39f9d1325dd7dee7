"""All that a run needs to go on, in one file, so that it is saved whole or not at all."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from mancala_env.migrations import CONFIG
from mancala_env.networks.model import Spec
from mancala_env.networks.tensor_files import as_metadata, file_bytes, json_field, read_tensors
from mancala_env.networks.weights import Tensors, under
from mancala_env.rules import packing
from mancala_env.support.arrays import Ints, Packed
from mancala_env.support.errors import FileError
from mancala_env.support.files import write_atomically
from mancala_training.config import Config, recorded_config
from mancala_training.migrations import FLAT, STATE
from mancala_training.replay import Samples

_MAX_BYTES = 1 << 40
_LEARNER, _PENDING = "learner.", "pending_"
_SAMPLES = ("states", "chances", "policy")


@dataclasses.dataclass
class Totals:
    """What a run has cost so far, over all its ranks. `docs/training.md` explains each figure."""

    iterations: int = 0
    env_steps: int = 0
    simulator_calls: int = 0
    network_evals: int = 0
    samples: int = 0
    updates: int = 0
    seconds: float = 0.0
    processor_seconds: float = 0.0

    def share_of_budget(self, config: Config) -> float:
        """How much of the budget of `config` this is."""
        if config.steps is not None:
            return self.env_steps / config.steps
        return self.seconds / (60 * (config.minutes or 0))


class InProgress(NamedTuple):
    """The arrays of `Rounds`."""

    packed: Packed
    pending: Samples
    pending_rounds: Ints


@dataclasses.dataclass
class Shard:
    """One rank's part. Without `playing` and `rng` the rank draws new ones."""

    buffer: Samples
    playing: InProgress | None
    rng: dict[str, Any] | None


@dataclasses.dataclass
class Snapshot:
    """A run between two iterations.

    Attributes:
        updates_owed: The fraction of an update that is carried over.
        metrics: Each line in the format that it was written in.
        flat: What `migrations.named` has yet to make into `learner`.
    """

    config: Config
    learner: Tensors
    totals: Totals
    updates_owed: float
    metrics: list[dict[str, Any]]
    shards: list[Shard]
    flat: Tensors = dataclasses.field(default_factory=dict)

    def for_ranks(self, size: int) -> list["Snapshot"]:
        """A snapshot with one shard for each of `size` ranks, however many ranks saved this one."""
        shards = self.shards
        if size != len(shards):
            pooled = Samples.joined(shard.buffer for shard in shards)
            # Sorted by age, so that a buffer too small for its share keeps the newest.
            ages = np.concatenate([np.arange(-len(s.buffer.packed), 0) for s in shards])
            order = ages.argsort(kind="stable")
            games = [shard.playing for shard in shards] + [None] * size
            shards = [Shard(pooled.rows(order[r::size]), games[r], None) for r in range(size)]
        return [dataclasses.replace(self, shards=[shard]) for shard in shards]

    def save(self, path: Path) -> None:
        """Write the file. Positions are stored as public states, not in the engine's packing."""
        spec = self.config.spec()
        tensors = {_LEARNER + name: tensor for name, tensor in self.learner.items()}
        for rank, shard in enumerate(self.shards):
            assert shard.playing is not None
            games, pending, pending_rounds = shard.playing
            arrays = {
                "games": _as_bytes(spec, games),
                **_named(spec, shard.buffer, ""),
                **_named(spec, pending, _PENDING),
                f"{_PENDING}rounds": pending_rounds,
            }
            tensors |= {f"rank{rank}.{name}": torch.from_numpy(a) for name, a in arrays.items()}
        fields = {
            "config": self.config.to_dict(),
            "totals": dataclasses.asdict(self.totals),
            "updates_owed": self.updates_owed,
            "metrics": self.metrics,
            "rngs": [shard.rng for shard in self.shards],
        }
        write_atomically(path, file_bytes(STATE, tensors, as_metadata(fields)))


def load_snapshot(path: Path) -> Snapshot:
    """Read a file that `Snapshot.save` wrote."""
    return read_tensors(path, STATE, _MAX_BYTES, _assemble)


def _assemble(tensors: Tensors, metadata: dict[str, str]) -> Snapshot:
    try:
        config = recorded_config(CONFIG.read(json_field(metadata, "config", dict)))
        spec, shards = config.spec(), []
        for rank, rng in enumerate(json_field(metadata, "rngs", list)):
            arrays = {name: t.numpy() for name, t in under(f"rank{rank}.", tensors).items()}
            games = packing.pack(spec.game.rules, arrays["games"])
            origins = arrays[f"{_PENDING}rounds"]
            pending = _samples(spec, arrays, _PENDING) if len(origins) else Samples.empty(0, spec)
            if (len(games), len(origins)) != (config.self_play.games, len(pending.packed)):
                raise FileError("Its arrays do not fit its config.")
            shards.append(
                Shard(_samples(spec, arrays, ""), InProgress(games, pending, origins), rng)
            )
        return Snapshot(
            config,
            under(_LEARNER, tensors),
            Totals(**json_field(metadata, "totals", dict)),
            json_field(metadata, "updates_owed", int | float),
            json_field(metadata, "metrics", list),
            shards,
            under(FLAT, tensors),
        )
    except (KeyError, TypeError) as error:
        raise FileError(f"A part of it is missing or damaged ({error}).") from None


def _as_bytes(spec: Spec, packed: Packed) -> Any:
    return packing.unpack(spec.game.rules, packed).astype(np.uint8)


def _named(spec: Spec, samples: Samples, prefix: str) -> dict[str, Any]:
    arrays = (_as_bytes(spec, samples.packed), samples.values, samples.policy)
    return {prefix + name: array for name, array in zip(_SAMPLES, arrays, strict=True)}


def _samples(spec: Spec, arrays: dict[str, Any], prefix: str) -> Samples:
    """The inverse of `_named`."""
    states, values, policy = (arrays[prefix + name] for name in _SAMPLES)
    if (values.shape, policy.shape) != ((len(states), spec.values), (len(states), spec.actions)):
        raise FileError("Its arrays do not fit its config.")
    return Samples(packing.pack(spec.game.rules, states), values, policy)
