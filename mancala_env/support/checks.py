"""Checks on the names, numbers and libraries that callers ask for."""

import difflib
import importlib
import numbers
import re
import reprlib
from collections.abc import Iterable
from types import ModuleType
from typing import TypeVar, cast

import numpy as np

from mancala_env.support.errors import FileError, InvalidArgumentError, MissingDependencyError
from mancala_env.support.errors import printable as printable

MAX_BATCH = 10_000_000
MAX_SEED = 2**64 - 1

T = TypeVar("T")

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 100


def brief(value: object) -> str:
    """`repr`, cut short so that a huge value does not bury the message."""
    try:
        return _brief.repr(value)
    except ValueError:  # Python refuses to print integers of thousands of digits.
        return "a huge number"


def normal_name(name: str) -> str:
    """The spelling we compare: lower case, with `_` for spaces and hyphens."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def unknown_name(what: str, name: object, known: Iterable[str]) -> str:
    """A message for a name that is not among `known`, with the nearest one that is."""
    known = list(known)
    message = f"Unknown {what} {brief(name)}."
    if isinstance(name, str):
        for nearest in difflib.get_close_matches(normal_name(name[:100]), known, n=1):
            message += f" Did you mean {nearest!r}?"
    return f"{message} Choose from: {', '.join(known)}." if known else f"{message} There are none."


def one_of(what: str, name: object, known: Iterable[str]) -> str:
    """The member of `known` that `name` spells."""
    known = list(known)
    if isinstance(name, str) and normal_name(name) in known:
        return normal_name(name)
    raise InvalidArgumentError(unknown_name(what, name, known))


def is_integer(value: object) -> bool:
    """Whether `value` is a Python or NumPy integer. Booleans are not."""
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def whole_number(what: str, value: object, low: int, high: int) -> int:
    """`value` as an int from `low` to `high`."""
    if isinstance(value, numbers.Integral) and is_integer(value) and low <= int(value) <= high:
        return int(value)
    raise InvalidArgumentError(
        f"{what} must be a whole number from {low:,} to {high:,}, not {brief(value)}."
    )


def number(what: str, value: object, low: float, high: float) -> float:
    """`value` as a float from `low` to `high`."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and low <= cast(float, value) <= high:
        return float(cast(float, value))
    raise InvalidArgumentError(f"{what} must be a number from {low} to {high}, not {brief(value)}.")


def probability(what: str, value: object) -> float:
    """`value` as a float from 0 to 1."""
    return number(what, value, 0, 1)


def flag(what: str, value: object) -> bool:
    """`value` as a bool. Text is refused, since "false" would count as true."""
    if value is None or isinstance(value, numbers.Integral | np.bool_):
        return bool(value)
    raise InvalidArgumentError(f"{what} must be true or false, not {brief(value)}.")


def instance(what: str, value: object, kind: type[T]) -> T:
    """`value`, which must be of the class `kind`."""
    if isinstance(value, kind):
        return value
    raise InvalidArgumentError(f"{what} must be of type {kind.__name__}, not {brief(value)}.")


def optional_seed(seed: object) -> int | None:
    """A seed that NumPy accepts, or None for a fresh one."""
    return None if seed is None else whole_number("seed", seed, 0, MAX_SEED)


def check_format(what: str, version: object, newest: int, oldest: int = 1) -> None:
    """Raise unless a stored `version` is one that this release can read."""
    if type(version) is not int or version < oldest:
        raise FileError(
            f"Its {what} version must be a whole number from {oldest}, not {brief(version)}."
        )
    if version > newest:
        raise FileError(
            f"Its {what} version is {brief(version)}, newer than the {newest} that this release "
            "reads. Upgrade mancala-env."
        )


def require(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f"This needs {module}, which cannot be imported ({error}). "
            f"Install it with: pip install 'mancala-env[{extra}]'"
        ) from error
