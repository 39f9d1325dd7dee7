"""Two workers beside two independent runs, and memory once the replay buffer is full.

./run python benchmarks/scaling.py
"""

import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common import print_table
from mancala_training import load_config, train

MINUTES, ROUNDS = 0.5, 3


def run(workers):
    """Self-play moves a second, and the samples made and the megabytes held at each report."""
    memory = []

    def note(metrics):
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        memory.append((metrics["samples"] // workers, pages * os.sysconf("SC_PAGE_SIZE") >> 20))

    with tempfile.TemporaryDirectory() as folder:
        config = load_config("french_wari", minutes=MINUTES, workers=workers, out=folder)
        last = train(config, note).metrics[-1]
    return last["env_steps"] / last["seconds"], memory


def main():
    rows = []
    for _ in range(ROUNDS):
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            (first, memory), (second, _) = pool.map(run, [1, 1])
        together, apart = run(2)[0], first + second
        rows.append((f"{apart:,.0f}", f"{together:,.0f}", f"{together / apart:.0%}"))
    print_table(("two independent runs, moves/s", "two workers", "ratio"), rows)
    print_table(("samples made (the buffer holds 100,000)", "resident MB"), memory[:-1:2])


if __name__ == "__main__":
    main()
