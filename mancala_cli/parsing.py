"""`--set KEY=VALUE`."""

from typing import Any

import mancala_env as me
from mancala_env.settings import parse_setting


def settings(pairs: list[str] | None) -> dict[str, Any]:
    """The value of each key. The last one given wins."""
    return dict(map(parse_setting, pairs or ()))


def game(name: str, pairs: list[str] | None) -> me.Game:
    """The game that `--game` and `--set` describe."""
    return me.load_game(name, **settings(pairs))
