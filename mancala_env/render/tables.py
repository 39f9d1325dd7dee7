"""Results as lines and tables of text, which the terminal and notebooks both show."""

import abc
import textwrap
from collections.abc import Iterable, Sequence
from html import escape
from typing import ClassVar, NamedTuple

from mancala_env.checks import printable
from mancala_env.rules.game import Game

_REPR_WIDTH = 300


class Table(NamedTuple):
    """Rows of text under their headings."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


Layout = list[str | Table]
"""Lines and tables. An empty line sets sections apart."""


class Row(abc.ABC):
    """A result that is one row of a table, and in a notebook shows as that table."""

    HEADINGS: ClassVar[Sequence[str]]

    @abc.abstractmethod
    def cells(self) -> tuple[str, ...]:
        """Its text under each of `HEADINGS`."""

    def _repr_html_(self) -> str:
        return table_html(Table(self.HEADINGS, [self.cells()]))


def game_title(game: Game) -> str:
    """The game's name as people write it, with its options."""
    options = ", ".join(f"{name}={value}" for name, value in game.options.items())
    return f"{game.title} ({options})" if options else game.title


def short_repr(words: str) -> str:
    """One line, however many agents a result names."""
    return f"<{textwrap.shorten(printable(words), _REPR_WIDTH, placeholder=' ...')}>"


def as_html(layout: Layout) -> str:
    """A paragraph for each line, and tables that scroll sideways where they do not fit."""
    return "\n".join(
        f"<p>{escape(printable(part))}</p>" if isinstance(part, str) else table_html(part)
        for part in layout
        if part
    )


def table_html(table: Table) -> str:
    """One table of `as_html`."""
    body = "\n".join(_row("td", row) for row in table.rows)
    return (
        f'<div style="overflow-x: auto"><table><thead>{_row("th", table.headings)}</thead>\n'
        f"<tbody>{body}</tbody></table></div>"
    )


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(printable(cell))}</{tag}>' for cell in cells)}</tr>"
