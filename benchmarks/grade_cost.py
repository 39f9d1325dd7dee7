"""What the reports and the closing grade add to a default run.

./run python benchmarks/grade_cost.py GAME

Run it twice, since the first time may compile.
"""

import tempfile
import time

import typer

from mancala_training import train


def main(game: str):
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        result = train(game, out=folder)
        whole, learning = time.perf_counter() - started, result.metrics[-1]["seconds"]
        print(result)
    print(f"{whole:.0f} s for {learning:.0f} s of learning: {whole / learning - 1:.1%} more.")


if __name__ == "__main__":
    typer.run(main)
