"""What counting a trial's steps costs a batch, on the observation that is quickest to step.

./run python benchmarks/trial_cost.py
"""

import statistics
import tempfile
import time

import typer

import mancala_env as me
from common import GAMES, print_table

SIZES, STEPS = (256, 1024, 16_384), 50


def seconds(game, size, actions):
    envs = me.make_batch(game, size, seed=0, start="dealt")
    envs.reset()
    started = time.process_time()
    for each in actions:
        envs.step(each)
    return time.process_time() - started


def row(plain, counted, size, repeats):
    envs, actions = me.make_batch(plain, size, seed=0, start="dealt"), []
    step = envs.reset()
    for _ in range(STEPS):
        actions.append(step.action_mask.argmax(1))
        step = envs.step(actions[-1])
    # The same moves in alternating order, so that a change in the machine's speed cancels.
    times = [
        [seconds(game, size, actions) for game in (plain, counted, counted, plain)]
        for _ in range(repeats)
    ]
    extra = statistics.median((b + c) / (a + d) - 1 for a, b, c, d in times)
    return plain.name, f"{size:,}", f"{1e6 * min(map(min, times)) / STEPS:.1f}", f"{extra:.1%}"


def main(repeats: int = 50):
    rows = []
    for name in GAMES:
        with tempfile.TemporaryDirectory() as out:
            counted = me.Trial("cost", name, track="steps", out=out).game
            plain = me.load_game(name).single_round()
            rows += [row(plain, counted, size, repeats) for size in SIZES]
    print_table(["game", "games at once", "microseconds a step", "counting adds"], rows)


if __name__ == "__main__":
    typer.run(main)
