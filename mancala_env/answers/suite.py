"""The suite of critical positions: those where some legal move throws the outcome away."""

import itertools
import zlib

import numpy as np

from mancala_env.answers.sampling import boards, on_board, random_play
from mancala_env.answers.sets import SPLITS, Answers, Kind, Suite, can_be_solved
from mancala_env.engine.storage import OWNED, QUIET, ROUND, column, to_packed
from mancala_env.rules.counting import free_of_charge
from mancala_env.rules.game import Game, GameLike, as_game, describe, observe_packed
from mancala_env.solver.solve import MAX_NODES, Solver
from mancala_env.support.arrays import Floats
from mancala_env.support.errors import InvalidArgumentError
from mancala_env.support.progress import progress_bar

_GAMES_PER_START = 20_000
_TRIES_PER_PLACE = 40
_NODES_IN_ALL, _NODES_EACH = 10_000_000, 200_000


@free_of_charge
def load_suite(game: GameLike, split: str = "validation") -> Suite:
    """One part of the suite of `game`. The two parts share no board.

    The usual boards' suites are shipped. Others are made on first use, and cached.
    """
    if not (suite := SUITE.load(as_game(game), split)):
        raise InvalidArgumentError(
            f"{describe(suite.game)} is too small to have critical positions for a {suite.split} "
            "suite. Take a larger board."
        )
    return suite


def has_suite(game: Game, split: str = "validation") -> bool:
    """Whether the board of `game` is large enough for that part of a suite."""
    return can_be_solved(game) and bool(SUITE.load(game, split))


def find_critical(game: Game, limited: bool, counts: range | None = None) -> list[Answers]:
    """Critical positions of random rounds, begun in every way that they can be.

    Every count of counters on the board and split of the holes gets the same number, unless it has
    too few critical ones. A `limited` suite stops at the count where the solver has done enough.
    """
    per_group, counts = game.rules.suite_groups[0], counts or game.rules.suite_groups[1]
    solver, rng = Solver(game), np.random.default_rng(0)
    starts = to_packed(game.rules.all_round_starts())
    starts = starts.repeat(max(_GAMES_PER_START // len(starts), 2000), axis=0)
    starts[:, ROUND] = 1
    candidates = rng.permutation(np.concatenate(list(random_play(game, starts, rng))))
    candidates[:, QUIET] = 0
    left, owners = on_board(game, candidates), column(candidates, OWNED)
    has_choice = observe_packed(game, candidates)[1].sum(axis=1) > 1
    groups = list(itertools.product(counts, np.unique(owners)))

    kept: list[dict[int, Floats]] = [{} for _ in SPLITS]
    seen: set[bytes] = set()
    with progress_bar(f"Making a suite of {game.title}", len(groups)) as bar:
        for count, owned in groups:
            bar.update()
            rows = np.flatnonzero(has_choice & (left == count) & (owners == owned))
            found, tried = [0, 0], 0
            for row, board in zip(rows.tolist(), boards(game, candidates[rows]), strict=True):
                if limited and solver.nodes > _NODES_IN_ALL:
                    break
                # The mover's view decides the part, so no mirror image can be in the other.
                split = zlib.crc32(board) >> 16 & 1
                if board in seen or found[split] == per_group:
                    continue
                limit = _NODES_EACH if limited else MAX_NODES
                margins = solver.margins(candidates[[row]], limit, skip=True)[0]
                if len(set(np.sign(margins[margins > -np.inf]))) > 1:
                    seen.add(board)
                    kept[split][row] = margins
                    found[split] += 1
                tried += 1
                if sum(found) == 2 * per_group or tried == 2 * per_group * _TRIES_PER_PLACE:
                    break
    return [(candidates[list(rows)], np.array(list(rows.values()))) for rows in kept]


SUITE = Kind("suite", "suites/{}", 1, find_critical)
