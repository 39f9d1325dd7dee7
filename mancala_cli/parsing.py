"""`--set KEY=VALUE`."""

import tomllib
from typing import Any

import mancala_env as me
from mancala_env.checks import brief, normal_name


def settings(pairs: list[str] | None) -> dict[str, Any]:
    """Each value as TOML would read it, or else as the text that it is."""
    found = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not (equals and key.strip()):
            raise me.InvalidArgumentError(f"--set takes KEY=VALUE, not {brief(pair)}.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError):
            value = {"true": True, "false": False}.get(text.strip().lower(), _number(text.strip()))
        found[normal_name(key)] = value
    return found


def game(name: str, pairs: list[str] | None) -> me.Game:
    """The game that `--game` and `--set` describe."""
    return me.load_game(name, **settings(pairs))


def _number(text: str) -> float | str:
    """Takes the forms that people type and TOML forbids, such as ".5"."""
    try:
        return float(text)
    except ValueError:
        return text
