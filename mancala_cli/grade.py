"""The grades of one agent or several."""

from collections.abc import Sequence

import mancala_env as me
from mancala_cli import tables
from mancala_env.agents.registry import make_agents
from mancala_env.evaluation.grade import comparisons, grades_layout
from mancala_env.files import FileKind, as_path, prepare_file
from mancala_env.records.record import prepare_records_folder


def show_grades(
    agents: Sequence[str],
    game: me.Game,
    split: str,
    seed: int,
    *,
    as_json: bool,
    report: str | None,
    records: str | None,
) -> None:
    """Grade each of `agents`, once all of them and the places to write to are known to be good."""
    players = make_agents(agents, game.single_round())
    page = None if report is None else prepare_file(report, FileKind.HTML)
    folders = [
        None
        if records is None
        else prepare_records_folder(as_path(records) / str(place) if agents[1:] else records)
        for place in range(1, len(agents) + 1)
    ]
    results = [
        me.grade(player, game, split, seed, records=folder)
        for player, folder in zip(players, folders, strict=True)
    ]
    if as_json:
        tables.show_json(
            {
                "grades": [result.to_dict() for result in results],
                "differences": [found.to_dict() for found in comparisons(results)],
                "baselines": results[0].book.baselines,
            }
        )
    else:
        tables.show_layout(grades_layout(results))
    if page:
        me.write_report(results, page)
        tables.note(f"Wrote {page}")
