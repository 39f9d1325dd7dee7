"""Saying how much memory a job needs, in place of a crash when it cannot be had."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mancala_env.errors import MancalaError, NotEnoughMemoryError

# Asking Linux what is free takes longer than a job this small.
_SMALL = 32 << 20
# torch raises RuntimeError where others raise MemoryError.
_TORCH_WORDS = re.compile("DefaultCPUAllocator|out of memory|bad_alloc|Cannot allocate memory")
_MEMINFO, _CGROUPS = Path("/proc/meminfo"), Path("/sys/fs/cgroup")


def require_memory(needed_bytes: int, what: str, processes: int = 1) -> None:
    """Raise unless each of `processes` can have `needed_bytes` more. `what` starts the message."""
    in_all = needed_bytes * processes
    if in_all > _SMALL and in_all > (free := _free_bytes()):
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


def _free_bytes() -> int:
    """What Linux can back with real memory. It promises more, and kills who then uses it."""
    limits = [np.iinfo(np.intp).max]
    with contextlib.suppress(OSError):
        if kilobytes := re.findall(r"(?:MemAvailable|SwapFree): *(\d+)", _MEMINFO.read_text()):
            limits.append(1024 * sum(map(int, kilobytes)))
    for container_limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):  # No limit is spelled "max".
            limits.append(int((_CGROUPS / container_limit).read_text()))
    return min(limits)
