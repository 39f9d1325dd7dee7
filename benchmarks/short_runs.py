"""What changes to a config do to the grade of a short run on one core, over several seeds.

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
        """Which openings each seed's agent held, [seeds, openings]."""
        runs = (trained(folder, game, f"{base} {change}", seed) for seed in range(seeds))
        agents = (me.make_agent(run, run.config.rules(), simulations=simulations) for run in runs)
        return np.array([me.grade(agent, agent.game, split).held for agent in agents], float)

    def rows():
        default = held("")
        yield "default", spread(100 * default.mean(axis=1)), ""
        for change in changes or ():
            other = held(change)
            yield f"`{change}`", spread(100 * other.mean(axis=1)), gain(other, default)

    print_table((game, "grade (range of seeds)", "gain (paired 95% interval)"), rows())


if __name__ == "__main__":
    typer.run(main)
