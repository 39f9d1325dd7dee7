"""Remakes a game's shipped sets, or those named: python -m mancala_env.solved GAME [SET ...]."""

import sys

from mancala_env.files import write_atomically
from mancala_env.rules.game import Game
from mancala_env.solved.book import Book, measure_baselines
from mancala_env.solved.make_book import OPENINGS
from mancala_env.solved.suite import SUITE

game, names = Game(sys.argv[1]), sys.argv[2:]
for kind in (SUITE, OPENINGS):
    if kind.name in names or (not names and kind.is_shipped(game)):
        for made in kind.make(game, limited=False):
            more = {} if kind is SUITE else {"baselines": measure_baselines(Book(**vars(made)))}
            write_atomically(kind.path(game, made.split), made.as_json(**more))
