"""Writes the tables of docs/leaderboard.md from the results that ship in the package.

The results beneath any FOLDER are added to those first.

./run python benchmarks/leaderboard.py [FOLDER...]
"""

import itertools
import re
import sys
from pathlib import Path

from mancala_env import MancalaError
from mancala_env.evaluation.difference import differences_layout
from mancala_env.render.layout import as_markdown
from mancala_env.support.files import write_atomically
from mancala_env.trials.overview import Overview
from mancala_env.trials.pooling import by_board
from mancala_env.trials.result import RESULT_FILE, SHIPPED, TRACKS, write_result
from mancala_env.trials.runs import find_runs
from mancala_env.trials.standings import Standings

PAGE = Path(__file__).parent.parent / "docs" / "leaderboard.md"
TABLES = re.compile(r"(?<=<!-- tables -->\n).*(?=<!-- end of tables -->)", re.DOTALL)
FEWEST_SEEDS = 5


def layout(found):
    """One track's table, and how far each method's mean leads the next."""
    overview = Overview([Standings.of(board, "unseen", "test", []) for board in by_board(found)])
    for task in overview.tasks:
        if few := [name for name, own in task.grades.items() if len(own.seeds) < FEWEST_SEEDS]:
            sys.exit(f"{few[0]!r} needs {FEWEST_SEEDS} seeds at {task.board.heading}.")
    leads = [first.less(second) for first, second in itertools.pairwise(overview.grades.values())]
    return [overview.table(), *differences_layout(leads), *overview.notes()]


def page(found):
    """The page with the tables of these results."""
    sections = []
    for track in TRACKS:
        if own := [one for one in found if one.result.track == track]:
            parts = layout(own)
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
