"""Both algorithms from the bare board and with previews, and the default one on four boards.

    ./run python benchmarks/algorithms.py [--minutes 1] [--out docs/images/algorithms.png]

Each run's four checkpoints are graded on the test book at 32 simulations. Runs are kept in --folder
and are not trained again, so empty it after changing the code.
"""

import itertools
from pathlib import Path

import numpy as np
import torch
import typer

import mancala_env as me
from common import GAMES, ROOT, print_table, spread, trained
from mancala_env.render.curves import Panel, draw

SEEDS, SIMULATIONS, SEARCH = range(3), 32, "alphabeta:depth=6"
METHODS = list(itertools.product(("minimax", "alphazero"), ("one_hot", "preview")))
# Minimax with the same network as AlphaZero, and the same search in both games.
PLAIN = "network.lookahead=0 self_play.simulations=12 self_play.drop_endings=0"


def graded(run):
    """The run's reports, each with its checkpoint's grade."""
    game = run.config.rules()
    for row, path in zip(run.metrics, sorted(run.folder.glob("checkpoints/*")), strict=True):
        agent = me.make_agent(path, game, simulations=SIMULATIONS)
        yield row | {"grade": me.grade(agent, game).grade}


def last(seeds):
    return spread([rows[-1]["grade"] for rows in seeds])


def main(
    minutes: float = 1,
    out: Path = ROOT / "docs/images/algorithms.png",
    folder: Path = ROOT / "runs/benchmarks",
):
    torch.set_num_threads(1)

    games = [me.load_game(name) for name in GAMES]
    methods = {f"{a}, {i}": f"algorithm={a} network.input={i}" for a, i in METHODS}
    boards = {holes: f"holes_per_row={holes}" for holes in range(4, 8)}
    runs = {key: [] for key in itertools.product(GAMES, methods.values())}
    runs |= {("french_wari", change): [] for change in boards.values()}
    for seed, (name, change) in itertools.product(SEEDS, runs):  # A busy spell hits all alike.
        plain = "" if "alphazero" in change else PLAIN
        run = trained(folder, name, f"minutes={minutes:g} self_play.dealt=0 {plain} {change}", seed)
        runs[name, change].append(list(graded(run)))

    panels = []
    for game in games:
        lines = {label: runs[game.name, change] for label, change in methods.items()}
        panels.append(Panel(game.title, lines, "grade", me.load_openings(game).baselines))
    rows = ((label, *(last(panel.lines[label]) for panel in panels)) for label in methods)
    print_table(("algorithm, input", *(game.title for game in games)), rows)

    lines, rows = {}, []
    for holes, change in boards.items():
        lines[f"{holes} holes a row"] = seeds = runs["french_wari", change]
        book = me.load_openings(me.load_game("french_wari", holes_per_row=holes))
        counters = f"{np.median(book.states[:, : 2 * holes].sum(axis=1)):.0f}"
        rows.append((holes, len(book), counters, last(seeds), f"{book.baselines[SEARCH]:.1f}"))
    print_table(("holes a row", "openings", "median counters", "minimax", SEARCH), rows)

    figure = draw([*panels, Panel("French Wari by board, with minimax", lines)])
    for axes in figure.axes:
        axes.set_ylabel(f"grade, test book, {SIMULATIONS} simulations")
    figure.savefig(out, dpi=90)


if __name__ == "__main__":
    typer.run(main)
