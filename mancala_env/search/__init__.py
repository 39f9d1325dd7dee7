"""Searches. One that needs a network takes it as a function."""

from collections.abc import Callable

from mancala_env.support.arrays import Floats, Packed

Score = Callable[[Packed], tuple[Floats, Floats]]
"""From unfinished rows [B, 8] to policy logits [B, A] and value outputs [B, V]."""
