"""`mancala compare`."""

import os
from typing import Annotated

from typer import Argument, Option

from mancala_cli.options import Book, GameOptions, Json, Split, game_with


def compare(
    folders: Annotated[
        list[str],
        Argument(
            metavar="FOLDER...", help="Folders of runs or trials. LABEL=FOLDER names a method."
        ),
    ],
    game: Annotated[
        str | None, Option("--game", metavar="GAME", help="Leave out other games.")
    ] = None,
    settings: GameOptions = None,
    book: Book = "unseen",
    split: Split = "validation",
    as_json: Json = False,
    table: Annotated[
        list[str] | None, Option(metavar="FILE", help="Also write a table: .csv, .md or .tex.")
    ] = None,
    plot: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Also draw intervals and curves: .png, .pdf or .svg."),
    ] = None,
    report: Annotated[
        list[str] | None, Option(metavar="FILE.html", help="Also write a page.")
    ] = None,
) -> None:
    """Compare methods over seeds and positions, beside the shipped baselines of their track."""
    import mancala_env as me
    from mancala_cli import output
    from mancala_env.trials.comparison import PLOTS, REPORTS, TABLES, prepare_output

    if settings and game is None:
        raise me.InvalidArgumentError("--set picks a board of one game, so it needs --game.")
    labelled: dict[str | None, list[str]] = {}
    for text in folders:
        label, _, folder = ("", "", text) if os.path.exists(text) else text.rpartition("=")
        labelled.setdefault(label or None, []).append(folder)
    found = me.compare(labelled, game_with(game, settings) if settings else game, book, split)
    asked = ((table, TABLES), (plot, PLOTS), (report, REPORTS))
    paths = [prepare_output(path, suffixes) for given, suffixes in asked for path in given or ()]
    output.show(found, as_json)
    for path in paths:
        found.save(path)
        output.note(f"Wrote {path}")
