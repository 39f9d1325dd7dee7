"""Remakes a game's shipped sets, or those named: python -m mancala_env.answers GAME [SET ...].

KEY=VALUE among the sets picks another board.
"""

import json
import sys

from mancala_env.answers.book import BOOKS, SHIPPED_OVERLAPS, Book
from mancala_env.answers.overlap import measure_overlaps
from mancala_env.answers.suite import SUITE
from mancala_env.rules.game import Game
from mancala_env.support.checks import one_of
from mancala_env.support.files import write_atomically
from mancala_env.support.settings import parse_setting


def remake(name: str, *words: str) -> None:
    """Write them into the package."""
    game = Game(name, **dict(parse_setting(word) for word in words if "=" in word)).single_round()
    kinds = {SUITE.name: SUITE, **BOOKS}
    named = [kinds[one_of("set", word, kinds)] for word in words if "=" not in word]
    for kind in named or [kind for kind in kinds.values() if kind.is_shipped(game)]:
        parts = kind.make(game, limited=False)
        paths = [kind.path(game, part.split) for part in parts]
        for part, path in zip(parts, paths, strict=True):
            more = (
                {} if kind is SUITE else {"baselines": Book(**vars(part), name=kind.name).baselines}
            )
            write_atomically(path, part.as_json(**more))
        if kind is not SUITE:
            overlaps = measure_overlaps(game, [part.packed for part in parts])
            table = json.loads(SHIPPED_OVERLAPS.read_bytes())
            table.update(zip((path.stem for path in paths), overlaps, strict=True))
            write_atomically(SHIPPED_OVERLAPS, json.dumps(table, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    remake(*sys.argv[1:])
