"""Generates the shipped suite: `python -m mancala_env.evaluation.make_suite`."""

import itertools
import json
import zlib
from collections import Counter
from collections.abc import Iterator

import numpy as np

from mancala_env.arrays import Packed
from mancala_env.evaluation.suite import SPLITS, SUITE_VERSION, Suite, suite_path
from mancala_env.files import write_atomically
from mancala_env.rules import batched, packing
from mancala_env.rules.board import HOLES, ROW
from mancala_env.rules.game import GAMES, Game, observe_packed
from mancala_env.rules.kernel import LAM_WALADACH
from mancala_env.rules.random_play import new_streams
from mancala_env.rules.state import PACKED_OWNED, PACKED_QUIET, PACKED_ROUND
from mancala_env.solver.solve import shared_solver

_GAMES_PER_START = 20_000
_TRIES_PER_PLACE = 40


def make_suite(game: Game, per_group: int, counters: range, seed: int = 0) -> list[Suite]:
    """Both parts, with up to `per_group` positions for each count on the board and split of holes.

    Candidates come from random play. A group stays short if it has too few critical ones.
    """
    game = game.single_round()
    solver = shared_solver(game)
    rng = np.random.default_rng(seed)
    candidates = rng.permutation(np.concatenate(list(_random_play(game, rng))))
    candidates[:, PACKED_QUIET] = 0
    on_board = packing.unpack(candidates)[:, :HOLES].sum(axis=1)
    observations, masks = observe_packed(game, candidates)
    has_choice = masks.sum(axis=1) > 1

    kept: dict[str, list[int]] = {split: [] for split in SPLITS}
    seen: set[bytes] = set()
    for count, owned in itertools.product(counters, np.unique(candidates[:, PACKED_OWNED])):
        found: Counter[str] = Counter()
        tried = 0
        group = has_choice & (on_board == count) & (candidates[:, PACKED_OWNED] == owned)
        for row in np.flatnonzero(group).tolist():
            # The mover's view decides the part, so a board's mirror image cannot be in the other.
            board = np.rint(observations[row, :HOLES] * 48).astype(np.uint8).tobytes()
            split = SPLITS[zlib.crc32(board) >> 16 & 1]
            if board in seen or found[split] == per_group:
                continue
            margins = solver.margins(candidates[[row]])[0]
            if len(set(np.sign(margins[margins > -np.inf]))) > 1:
                seen.add(board)
                kept[split].append(row)
                found[split] += 1
            tried += 1
            if found.total() == 2 * per_group or tried == 2 * per_group * _TRIES_PER_PLACE:
                break
    parts = {split: candidates[rows] for split, rows in kept.items()}
    return [
        Suite(game, split, SUITE_VERSION, packing.unpack(packed), solver.margins(packed))
        for split, packed in parts.items()
    ]


def _random_play(game: Game, rng: np.random.Generator) -> Iterator[Packed]:
    """Positions from random rounds, for every split of the holes, starter and opening."""
    starts = [batched.round_start(game.rules, ROW, 1)]
    if game.rules.game == LAM_WALADACH:
        starts = [
            batched.round_start(Game(game.name, opening=opening).rules, owned, number)
            for opening in ("every_round", "never")
            for owned in range(1, HOLES)
            for number in (1, 2)
        ]
    packed = np.repeat(np.concatenate(starts), max(_GAMES_PER_START // len(starts), 2000), axis=0)
    packed[:, PACKED_ROUND] = 1
    while len(packed):
        yield packed
        actions = batched.random_actions(packed, new_streams(rng, len(packed)))
        packed = batched.play(game.rules, packed, actions)
        packed = packed[~batched.finished(packed)]


def _write(suite: Suite) -> None:
    rows = [
        json.dumps([state, [int(m) if m > -np.inf else None for m in margins]]).replace(" ", "")
        for state, margins in zip(suite.states.tolist(), suite.margins, strict=True)
    ]
    head = f'"version": {suite.version}, "game": "{suite.game.name}", "split": "{suite.split}"'
    body = ",\n".join(rows)
    write_atomically(
        suite_path(suite.game, suite.split), f'{{{head}, "positions": [\n{body}\n]}}\n'
    )


if __name__ == "__main__":
    _PLANS = {"french_wari": (50, range(3, 43)), "lam_waladach": (25, range(8, 41, 4))}
    for _name in GAMES:
        for _suite in make_suite(Game(_name), *_PLANS[_name]):
            _write(_suite)
