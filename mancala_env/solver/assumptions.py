"""What the solver takes for granted, tried on a user's game before anything of it is solved.

Its tables hold one value for a board as its mover sees it. So no move may depend on the score,
on `quiet` short of the stall, on the round or on the seat.
"""

import functools
from typing import Any

import numpy as np

from mancala_env.engine import batched
from mancala_env.engine.state import STALL
from mancala_env.engine.storage import BOARD, CAPTURED, OWNED, PLAYER, QUIET, ROUND, column
from mancala_env.rules.game import Game, observe_packed, round_rules
from mancala_env.rules.registry import is_ours
from mancala_env.rules.soundness import Breach, Moves, sample_moves
from mancala_env.support.arrays import Bools, Packed

_SCORES_TRIED = 4


@functools.lru_cache(maxsize=64)
def why_unsolvable(game: Game) -> str | None:
    """How a user's game breaks an assumption, if it does. The tests try our own."""
    if is_ours(game.rules):
        return None
    moves, breach = sample_moves(game)
    breach = breach or broken_assumption(game, moves)
    return breach and breach.words(game)


def broken_assumption(game: Game, moves: Moves) -> Breach | None:
    """The first of `moves` that goes otherwise after a change that should not matter."""
    game, rng = game.single_round(), np.random.default_rng(0)
    early = moves.before[:, QUIET] < STALL - 1
    moves = Moves(moves.before[early], moves.actions[early], moves.after[early])
    before, size = moves.before, len(moves.actions)
    masks, taken = observe_packed(game, before)[1], column(before, CAPTURED).sum(axis=1)

    def changed(field: int | slice, values: Any) -> Packed:
        packed = before.copy()
        packed[:, field] = values
        return packed

    def differs(other: Packed, rules: Game = game, *, swapped: bool = False) -> Bools:
        after = batched.play(rules.rules, other, moves.actions)
        after[:, CAPTURED] -= other[:, CAPTURED]
        after = _swap_seats(game, after) if swapped else after
        after[:, CAPTURED] += before[:, CAPTURED]
        moved = (after[:, : PLAYER + 1] != moves.after[:, : PLAYER + 1]).any(axis=1)
        return np.asarray(moved | (observe_packed(rules, other)[1] != masks).any(axis=1))

    firsts = rng.integers(taken + 1, size=(_SCORES_TRIED, size))
    scores = [0, *(np.stack([first, taken - first], axis=1) for first in firsts)]
    causes = {
        "the score": np.any([differs(changed(CAPTURED, score)) for score in scores], axis=0),
        "quiet": differs(changed(QUIET, rng.integers(STALL - 1, size=size))),
        "which seat the mover has": differs(_swap_seats(game, before), swapped=True),
        "an option with shapes_round=False": differs(before, round_rules(game).single_round()),
    }
    if game.has_rounds:
        causes["the round"] = differs(changed(ROUND, rng.integers(2, 10, size=size)))
    return moves.first_breach(
        {f"or the choice of moves depends on {what}": rows for what, rows in causes.items()}
    )


def _swap_seats(game: Game, packed: Packed) -> Packed:
    swapped = packed.copy()
    swapped[:, BOARD] = packed[:, BOARD][:, ::-1]
    swapped[:, CAPTURED] = packed[:, CAPTURED][:, ::-1]
    swapped[:, PLAYER] = (1 - packed[:, PLAYER]) * ~batched.finished(packed)
    swapped[:, OWNED] = 2 * game.holes_per_row - packed[:, OWNED]
    return swapped
