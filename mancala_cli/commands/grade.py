"""`mancala grade`."""

from typing import Annotated

from typer import Argument, Option

from mancala_cli.options import (
    AGENTS,
    AgentsGame,
    Book,
    GameOptions,
    Json,
    Report,
    Seed,
    Split,
    game_with,
)


def grade(
    agents: Annotated[list[str], Argument(metavar="AGENT...", help=AGENTS)],
    game: AgentsGame = None,
    settings: GameOptions = None,
    split: Split = "validation",
    book: Book = "unseen",
    limit: Annotated[
        int | None, Option(metavar="N", help="Only the first N positions, for a slow agent.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
    report: Report = None,
    records: Annotated[str | None, Option(metavar="DIR", help="Save each lost game here.")] = None,
) -> None:
    """Grade agents from 0 to 100: how often they match perfect play's result in close positions."""
    import mancala_env as me
    from mancala_cli import output
    from mancala_env.agents.registry import make_agents
    from mancala_env.evaluation.grade import differences, grades_layout
    from mancala_env.records.record import prepare_records_folder
    from mancala_env.render.layout import as_text
    from mancala_env.support.files import FileKind, as_path, no_empty_folders, prepare_file

    rules = game_with(game, settings, *agents)
    players = make_agents(agents, rules.single_round(), rules)
    places = [
        as_path(records) / str(place) if records is not None and agents[1:] else records
        for place in range(1, len(agents) + 1)
    ]
    with no_empty_folders(report, *places):
        page = None if report is None else prepare_file(report, FileKind.HTML)
        folders = [None if place is None else prepare_records_folder(place) for place in places]
        results = [
            me.grade(player, rules, split, seed, book=book, limit=limit, records=folder)
            for player, folder in zip(players, folders, strict=True)
        ]
    if as_json:
        grades, pairs = ([each.to_dict() for each in x] for x in (results, differences(results)))
        output.show_json(
            {"grades": grades, "differences": pairs, "baselines": results[0].book.baselines}
        )
    else:
        print(as_text(grades_layout(results)))
    if page:
        me.write_report(results, page)
        output.note(f"Wrote {page}")
