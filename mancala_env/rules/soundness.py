"""What every game's moves must keep true, looked for in many seeded positions."""

from typing import NamedTuple

import numpy as np

from mancala_env.engine import batched
from mancala_env.engine.random_play import new_streams
from mancala_env.engine.storage import (
    BOARD,
    CAPTURED,
    FIELDS,
    PLAYER,
    QUIET,
    ROUND,
    column,
    to_packed,
)
from mancala_env.rules import packing
from mancala_env.rules.game import Game, first_position, observe_packed
from mancala_env.support.arrays import Bools, Ints, Packed

_GAMES, _MOST_MOVES = 1500, 250_000


class Breach(NamedTuple):
    """A position [1, 8], the action that goes wrong there, and how."""

    packed: Packed
    action: int
    cause: str

    def words(self, game: Game) -> str:
        """All this as a sentence."""
        position = first_position(game, self.packed).to_text()
        return f"In position '{position}', action {self.action} {self.cause}."


class Moves(NamedTuple):
    """Legal `actions` [M] of one round, with the positions `before` and `after` them [M, 8]."""

    before: Packed
    actions: Ints
    after: Packed

    def first_breach(self, causes: dict[str, Bools]) -> Breach | None:
        """The first move that is marked [M] under the first of `causes` that marks any."""
        for cause, marked in causes.items():
            for row in np.flatnonzero(marked)[:1]:
                return Breach(self.before[[row]], int(self.actions[row]), cause)
        return None


def sample_moves(game: Game, seed: int = 0) -> tuple[Moves, Breach | None]:
    """Every move along random rounds from usual and dealt starts, and the first that is unsound.

    Play stops there, since the engine trusts its positions.
    """
    game, rng = game.single_round(), np.random.default_rng(seed)
    usual = np.resize(to_packed(game.rules.all_round_starts()), (_GAMES, FIELDS))
    usual[:, ROUND] = 1
    dealt = batched.random_openings(game.rules, True, 0, new_streams(rng, _GAMES))
    packed, found, breach = np.concatenate([usual, dealt]), list[Moves](), None
    while len(packed) and not breach:
        rows, actions = map(np.ascontiguousarray, np.nonzero(observe_packed(game, packed)[1]))
        moves = Moves(packed[rows], actions, batched.play(game.rules, packed[rows], actions))
        found.append(moves)
        breach = moves.first_breach(_faults(game, moves))
        shuffled = rng.permutation(len(rows))
        packed = moves.after[shuffled[np.unique(rows[shuffled], return_index=True)[1]]]
        packed = packed[~batched.finished(packed)]
        if sum(len(moves.actions) for moves in found) > _MOST_MOVES:
            packed = packed[: len(packed) * 7 // 8]  # Fewer go on, so that endings are met too.
    return Moves(*map(np.concatenate, zip(*found, strict=True))), breach


def _faults(game: Game, moves: Moves) -> dict[str, Bools]:
    before, _, after = moves
    in_all = packing.unpack(game.rules, after)[:, : 2 * game.holes_per_row + 2].sum(axis=1)
    gains, goes_on = column(after, CAPTURED) - column(before, CAPTURED), ~batched.finished(after)
    outside = (column(after, BOARD) >> 8 * game.holes_per_row).any(axis=1)
    quiet = (column(before, QUIET) + 1) * ~gains.any(axis=1)
    return {
        "loses counters": in_all < game.counters,
        "makes counters, or takes more from a hole than it has": (in_all > game.counters) | outside,
        "takes back counters that were captured": (gains < 0).any(axis=1),
        "gives the turn to neither player 0 nor player 1": column(after, PLAYER) >> 1 != 0,
        "changes quiet, which only the engine may count": column(after, QUIET) != quiet * goes_on,
        "leaves a mover with no move. next_turn must pass or end the round": goes_on
        & ~observe_packed(game, after)[1].any(axis=1),
    }
