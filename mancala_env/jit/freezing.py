"""A user's class as it is now, ready to compile.

Its functions are copied with the helpers and constants that they use. So what runs as Python and
what is compiled, however much later, are the same rules whatever a notebook redefines meanwhile.
"""

import functools
import linecache
import re
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types

from mancala_env.errors import RulesError
from mancala_env.jit.fingerprint import is_library, members_of, names_in, package_of
from mancala_env.jit.fragments import register

# Lines that Numba puts ahead of the cause.
_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline|\s*$")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def is_users(value: Any) -> bool:
    """Whether a function, a class or a module is neither ours nor a library's."""
    return not is_library(value) and package_of(value) != "mancala_env"


def freeze(kind: type, base: type) -> Any:
    """A subclass of `kind` with copies of its methods, which must return what `base`'s do."""
    copies: dict[object, Any] = {}
    methods = {
        name: _frozen(method, [], copies, getattr(base, name, None))
        for name, method in members_of(kind).items()
        if isinstance(method, FunctionType)
    }
    return type(kind.__name__, (kind,), methods | {"__module__": kind.__module__})


def _frozen(value: Any, names: list[str], copies: dict[object, Any], model: Any = None) -> Any:
    """`value` beyond the reach of edits. Of a module, only these `names` are used."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if not (isinstance(value, FunctionType | ModuleType) and is_users(value)):
        return value
    if isinstance(value, FunctionType):
        return copies.get(value) or _frozen_function(value, copies, model)
    module = copies.setdefault(value, ModuleType(value.__name__))
    for name in vars(value).keys() & names - vars(module).keys():
        setattr(module, name, None)  # Modules may import each other.
        setattr(module, name, _frozen(vars(value)[name], names, copies))
    return module


def _frozen_function(function: FunctionType, copies: dict[object, Any], model: Any) -> FunctionType:
    names, originals = names_in(function.__code__), function.__closure__ or ()
    scope, cells = {"__name__": function.__module__}, tuple(CellType() for _ in originals)
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
    copies[function], copy.__kwdefaults__ = copy, function.__kwdefaults__
    for name in function.__globals__.keys() & names:
        scope[name] = _frozen(function.__globals__[name], names, copies)
    for cell, original in zip(cells, originals, strict=True):
        cell.cell_contents = _frozen(original.cell_contents, names, copies)
    returns = getattr(model, "__annotations__", {}).get("return")
    register(copy, copy, allocates=True, watch=functools.partial(_compile, copy, returns))
    return copy


def _compile(function: FunctionType, returns: Any, job: Callable[[], Any]) -> Any:
    """Do the `job`, and put any mistake down to a line of `function`."""
    try:
        result = job()
    except RulesError:
        raise
    except Exception as error:
        lines = _COLOURS.sub("", str(error)).splitlines()
        cause = next((line for line in lines if not _PREAMBLE.match(line)), type(error).__name__)
        raise _mistake(function, "\n".join(lines), cause) from None
    if not _fits(found := result.signature.return_type, returns):
        wanted = returns.__name__ + " with whole numbers in it" * hasattr(returns, "_fields")
        raise _mistake(function, "", f"It must always return {wanted}, but it returns {found}")
    return result


def _fits(found: Any, returns: Any) -> bool:
    """Whether the Numba type `found` will do for the annotation `returns`."""
    if hasattr(returns, "_fields"):
        same = getattr(found, "instance_class", None) is returns
        return same and all(map(_fits, found.types, returns.__annotations__.values()))
    return returns not in (int, bool) or isinstance(found, types.Integer | types.Boolean)


def _mistake(function: FunctionType, report: str, cause: str) -> RulesError:
    file, first = function.__code__.co_filename, function.__code__.co_firstlineno
    last = max(line or first for *_, line in function.__code__.co_lines())
    # Numba may shorten the path, and names the places that it passed through innermost first.
    name = re.escape(re.split(r"[/\\]", file)[-1])
    places = map(int, re.findall(rf'{name}(?:", line | \()(\d+)', report))
    line = next((line for line in places if first <= line <= last), first)
    code = linecache.getline(file, line).strip()
    shown = f" `{code}`:" if code and line != first else ""
    return RulesError(
        f"{file}, line {line}: {function.__name__} cannot be compiled.{shown} "
        f"{cause.strip(' .:')[:300]}. Rules may use numbers, tuples, loops and mancala_env.sowing."
    )
