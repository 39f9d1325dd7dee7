"""Numba compilation, with a cache that is writable and never stale."""

import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from mancala_env.errors import FileError
from mancala_env.files import cache_folder, prepare_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from (mancala_\w+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def compiled(function: Function) -> Function:
    """Compile on first use and cache on disk. The result releases the GIL and checks no bounds."""
    return _compile(function, _nrt=True)


def inlined(function: Function) -> Function:
    """`compiled`, for functions that should melt into their callers.

    They do without Numba's reference counts, which makes passing arrays free. So they cannot
    allocate an array and must never return one: its caller would free it twice.
    """
    return _compile(function, forceinline=True, _nrt=False)


def _compile(function: Function, **options: bool) -> Function:
    folder = _cache_for(Path(function.__code__.co_filename))
    # Numba reads this setting once per function, here, so other users of it are not affected.
    settings: Any = numba.config
    previous, settings.CACHE_DIR = settings.CACHE_DIR, folder or ""
    try:
        decorate = numba.njit(cache=folder is not None, nogil=True, error_model="numpy", **options)
        return cast(Function, decorate(function))
    finally:
        settings.CACHE_DIR = previous


@functools.cache
def _cache_for(source: Path) -> str | None:
    """A folder named after `source` and all it imports: Numba itself watches only one file."""
    files = [source]
    for file in files:
        files += [imported for imported in _imports(file) if imported not in files]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    try:
        return str(prepare_folder(cache_folder() / "compiled" / digest[:16]))
    except FileError:
        return None


@functools.cache
def _imports(source: Path) -> list[Path]:
    """The project's own modules that `source` names in `from … import …` lines."""
    candidates = set()
    for package, path, names in _IMPORT.findall(source.read_text(encoding="utf-8")):
        if package in sys.modules:
            target = Path(sys.modules[package].__path__[0], *path.split("."))
            candidates.add(target.with_suffix(".py"))
            candidates.update(target / f"{name}.py" for name in re.findall(r"\w+", names))
    return sorted(file for file in candidates if file.is_file())
