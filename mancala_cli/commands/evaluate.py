"""`mancala evaluate`."""

from typing import Annotated

from typer import Argument, Option

from mancala_cli.options import (
    AGENTS,
    AgentsGame,
    Book,
    GameOptions,
    Games,
    Json,
    Openings,
    Records,
    Report,
    Seed,
    Split,
    game_with,
)


def evaluate(
    agent: Annotated[str, Argument(metavar="AGENT", help=AGENTS)],
    game: AgentsGame = None,
    settings: GameOptions = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="AGENT", help="Repeat for more. By default random, greedy and alphabeta."),
    ] = None,
    games: Games = None,
    seed: Seed = 0,
    exact: Annotated[bool, Option("--exact", help="Also judge moves in solved positions.")] = False,
    openings: Openings = "contested",
    split: Split = "validation",
    book: Book = "unseen",
    graded: Annotated[bool, Option("--grade/--no-grade", help="Begin with the grade.")] = True,
    exploit: Annotated[
        bool,
        Option("--exploit", help="Also search for a game that beats it from the winning seat."),
    ] = False,
    as_json: Json = False,
    report: Report = None,
    records: Records = None,
) -> None:
    """Grade an agent, and play it against others."""
    import mancala_env as me
    from mancala_cli import output
    from mancala_env.evaluation.evaluate import OPPONENTS
    from mancala_env.support.files import FileKind, no_empty_folders, prepare_file

    rules = game_with(game, settings, agent, *against or ())
    with no_empty_folders(report):
        page = None if report is None else prepare_file(report, FileKind.HTML)
        result = me.evaluate(
            *(agent, rules, against or OPPONENTS, games, seed, exact),
            openings=openings,
            split=split,
            book=book,
            grade=graded,
            exploit=exploit,
            records=records,
        )
    output.show(result, as_json)
    if page:
        me.write_report(result, page)
        output.note(f"Wrote {page}")
