"""Time as a trial counts it: by the clock and by the processor, and never while compiling."""

import contextlib
import functools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mancala_env.jit import around_compiling

_CHILDREN: dict[tuple[int, float], float] = {}


class Times(NamedTuple):
    """Seconds by the clock, and of processor time in all threads and finished subprocesses."""

    clock: float
    processor: float

    def less(self, other: "Times") -> "Times":
        """The difference in each."""
        return Times(self.clock - other.clock, self.processor - other.processor)


class Stopwatch:
    """Measures the time of `source`. It is made stopped, and runs once every stop has had a go."""

    def __init__(self, source: Callable[[], Times] | None = None) -> None:
        self._source, self._lock = source or _uncompiled().read, threading.Lock()
        self._stops, self._shown, self._origin = 1, Times(0.0, 0.0), Times(0.0, 0.0)

    def read(self) -> Times:
        """How long it has run."""
        with self._lock:
            return self._shown if self._stops else self._source().less(self._origin)

    def go(self) -> None:
        """Undo one `stop`."""
        with self._lock:
            self._stops -= 1
            if not self._stops:
                self._origin = self._source().less(self._shown)

    def stop(self) -> None:
        """Stand still until the matching `go`."""
        with self._lock:
            if not self._stops:
                self._shown = self._source().less(self._origin)
            self._stops += 1

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        """Stand still meanwhile."""
        self.stop()
        try:
            yield
        finally:
            self.go()


def _now() -> Times:
    used = os.times()
    children = used.children_user + used.children_system
    if sys.platform == "win32":  # It keeps no such account, so we look once a second.
        children = _children_seen(int(time.monotonic()))
    return Times(time.perf_counter(), time.process_time() + children)


@functools.lru_cache(maxsize=1)
def _children_seen(_second: int) -> float:
    """The processor time of every subprocess, as it was when last seen."""
    import psutil

    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            _CHILDREN[child.pid, child.create_time()] = sum(child.cpu_times()[:2])
    return sum(_CHILDREN.values())


@functools.cache
def _uncompiled() -> Stopwatch:
    """The time that this process has not spent compiling."""
    watch = Stopwatch(_now)
    watch.go()
    around_compiling(watch.stop, watch.go)
    return watch
