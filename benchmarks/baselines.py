"""Runs the leaderboard's PPO and DQN on the steps track, for each seed that is not shipped yet.

It goes on where it was stopped, and several copies can share the work. Then add what it made:

./run python benchmarks/baselines.py
./run python benchmarks/leaderboard.py runs/baselines
"""

import contextlib
import itertools
import runpy

import mancala_env as me
from common import ROOT
from mancala_env.trials.result import SHIPPED, Board
from mancala_env.trials.runs import find_runs

OUT, SEEDS = ROOT / "runs/baselines/weights.safetensors", range(5)


def main():
    shipped = {(run.name, run.entry.game.key, run.entry.seed) for run in find_runs(SHIPPED)}
    rows = itertools.product(me.standard_tasks(), ("ppo", "dqn"), ("preview", "one_hot"))
    for seed, (task, method, observation) in itertools.product(SEEDS, rows):
        name = method if observation == "preview" else f"{method}-one-hot"
        if (name, Board.of(task.game).key, seed) not in shipped:
            train = runpy.run_path(f"{ROOT}/examples/{method}_self_play.py")["main"]
            options = {
                "seed": seed,
                "out": OUT,
                "holes_per_row": task.game.options.get("holes_per_row"),
            }
            with contextlib.suppress(me.FileError):  # It has a result, or another copy has it.
                train(task.game.name, observation, **options)


if __name__ == "__main__":
    main()
