"""What the releases wrote, and how today's results are held to theirs."""

import functools
import hashlib
import json

import numpy as np
import pytest

from support import DATA

RELEASES = DATA / "releases"


@functools.cache
def results_of(release):
    return json.loads((RELEASES / release / "results.json").read_text())


def digest(*arrays):
    """A short text that changes with the type, the shape or any value of `arrays`."""
    summary = hashlib.sha256()
    for array in map(np.asarray, arrays):
        summary.update(f"{array.dtype}{array.shape}".encode())
        summary.update((array.astype("<f8").round(5) + 0.0).tobytes())  # Adding 0 turns -0 into 0.
    return summary.hexdigest()[:16]


def some_legal(masks, turn):
    """A legal action for each row of `masks` that varies with `turn`; 0 where there is none."""
    weights = (np.arange(masks.size).reshape(masks.shape) + 1) * (turn + 3) ** 2 % 101
    return np.argmax(masks * (1 + weights), axis=-1)


def assert_holds(found, expected, where):
    """`found` must have all that `expected` has. Its dicts may have more keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{where} lacks {key}"
            assert_holds(found[key], value, f"{where}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for index, value in enumerate(expected):
            assert_holds(found[index], value, f"{where}/{index}")
    else:
        near = pytest.approx(expected, abs=1e-4) if isinstance(expected, float) else expected
        assert found == near, where
