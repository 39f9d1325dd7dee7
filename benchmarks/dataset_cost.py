"""What a dataset costs in time and memory, each made in a fresh process on one core.

./run python benchmarks/dataset_cost.py [--size N]... [--game GAME]...
"""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import typer

import mancala_env as me
from common import GAMES, print_table


def make(name, size):
    game, started = me.load_game(name), time.process_time()
    data = me.make_dataset(game, size)
    with tempfile.TemporaryDirectory() as folder:
        data.save(path := Path(folder) / "data.npz")
        seconds, file_bytes = time.process_time() - started, path.stat().st_size
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    on_board = data.states[:, : 2 * game.holes_per_row].sum(axis=1)
    quarters = np.bincount(4 * (on_board - 1) // game.counters, minlength=4) / size
    shares = " / ".join(f"{100 * share:.0f}" for share in quarters)
    return name, f"{size:,}", f"{seconds:.0f}", peak, f"{file_bytes / 1e6:.2f}", shares


def in_a_fresh_process(name, size):
    with multiprocessing.get_context("spawn").Pool(1) as process:
        return process.apply(make, (name, size))


def main(size: list[int] = (5000, 50_000), game: list[str] = GAMES):
    for name in game:
        in_a_fresh_process(name, 30)  # Compiles and builds the tables, which we are not timing.
    print_table(
        ("game", "positions", "CPU seconds", "peak MB", "file MB", "% by quarter of the counters"),
        (in_a_fresh_process(name, count) for name in game for count in size),
    )


if __name__ == "__main__":
    typer.run(main)
