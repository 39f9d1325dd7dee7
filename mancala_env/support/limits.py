"""The cores and the memory that this process may use, which a job or a container may limit."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
# In each version of cgroups: the limit, what is in use, and the part that Linux would give back.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def usable_cores() -> int:
    """Those that this process may run on, or the fewer whose time it may have."""
    cores = [
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    ]
    for group in _cgroups("cpu"):
        if quota := re.fullmatch(r"(\d+) (\d+)", _text(group / "cpu.max")):
            cores.append(math.ceil(int(quota[1]) / int(quota[2])))
    return min(cores)


def free_bytes() -> int:
    """What can be backed with real memory. Linux promises more, and kills who uses it."""
    import psutil  # Only large jobs need it.

    free = [psutil.virtual_memory().available + psutil.swap_memory().free]
    for group in _cgroups("memory"):
        for limit, used, spare in _MEMORY_FILES:
            if (most := _text(group / limit)).isdigit():  # No limit is spelled "max".
                cached = re.findall(rf"^{spare} (\d+)", _text(group / "memory.stat"), re.MULTILINE)
                free.append(int(most) - int(_text(group / used) or 0) + sum(map(int, cached)))
    return max(min(free), 0)


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's, and all above it: SLURM sets a job's limits two levels up."""
    for line in _text(Path("/proc/self/cgroup")).splitlines():
        _, controllers, place = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(place.lstrip("/"))
            yield from (_CGROUPS / controllers / group for group in (own, *own.parents))


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        return path.read_text().strip()
    return ""
