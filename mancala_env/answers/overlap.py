"""How much of a book random play meets, and so how much of it a lookup table could learn."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np

from mancala_env.answers.sampling import random_play
from mancala_env.engine import batched
from mancala_env.engine.random_play import new_streams, streams_from
from mancala_env.engine.storage import BOARD, column
from mancala_env.rules.game import Game
from mancala_env.support.arrays import Ints, Packed
from mancala_env.support.errors import InvalidArgumentError

MOVES = 10_000_000

_GAMES_AT_ONCE = 5000


def measure_overlaps(game: Game, books: Sequence[Packed]) -> list[float]:
    """The share of each book's boards that `MOVES` random moves meet, from either seat.

    Half of the moves are in rounds from the usual start, and half in rounds from dealt ones.
    """
    keys = np.unique(_keys(np.concatenate(books)))
    met = np.zeros(len(keys), np.bool_)
    for dealt in (False, True):
        with contextlib.suppress(InvalidArgumentError):  # A user's game may allow no deal.
            for seen in map(_keys, _met(game, MOVES // 2, dealt=dealt)):
                nearest = np.searchsorted(keys, seen) % len(keys)
                met[nearest[keys[nearest] == seen]] = True
                if met.all():
                    break
    return [float(met[np.searchsorted(keys, _keys(book))].mean()) for book in books]


def _met(game: Game, moves: int, *, dealt: bool) -> Iterator[Packed]:
    """The positions in which that many random moves are made."""
    rng = np.random.default_rng([dealt, 5])  # Apart from every stream that chooses a book.
    while moves:
        starts = batched.random_openings(game.rules, dealt, 0, new_streams(rng, _GAMES_AT_ONCE))
        for packed in random_play(game, starts, rng):
            yield packed[:moves]
            moves -= min(moves, len(packed))


def _keys(packed: Packed) -> Ints:
    """A hash [B] of each board that is the same from both seats. `Boards` is too slow for this."""
    return np.asarray(streams_from(column(packed, BOARD).ravel()).reshape(-1, 2).sum(axis=1))
