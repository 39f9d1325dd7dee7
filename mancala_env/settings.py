"""KEY=VALUE as people type it, after `--set` or after an agent's name."""

import contextlib
import datetime
import tomllib

from mancala_env.checks import brief, normal_name
from mancala_env.errors import InvalidArgumentError


def parse_setting(pair: str) -> tuple[str, object]:
    """The key in its normal spelling, and the value as TOML would read it, or else as text."""
    key, equals, text = pair.partition("=")
    if not (equals and key.strip()):
        raise InvalidArgumentError(f"Write a setting as KEY=VALUE, not {brief(pair)}.")
    # A section and its key are our names. Anything deeper is the user's, and keeps its spelling.
    parts = key.strip().split(".")
    return ".".join([*map(normal_name, parts[:2]), *parts[2:]]), _value(text.strip())


def _value(text: str) -> object:
    with contextlib.suppress(ValueError, RecursionError):
        (value,) = tomllib.loads(f"value = {text}").values()
        return text if isinstance(value, datetime.date | datetime.time) else value
    for convert in (int, float):  # People also type what TOML forbids: 06, .5 and True.
        with contextlib.suppress(ValueError):
            return convert(text)
    return {"true": True, "false": False}.get(text.lower(), text)
