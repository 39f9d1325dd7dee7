"""Advice in the caller's terms: those of Python, unless the `mancala` command is running."""

import contextlib
from collections.abc import Iterator

_command_line = False


@contextlib.contextmanager
def for_command_line(wanted: bool = True) -> Iterator[None]:
    """Meanwhile, all threads of this process advise flags."""
    global _command_line
    before, _command_line = _command_line, wanted
    try:
        yield
    finally:
        _command_line = before


def on_command_line() -> bool:
    """What a child process must pass to `for_command_line`, to advise as this one does."""
    return _command_line


def worded(python: str, command_line: str) -> str:
    """The wording that suits the caller."""
    return command_line if _command_line else python


def argument(name: str, value: object = None) -> str:
    """A keyword or its flag, such as `out` or --out, and resume=True or --resume."""
    flag = f"--{name}"
    if value is None:
        return worded(f"`{name}`", flag)
    return worded(f"{name}={value!r}", flag if value is True else f"{flag} {value}")


def game_options(**values: int) -> str:
    """Options of a game, as `load_game` or --set takes them."""
    pairs = [f"{name}={value}" for name, value in values.items()]
    return worded(", ".join(pairs), " ".join(f"--set {pair}" for pair in pairs))


def resuming() -> str:
    """How to go on with a run, to follow "the same"."""
    return f"{worded('call', 'command')} with {argument('resume', True)}"
