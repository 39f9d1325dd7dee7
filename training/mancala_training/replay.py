"""The replay buffer: the newest training positions, in fixed memory."""

import numpy as np

from mancala_env.arrays import Ints
from mancala_env.rules.board import COUNTERS
from mancala_env.rules.state import PACKED_SIZE
from mancala_training.targets import Samples


class ReplayBuffer:
    """A ring of samples. Features are not kept, since they are quicker to compute than to store."""

    def __init__(self, capacity: int, num_actions: int) -> None:
        self._capacity = capacity
        self._ring = Samples(
            np.empty((capacity, PACKED_SIZE), np.int64),
            np.empty((capacity, COUNTERS), np.float32),
            np.empty((capacity, num_actions), np.float32),
        )
        self._next = self._size = 0

    @classmethod
    def bytes_per_sample(cls, num_actions: int) -> int:
        """What each unit of capacity takes."""
        return sum(array.nbytes for array in cls(1, num_actions)._ring)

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
