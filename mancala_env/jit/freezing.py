"""A user's class as it is now, ready to compile.

Its functions are copied with the helpers and constants that they use. So what runs as Python and
what is compiled, however much later, are the same rules whatever a notebook redefines meanwhile.
"""

import functools
import linecache
import operator
import re
import traceback
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types

from mancala_env.jit.fingerprint import is_library, members_of, names_in, package_of
from mancala_env.jit.fragments import register
from mancala_env.support.errors import RulesError

# Lines that Numba puts ahead of the cause.
_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline|\s*$")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_COMPARISONS = (operator.eq, operator.ne, operator.contains)
_NUMBERS = {int: types.int64, bool: types.boolean}


def is_users(value: Any) -> bool:
    """Whether a function, a class or a module is neither ours nor a library's."""
    return not is_library(value) and package_of(value) != "mancala_env"


def names_used(kind: type) -> set[str]:
    """Every name that the user's methods of `kind` mention, or the helpers that those call."""
    names, waiting = set[str](), list(members_of(kind).values())
    for function in waiting:
        if isinstance(function, FunctionType) and is_users(function):
            new = set(names_in(function.__code__)) - names
            names |= new
            waiting += map(function.__globals__.get, new)
    return names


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
        line = _line_at_fault(error, function.__code__.co_filename)
        raise _mistake(function, line, cause) from None
    for step, signature in result.type_annotation.calltypes.items():
        compares = getattr(step, "op", None) == "binop" and step.fn in _COMPARISONS
        if compares and sum(map(_is_text, signature.args)) == 1:
            cause = (
                "It compares a number with text, and the two are never equal. An option of names "
                "holds the index of the one chosen, so compare it with that index"
            )
            raise _mistake(function, step.loc.line, cause)
    found = result.signature.return_type
    is_number = isinstance(found, types.Integer | types.Boolean)
    if not (is_number if returns in (int, bool) else _fits(found, returns)):
        wanted = returns.__name__
        if fields := getattr(returns, "__annotations__", None):
            wanted += f"({', '.join(f'{name}: {of.__name__}' for name, of in fields.items())})"
        raise _mistake(function, None, f"It must always return {wanted}, but it returns {found}")
    return result


def _is_text(found: Any) -> bool:
    """Whether the Numba type `found` is of a string, or of a collection of them."""
    return bool(types.unliteral(getattr(found, "dtype", found)) == types.unicode_type)


def _fits(found: Any, annotation: Any) -> bool:
    """Whether the Numba type `found` is just what a named tuple, or a field of one, asks for."""
    if hasattr(annotation, "_fields"):
        same = getattr(found, "instance_class", None) is annotation
        return same and all(map(_fits, found.types, annotation.__annotations__.values()))
    return annotation not in _NUMBERS or types.unliteral(found) == _NUMBERS[annotation]


def _line_at_fault(error: Exception, file: str) -> int | None:
    """Numba notes the place on its own errors. Of others, what it was working on has it."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    suspects = [error, *(each for frame in reversed(frames) for each in frame.f_locals.values())]
    places: Any = (getattr(each, "__dict__", {}).get("loc") for each in suspects)
    return next((at.line for at in places if getattr(at, "filename", None) == file), None)


def _mistake(function: FunctionType, line: int | None, cause: str) -> RulesError:
    file = function.__code__.co_filename
    code = linecache.getline(file, line or 0).strip()
    return RulesError(
        f"{file}, line {line or function.__code__.co_firstlineno}: {function.__name__} cannot be "
        f"compiled{f' at `{code}`' * bool(code)}. {cause.strip(' .:')[:300]}. Rules may use "
        "numbers, tuples, loops and mancala_env.sowing."
    )
