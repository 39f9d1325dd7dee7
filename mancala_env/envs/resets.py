"""The arguments of `reset`, as Gymnasium and the libraries built on it pass them."""

import warnings
from collections.abc import Mapping

import numpy as np

from mancala_env.support.checks import MAX_SEED, brief, is_integer, unknown_name
from mancala_env.support.errors import InvalidArgumentError


def any_seed(seed: object) -> int | None:
    """A seed of any size, or None. Those that Gymnasium draws have 128 bits."""
    if seed is None:
        return None
    if is_integer(seed) and isinstance(seed, int | np.integer) and seed >= 0:
        return int(seed)
    raise InvalidArgumentError(f"seed must be a whole number from 0 up, not {brief(seed)}.")


def short_seed(seed: int) -> int:
    """`seed` in 64 bits. One that fits is unchanged, and neighbours stay neighbours."""
    if seed <= MAX_SEED:
        return seed
    (offset,) = np.random.SeedSequence(seed >> 64).generate_state(1, np.uint64).tolist()
    return (seed + int(offset)) & MAX_SEED


def reset_options(options: object, *known: str) -> Mapping[str, object]:
    """`options` as a mapping. A key outside `known` may be a wrapper's, so it only warns.

    PettingZoo's own test passes a made-up key, so with none `known` nothing is said.
    """
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InvalidArgumentError(
            f"options must be a dict such as {{'position': position}}, not {brief(options)}."
        )
    for key in options:
        if known and key not in known:
            warnings.warn(unknown_name("reset option", key, known), stacklevel=3)
    return options
