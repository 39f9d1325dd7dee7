"""Calls from Python into compiled code, which is made on first use and cached on disk."""

import contextlib
import functools
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize

from mancala_env.cache import Shelf, digest, sources
from mancala_env.errors import FileError
from mancala_env.jit.fragments import Function, register

_TOOLS = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)


def compiled(function: Function) -> Function:
    """Run `function` as machine code, whether Python calls it or compiled code does."""
    shelf = _shelf(function.__module__.partition(".")[0])
    entries: dict[type, Callable[..., Any]] = {}

    @functools.wraps(function)
    def call(first: Any, *others: Any) -> Any:
        try:
            entry = entries[type(first)]
        except KeyError:
            entry = entries[type(first)] = _entry(call, function, type(first), shelf)
        return entry(tuple(first) if isinstance(first, tuple) else first, *others)

    register(call, function, allocates=True)
    return cast(Function, call)


def _entry(call: Any, function: Any, kind: Any, shelf: Shelf) -> Any:
    """The way into `function` for a first argument of one `kind`."""

    # Numba takes microseconds to recognise a named tuple, so it gets a plain one and names it.
    def with_named_tuple(fields: Any, *others: Any) -> Any:
        return call(kind(*fields), *others)

    name = f"{function.__module__}.{function.__qualname__}"
    with_named_tuple.__qualname__ = f"{name}.{kind.__name__}"
    decorate = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    entry = decorate(with_named_tuple if hasattr(kind, "_fields") else function)
    entry._cache = _Cache(shelf, with_named_tuple.__qualname__)
    return entry


@functools.cache
def _shelf(package: str) -> Shelf:
    """The cache for the present source of all files with compiled code, ours and in `package`.

    Numba's own cache watches only a function's own file, and trusts whatever it reads.
    """
    folders = (Path(sys.modules[name].__path__[0]) for name in sorted({"mancala_env", package}))
    files = (source for folder in folders for source in sources(folder))
    return Shelf("compiled", digest(filter(_shapes_compiled_code, files)))


def _shapes_compiled_code(source: bytes) -> bool:
    return b"mancala_env.jit" in source or b"numba" in source


class _Cache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, shelf: Shelf, name: str) -> None:
        self._shelf, self._name = shelf, name

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if stored := self._shelf.load(self._file(signature, context.codegen())):
            return compiler.CompileResult._rebuild(context, *pickle.loads(stored))
        _announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        assert not result.library.has_dynamic_globals, "This code holds addresses of this process."
        with contextlib.suppress(FileError):
            contents = serialize.dumps(result._reduce())
            self._shelf.store(self._file(signature, result.codegen), contents)

    def _file(self, signature: Any, codegen: Any) -> str:
        """A name for these argument types, on this processor, with these tools."""
        key = (signature, codegen.magic_tuple(), _TOOLS, numba.config.BOUNDSCHECK)
        return f"{self._name}-{digest([repr(key).encode()])}.nbc"


@functools.cache
def _announce() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("mancala-env is compiling, once. Later runs start at once.", file=sys.stderr)
