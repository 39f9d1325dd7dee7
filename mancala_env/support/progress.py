"""Progress bars and remarks, on a terminal's standard error or in a notebook."""

import contextlib
import contextvars
import sys
import threading
from collections.abc import Iterator
from typing import Any, TextIO

from tqdm import tqdm

from mancala_env.support.checks import printable

_PATIENCE = 0.5
_silent = contextvars.ContextVar("silent", default=False)


class _Bar(tqdm):  # type: ignore[type-arg]
    """Without tqdm's monitoring thread and its lock between processes."""

    monitor_interval, _lock = 0, threading.RLock()


def progress_bar(title: str, total: float, *, shown: bool = True) -> Any:
    """A tqdm bar, which waits half a second, clears itself when done and stays out of log files."""
    bar = _Bar(
        desc=printable(title),
        total=total,
        file=_stream(),
        disable=not (shown and is_watched()),
        bar_format="{desc} {percentage:3.0f}% |{bar:30}| {remaining} left",
        leave=False,
        delay=_PATIENCE,
        miniters=0,
    )
    if not bar.disable:  # tqdm draws only on an update, and the first may wait for the compiler.
        nudge = threading.Timer(_PATIENCE + 0.2, bar.update, [0])
        nudge.daemon = True
        nudge.start()
    return bar


def for_console(text: str) -> str:
    """`text` with an escape for each letter that `print` would raise on, as under a code page."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def warn(message: str) -> None:
    """Print a remark that must be seen, without disturbing a bar."""
    _Bar.write(printable(message), file=_stream())


def say(message: str) -> None:
    """`warn`, unless this thread is within `silence`."""
    if not is_silent():
        warn(message)


@contextlib.contextmanager
def silence(wanted: bool = True) -> Iterator[None]:
    """Meanwhile, this thread shows no bars and makes no remarks."""
    before = _silent.set(wanted or is_silent())
    try:
        yield
    finally:
        _silent.reset(before)


def is_silent() -> bool:
    """Whether this thread is within `silence`."""
    return _silent.get()


def is_watched() -> bool:
    """Whether a person sees progress as it is made, and wants to."""
    return not is_silent() and (_in_notebook() or bool(sys.stderr and sys.stderr.isatty()))


def _in_notebook() -> bool:
    return type(sys.stdout).__module__.startswith("ipykernel")


def _stream() -> TextIO:
    """A notebook would colour standard error as a failure."""
    return sys.stdout if _in_notebook() else sys.stderr
