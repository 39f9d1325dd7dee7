"""The grades of one agent or several."""

from collections.abc import Sequence

import mancala_env as me
from mancala_cli import tables
from mancala_env.agents.registry import make_agents
from mancala_env.evaluation.grade import comparisons, grades_layout
from mancala_env.files import FileKind, as_path, no_empty_folders, prepare_file
from mancala_env.records.record import prepare_records_folder
from mancala_env.solved.book import Book, is_shipped


def show_grades(
    agents: Sequence[str],
    game: me.Game,
    split: str,
    seed: int,
    *,
    book: str,
    limit: int | None,
    as_json: bool,
    report: str | None,
    records: str | None,
) -> None:
    """Grade each of `agents`, once all of them and the places to write to are known to be good."""
    players = make_agents(agents, game.single_round())
    places = [
        as_path(records) / str(place) if records is not None and agents[1:] else records
        for place in range(1, len(agents) + 1)
    ]
    with no_empty_folders(report, *places):
        page = None if report is None else prepare_file(report, FileKind.HTML)
        folders = [None if place is None else prepare_records_folder(place) for place in places]
        results = [
            me.grade(player, game, split, seed, book=book, limit=limit, records=folder)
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
        tables.show_layout([*grades_layout(results), *_other_book(results[0].book)])
    if page:
        me.write_report(results, page)
        tables.note(f"Wrote {page}")


def _other_book(book: Book) -> list[str]:
    """A line that points to it, unless this is a shipped board that has none."""
    if book.name == "unseen":
        return ["For a grade on openings near the usual start, use --book openings."]
    if is_shipped(book.game) and not is_shipped(book.game, "unseen"):
        return []
    return [
        "The overlap is the share of the book that random play meets, and an agent could memorise. "
        "For openings that training does not meet, try --book unseen."
    ]
