"""Two workers beside two independent runs, and memory once the replay buffer is full.

./run python benchmarks/scaling.py
"""

import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import mancala_env as me
from common import print_table, spread
from mancala_env.trials.intervals import difference_over_seeds
from mancala_training import load_config, train

MINUTES, ROUNDS = 0.75, 3


def run(workers, seed):
    """Self-play moves a second, the grade, and the samples and megabytes at each report."""
    memory = []

    def note(metrics):
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        memory.append((metrics["samples"] // workers, pages * os.sysconf("SC_PAGE_SIZE") >> 20))

    with tempfile.TemporaryDirectory() as folder:
        budget = {"minutes": MINUTES, "workers": workers, "report.times": 6, "report.openings": 0}
        result = train(load_config("french_wari", budget, seed=seed, out=folder), note)
        held = me.grade(f"{result.folder}:simulations=0", "french_wari").held
    return result.metrics[-1]["env_steps"] / result.metrics[-1]["seconds"], held, memory


def main():
    rows, alone, together = [], [], []
    for seed in range(ROUNDS):
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            speeds, held, memory = zip(*pool.map(run, [1, 1], [seed, ROUNDS + seed]), strict=True)
        speed, held_together, _ = run(2, seed)
        alone += held
        together.append(held_together)
        rows.append((f"{sum(speeds):,.0f}", f"{speed:,.0f}", f"{speed / sum(speeds):.0%}"))
    print_table(("two independent runs, moves/s", "two workers", "ratio"), rows)
    grades = (spread(100 * np.mean(held, axis=1)) for held in (alone, together))
    low, high = difference_over_seeds(np.array(together), np.array(alone))
    gain = f"{100 * (np.mean(together) - np.mean(alone)):+.1f} ({low:+.1f} to {high:+.1f})"
    print_table(("one worker's grade", "two workers'", "gain"), [(*grades, gain)])
    print_table(("samples made (the buffer holds 100,000)", "resident MB"), memory[0])


if __name__ == "__main__":
    main()
