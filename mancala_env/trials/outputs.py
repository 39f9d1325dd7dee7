"""A comparison as the text of a file: a table for a spreadsheet or a paper, or a report."""

import base64
import json
from collections.abc import Sequence
from html import escape
from pathlib import Path

from mancala_env.checks import printable
from mancala_env.errors import InvalidArgumentError, MissingDependencyError
from mancala_env.files import FileKind, PathLike, as_path, prepare_file
from mancala_env.render import markup, page
from mancala_env.render.figures import matplotlib, picture_of, prepare_picture
from mancala_env.render.tables import Table, as_html
from mancala_env.trials.chart import draw_standings
from mancala_env.trials.standings import Standings

Games = Sequence[Standings]


TABLES, PLOTS, REPORTS = (".csv", ".md", ".tex"), (".png", ".pdf", ".svg"), (".html",)


def prepare_output(
    path: PathLike, suffixes: Sequence[str] = (*TABLES, *PLOTS, *REPORTS, ".json")
) -> Path:
    """Prove that `path` has one of `suffixes`, and would replace only a file of the same kind."""
    if (suffix := as_path(path).suffix.lower()) not in suffixes:
        raise InvalidArgumentError(f"Cannot write {path}: end its name in {' or '.join(suffixes)}.")
    if suffix in PLOTS:
        matplotlib()
        return prepare_picture(path)
    return prepare_file(path, FileKind.HTML if suffix in REPORTS else FileKind.COMPARISON)


def _csv(games: Games) -> str:
    """A row for each method. One seed has no interval, so those cells are empty."""
    return markup.as_csv(
        [
            {
                "method": method.name,
                "game": " ".join(standings.board.key),
                "book": standings.book,
                "split": standings.split,
                "grade": round(method.grade, 3),
                **{
                    end: round(value, 3) if len(method.seeds) > 1 else None
                    for end, value in zip(("low", "high"), method.interval, strict=True)
                },
                "seeds": len(method.seeds),
                "track": method.track,
                "budget": method.budget,
                **{name: round(value, 9) for name, value in method.cost.items()},
                "processors": "; ".join(method.processors),
                "notes": " ".join(f"{note}." for note in method.notes()),
            }
            for standings in games
            for method in standings.grades.values()
        ]
    )


def _markdown(games: Games) -> str:
    tables = (markup.as_markdown(standings.layout()) for standings in games)
    return "\n".join(["<!-- Written by mancala compare. -->\n", *tables])


def _latex(games: Games) -> str:
    tables = (markup.as_latex(standings.layout()) for standings in games)
    return "\n".join(["% Written by mancala compare. It needs \\usepackage{booktabs}.", *tables])


def _report(games: Games) -> str:
    parts = [
        "<h1>Methods compared</h1>",
        '<p class="note">A grade is the share of openings in which an agent gets the result that '
        "perfect play would, against perfect play.</p>",
    ]
    for standings in games:
        parts += [
            f"<h2>{escape(printable(standings.title))}</h2>",
            _picture(standings),
            as_html(standings.layout()),
            "<h3>How each was run</h3>",
            as_html([_runs(standings), "Each method's config:"]),
            *(
                f"<details><summary>{escape(printable(method.name))}</summary>"
                f"<pre>{escape(json.dumps(method.config, indent=2))}</pre></details>"
                for method in standings.grades.values()
            ),
        ]
    return page.document("Methods compared", "\n".join(parts))


def _picture(standings: Standings) -> str:
    try:
        picture = base64.b64encode(picture_of(draw_standings([standings]), FileKind.SVG)).decode()
    except MissingDependencyError as error:
        return f'<p class="note">The plot is left out. {escape(str(error))}</p>'
    return (
        f'<img src="data:image/svg+xml;base64,{picture}" style="width: 100%" '
        'alt="The grades of the table below, and their learning curves">'
    )


def _runs(standings: Standings) -> Table:
    rows = [
        (
            method.name,
            ", ".join(sorted({result.observation or "positions" for result in method.results})),
            ", ".join(sorted({result.version for result in method.results})),
            "; ".join(method.processors),
            ", ".join(f"{marks.grade:.1f}" for marks in method.marks),
        )
        for method in standings.grades.values()
    ]
    return Table(("Method", "Plays from", "Release", "Processor", "Each seed's grade"), rows)


TEXTS = {".csv": _csv, ".md": _markdown, ".tex": _latex, ".html": _report}
"""What makes the text of a file with each suffix."""
