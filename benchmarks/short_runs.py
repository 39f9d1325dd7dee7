"""What changes to a config do to the grades of a short run on one core, over several seeds.

    ./run python benchmarks/short_runs.py GAME [--base steps=250000] "KEY=VALUE KEY=VALUE" ...

Each quoted group is tried beside the game's default config, with the --base settings in both. A
budget in steps keeps a noisy machine out of the result. Runs are kept in --folder and are not
trained again, so empty it after changing the code.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

import mancala_env as me
from common import ROOT, gain, print_table, spread, trained

BOOKS = ("unseen", "openings")


def main(
    game: str,
    changes: Annotated[list[str] | None, typer.Argument()] = None,
    base: str = "steps=250000",
    seeds: int = 3,
    simulations: int = 0,
    split: str = "validation",
    folder: Path = ROOT / "runs/benchmarks",
):
    torch.set_num_threads(1)

    def held(change):
        """For each book, which openings each seed's agent held [seeds, openings]."""
        runs = (trained(folder, game, f"{base} {change}", seed) for seed in range(seeds))
        agents = [me.make_agent(run, run.config.rules(), simulations=simulations) for run in runs]
        return [
            np.array([me.grade(a, a.game, split, book=book).held for a in agents], float)
            for book in BOOKS
        ]

    def rows():
        default = held("")
        for change in ["", *(changes or ())]:
            row = [f"`{change or base}`"]
            for ours, theirs in zip(held(change) if change else default, default, strict=True):
                row += [spread(100 * ours.mean(axis=1)), gain(ours, theirs) if change else ""]
            yield row

    columns = ("grade (range of seeds)", "gain (paired 95% interval)")
    print_table([game, *(f"{book} {column}" for book in BOOKS for column in columns)], rows())


if __name__ == "__main__":
    typer.run(main)
