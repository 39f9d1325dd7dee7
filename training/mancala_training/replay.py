"""Training positions, and the two ways to keep them until they are learned from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mancala_env.engine.storage import FIELDS
from mancala_env.networks.model import Spec
from mancala_env.support.arrays import Bools, Floats, Ints, Packed, PackedWord


class Samples(NamedTuple):
    """Positions [N, 8], and the values [N, V] and policies [N, A] to learn for them."""

    packed: Packed
    values: Floats
    policy: Floats

    @classmethod
    def empty(cls, size: int, spec: Spec) -> "Samples":
        """Uninitialised room for `size` samples."""
        values, policy = (np.empty((size, n), np.float32) for n in (spec.values, spec.actions))
        return cls(np.empty((size, FIELDS), PackedWord), values, policy)

    @classmethod
    def joined(cls, parts: Iterable["Samples"]) -> "Samples":
        """One part after another."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def rows(self, which: Ints | Bools | slice) -> "Samples":
        """Some of these samples."""
        return Samples(self.packed[which], self.values[which], self.policy[which])


class ReplayBuffer:
    """A ring of samples. Inputs are not kept, since they are quicker to compute than to store."""

    def __init__(self, capacity: int, spec: Spec) -> None:
        self._capacity, self._ring = capacity, Samples.empty(capacity, spec)
        self._next = self._size = 0

    def __len__(self) -> int:
        return self._size

    def add(self, samples: Samples) -> None:
        """Keep `samples` in place of the oldest."""
        count = min(len(samples.packed), self._capacity)
        slots = (self._next + np.arange(count)) % self._capacity
        ring, newest = self._ring, samples.rows(slice(len(samples.packed) - count, None))
        ring.packed[slots], ring.values[slots], ring.policy[slots] = newest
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


class Stream:
    """The newest samples and a batch before them, for learning from each in the order made."""

    def __init__(self, batch_size: int, spec: Spec) -> None:
        self._batch_size, self._samples = batch_size, Samples.empty(0, spec)

    def __len__(self) -> int:
        return len(self._samples.packed)

    def add(self, samples: Samples) -> None:
        """Keep `samples`, once all that came before have been learned from."""
        self._samples = Samples.joined([self.contents(), samples])

    def batch(self, newer: int) -> Samples:
        """The batch just before the `newer` newest. Too few are repeated."""
        return self._samples.rows(np.arange(-newer - self._batch_size, -newer) % len(self))

    def contents(self) -> Samples:
        """All that the next batch can need. Adding them to an empty stream restores this one."""
        return self._samples.rows(slice(-self._batch_size, None))
