"""A name for all that compiled code is made from, read from the live objects and not from files.

So an edit to a rule, to a helper that it calls or to a constant always gets new code, whether it
is made in our package, in a user's file or in a notebook.
"""

import builtins
import enum
import inspect
import os
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from mancala_env.support.cache import digest

_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}
_PLAIN = (int, float, complex, str, bytes, range, slice, enum.Enum, np.generic, np.dtype)


def fingerprint(*roots: object) -> str:
    """A digest of functions, classes and values, and of everything that they use."""
    return digest(part.encode(errors="backslashreplace") for part in _parts(roots, (), set()))


def package_of(value: Any) -> str:
    """The top-level package that defines a function, a class or a module."""
    name = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return str(name).partition(".")[0]


def is_library(value: Any) -> bool:
    """Whether a function, a class or a module is Python's or the compiler's own."""
    package = package_of(value)
    # A class that is made by `exec` may claim to be built in.
    return package in _LIBRARIES and (package != "builtins" or hasattr(builtins, value.__name__))


def has_source_file(kind: type) -> bool:
    """Whether a class and its bases come from files, and not from a notebook or a prompt."""
    modules = (sys.modules.get(base.__module__) for base in kind.__mro__ if not is_library(base))
    methods = (member for member in members_of(kind).values() if isinstance(member, FunctionType))
    files = [getattr(module, "__file__", None) or "" for module in modules]
    files += [method.__code__.co_filename for method in methods if not is_library(method)]
    return all(map(os.path.isfile, files))


def names_in(code: CodeType) -> list[str]:
    """The globals and the attributes that `code` mentions."""
    nested = (names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType))
    return [*code.co_names, *(name for names in nested for name in names)]


def members_of(kind: type) -> dict[str, Any]:
    """The methods and constants of a class, inherited ones included."""
    owners = (owner for owner in reversed(kind.__mro__) if not is_library(owner))
    return {k: v for owner in owners for k, v in vars(owner).items() if not k.startswith("__")}


def _parts(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[str]:
    """`value` as text. `names` are those in the function that uses it."""
    if isinstance(value, FunctionType | type):
        yield value.__qualname__
        if id(value) in seen or is_library(value):
            return
        seen.add(id(value))
    if value is None or isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {digest([value.tobytes()])}"
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    else:
        inside = _inside(value, names)
        yield f"{type(value).__name__} of {len(inside)}"
        if isinstance(value, FunctionType):
            names = tuple(names_in(value.__code__))
        elif isinstance(value, ModuleType):
            if (id(value), names) in seen:  # Modules may import each other.
                return
            seen.add((id(value), names))
        for part in inside:
            yield from _parts(part, names, seen)


def _inside(value: Any, names: tuple[str, ...]) -> list[Any]:
    if isinstance(value, FunctionType):
        if (function := inspect.unwrap(value)) is not value:
            return [function]
        used = {n: value.__globals__[n] for n in names_in(value.__code__) if n in value.__globals__}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, used, cells]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_argcount]
    if isinstance(value, ModuleType):
        found = {} if is_library(value) else vars(value)
        return [value.__name__, {name: found[name] for name in names if name in found}]
    if isinstance(value, type):
        return [dict(sorted(members_of(value).items()))]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, tuple | list):
        return list(value)
    # A function that Numba has wrapped, or else one that goes by its name.
    return [getattr(value, "py_func", None) or getattr(value, "__name__", None)]
