"""Saying how much memory a job needs, in place of a crash when it cannot be had."""

import contextlib
import re
from collections.abc import Iterator

import numpy as np

from mancala_env.support.errors import MancalaError, NotEnoughMemoryError
from mancala_env.support.limits import free_bytes

# Asking what is free takes longer than a job this small.
_SMALL = 32 << 20
# torch raises RuntimeError where others raise MemoryError.
_TORCH_WORDS = re.compile("DefaultCPUAllocator|out of memory|bad_alloc|Cannot allocate memory")


def require_memory(needed_bytes: int, what: str, processes: int = 1) -> None:
    """Raise unless each of `processes` can have `needed_bytes` more. `what` starts the message."""
    in_all = needed_bytes * processes
    if in_all > _SMALL and in_all > (free := free_bytes()):
        raise _shortage(in_all, what, f"only {_size(free)} is free")
    with explained_memory(needed_bytes, what):
        np.empty(needed_bytes, np.uint8)  # Touches no page, but counts against `ulimit -v`.


@contextlib.contextmanager
def explained_memory(needed_bytes: int, what: str) -> Iterator[None]:
    """Turn an allocation that fails in here, NumPy's or torch's, into the same error."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        ran_out = isinstance(error, MemoryError) or _TORCH_WORDS.search(str(error))
        if isinstance(error, MancalaError) or not ran_out:
            raise
        raise _shortage(needed_bytes, what, "this process cannot have that much") from error


def _shortage(needed_bytes: int, what: str, cause: str) -> NotEnoughMemoryError:
    return NotEnoughMemoryError(
        f"{what[:1].upper()}{what[1:]} needs about {_size(needed_bytes)} of memory, and {cause}. "
        "Ask for less, or allow more memory."
    )


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"
