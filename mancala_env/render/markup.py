"""Lines and tables as plain text, Markdown, LaTeX and CSV. Users' text stays text in each."""

import csv
import html
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from mancala_env.checks import printable
from mancala_env.render.tables import Layout, Table

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # At the start of a row, the first two would be read as arguments of the \\ before them.
    | {character: f"{{{character}}}" for character in "[*]`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def as_text(layout: Layout) -> str:
    """With columns that line up, and an empty line on either side of a table."""
    parts = (
        printable(part)
        if isinstance(part, str)
        else "".join(f"\n{'  '.join(row)}" for row in _padded(part, printable)) + "\n"
        for part in layout
    )
    return re.sub(r"\n{3,}", "\n\n", "\n".join(parts)).strip("\n")


def as_markdown(layout: Layout) -> str:
    """A paragraph for each line, and tables as GitHub shows them."""
    parts = (_markdown(p) if isinstance(p, str) else _markdown_table(p) for p in layout if p)
    return "\n\n".join(parts) + "\n"


def as_latex(layout: Layout) -> str:
    """One float that holds the tables, with the lines as its caption. It needs `booktabs`."""
    caption = "\n".join(_latex(part) for part in layout if part and isinstance(part, str))
    tables = "\\par\\medskip\n".join(_latex_table(p) for p in layout if isinstance(p, Table))
    return f"\\begin{{table}}\n\\centering\\small\n\\caption{{{caption}}}\n{tables}\\end{{table}}\n"


def as_csv(rows: Sequence[Mapping[str, object]]) -> str:
    """`rows` under their keys. Text that would run as a formula gets an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([list(rows[0]), *(map(_csv, row.values()) for row in rows)])
    return text.getvalue()


def _padded(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    rows = [list(map(escape, row)) for row in (table.headings, *table.rows)]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [[name.ljust(first), *map(str.rjust, cells, others)] for name, *cells in rows]


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|~$#]", r"\\\g<0>", html.escape(printable(text), quote=False))


def _markdown_table(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    headings, *rows = (line(map(_markdown, row)) for row in (table.headings, *table.rows))
    return "\n".join([headings, line(["---", *["---:"] * len(table.headings[1:])]), *rows])


def _latex(text: str) -> str:
    escaped = re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))  # Two would make a dash.
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", escaped)


def _latex_table(table: Table) -> str:
    headings, *rows = (" & ".join(row) + " \\\\\n" for row in _padded(table, _latex))
    return (
        f"\\begin{{tabular}}{{l{'r' * len(table.headings[1:])}}}\n\\toprule\n{headings}"
        f"\\midrule\n{''.join(rows)}\\bottomrule\n\\end{{tabular}}\n"
    )


def _csv(value: object) -> object:
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
