"""Writes the tables of docs/leaderboard.md from the results that ship in the package.

The results beneath any FOLDER are added to those first.

./run python benchmarks/leaderboard.py [FOLDER...]
"""

import re
import sys
from pathlib import Path

from mancala_env import MancalaError
from mancala_env.files import write_atomically
from mancala_env.render.markup import as_markdown
from mancala_env.render.tables import Table
from mancala_env.trials.pooling import find_results
from mancala_env.trials.result import RESULT_FILE, SHIPPED, TRACKS, write_result
from mancala_env.trials.standings import Standings, by_board, shipped_results

PAGE = Path(__file__).parent.parent / "docs" / "leaderboard.md"
TABLES = re.compile(r"(?<=<!-- tables -->\n).*(?=<!-- end of tables -->)", re.DOTALL)
HEADINGS = ("grade", "interval", "lead over the next", "openings book", "seeds")
FEWEST_SEEDS = 5


def table(found):
    """One game's results on one track."""
    unseen, usual = (Standings.of(found, book, "test", []) for book in ("unseen", "openings"))
    methods, rows = list(unseen.grades.values()), []
    for method, below in zip(methods, [*methods[1:], None], strict=True):
        if len(method.seeds) < FEWEST_SEEDS:
            sys.exit(f"{method.name!r} needs {FEWEST_SEEDS} seeds at {unseen.title}.")
        lead = ""
        if below:
            *_, gap, interval, verdict = method.less(below).cells()
            lead = f"{gap} ({interval})" + ("" if verdict == "higher" else f", {verdict}")
        name, grade, interval, seeds, *_ = method.cells()
        rows.append((name, grade, interval, lead, f"{usual.grades[name].grade:.1f}", seeds))
    return Table((unseen.title, *HEADINGS), rows)


def page(found):
    """The page with the tables of these results."""
    sections = []
    for track in TRACKS:
        if own := [one for one in found if one.result.track == track]:
            layout = [table(board) for board in by_board(own)]
            if track == "minutes":
                layout.append(f"On {'; '.join(sorted({one.result.processor for one in own}))}.")
            sections.append(f"\n## The {track} track\n\n{as_markdown(layout)}")
    return TABLES.sub(lambda _: "".join(sections) + "\n", PAGE.read_text(encoding="utf-8"))


def main(folders):
    added = find_results(folders)[0] if folders else []
    for name, path, result in added:
        if result.off_track:
            sys.exit(f"{path} is on no track: {result.off_track}.")
        if result.game.settings or not re.fullmatch(r"[a-z0-9-]+", name):
            sys.exit(f"{path} needs the usual board, and a name of a-z, 0-9 and hyphens.")
    text = page([*shipped_results(), *added])
    for name, _, result in added:
        path = SHIPPED / result.game.name / name / f"seed-{result.seed}" / RESULT_FILE
        if not path.exists():  # If it does, it holds the same result, or `page` had refused.
            write_result(path, result)
    write_atomically(PAGE, text)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except MancalaError as error:
        sys.exit(str(error))
