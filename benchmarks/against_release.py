"""This checkout's speed beside an earlier commit's, on one core.

    ./run python benchmarks/against_release.py [--commit 91ddfe2] [--rounds 5] [JOB ...]

The two take turns, each time in a new process. Figures are the best of the rounds, since a busy
neighbour can only slow a job down.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import mancala_env as me
from common import GAMES, ROOT, print_table, use_one_core
from env_speed import aec, our_batch, our_vector

RELEASE = "91ddfe2"


def repeated(job):
    job()
    return min(timed(job) for _ in range(5))


def timed(job):
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def first_step(name):
    """From the start of Python, with an empty cache."""
    code = f"import mancala_env as me; e = me.make({name!r}); e.reset(); e.last(); e.step(4)"
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"MANCALA_CACHE": cache}
        return timed(
            lambda: subprocess.run([sys.executable, "-Pc", code], env=environment, check=True)
        )


def solver(name):
    game = me.load_game(name).single_round()
    states = me.load_suite(game, "test").states
    states = states[states[:, 16] == 6][:1500]
    me.solve_batch(game, states[:1])
    return timed(lambda: me.solve_batch(game, states))


def training(name):
    from mancala_training import load_config, train

    with tempfile.TemporaryDirectory() as folder:
        # The release's own config, so that both do the same work.
        (file := Path(folder, "released.toml")).write_bytes(
            subprocess.check_output(["git", "-C", ROOT, "show", f"{RELEASE}:configs/{name}.toml"])
        )
        reports = {"report.games": 2, "report.times": 10}
        config = load_config(file, reports, steps=30_000, out=Path(folder, "run"))
        return train(config).metrics[-1]["seconds"]


def one_move(name):
    agent = me.make_agent("pretrained", name, simulations=256)
    positions = me.load_suite(name, "test").positions[::100]
    return repeated(lambda: [agent.act(position) for position in positions]) / len(positions)


JOBS = {
    "import": lambda _: repeated(
        lambda: subprocess.run([sys.executable, "-Pc", "import mancala_env"], check=True)
    ),
    "first_step": first_step,
    "make_batch": lambda name: repeated(our_batch(name)),
    "make_vec": lambda name: repeated(our_vector(name)),
    "make": lambda name: repeated(aec(me.make(name), 20_000)),
    "solver": solver,
    "training": training,
    "one_move": one_move,
}


def seconds(tree, job, name):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([f"{tree}", f"{tree}/training"])}
    command = [sys.executable, __file__, "--only", name, job]
    return float(subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL))


def main(
    jobs: Annotated[list[str] | None, typer.Argument()] = None,
    commit: str = RELEASE,
    rounds: int = 5,
    only: Annotated[str, typer.Option(hidden=True)] = "",
):
    use_one_core()
    if only:
        print(JOBS[jobs[0]](only))
        return
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit])
        subprocess.run(["tar", "-xC", release], input=archive, check=True)

        def row(job, name):
            times = [[seconds(tree, job, name) for tree in (release, ROOT)] for _ in range(rounds)]
            then, now = np.min(times, axis=0)
            return job, name, f"{then:.3f}", f"{now:.3f}", f"{then / now:.2f}x"

        rows = (row(job, name) for job in jobs or JOBS for name in GAMES)
        print_table(("job", "game", f"seconds at {commit}", "now", "speed"), rows)


if __name__ == "__main__":
    typer.run(main)
