"""Calls from Python into compiled code, which is made on first use and cached on disk."""

import contextlib
import functools
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, event, serialize

from mancala_env.jit.fingerprint import fingerprint, has_source_file
from mancala_env.jit.fragments import Function, register
from mancala_env.support.cache import Shelf, digest, sources
from mancala_env.support.errors import FileError, InvalidArgumentError
from mancala_env.support.progress import is_watched, say

_TOOLS = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)
_SHELF = Shelf("compiled", digest(sources(Path(__file__).parent)))
# Any other setting of Numba, such as NUMBA_OPT, may change the code that it makes.
_HARMLESS_SETTINGS = re.compile("THREAD|CACHE|CUDA|WARN|COLOR")
_CALLED_FROM_C: list[Any] = []


def compiled(function: Function) -> Function:
    """Run `function` as machine code, whether Python calls it or compiled code does."""
    entries: dict[type, Callable[..., Any]] = {}

    @functools.wraps(function)
    def call(first: Any, *others: Any) -> Any:
        try:
            entry = entries[type(first)]
        except KeyError:
            entry = entries[type(first)] = _entry(call, function, type(first))
        return entry(tuple(first) if isinstance(first, tuple) else first, *others)

    register(call, function, allocates=True)
    return cast(Function, call)


def c_address(function: Callable[[int], int], kind: type) -> int:
    """Where C code can call `function`, of one int64, for ever. It uses a `kind` of rules."""
    name = function.__qualname__ = f"{function.__module__}.{fingerprint(function)}"
    _CALLED_FROM_C.append(entry := _cached(function, name, kind))
    entry.compile((numba.int64,))
    (made,) = entry.overloads.values()
    return int(made.library.get_pointer_to_function(made.fndesc.llvm_cfunc_wrapper_name))


def around_compiling(before: Callable[[], None], after: Callable[[], None]) -> None:
    """Call these each time that a thread compiles code or loads it from the cache. Calls nest."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            before()

        def on_end(self, _: object) -> None:
            after()

    event.register("numba:compiler_lock", Listener())


def _entry(call: Any, function: Any, kind: Any) -> Any:
    """The way into `function` for a first argument of one `kind`."""
    if numba.config.DISABLE_JIT:
        raise InvalidArgumentError(
            "NUMBA_DISABLE_JIT is set, but mancala-env runs only as compiled code. Unset it. To "
            "step through a game's rules in a debugger, call game.trace, which runs them as Python."
        )

    # Numba takes microseconds to recognise a named tuple, so it gets a plain one and names it.
    def with_named_tuple(fields: Any, *others: Any) -> Any:
        return call(kind(*fields), *others)

    name = f"{function.__module__}.{function.__qualname__}.{fingerprint(function, kind)}"
    with_named_tuple.__qualname__ = name
    chosen = with_named_tuple if hasattr(kind, "_fields") else function
    return _cached(chosen, name, kind, no_cfunc_wrapper=True)


def _cached(function: Any, name: str, kind: type, **options: bool) -> Any:
    entry = numba.njit(nogil=True, error_model="numpy", **options)(function)
    entry._cache = _Cache(_SHELF if has_source_file(kind) else None, name)
    return entry


class _Cache(caching.NullCache):  # type: ignore[misc]
    """Numba's own cache watches only a function's own file, and trusts whatever it reads."""

    def __init__(self, shelf: Shelf | None, name: str) -> None:
        self._shelf, self._name = shelf, name

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if self._shelf and (stored := self._shelf.load(self._file(signature, context.codegen()))):
            return compiler.CompileResult._rebuild(context, *pickle.loads(stored))
        _announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        # A large array in a user's rules is used where it lies, which is so only in this process.
        if self._shelf and not result.library.has_dynamic_globals:
            with contextlib.suppress(FileError):
                contents = serialize.dumps(result._reduce())
                self._shelf.store(self._file(signature, result.codegen), contents)

    def _file(self, signature: Any, codegen: Any) -> str:
        """A name for these argument types, on this processor, with these tools and settings."""
        settings = {
            name: value
            for name, value in sorted(vars(numba.config).items())
            if name.isupper() and not _HARMLESS_SETTINGS.search(name)
        }
        fields = [getattr(argument, "fields", None) for argument in signature]
        key = (signature, fields, codegen.magic_tuple(), _TOOLS, settings)
        return f"{self._name}-{digest([repr(key).encode()])}.nbc"


@functools.cache
def _announce() -> None:
    if is_watched():
        say("mancala-env is compiling, once. Later runs start at once.")
