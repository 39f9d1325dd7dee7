"""Remakes a game's shipped sets, or those named: python -m mancala_env.solved GAME [SET ...]."""

import json
import sys

from mancala_env.checks import one_of
from mancala_env.files import write_atomically
from mancala_env.rules.game import Game
from mancala_env.solved.book import BOOKS, SHIPPED_OVERLAPS, Book, measure_baselines
from mancala_env.solved.overlap import measure_overlaps
from mancala_env.solved.suite import SUITE


def remake(name: str, *sets: str) -> None:
    """Write them into the package."""
    game, kinds = Game(name).single_round(), {SUITE.name: SUITE, **BOOKS}
    named = [kinds[one_of("set", each, kinds)] for each in sets]
    for kind in named or [kind for kind in kinds.values() if kind.is_shipped(game)]:
        parts = kind.make(game, limited=False)
        paths = [kind.path(game, part.split) for part in parts]
        for part, path in zip(parts, paths, strict=True):
            more = {} if kind is SUITE else {"baselines": measure_baselines(Book(**vars(part)))}
            write_atomically(path, part.as_json(**more))
        if kind is not SUITE:
            overlaps = measure_overlaps(game, [part.packed for part in parts])
            table = json.loads(SHIPPED_OVERLAPS.read_bytes())
            table.update(zip((path.stem for path in paths), overlaps, strict=True))
            write_atomically(SHIPPED_OVERLAPS, json.dumps(table, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    remake(*sys.argv[1:])
