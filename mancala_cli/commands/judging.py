"""Judging agents."""

from typing import Annotated

from typer import Argument, Option

from mancala_cli.commands.options import (
    AGENTS,
    GameName,
    GameOptions,
    Games,
    Json,
    Openings,
    Records,
    Seed,
    Split,
)

Book = Annotated[
    str,
    Option(metavar="NAME", help="openings (near the usual start), or unseen (new to training)."),
]


def grade(
    agents: Annotated[list[str], Argument(metavar="AGENT...", help=AGENTS)],
    game: GameName,
    settings: GameOptions = None,
    split: Split = "test",
    book: Book = "openings",
    limit: Annotated[
        int | None, Option(metavar="N", help="Only the first N openings, for a slow agent.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
    report: Annotated[str | None, Option(metavar="FILE.html", help="Also write a page.")] = None,
    records: Annotated[
        str | None, Option(metavar="DIR", help="Save each lost opening in this folder.")
    ] = None,
) -> None:
    """Grade agents from 0 to 100: how often they match perfect play's result in close positions."""
    from mancala_cli import parsing
    from mancala_cli.grade import show_grades

    rules = parsing.game(game, settings)
    show_grades(
        agents,
        rules,
        split,
        seed,
        book=book,
        limit=limit,
        as_json=as_json,
        report=report,
        records=records,
    )


def evaluate(
    agent: Annotated[str, Argument(metavar="AGENT", help=AGENTS)],
    game: GameName,
    settings: GameOptions = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="AGENT", help="An opponent; repeat for more. By default random and greedy."),
    ] = None,
    games: Games = 1000,
    seed: Seed = 0,
    exact: Annotated[bool, Option("--exact", help="Also judge moves in solved positions.")] = False,
    openings: Openings = "random",
    split: Split = "test",
    book: Book = "openings",
    exploit: Annotated[
        bool,
        Option("--exploit", help="Also search for a game that beats it from the winning seat."),
    ] = False,
    as_json: Json = False,
    report: Annotated[
        str | None,
        Option(
            metavar="FILE.html", help="Write a page, with the grade, --exact and all baselines."
        ),
    ] = None,
    records: Records = None,
) -> None:
    """Judge an agent against others, and against perfect play."""
    import mancala_env as me
    from mancala_cli import parsing, tables
    from mancala_env.agents.baselines import LADDER
    from mancala_env.checks import normal_name
    from mancala_env.files import FileKind, no_empty_folders, prepare_file
    from mancala_env.solved.book import has_book
    from mancala_env.solved.suite import has_suite
    from mancala_env.solver.solve import within_reach

    rules = parsing.game(game, settings)
    # A report has what this board allows. perfect needs the start solved, or a book's openings.
    solved = normal_name(openings) == "contested" or within_reach(rules)
    baselines = [name for name in LADDER if solved or name != "perfect"]
    with no_empty_folders(report):
        page = None if report is None else prepare_file(report, FileKind.HTML)
        against = against or (baselines if page else baselines[:2])
        exact = exact or (page is not None and has_suite(rules, split))
        result = me.evaluate(
            *(agent, rules, against, games, seed, exact),
            openings=openings,
            split=split,
            book=book,
            # A book that was asked for is never left out in silence.
            grade=page is not None and (normal_name(book) != "openings" or has_book(rules)),
            exploit=exploit,
            records=records,
        )
    if as_json:
        tables.show_json(result.to_dict())
    else:
        tables.show_layout(result.layout())
    if page:
        me.write_report(result, page)
        tables.note(f"Wrote {page}")


def tournament(
    agents: Annotated[list[str], Argument(metavar="AGENT...", help=AGENTS)],
    game: GameName,
    settings: GameOptions = None,
    games: Games = 200,
    seed: Seed = 0,
    openings: Openings = "random",
    split: Split = "test",
    book: Book = "openings",
    as_json: Json = False,
    records: Records = None,
) -> None:
    """Play a round robin, and rate the agents with random at 0."""
    import mancala_env as me
    from mancala_cli import parsing, tables

    rules = parsing.game(game, settings)
    result = me.tournament(
        agents, rules, games, seed, openings=openings, split=split, book=book, records=records
    )
    if as_json:
        tables.show_json(result.to_dict())
    else:
        tables.show_layout(result.layout())
