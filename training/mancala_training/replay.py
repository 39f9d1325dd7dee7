"""The replay buffer: the newest training positions, in fixed memory."""

import numpy as np

from mancala_env.arrays import Ints, PackedWord
from mancala_env.engine.storage import FIELDS
from mancala_env.rules.game import Game
from mancala_training.targets import Samples


class ReplayBuffer:
    """A ring of samples. Features are not kept, since they are quicker to compute than to store."""

    def __init__(self, capacity: int, game: Game) -> None:
        self._capacity = capacity
        self._ring = Samples(
            np.empty((capacity, FIELDS), PackedWord),
            np.empty((capacity, game.counters), np.float32),
            np.empty((capacity, game.num_actions), np.float32),
        )
        self._next = self._size = 0

    @classmethod
    def bytes_per_sample(cls, game: Game) -> int:
        """What each unit of capacity takes."""
        return sum(array.nbytes for array in cls(1, game)._ring)

    def __len__(self) -> int:
        return self._size

    def add(self, samples: Samples) -> None:
        """Keep `samples` in place of the oldest."""
        count = min(len(samples.states), self._capacity)
        slots = (self._next + np.arange(count)) % self._capacity
        ring, newest = self._ring, samples.rows(slice(len(samples.states) - count, None))
        ring.states[slots], ring.chances[slots], ring.policy[slots] = newest
        self._next = (self._next + count) % self._capacity
        self._size = min(self._size + count, self._capacity)

    def sample(self, count: int, rng: np.random.Generator) -> Samples:
        """`count` samples, drawn by age so that the ring's rotation makes no difference."""
        return self._by_age(rng.integers(self._size, size=count))

    def contents(self) -> Samples:
        """All samples, oldest first. Adding them to an empty buffer restores this one."""
        return self._by_age(np.arange(self._size))

    def _by_age(self, places: Ints) -> Samples:
        return self._ring.rows((self._next - self._size + places) % self._capacity)
