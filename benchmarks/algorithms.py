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
from common import GAMES, ROOT, print_table, spread
from mancala_cli.options import settings_of
from mancala_env.render.curves import Panel, draw
from mancala_training import load_config, train

SEEDS, SIMULATIONS, SEARCH = range(3), 32, "alphabeta:depth=6"
METHODS = list(itertools.product(("minimax", "alphazero"), ("one_hot", "preview")))
# Both algorithms get the same network, without lookahead, and learn by AdamW from a replay buffer.
SHARED = {
    "network": {"width": 128, "pattern_width": 64, "lookahead": 0},
    "self_play": {"dealt": 0},
    "learner": {"optimiser": "adamw", "replay": True},
    "report": {"times": 4, "keep": 5, "games": 2, "openings": 0},
}
LEARNERS = {
    "minimax": {"batch_size": 2048, "reuse": 1.5, "learning_rate": 0.005},
    "alphazero": {"batch_size": 1024, "reuse": 3.0, "learning_rate": 0.003},
}


def trained(folder, game, change, seed):
    """The run with the "KEY=VALUE ..." of `change`. One that is already in `folder` goes on."""
    given, out = settings_of(change.split()), folder / "-".join([game, *change.split(), str(seed)])
    algorithm = given.get("algorithm", "minimax")
    config = load_config(game, given, seed=seed, out=out, resume=True)
    config = config.updated(SHARED).updated({"learner": LEARNERS[algorithm]})
    if (game, algorithm) == ("french_wari", "minimax"):
        config = config.updated(
            {"self_play": {"random_moves": 0.8, "drop_endings": 0, "second_chance": 0}}
        )
    return train(config)


def graded(run):
    """The run's reports, each with its checkpoint's grade."""
    game = run.config.load_game()
    for row, path in zip(run.metrics, sorted(run.folder.glob("checkpoints/*")), strict=True):
        agent = me.make_agent(path, game, simulations=SIMULATIONS)
        yield row | {"grade": me.grade(agent, game, "test", book="openings").grade}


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
        run = trained(folder, name, f"minutes={minutes:g} {change}", seed)
        runs[name, change].append(list(graded(run)))

    panels = []
    for game in games:
        lines = {label: runs[game.name, change] for label, change in methods.items()}
        panels.append(
            Panel(
                game.title,
                lines,
                "grade",
                me.load_openings(game, "test", book="openings").baselines,
            )
        )
    rows = ((label, *(last(panel.lines[label]) for panel in panels)) for label in methods)
    print_table(("algorithm, input", *(game.title for game in games)), rows)

    lines, rows = {}, []
    for holes, change in boards.items():
        lines[f"{holes} holes a row"] = seeds = runs["french_wari", change]
        book = me.load_openings(
            me.load_game("french_wari", holes_per_row=holes), "test", book="openings"
        )
        counters = f"{np.median(book.states[:, : 2 * holes].sum(axis=1)):.0f}"
        rows.append((holes, len(book), counters, last(seeds), f"{book.baselines[SEARCH]:.1f}"))
    print_table(("holes a row", "openings", "median counters", "minimax", SEARCH), rows)

    figure = draw([*panels, Panel("French Wari by board, with minimax", lines)])
    for axes in figure.axes:
        axes.set_ylabel(f"grade, test book, {SIMULATIONS} simulations")
    figure.savefig(out, dpi=90)


if __name__ == "__main__":
    typer.run(main)
