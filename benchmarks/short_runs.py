"""What changes to a config do to the grade in equal time, as `mancala compare` judges them.

    ./run python benchmarks/short_runs.py GAME [--base minutes=1] "KEY=VALUE KEY=VALUE" ...

Each quoted group is tried beside the game's default config, with the --base settings in both. Runs
are kept in --folder and are not trained again, so empty it after changing the code.
"""

import itertools
from pathlib import Path
from typing import Annotated

import typer

import mancala_env as me
from common import ROOT, print_table
from mancala_cli.options import settings_of
from mancala_training import load_config
from mancala_training.seeds import train_seeds

BOOKS = ("unseen", "openings")
ONE_BARE_REPORT = {"times": 1, "games": 2, "openings": 0}


def main(
    game: str,
    changes: Annotated[list[str] | None, typer.Argument()] = None,
    base: str = "minutes=1",
    seeds: int = 3,
    simulations: int = 0,
    split: str = "validation",
    folder: Path = ROOT / "runs/benchmarks",
):
    tried = {change: f"{base} {change}".split() for change in changes or ()}
    tried = {"default": base.split(), **tried}
    outs = {
        label: folder / "-".join([game, *keys, f"at{simulations}"]) for label, keys in tried.items()
    }
    for seed, label in itertools.product(range(seeds), tried):  # A busy spell hits all alike.
        run = {
            "out": outs[label],
            "resume": True,
            "report": ONE_BARE_REPORT | {"simulations": simulations},
        }
        config = load_config(game, settings_of(tried[label]), **run)
        train_seeds(config, [seed])

    tables = [me.compare(outs, book=book, split=split) for book in BOOKS]

    def cells(label):
        yield f"`{label}`"
        for table in tables:
            yield f"{table.grades[label].grade:.1f}"
            if label == "default":
                yield ""
            else:
                *_, gap, interval, _ = table.difference(label, "default").cells()
                yield f"{gap} ({interval})"

    headings = (f"{book} {column}" for book in BOOKS for column in ("grade", "change"))
    print_table([game, *headings], map(list, map(cells, tried)))


if __name__ == "__main__":
    typer.run(main)
