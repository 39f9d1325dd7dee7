"""One rank's share of the learning: play a move in every game, then learn from the searches."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from mancala_env.agents.checkpoint import Checkpoint
from mancala_env.agents.design import Design
from mancala_env.agents.devices import has_fast_bfloat16, pick_device
from mancala_env.agents.model import NotFiniteError
from mancala_training.algorithms import ALGORITHMS
from mancala_training.config import Config
from mancala_training.footprint import check_memory, check_memory_to_save
from mancala_training.learner import Learner, diverged
from mancala_training.ranks import Ranks
from mancala_training.replay import ReplayBuffer, Samples
from mancala_training.self_play import Rounds
from mancala_training.snapshot import InProgress, Shard, Snapshot, Totals


class Orders(NamedTuple):
    """All that a rank needs: the resolved config, the first network and any saved state."""

    config: Config
    design: Design
    network: torch.nn.Module
    resumed: Snapshot | None


class Trainer:
    """Self-play, replay buffer and learner. All ranks hold the same weights and `totals`."""

    def __init__(self, orders: Orders, ranks: Ranks) -> None:
        config, design, network, resumed = orders
        spec, device = config.spec(), pick_device(config.device, ranks.local_rank)
        if ranks.rank:  # Rank 0 has looked before it made the folder.
            check_memory(config, device, network)
        # A user's own network is promised float32, unless they ask for less.
        fast = config.precision == "auto" and has_fast_bfloat16(device) and not design.module
        dtype = torch.bfloat16 if fast or config.precision == "bfloat16" else torch.float32
        self._config, self._design, self._ranks, self._device = config, design, ranks, device
        self.totals = dataclasses.replace(resumed.totals) if resumed else Totals()
        self._algorithm = ALGORITHMS[config.algorithm](spec, config.self_play)
        self.learner = Learner(self._algorithm, network, config.learner, ranks, device, dtype)
        with self._seeded():  # One throwaway move compiles the search before the clock starts.
            self._play(Rounds(spec, config.self_play, np.random.default_rng(0)))
        self._rng = np.random.default_rng([config.seed, ranks.rank, self.totals.iterations])
        self._rounds = Rounds(spec, config.self_play, self._rng)
        self._buffer = ReplayBuffer(config.learner.buffer_size, spec)
        self._updates_owed = self._learning_seconds = 0.0
        self._losses, self._losses_counted = torch.zeros(2), 0
        if resumed:
            self._restore(resumed)

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        return self.totals.share_of_budget(self._config)

    def iterate(self, wants_to_stop: bool) -> bool:
        """Play and learn once. Returns whether any rank wants to stop."""
        with self._seeded():
            return self._iterate(wants_to_stop)

    def _iterate(self, wants_to_stop: bool) -> bool:
        started, progress = time.perf_counter(), self.progress
        totals, learning, size = self.totals, self._config.learner, self._ranks.size

        samples, *cost = self._play(self._rounds)
        self._buffer.add(samples)

        # Ranks wait for each other at every exchange, so there is one. It makes rank 0's clock
        # everyone's, so that all stop and save at the same iteration.
        played_at = time.perf_counter()
        seconds = (played_at - started + self._learning_seconds) * (self._ranks.rank == 0)
        mine = [len(samples.packed), *cost, seconds, wants_to_stop, not len(self._buffer)]
        everyone = self._ranks.add_up(torch.tensor(mine, dtype=torch.float64)).tolist()
        new_samples, evals, calls, seconds, stops, without_samples = everyone
        totals.iterations += 1
        totals.env_steps += self._config.self_play.games * size
        totals.samples += int(new_samples)
        totals.network_evals += int(evals)
        totals.simulator_calls += int(calls)
        totals.seconds += seconds

        self._updates_owed += new_samples * learning.reuse / (learning.batch_size * size)
        while self._updates_owed > 0 and not without_samples:
            batch = self._buffer.sample(learning.batch_size, self._rng)
            losses, played = self.learner.update(batch, totals.updates, progress)
            self._losses += losses
            self._losses_counted += 1
            self._updates_owed -= 1
            totals.updates += 1
            totals.simulator_calls += played
        self._learning_seconds = time.perf_counter() - played_at
        return bool(stops)

    def _play(self, rounds: Rounds) -> tuple[Samples, int, int]:
        """One move in each round: its samples, the positions scored and the moves played."""
        model = self.learner.model
        model.network_evals, model.simulator_calls = 0, len(rounds)
        try:
            with model.searching():
                samples = self._algorithm.play(model, rounds)
        except NotFiniteError:
            raise diverged("An output of the network") from None
        return samples, model.network_evals, model.simulator_calls

    @contextlib.contextmanager
    def _seeded(self) -> Iterator[None]:
        """Tie torch's random numbers, as for dropout, to the iteration: a resume repeats."""
        entropy = [self._config.seed, self._ranks.rank, self.totals.iterations]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        gpus = [self._device.index] if self._device.type == "cuda" else []
        with torch.random.fork_rng(devices=gpus):
            for generator in (
                torch.default_generator,
                *(torch.cuda.default_generators[n] for n in gpus),
            ):
                generator.manual_seed(seed)
            yield

    def checkpoint(self, config: Config) -> Checkpoint:
        """The network as it is now, trained under `config`."""
        return Checkpoint(
            config.rules(),
            self._design,
            self.learner.export(),
            getattr(config.self_play, "stall_chance", 0.0),
            config.to_dict(),
            config.seed,
            dataclasses.asdict(self.totals),
        )

    def take_losses(self) -> dict[str, float]:
        """The mean losses since the last call; none if there was no update."""
        if not self._losses_counted:
            return {}
        value, policy = (self._losses / self._losses_counted).tolist()
        self._losses, self._losses_counted = torch.zeros(2), 0
        return {"value_loss": value, "policy_loss": policy}

    def snapshot(self) -> Snapshot:
        """The run's state, without metrics. All ranks call this, and rank 0 gets the shards."""
        check_memory_to_save(self._config, len(self._buffer))
        rounds, rng = self._rounds, dict(self._rng.bit_generator.state)
        playing = InProgress(rounds.packed, rounds.pending, rounds.pending_rounds)
        shard = Shard(self._buffer.contents(), playing, rng)
        return Snapshot(
            self._config,
            self.learner.state(),
            self.totals,
            self._updates_owed,
            [],
            self._ranks.gather(shard),
        )

    def _restore(self, snapshot: Snapshot) -> None:
        (shard,) = snapshot.shards
        self.learner.restore(snapshot.learner)
        self._updates_owed = snapshot.updates_owed
        self._buffer.add(shard.buffer)
        if shard.playing is not None:
            self._rounds.packed, self._rounds.pending, self._rounds.pending_rounds = shard.playing
        if shard.rng is not None:
            self._rng.bit_generator.state = shard.rng
