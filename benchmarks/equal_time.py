"""Test grades beside the time that a move takes on one core, as the minutes track measures it.

./run python benchmarks/equal_time.py AGENT...   those agents, in the two main games
./run python benchmarks/equal_time.py            the deepest alphabeta within the track's limit

The second writes its results into the package, for `compare` and benchmarks/leaderboard.py.
"""

import json
import sys

import mancala_env as me
from common import GAMES, print_table, use_one_core
from mancala_env.agents.baselines import MAX_DEPTH
from mancala_env.rules.game import board_name
from mancala_env.support.files import write_atomically
from mancala_env.trials.hardware import processor_name
from mancala_env.trials.judging import MOVE_SECONDS, Examiner
from mancala_env.trials.result import TIMED_SEARCH

PROBED, SLACK = 60, 1.3  # A few positions tell the time only roughly.


def timed(agent, game, *books):
    """The agent's grade on each book, and the mean seconds of its moves."""
    examiner = Examiner(agent, game)
    return [examiner.marks(book).grade for book in books], examiner.move_seconds


def deepest(game):
    """Climb on a few validation positions, then step back until the whole books keep the limit."""
    books = [me.load_openings(game, split) for split in ("validation", "test")]
    depth, few = 8, books[0].first(PROBED)
    while depth < MAX_DEPTH:
        if timed(f"alphabeta:depth={depth + 1}", game, few)[1] > SLACK * MOVE_SECONDS:
            break
        depth += 1
    while (found := timed(f"alphabeta:depth={depth}", game, *books))[1] > MOVE_SECONDS:
        depth -= 1
    print(board_name(game), depth, found, flush=True)
    about = {"depth": depth, "move_seconds": round(found[1], 6), "processor": processor_name()}
    return {book.digest: {"grade": g, **about} for book, g in zip(books, found[0], strict=True)}


def cell(agent, game):
    (grade,), seconds = timed(agent, game, me.load_openings(game, "test"))
    return f"{grade:.1f}, in {1000 * seconds:.4f} ms"


if __name__ == "__main__":
    use_one_core()
    if agents := sys.argv[1:]:
        print_table(("agent", *GAMES), ((a, *(cell(a, game) for game in GAMES)) for a in agents))
    else:
        results = {k: v for task in me.standard_tasks() for k, v in deepest(task.game).items()}
        write_atomically(TIMED_SEARCH, json.dumps(results, indent=2) + "\n")
