"""Finds contested positions among those of random play."""

import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from mancala_env.agents.baselines import RandomAgent
from mancala_env.answers.holding import try_to_hold
from mancala_env.answers.sampling import Boards, random_move
from mancala_env.answers.sets import SPLITS, Answers, Kind
from mancala_env.engine.random_play import new_streams
from mancala_env.engine.storage import CAPTURED, column
from mancala_env.rules.game import Game, initial_packed
from mancala_env.solver.solve import MAX_NODES, Solver, within_reach
from mancala_env.support.arrays import Bools, Packed
from mancala_env.support.progress import progress_bar

BOOK_SIZE = 1000
RANDOM_TRIES = 8
NODES_EACH = 40_000

_GAMES_PER_LENGTH = 10_000
_LONGEST_OPENING = 100
_AT_ONCE, _PROBED = 200, 16
_NODES_IN_ALL, _NODES_PROBED, _NODES_PER_OPENING = 15_000_000, 10_000, 40_000


def find_contested(
    game: Game, limited: bool, size: int = BOOK_SIZE, *, batches: Callable[..., Iterator[Answers]]
) -> list[Answers]:
    """The N positions of each split, from what `batches` finds.

    N is `size` unless the board has too few, or a `limited` search has done enough. The order is
    random, so the first few are a fair sample.
    """
    solver, rng, wanted = Solver(game), np.random.default_rng(0), size * len(SPLITS)
    packed = initial_packed(game)[:0]
    margins = np.zeros((0, game.num_actions), np.float32)
    with progress_bar(f"Finding contested positions of {game.title}", 1) as bar:
        for found in batches(game, solver, rng, thrifty=limited or not within_reach(game)):
            packed, margins = np.vstack([packed, found[0]]), np.vstack([margins, found[1]])
            done = max(len(packed) / wanted, limited * solver.nodes / _NODES_IN_ALL)
            bar.update(min(done, 1) - bar.n)
            if done >= 1:
                break
    each = min(size, len(packed) // len(SPLITS))
    parts = rng.permutation(each * len(SPLITS)).reshape(len(SPLITS), each)
    return [(packed[rows], margins[rows]) for rows in parts]


def contested_among(
    game: Game, solver: Solver, pool: Packed, rng: np.random.Generator, *, thrifty: bool
) -> Iterator[Answers]:
    """The contested positions of `pool`, some at a time. `thrifty` leaves out the slow ones."""
    for start in range(0, len(pool), _AT_ONCE):
        limit = NODES_EACH if thrifty else MAX_NODES
        yield _contested(game, solver, pool[start : start + _AT_ONCE], rng, limit)


def undecided(game: Game, packed: Packed) -> Bools:
    """Whether nobody has half the counters yet [B]."""
    return np.asarray(2 * column(packed, CAPTURED).max(axis=1) < game.counters)


def is_hard(game: Game, solver: Solver, sample: Packed, limit: int) -> bool:
    """Whether `limit` nodes fail to tell over a quarter of `sample` from a contested position."""
    widest = game.rules.book_margin
    best = solver.best(sample, -widest, widest + 2, limit, skip=True)[0]
    return bool(4 * np.isnan(best).sum() > len(sample))


def _near_the_start(
    game: Game, solver: Solver, rng: np.random.Generator, *, thrifty: bool
) -> Iterator[Answers]:
    """Contested positions and their margins, some at a time.

    They come after the game's own numbers of moves; when those run out, after fewer and then more.
    A `thrifty` search also moves on from numbers that leave too much to solve.
    """
    usual, seen = game.rules.book_moves, Boards(game)
    later = (range(n, n + len(usual)) for n in range(usual.stop, _LONGEST_OPENING, len(usual)))
    for lengths in itertools.chain([usual, range(usual.start)], later):
        pool = seen.add(_after_random_moves(game, lengths, rng))
        if thrifty and is_hard(game, solver, pool[:_PROBED], _NODES_PROBED):
            continue
        allowance = solver.nodes + _NODES_PER_OPENING * _PROBED
        for packed, margins in contested_among(game, solver, pool, rng, thrifty=thrifty):
            yield packed, margins
            allowance += _NODES_PER_OPENING * len(packed)
            if thrifty and solver.nodes > allowance:
                break


def _contested(
    game: Game, solver: Solver, packed: Packed, rng: np.random.Generator, limit: int
) -> Answers:
    """Those of `packed` that are contested, with their margins. `limit` nodes must do."""
    widest, random = game.rules.book_margin, RandomAgent(game)
    packed = packed[solver.best(packed, widest + 2, widest + 2, limit, skip=True)[0] <= widest]
    packed = packed[solver.best(packed, -widest, -widest, limit, skip=True)[0] >= -widest]
    margins = solver.margins(packed, limit, skip=True)
    rows = np.flatnonzero(~np.isnan(margins).any(axis=1))
    for _ in range(RANDOM_TRIES):
        best, streams = margins[rows].max(axis=1).astype(np.int64), new_streams(rng, len(rows))
        rows = rows[~try_to_hold(random, solver, packed[rows], best, streams)[0]]
    return packed[rows], margins[rows]


def _after_random_moves(game: Game, lengths: range, rng: np.random.Generator) -> Packed:
    """Undecided positions after each of these numbers of moves, shuffled."""
    packed = initial_packed(game).repeat(_GAMES_PER_LENGTH * len(lengths), axis=0)
    stops = np.repeat(lengths, _GAMES_PER_LENGTH)
    found = [packed[:0]]
    for moves in range(lengths.stop):
        found.append(packed[stops == moves])
        packed, stops = packed[stops > moves], stops[stops > moves]
        packed = random_move(game, packed, rng)
        going = undecided(game, packed)
        packed, stops = packed[going], stops[going]
    return rng.permutation(np.concatenate(found))


OPENINGS = Kind(
    "openings", "books/{}", 1, functools.partial(find_contested, batches=_near_the_start)
)
