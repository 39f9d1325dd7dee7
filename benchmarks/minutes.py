"""Runs the leaderboard's minutes track: both algorithms with their defaults, on the five tasks.

It goes on where it was stopped, and copies with other --seeds can share the work, one to a core.

./run python benchmarks/minutes.py [--seeds 0-2] [--algorithm NAME] [--task N]
./run python benchmarks/leaderboard.py runs/minutes
"""

import itertools
from pathlib import Path

import typer

import mancala_env as me
from common import ROOT
from mancala_training import load_config
from mancala_training.algorithms import ALGORITHMS
from mancala_training.seeds import parse_seeds, train_seeds

LIGHT_REPORTS = {"times": 6, "games": 2}  # Nothing is learned from them.


def main(
    seeds: str = "0-2",
    algorithm: str | None = None,
    task: int | None = None,
    folder: Path = ROOT / "runs/minutes",
):
    tasks = me.standard_tasks() if task is None else [me.standard_tasks()[task]]
    algorithms = [algorithm] if algorithm else ALGORITHMS
    for seed, name, own in itertools.product(parse_seeds(seeds), algorithms, tasks):
        run = {"out": folder / name / own.name, "resume": True, "report": LIGHT_REPORTS}
        train_seeds(load_config(own, algorithm=name, **run), [seed])


if __name__ == "__main__":
    typer.run(main)
