"""A result as lines and tables, from which every printed or saved form is made.

Users' text stays text in each of those.
"""

import abc
import csv
import html
import io
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from mancala_env.render.page import filled
from mancala_env.support.checks import printable
from mancala_env.support.progress import for_console

_REPR_WIDTH = 300
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # At the start of a row, the first two would be read as arguments of the \\ before them.
    | {character: f"{{{character}}}" for character in "[*]`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


class Table(NamedTuple):
    """Rows of text under their headings. So many columns at the left hold `names`."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int = 1


Layout = list[str | Table]
"""Lines and tables. An empty line sets sections apart."""


class LaidOut(abc.ABC):
    """A result that prints, and shows in a notebook, as the command line shows it."""

    @abc.abstractmethod
    def layout(self) -> Layout:
        """Its lines and tables."""

    def __str__(self) -> str:
        return for_console(as_text(self.layout()))

    def _repr_html_(self) -> str:
        return as_html(self.layout())


def short_repr(words: str) -> str:
    """One line, however many agents a result names."""
    return for_console(f"<{textwrap.shorten(printable(words), _REPR_WIDTH, placeholder=' ...')}>")


def as_text(layout: Layout) -> str:
    """With columns that line up, and an empty line on either side of a table."""
    parts = (
        printable(part) if isinstance(part, str) else f"\n{_table(part, 'simple', printable)}\n"
        for part in layout
    )
    return re.sub(r"\n{3,}", "\n\n", "\n".join(parts)).strip("\n")


def as_html(layout: Layout) -> str:
    """A paragraph for each line, and tables that scroll sideways where they do not fit."""
    return filled("layout.html", layout=layout)


def as_markdown(layout: Layout) -> str:
    """A paragraph for each line, and tables as GitHub shows them."""
    parts = (_markdown(p) if isinstance(p, str) else _table(p, "pipe", _markdown) for p in layout)
    return "\n\n".join(filter(None, parts)) + "\n"


def as_latex(layout: Layout) -> str:
    """One float that holds the tables, with the lines as its caption. It needs `booktabs`."""
    caption = "\n".join(_latex(part) for part in layout if part and isinstance(part, str))
    tables = "\n\\par\\medskip\n".join(
        _table(p, "latex_raw", _latex) for p in layout if isinstance(p, Table)
    )
    for rule in ("toprule", "midrule", "bottomrule") * tables.count("\\begin{tabular}"):
        tables = tables.replace("\\hline", f"\\{rule}", 1)
    return (
        f"\\begin{{table}}\n\\centering\\small\n\\caption{{{caption}}}\n{tables}\n\\end{{table}}\n"
    )


def as_csv(rows: Sequence[Mapping[str, object]]) -> str:
    """`rows` under their keys. Text that would run as a formula gets an apostrophe."""
    text = io.StringIO()
    writer = csv.DictWriter(text, {key: None for row in rows for key in row}, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _csv(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _table(table: Table, style: str, escape: Callable[[str], str]) -> str:
    from tabulate import tabulate  # Slow to import, and an environment never needs it.

    headings, *rows = (list(map(escape, row)) for row in (table.headings, *table.rows))
    sides = ["left" if at < table.names else "right" for at in range(len(headings))]
    return tabulate(rows, headings, style, disable_numparse=True, colalign=sides)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|~$#]", r"\\\g<0>", html.escape(printable(text), quote=False))


def _latex(text: str) -> str:
    escaped = re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))  # Two would make a dash.
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", escaped)


def _csv(value: object) -> object:
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
