"""The limits of the helpers in `sowing`. Compiled code cannot afford to check them, so this watches
the rules while they run as Python."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FrameType
from typing import Any

from mancala_env import sowing
from mancala_env.support.errors import RulesError

Limits = Callable[[int, Mapping[str, Any]], dict[str, range]]
"""From the number of holes and a call's arguments, the values that some of those may have."""

_SMALL = 128


def _hole(*names: str) -> Limits:
    return lambda holes, _: dict.fromkeys(names, range(holes))


_LIMITS: dict[CodeType, Limits] = {
    helper.__code__: limits
    for helper, limits in (
        *((helper, _hole("hole")) for helper in (sowing.count, sowing.lift, sowing.facing)),
        (sowing.place, _hole("hole")),
        (sowing.rotate, _hole("first")),
        (sowing.scatter, _hole("after", "landing")),
        (
            sowing.drop,
            lambda n, given: {"after": range(n), "counters": range(_SMALL - given["after"])},
        ),
        (sowing.divide, lambda *_: {"steps": range(_SMALL), "period": range(1, 16)}),
        (sowing.at_least, lambda *_: {"counters": range(_SMALL + 1)}),
        (sowing.first_holes, lambda holes, _: {"length": range(holes + 1)}),
        (sowing.uniform, lambda *_: {"counters": range(_SMALL)}),
    )
}


@contextlib.contextmanager
def watching_limits(holes: int) -> Iterator[None]:
    """Raise meanwhile if this thread calls a helper past its limits, on a board of `holes`."""

    def watch(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and (limits := _LIMITS.get(frame.f_code)):
            given, caller = frame.f_locals, frame.f_back or frame
            for name, allowed in limits(holes, given).items():
                if given[name] not in allowed:
                    raise RulesError(
                        f"calls {frame.f_code.co_name} with {name}={given[name]} at "
                        f"{caller.f_code.co_filename}, line {caller.f_lineno}, but that is right "
                        f"only from {allowed[0]} to {allowed[-1]}"
                    )

    before = sys.gettrace()
    sys.settrace(watch)
    try:
        yield
    finally:
        sys.settrace(before)
