"""What changes to the default config do in equal time, as `mancala compare` judges them.

    ./run python benchmarks/short_runs.py [--base minutes=1] [--task N] "KEY=VALUE KEY=VALUE" ...

Each quoted group is tried beside the default on the five tasks, with the --base settings in both.
Runs are kept in --folder and are not trained again, so empty it after changing the code.
"""

import itertools
from pathlib import Path
from typing import Annotated

import typer

import mancala_env as me
from common import ROOT
from mancala_cli.options import settings_of
from mancala_training import load_config, train

ONE_REPORT = {"times": 1, "games": 2}


def main(
    changes: Annotated[list[str] | None, typer.Argument()] = None,
    base: str = "minutes=1",
    task: int | None = None,
    seeds: int = 3,
    folder: Path = ROOT / "runs/benchmarks",
):
    tasks = me.standard_tasks() if task is None else [me.standard_tasks()[task]]
    tried = {"default": base} | {change: f"{base} {change}" for change in changes or ()}
    outs = {label: [] for label in tried}
    # In turns, so that a busy spell hits all alike.
    for seed, own, (label, keys) in itertools.product(range(seeds), tasks, tried.items()):
        out = folder / "-".join(keys.split()) / own.name / f"seed-{seed}"
        run = {"seed": seed, "out": out, "resume": True, "report": ONE_REPORT}
        outs[label].append(
            train(load_config(own, settings_of(keys.split()), **run), progress=False)
        )
    print(me.compare(outs))


if __name__ == "__main__":
    typer.run(main)
