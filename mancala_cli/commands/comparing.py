"""Comparing methods over their seeds."""

from typing import Annotated

from typer import Argument, Option

from mancala_cli.commands.options import GameOptions, Json, Split


def compare(
    folders: Annotated[
        list[str],
        Argument(metavar="FOLDER...", help="Folders with the results of trials or train --seeds."),
    ],
    game: Annotated[
        str | None, Option("--game", metavar="GAME", help="Leave out other games.")
    ] = None,
    settings: GameOptions = None,
    book: Annotated[
        str, Option("--book", metavar="BOOK", help="unseen, or openings: near the usual start.")
    ] = "unseen",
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
    """Compare methods over seeds and openings, beside the shipped baselines of their track."""
    import mancala_env as me
    from mancala_cli import parsing, tables
    from mancala_env.trials.outputs import PLOTS, REPORTS, TABLES, prepare_output

    if settings and game is None:
        raise me.InvalidArgumentError("--set picks a board of one game, so it needs --game.")
    picked = parsing.game(game, settings) if game and settings else game
    found = me.compare(folders, picked, book, split)
    asked = ((table, TABLES), (plot, PLOTS), (report, REPORTS))
    paths = [prepare_output(path, suffixes) for given, suffixes in asked for path in given or ()]
    if as_json:
        tables.show_json(found.to_dict())
    else:
        tables.show_layout(found.layout())
    for path in paths:
        found.save(path)
        tables.note(f"Wrote {path}")
