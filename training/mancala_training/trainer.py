"""One rank's share of the learning: play a move in every game, then learn from the searches."""

import contextlib
import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from mancala_env.engine.random_play import generator
from mancala_env.networks.checkpoint import Checkpoint
from mancala_env.networks.design import Design
from mancala_env.networks.devices import Hardware, has_fast_bfloat16, pick_device
from mancala_env.networks.model import NotFiniteError
from mancala_env.networks.seeding import seeded
from mancala_env.networks.weights import Tensors
from mancala_env.support.errors import MancalaError, TrainingError
from mancala_env.trials.clock import Stopwatch
from mancala_training.algorithms import ALGORITHMS
from mancala_training.config import Config
from mancala_training.footprint import check_memory, check_memory_to_save
from mancala_training.learner import Learner, diverged
from mancala_training.ranks import Ranks
from mancala_training.replay import ReplayBuffer, Samples, Stream
from mancala_training.self_play import Rounds
from mancala_training.snapshot import InProgress, Shard, Snapshot, Totals

_MOST_MOVES_APART, _MOST_SCORED_APART = 16, 100_000


class Orders(NamedTuple):
    """All that a rank needs: the resolved config, the first weights and any saved state."""

    config: Config
    design: Design
    weights: Tensors
    resumed: Snapshot | None

    def learner(self, hardware: Hardware) -> Learner:
        """A new one, with the first weights."""
        config, spec = self.config, self.config.spec()
        network = self.design.load(spec.game, self.weights, config.seed)
        algorithm = ALGORITHMS[config.algorithm](spec, config.self_play)
        return Learner(algorithm, network, config.learner, hardware)


def hardware_for(
    config: Config, design: Design, ranks: Ranks, say: Callable[[str], object] = str
) -> Hardware:
    """What this rank computes on. If that leaves a GPU idle, `say` is told why."""
    large = config.device == "auto" and design.is_worth_a_gpu(config.load_game())
    device = pick_device(config.device, large, ranks.local_rank, say)
    # A user's own network is promised float32, unless they ask for less.
    fast = config.precision == "auto" and not config.network.module and has_fast_bfloat16(device)
    return Hardware(
        device, torch.bfloat16 if fast or config.precision == "bfloat16" else torch.float32
    )


class Trainer:
    """Self-play, replay buffer and learner. Between iterations all ranks hold the same weights.

    Attributes:
        notes: What the user should know of the choice of `hardware`.
    """

    def __init__(self, orders: Orders, ranks: Ranks) -> None:
        config, design, weights, resumed = orders
        spec, self.notes = config.spec(), list[str]()
        self.hardware = hardware_for(config, design, ranks, self.notes.append)
        if ranks.rank:  # Rank 0 has looked before it made the folder.
            check_memory(config, self.hardware.device, weights)
        self._config, self._design, self._ranks = config, design, ranks
        self.totals = dataclasses.replace(resumed.totals) if resumed else Totals()
        self.learner = orders.learner(self.hardware)
        # One throwaway move compiles the search before the clock starts.
        with contextlib.suppress(NotFiniteError):
            self._play(Rounds(spec, config.self_play, np.random.default_rng(0)))
        entropy = [config.seed, ranks.rank, self.totals.iterations]
        self._rng = generator(entropy, deals=config.self_play.dealt > 0)
        self._rounds = Rounds(spec, config.self_play, self._rng)
        learning = config.learner
        self._buffer = (
            ReplayBuffer(learning.buffer_size, spec)
            if learning.replay
            else Stream(learning.batch_size, spec)
        )
        self._updates_owed = 0.0
        self._losses, self._losses_counted = torch.zeros(2), 0
        if resumed:
            self._restore(resumed)

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        return self.totals.share_of_budget(self._config)

    def iterate(self, wants_to_stop: bool) -> bool:
        """Play and learn until the ranks next meet. Returns whether any of them wants to stop."""
        (watch := Stopwatch()).go()
        totals, ranks, model = self.totals, self._ranks, self.learner.model
        moves, samples, updates, failed = self._moves_apart(), 0, 0, False
        model.network_evals = model.simulator_calls = 0
        with self.learner.apart_from(ranks):
            try:
                for move in range(moves):
                    new = self._play(self._rounds)
                    samples += len(new.packed)
                    with self._seeded(totals.iterations + move):
                        updates += self._learn(new, totals.updates + updates)
            except NotFiniteError:
                failed = True

        # Rank 0's clock becomes everyone's, so that all stop and save at the same iteration.
        seconds, work = watch.read()
        leader = [seconds, updates] if ranks.rank == 0 else [0, 0]
        costs = [samples, model.network_evals, model.simulator_calls, work]
        mine = [*leader, *costs, self._updates_owed / ranks.size, wants_to_stop, failed]
        everyone = ranks.add_up(torch.tensor(mine, dtype=torch.float64)).tolist()
        seconds, updates, samples, evals, calls, work, owed, stops, failures = everyone
        if failures:
            raise diverged("The loss or an output of the network")
        totals.iterations += moves
        totals.env_steps += moves * len(self._rounds) * ranks.size
        totals.samples += int(samples)
        totals.updates += int(updates)
        totals.network_evals += int(evals)
        totals.simulator_calls += int(calls)
        totals.seconds += seconds
        totals.processor_seconds += work
        self._updates_owed = owed
        return bool(stops)

    def _moves_apart(self) -> int:
        """Ranks wait for each other when they meet, so they do it seldom, but for a run's start."""
        config, totals = self._config, self.totals
        if self._ranks.size == 1:
            return 1
        games = config.self_play.games
        limits = [_MOST_MOVES_APART, totals.iterations // 8]
        limits.append(_MOST_SCORED_APART // (games * max(config.self_play.simulations, 1)))
        if config.steps is not None:
            limits.append((config.steps - totals.env_steps) // (games * self._ranks.size))
        return max(min(limits), 1)

    def _play(self, rounds: Rounds) -> Samples:
        model = self.learner.model
        model.simulator_calls += len(rounds)
        with model.searching():
            return self.learner.algorithm.play(model, rounds)

    def _learn(self, new: Samples, updates_before: int) -> int:
        """Store `new` samples, and make the updates that they pay for. Returns how many."""
        learning, updates = self._config.learner, 0
        self._buffer.add(new)
        self._updates_owed += len(new.packed) * learning.reuse / learning.batch_size
        while self._updates_owed > 0 and len(self._buffer):
            batch = self._next_batch()
            self._losses += self.learner.update(batch, updates_before + updates, self.progress)
            self._losses_counted += 1
            self._updates_owed -= 1
            updates += 1
        return updates

    def _next_batch(self) -> Samples:
        learning = self._config.learner
        if isinstance(self._buffer, ReplayBuffer):
            return self._buffer.sample(learning.batch_size, self._rng)
        waiting = round(self._updates_owed * learning.batch_size / learning.reuse)
        return self._buffer.batch(waiting)

    def _seeded(self, iteration: int) -> contextlib.AbstractContextManager[None]:
        """Tie a network's random numbers, as for dropout, to the iteration: a resume repeats."""
        if not self._design.module:
            return contextlib.nullcontext()
        entropy = np.random.SeedSequence([self._config.seed, self._ranks.rank, iteration])
        return seeded(int(entropy.generate_state(1)[0]), self.hardware.device)

    def checkpoint(self, config: Config) -> tuple[Checkpoint, bytes]:
        """The network as it will be read back, on the CPU, and its file. It trained by `config`."""
        if not all(weights.isfinite().all() for weights in self.learner.exact.values()):
            raise diverged("A weight")
        origin = config.to_dict(), config.seed, dataclasses.asdict(self.totals)
        trained = Checkpoint(config.load_game(), self._design, self.learner.model.network, *origin)
        try:
            contents, weights = trained.as_file(self.learner.exact)
        except MancalaError as error:
            raise TrainingError(
                f"Training has stopped, and the last good save is kept. {error}"
            ) from None
        read_back = self._design.load(trained.game, weights)
        return dataclasses.replace(trained, network=read_back), contents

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
