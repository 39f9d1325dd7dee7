"""Both algorithms from the bare board and with previews, and the default one on four boards.

    ./run python benchmarks/algorithms.py [--minutes 1] [--out docs/images/algorithms.png]

Each run's four checkpoints are graded on the test book at 32 simulations. Runs are kept in --folder
and are not trained again, so empty it after changing the code.
"""

import itertools
from pathlib import Path

import torch
import typer

import mancala_env as me
from common import GAMES, ROOT, print_table, spread, trained
from mancala_training.curves import Panel, as_png

SEEDS, SIMULATIONS = range(3), 32
METHODS = list(itertools.product(("minimax", "alphazero"), ("one_hot", "preview")))


def graded(run):
    """The run's reports, each with its checkpoint's grade."""
    game = run.config.rules()
    for row, path in zip(run.metrics, sorted(run.folder.glob("checkpoints/*")), strict=True):
        agent = me.make_agent(path, game, simulations=SIMULATIONS)
        yield row | {"grade": me.grade(agent, game).grade}


def main(
    minutes: float = 1,
    out: Path = ROOT / "docs/images/algorithms.png",
    folder: Path = ROOT / "runs/benchmarks",
):
    torch.set_num_threads(1)

    def seeds(game, change):
        return [list(graded(trained(folder, game, change, minutes, seed))) for seed in SEEDS]

    def last(runs):
        return spread([rows[-1]["grade"] for rows in runs])

    panels = []
    for game in map(me.load_game, GAMES):
        lines = {
            f"{algorithm}, {seen}": seeds(game.name, f"algorithm={algorithm} network.input={seen}")
            for algorithm, seen in METHODS
        }
        panels.append(Panel(game.title, lines, "grade", me.load_openings(game).baselines))
    rows = ((name, *(last(panel.lines[name]) for panel in panels)) for name in lines)
    print_table(("algorithm, input", *(panel.title for panel in panels)), rows)

    lines, rows = {}, []
    for holes in range(4, 8):
        runs = lines[f"{holes} holes a row"] = seeds("french_wari", f"holes_per_row={holes}")
        book = me.load_openings(me.load_game("french_wari", holes_per_row=holes))
        rows.append((holes, len(book), last(runs), f"{book.baselines['alphabeta:depth=6']:.1f}"))
    print_table(("holes a row", "openings", "minimax, features", "alphabeta:depth=6"), rows)
    panels.append(Panel("French Wari by board, with minimax", lines, "grade", {}))
    out.write_bytes(as_png(panels))


if __name__ == "__main__":
    typer.run(main)
