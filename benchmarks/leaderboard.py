"""Writes the tables of docs/leaderboard.md from the results that ship in the package.

The results beneath any FOLDER are added to those first.

./run python benchmarks/leaderboard.py [FOLDER...]
"""

import itertools
import json
import re
import sys
from pathlib import Path

from mancala_env import MancalaError
from mancala_env.evaluation.difference import differences_layout
from mancala_env.render.layout import Table, as_markdown
from mancala_env.support.files import write_atomically
from mancala_env.trials.overview import Overview
from mancala_env.trials.pooling import by_board
from mancala_env.trials.result import RESULT_FILE, SHIPPED, TIMED_SEARCH, TRACKS, write_result
from mancala_env.trials.runs import find_runs
from mancala_env.trials.standings import IN_EQUAL_TIME, Standings

PAGE = Path(__file__).parent.parent / "docs" / "leaderboard.md"
TABLES = re.compile(r"(?<=<!-- tables -->\n).*(?=<!-- end of tables -->)", re.DOTALL)
FEWEST_SEEDS = {"steps": 5, "minutes": 1}


def layout(found, fewest):
    """One track's table, and how far each method's mean leads the next."""
    overview = Overview([Standings.of(board, "unseen", "test", []) for board in by_board(found)])
    for task in overview.tasks:
        if few := [name for name, own in task.grades.items() if len(own.seeds) < fewest]:
            sys.exit(f"{few[0]!r} needs {fewest} seeds at {task.board.heading}.")
    leads = [first.less(second) for first, second in itertools.pairwise(overview.grades.values())]
    costs = [move_times(overview)] if found[0].result.track == "minutes" else []
    return [overview.table(), *differences_layout(leads), *overview.notes(), *costs]


def move_times(overview):
    rows = [
        (mean.label, *(f"{1000 * part.cost['move_seconds']:.1f}" for part in mean.parts))
        for mean in overview.grades.values()
    ]
    searches = json.loads(TIMED_SEARCH.read_bytes())
    own = (
        searches[part.marks[0].book_digest] for part in next(iter(overview.grades.values())).parts
    )
    cells = (f"{1000 * each['move_seconds']:.1f}, at depth {each['depth']}" for each in own)
    headings = ("Milliseconds a move", *(task.board.heading for task in overview.tasks))
    return Table(headings, [*rows, (IN_EQUAL_TIME, *cells)])


def page(found):
    """The page with the tables of these results."""
    sections = []
    for track in TRACKS:
        if own := [one for one in found if one.result.track == track]:
            parts = layout(own, FEWEST_SEEDS[track])
            if track == "minutes":
                parts.append(f"On {'; '.join(sorted({one.result.processor for one in own}))}.")
            sections.append(f"\n## The {track} track\n\n{as_markdown(parts)}")
    return TABLES.sub(lambda _: "".join(sections) + "\n", PAGE.read_text(encoding="utf-8"))


def main(folders):
    added = find_runs(folders) if folders else []
    for run in added:
        if not (run.is_finished and run.result.track):
            sys.exit(f"{run.path} is on no track.")
        if not re.fullmatch(r"[a-z0-9-]+", run.name):
            sys.exit(f"{run.path} needs a name of a-z, 0-9 and hyphens.")
    text = page([*find_runs(SHIPPED), *added])
    for result in (run.result for run in added):
        board = "-".join(result.game.key).replace("=", "-")
        path = SHIPPED / board / result.name / f"seed-{result.seed}" / RESULT_FILE
        if not path.exists():  # If it does, it holds the same result, or `page` had refused.
            write_result(path, result)
    write_atomically(PAGE, text)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except MancalaError as error:
        sys.exit(str(error))
