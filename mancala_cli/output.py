"""Results on standard output, remarks on standard error. Users' text stays text."""

import json
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from mancala_env import Game, Position
from mancala_env.drawing.text import PLAYERS, draw_board, name_move
from mancala_env.render.layout import Table, as_text
from mancala_env.support.checks import printable


def say(*lines: str) -> None:
    """Print results, a line for each argument."""
    print(*map(printable, lines), sep="\n", flush=True)


def note(message: str) -> None:
    """Print a remark that is no result."""
    print(printable(message), file=sys.stderr, flush=True)


def show_board(game: Game, position: Position, names: Sequence[str] = PLAYERS) -> None:
    """Print the board."""
    say(*draw_board(game, position, list(map(printable, names))).splitlines())


def show_json(data: Mapping[str, Any]) -> None:
    """Print `data` as JSON."""
    print(json.dumps(data, indent=2))


def show(result: Any, as_json: bool) -> None:
    """Print a result as Python does, or its `to_dict`."""
    show_json(result.to_dict()) if as_json else print(result)


def show_margins(position: Position, margins: Mapping[int, int]) -> None:
    """Print what each move leads to for the mover, under perfect play."""
    best, counters = max(margins.values()), sum(position.holes + position.captured)
    rows = [
        (
            name_move(position, action),
            f"{margin:+}" if margin else "0",
            f"{(counters + margin) // 2}-{(counters - margin) // 2}",
            "best" if margin == best else "",
        )
        for action, margin in margins.items()
    ]
    print(as_text([Table(("Move", "Margin", "Final counters", ""), rows)]))


def as_typed(words: list[str]) -> str:
    """A command, quoted for this system's shell."""
    if sys.platform != "win32":
        return shlex.join(words)
    # Double quotes serve both cmd and PowerShell, which would split a word at its commas.
    return " ".join(word if re.fullmatch(r"[\w.:=/\\-]+", word) else f'"{word}"' for word in words)
