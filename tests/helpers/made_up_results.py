"""Made-up results, for the tests of their files and of comparisons."""

import numpy as np

from mancala_env.trials.result import Marks, Result, write_result

BASELINES = {"random": 1.5, "greedy": 7.5, "alphabeta:depth=6": 20.5}


def marks(held, digest="book"):
    held = np.asarray(held, bool)
    return Marks.of(
        held, np.zeros_like(held), book_version=1, book_digest=digest, baselines=BASELINES
    )


def made_up(name="mine", seed=0, chance=0.3, openings=200, **changes):
    """A result on no track, which holds each opening with that `chance`."""
    rng = np.random.default_rng([seed, *name.encode(errors="replace")])
    books = {
        book: {
            split: marks(rng.random(openings) < chance, f"{book}-{split}")
            for split in ("validation", "test")
        }
        for book in ("unseen", "openings")
    }
    fields = {
        "name": name,
        "game": {"name": "oware", "title": "Oware", "settings": [], "rules_version": 0},
        "seed": seed,
        "budget": {"steps": 1000},
        "spent": {"steps": 1008, "seconds": 2.5, "processor_seconds": 2.25},
        "track": None,
        "off_track": None,
        "observation": "preview",
        "move_seconds": 1e-5,
        "version": "0.2.0",
        "processor": "Abacus 1",
        "accelerator": None,
        "config": {"rate": 0.001},
        "books": books,
        "curve": {
            "book": "unseen",
            "openings": 100,
            "steps": [0, 500, 1008],
            "seconds": [0.0, 1.2, 2.5],
            "grades": [1.0, 50 * chance, 100 * chance],
        },
    }
    return Result.model_validate(fields | changes)


def saved(folder, result):
    path = folder / f"seed-{result.seed}" / "result.json"
    write_result(path, result)
    return path
