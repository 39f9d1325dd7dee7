"""Results on standard output, remarks on standard error. Users' text stays text."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from mancala_env import Game, Position
from mancala_env.checks import printable
from mancala_env.render.tables import Layout
from mancala_env.render.text import PLAYERS, draw_board, name_move

_WIDTH_IN_FILES = 1000


def say(*lines: str) -> None:
    """Print results, a line for each argument."""
    print(*map(printable, lines), sep="\n", flush=True)


def note(message: str) -> None:
    """Print a remark that is no result."""
    print(printable(message), file=sys.stderr, flush=True)


def show_board(game: Game, position: Position, names: Sequence[str] = PLAYERS) -> None:
    """Print the board."""
    say(*draw_board(game, position, list(map(printable, names))).splitlines())


def show_json(result: Mapping[str, Any]) -> None:
    """Print `result` as JSON."""
    print(json.dumps(result, indent=2))


def show_layout(layout: Layout) -> None:
    """Print a result's lines, and its tables with an empty line on either side."""
    for previous, part in zip(["", *layout], layout, strict=False):
        if previous and part and not (isinstance(previous, str) and isinstance(part, str)):
            say("")
        if isinstance(part, str):
            say(part)
        else:
            show_table(*part)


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
    show_table(("Move", "Margin", "Final counters", ""), rows)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print `rows` under `headings`, with all but the first column to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else _WIDTH_IN_FILES
    Console(width=width, markup=False, highlight=False, emoji=False).print(table)
