"""What grading takes on one core: a one-ply network, and a default run's reports, with its grade.

./run python benchmarks/grade_cost.py GAME [--book openings] [--train]
"""

import itertools
import tempfile
import time

import torch
import typer

import mancala_env as me
import mancala_training
from mancala_training import monitor


def timed(function, spent):
    def call(*arguments, **keywords):
        started = time.process_time()
        result = function(*arguments, **keywords)
        spent.append(time.process_time() - started)
        return result

    return call


def main(game: str, book: str = "unseen", train: bool = False):
    """Run it twice: the first time may compile. A process remembers what it has solved."""
    torch.set_num_threads(1)
    if not train:
        spent = []
        result = timed(me.grade, spent)("pretrained:simulations=0", game, book=book)
        print(result, f"in {spent[0]:.1f} s")
        return
    measuring, grading, whole = [], [], []
    monitor.measure = timed(monitor.measure, measuring)
    monitor.grade_on = timed(monitor.grade_on, grading)
    with tempfile.TemporaryDirectory() as folder:
        timed(mancala_training.train, whole)(mancala_training.load_config(game, out=folder))
        for simulations, name in itertools.product((0, 32), ("unseen", "openings")):
            print(me.grade(f"{folder}:simulations={simulations}", game, "validation", book=name))
    print(
        f"Of {whole[0]:.0f} s of processor time, {len(measuring)} reports measured for "
        f"{sum(measuring):.1f} s ({sum(measuring) / whole[0]:.1%}), of which grading took "
        f"{sum(grading):.1f} s."
    )


if __name__ == "__main__":
    typer.run(main)
