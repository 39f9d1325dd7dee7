"""Settings: KEY=VALUE as people type it, and nested values as programs give them."""

import contextlib
import datetime
import os
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from mancala_env.support.checks import brief, normal_name
from mancala_env.support.errors import InvalidArgumentError

_DEEPEST = 20


def parse_setting(pair: str) -> tuple[str, object]:
    """The key in its normal spelling, and the value as TOML would read it, or else as text."""
    key, equals, text = pair.partition("=")
    if not (equals and key.strip()):
        raise InvalidArgumentError(f"Write a setting as KEY=VALUE, not {brief(pair)}.")
    # A section and its key are our names. Anything deeper is the user's, and keeps its spelling.
    parts = key.strip().split(".")
    return ".".join([*map(normal_name, parts[:2]), *parts[2:]]), _value(text.strip())


def plain(
    value: Any,
    other: Callable[[Any, str], Any] = lambda value, where: value,
    where: str = "config",
) -> Any:
    """`value` in Python's own containers, if it is of NumPy's, OmegaConf's or the like.

    `other` converts whatever is no container, and is told where that lies.
    """
    if where.count(".") > _DEEPEST:
        raise InvalidArgumentError(f"config is nested more than {_DEEPEST} deep.")
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item, other, f"{where}.{key}") for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [plain(item, other, f"{where}.{at}") for at, item in enumerate(value)]
    return os.fspath(value) if isinstance(value, os.PathLike) else other(value, where)


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Each value of nested dicts under its dotted key. As in TOML, a key with a dot is quoted."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        key = prefix + (f'"{name}"' if "." in name else name)
        flat |= flattened(value, f"{key}.") if isinstance(value, Mapping) else {key: value}
    return flat


def differing(*settings: Mapping[str, Any]) -> list[str]:
    """The keys in which some flat `settings` differ."""
    keys = dict.fromkeys(key for each in settings for key in each)
    first = settings[0]
    return [k for k in keys if any(each.get(k, ...) != first.get(k, ...) for each in settings)]


def in_words(keys: Iterable[str], then: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """How each of `keys` has changed."""

    def shown(values: Mapping[str, Any], key: str) -> str:
        return brief(values[key]) if key in values else "left out"

    return [f"{key} was {shown(then, key)} and is now {shown(now, key)}" for key in keys]


def _value(text: str) -> object:
    with contextlib.suppress(ValueError, RecursionError):
        (value,) = tomllib.loads(f"value = {text}").values()
        return text if isinstance(value, datetime.date | datetime.time) else value
    for convert in (int, float):  # People also type what TOML forbids: 06, .5 and True.
        with contextlib.suppress(ValueError):
            return convert(text)
    return {"true": True, "false": False}.get(text.lower(), text)
