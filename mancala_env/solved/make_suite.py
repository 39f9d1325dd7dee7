"""Finds the critical positions of a suite among those of random play."""

import itertools
import zlib
from collections import Counter
from collections.abc import Iterator

import numpy as np

from mancala_env.arrays import Floats, Packed
from mancala_env.engine import batched
from mancala_env.engine.random_play import new_streams
from mancala_env.engine.storage import CAPTURED, OWNED, QUIET, ROUND, column, to_packed
from mancala_env.progress import progress_bar
from mancala_env.rules.game import Game, observe_packed
from mancala_env.solver.solve import MAX_NODES, Solver

SPLITS = ("validation", "test")

_GAMES_PER_START = 20_000
_TRIES_PER_PLACE = 40
# Limits in nodes, never in seconds, so that every machine makes the same suite.
_NODES_IN_ALL, _NODES_EACH = 10_000_000, 200_000


def find_critical(
    game: Game, counts: range | None = None, *, limited: bool = False
) -> dict[str, tuple[Packed, Floats]]:
    """Each part's positions [N, 8] and margins [N, A], for a game of one round.

    Every count of counters on the board and split of the holes gets the same number, unless it has
    too few critical ones. A `limited` suite stops at the count where the solver has done enough.
    """
    per_group, counts = game.rules.suite_groups[0], counts or game.rules.suite_groups[1]
    solver, rng = Solver(game), np.random.default_rng(0)
    candidates = rng.permutation(np.concatenate(list(_random_play(game, rng))))
    candidates[:, QUIET] = 0
    on_board, owners = (
        game.counters - column(candidates, CAPTURED).sum(1),
        column(candidates, OWNED),
    )
    observations, masks = observe_packed(game, candidates)
    views = np.rint(observations[:, : 2 * game.holes_per_row] * game.counters).astype(np.uint8)
    has_choice, groups = masks.sum(axis=1) > 1, list(itertools.product(counts, np.unique(owners)))

    kept: dict[str, dict[int, Floats]] = {split: {} for split in SPLITS}
    seen: set[bytes] = set()
    with progress_bar() as bar:
        for count, owned in bar.track(groups, description=f"Making a suite of {game.title}"):
            found: Counter[str] = Counter()
            tried = 0
            for row in np.flatnonzero(
                has_choice & (on_board == count) & (owners == owned)
            ).tolist():
                if limited and solver.nodes > _NODES_IN_ALL:
                    break
                # The mover's view decides the part, so no mirror image can be in the other.
                board = views[row].tobytes()
                split = SPLITS[zlib.crc32(board) >> 16 & 1]
                if board in seen or found[split] == per_group:
                    continue
                limit = _NODES_EACH if limited else MAX_NODES
                margins = solver.margins(candidates[[row]], limit, skip=True)[0]
                if len(set(np.sign(margins[margins > -np.inf]))) > 1:
                    seen.add(board)
                    kept[split][row] = margins
                    found[split] += 1
                tried += 1
                if found.total() == 2 * per_group or tried == 2 * per_group * _TRIES_PER_PLACE:
                    break
    return {s: (candidates[list(rows)], np.array(list(rows.values()))) for s, rows in kept.items()}


def _random_play(game: Game, rng: np.random.Generator) -> Iterator[Packed]:
    """Positions from random rounds, begun in every way that they can be."""
    starts = to_packed(game.rules.all_round_starts())
    packed = np.repeat(starts, max(_GAMES_PER_START // len(starts), 2000), axis=0)
    packed[:, ROUND] = 1
    while len(packed):
        yield packed
        actions = batched.random_actions(game.rules, packed, new_streams(rng, len(packed)))
        packed = batched.play(game.rules, packed, actions)
        packed = packed[~batched.finished(packed)]
