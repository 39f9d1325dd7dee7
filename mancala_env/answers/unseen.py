"""Finds contested positions that training does not meet: early positions of dealt rounds."""

import functools
from collections.abc import Iterator

import numpy as np

from mancala_env.answers import make_book
from mancala_env.answers.sampling import Boards, on_board, random_move
from mancala_env.answers.sets import Answers, Kind, NoSetError, positions_of
from mancala_env.answers.suite import SUITE
from mancala_env.engine import batched
from mancala_env.engine.random_play import new_streams
from mancala_env.rules.game import Game
from mancala_env.solver.solve import Solver
from mancala_env.support.arrays import Packed
from mancala_env.support.errors import InvalidArgumentError

_DEALS = 100_000
_FEWEST_MOVES = 2
_PROBED = 32


def _batches(
    game: Game, solver: Solver, rng: np.random.Generator, *, thrifty: bool
) -> Iterator[Answers]:
    """Contested positions on boards that no other set has, some at a time."""
    pool = _candidates(game, rng)
    if thrifty and make_book.is_hard(game, solver, pool[:_PROBED], make_book.NODES_EACH):
        raise NoSetError("its dealt positions are too hard to solve")
    pool = Boards(game, *positions_of(game, make_book.OPENINGS, SUITE)).add(pool)
    return make_book.contested_among(game, solver, pool, rng, thrifty=thrifty)


def _candidates(game: Game, rng: np.random.Generator) -> Packed:
    """Undecided positions with as many counters on the board as the game asks for, shuffled."""
    try:
        packed = batched.random_openings(game.rules, True, 0, new_streams(rng, _DEALS))
    except InvalidArgumentError:
        raise NoSetError("it cannot go on from a dealt start") from None
    usual, found, moves = range(game.counters // 2, 3 * game.counters // 4 + 1), [], 0
    band = game.rules.unseen_counters.get(game.counters, usual)
    most = rng.integers(band.start, band[-1], _DEALS, endpoint=True)
    while len(packed):
        packed, moves = random_move(game, packed, rng), moves + 1
        left = on_board(game, packed)
        usable = (left >= band.start) & make_book.undecided(game, packed)
        arrived = (left <= most) & (moves >= _FEWEST_MOVES)
        found.append(packed[usable & arrived])
        packed, most = packed[usable & ~arrived], most[usable & ~arrived]
    return rng.permutation(np.concatenate(found))


UNSEEN = Kind(
    "unseen", "books/{}-unseen", 1, functools.partial(make_book.find_contested, batches=_batches)
)
