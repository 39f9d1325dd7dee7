"""One rank's share of the learning: play a move in every game, then learn from the searches."""

import dataclasses
import time

import numpy as np
import torch

from mancala_env.agents.devices import has_fast_bfloat16, pick_device
from mancala_env.agents.network import Network
from mancala_training.config import Config
from mancala_training.footprint import check_memory, check_memory_to_save
from mancala_training.learner import Learner
from mancala_training.ranks import Ranks
from mancala_training.replay import ReplayBuffer
from mancala_training.self_play import SelfPlay
from mancala_training.snapshot import Shard, Snapshot, Totals


class Trainer:
    """Self-play, replay buffer and learner. All ranks hold the same weights and `totals`."""

    def __init__(
        self, config: Config, network: Network, ranks: Ranks, resumed: Snapshot | None
    ) -> None:
        game, device = config.rules(), pick_device(config.device, ranks.local_rank)
        if ranks.rank:  # Rank 0 has looked before it made the folder.
            check_memory(config, device)
        fast = config.precision == "auto" and has_fast_bfloat16(device)
        dtype = torch.bfloat16 if fast or config.precision == "bfloat16" else torch.float32
        self._config, self._ranks = config, ranks
        self.totals = dataclasses.replace(resumed.totals) if resumed else Totals()
        self.learner = Learner(game, network, config.learner, ranks, device, dtype)
        # One throwaway move compiles the search before the clock starts.
        SelfPlay(game, config.self_play, np.random.default_rng(0)).step(self.learner.network)
        self._rng = np.random.default_rng([config.seed, ranks.rank, self.totals.iterations])
        self._self_play = SelfPlay(game, config.self_play, self._rng)
        self._buffer = ReplayBuffer(config.learner.buffer_size, game)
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
        started, progress = time.perf_counter(), self.progress
        totals, learning, size = self.totals, self._config.learner, self._ranks.size

        samples, cost = self._self_play.step(self.learner.network)
        self._buffer.add(samples)

        # Ranks wait for each other at every exchange, so there is one. It makes rank 0's clock
        # everyone's, so that all stop and save at the same iteration.
        played_at = time.perf_counter()
        seconds = (played_at - started + self._learning_seconds) * (self._ranks.rank == 0)
        mine = torch.tensor(
            [len(samples.states), *cost, seconds, wants_to_stop], dtype=torch.float64
        )
        new_samples, evals, calls, seconds, stops = self._ranks.add_up(mine).tolist()
        totals.iterations += 1
        totals.env_steps += self._config.self_play.games * size
        totals.samples += int(new_samples)
        totals.network_evals += int(evals)
        totals.simulator_calls += int(calls)
        totals.seconds += seconds

        self._updates_owed += new_samples * learning.reuse / (learning.batch_size * size)
        while self._updates_owed > 0:
            batch = self._buffer.sample(learning.batch_size, self._rng)
            losses, played = self.learner.update(batch, totals.updates, progress)
            self._losses += losses
            self._losses_counted += 1
            self._updates_owed -= 1
            totals.updates += 1
            totals.simulator_calls += played
        self._learning_seconds = time.perf_counter() - played_at
        return bool(stops)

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
        shard = Shard(
            self._buffer.contents(), self._self_play.games, dict(self._rng.bit_generator.state)
        )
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
        if shard.games is not None:
            self._self_play.games = shard.games
        if shard.rng is not None:
            self._rng.bit_generator.state = shard.rng
