"""Giving up slow work, such as a search, once nobody wants its result."""

import signal
import threading
import traceback
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

Result = TypeVar("Result")

_CHECK_SECONDS = 0.1
# A compilation or an import that is cut short may not work when it is tried again.
_FRAGILE = ("numba", "llvmlite", "importlib")


class _Abandoned(BaseException):
    """Like Ctrl-C, it passes through an agent's `except Exception`."""


def while_wanted(work: Callable[[], Result], wanted: Callable[[], bool]) -> Result | None:
    """What `work` returns, or None if it was stopped for being no longer `wanted`.

    A timer's signal stops it, since compiled searches heed signals. Windows has no such timer, and
    only the main thread gets signals. Elsewhere the work runs to its end.
    """
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        return work()

    def check(_signal: int, frame: FrameType | None) -> None:
        modules = (f.f_globals.get("__name__", "") for f, _ in traceback.walk_stack(frame))
        if not wanted() and not any(module.startswith(_FRAGILE) for module in modules):
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise _Abandoned

    previous = signal.signal(signal.SIGALRM, check)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, _CHECK_SECONDS, _CHECK_SECONDS)
            return work()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _Abandoned:
        return None
    finally:
        signal.signal(signal.SIGALRM, previous)
