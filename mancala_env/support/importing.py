"""Users' own code, found by a name that they gave."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from mancala_env.support.checks import brief, unknown_name
from mancala_env.support.errors import InvalidArgumentError


def import_named(path: str, what: str) -> Any:
    """The `what` that "module.name" names. The current folder is searched first."""
    module_name, _, attribute = path.rpartition(".")
    if not module_name or not all(part.isidentifier() for part in path.split(".")):
        raise InvalidArgumentError(f"Name a {what} as module.{what}, not {brief(path)}.")
    try:
        with searching([os.getcwd()]):
            module = importlib.import_module(module_name)
    except Exception as error:
        raise InvalidArgumentError(
            f"Cannot import {module_name} for {path}: {type(error).__name__}: {error}"
        ) from error
    if not hasattr(module, attribute):
        public = [name for name, value in vars(module).items() if callable(value)]
        raise InvalidArgumentError(unknown_name(f"{what} in {module_name}", attribute, public))
    return getattr(module, attribute)


@contextlib.contextmanager
def searching(folders: Sequence[str]) -> Iterator[None]:
    """Have imports look in `folders` first, meanwhile."""
    sys.path[:0] = folders
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for folder in folders:
            sys.path.remove(folder)
