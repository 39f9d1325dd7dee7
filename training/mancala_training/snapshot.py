"""All that a run needs to go on, in one file, so that it is saved whole or not at all."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mancala_env.agents.checkpoint import (
    Tensors,
    as_metadata,
    json_field,
    read_tensors,
    write_tensors,
)
from mancala_env.arrays import Packed
from mancala_env.errors import FileError
from mancala_env.rules import packing
from mancala_training.config import Config
from mancala_training.targets import Samples

SNAPSHOT_FORMAT = 1

_KIND = "training state"
_MAX_BYTES = 1 << 40
_LEARNER = "learner."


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

    def share_of_budget(self, config: Config) -> float:
        """How much of the budget of `config` this is."""
        if config.steps is not None:
            return self.env_steps / config.steps
        return self.seconds / (60 * (config.minutes or 0))


@dataclasses.dataclass
class Shard:
    """One rank's part. Without `games` and `rng` the rank draws new ones."""

    buffer: Samples
    games: Packed | None
    rng: dict[str, Any] | None


@dataclasses.dataclass
class Snapshot:
    """A run between two iterations. `updates_owed` is the fraction of an update carried over."""

    config: Config
    learner: dict[str, torch.Tensor]
    totals: Totals
    updates_owed: float
    metrics: list[dict[str, Any]]
    shards: list[Shard]

    def for_ranks(self, size: int) -> list["Snapshot"]:
        """A snapshot with one shard for each of `size` ranks, however many ranks saved this one."""
        shards = self.shards
        if size != len(shards):
            pooled = Samples(*map(np.concatenate, zip(*(s.buffer for s in shards), strict=True)))
            # Sorted by age, so that a buffer too small for its share keeps the newest.
            ages = np.concatenate([np.arange(-len(s.buffer.states), 0) for s in shards])
            order = ages.argsort(kind="stable")
            games = [shard.games for shard in shards] + [None] * size
            shards = [Shard(pooled.rows(order[r::size]), games[r], None) for r in range(size)]
        return [dataclasses.replace(self, shards=[shard]) for shard in shards]

    def save(self, path: Path) -> None:
        """Write the file. Positions are stored as public states, not in the kernel's packing."""
        tensors = {_LEARNER + name: tensor for name, tensor in self.learner.items()}
        for rank, shard in enumerate(self.shards):
            assert shard.games is not None
            arrays = {
                "games": packing.unpack(self.config.rules().rules, shard.games).astype(np.uint8),
                "states": packing.unpack(self.config.rules().rules, shard.buffer.states).astype(
                    np.uint8
                ),
                "chances": shard.buffer.chances,
                "policy": shard.buffer.policy,
            }
            tensors |= {f"rank{rank}.{name}": torch.from_numpy(a) for name, a in arrays.items()}
        fields = {
            "format_version": SNAPSHOT_FORMAT,
            "config": self.config.to_dict(),
            "totals": dataclasses.asdict(self.totals),
            "updates_owed": self.updates_owed,
            "metrics": self.metrics,
            "rngs": [shard.rng for shard in self.shards],
        }
        write_tensors(path, _KIND, tensors, as_metadata(fields))


def load_snapshot(path: Path) -> Snapshot:
    """Read a file that `Snapshot.save` wrote."""
    return read_tensors(path, _KIND, SNAPSHOT_FORMAT, _MAX_BYTES, _assemble)


def _assemble(tensors: Tensors, metadata: dict[str, str]) -> Snapshot:
    try:
        config = Config(**json_field(metadata, "config", dict))
        game, shards = config.rules(), []
        for rank, rng in enumerate(json_field(metadata, "rngs", list)):
            games, states, chances, policy = (
                tensors[f"rank{rank}.{name}"].numpy()
                for name in ("games", "states", "chances", "policy")
            )
            expected = (
                config.self_play.games,
                (len(states), game.counters),
                (len(states), game.num_actions),
            )
            if (len(games), chances.shape, policy.shape) != expected:
                raise FileError("Its arrays do not fit its config.")
            buffer = Samples(packing.pack(game.rules, states), chances, policy)
            shards.append(Shard(buffer, packing.pack(game.rules, games), rng))
        return Snapshot(
            config,
            {n.removeprefix(_LEARNER): t for n, t in tensors.items() if n.startswith(_LEARNER)},
            Totals(**json_field(metadata, "totals", dict)),
            json_field(metadata, "updates_owed", int | float),
            json_field(metadata, "metrics", list),
            shards,
        )
    except (KeyError, TypeError) as error:
        raise FileError(f"A part of it is missing or damaged ({error}).") from None
