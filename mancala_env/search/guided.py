"""How the networks of each algorithm choose a move."""

from collections.abc import Callable
from typing import NamedTuple

from mancala_env.arrays import Floats, Ints, Packed
from mancala_env.engine.rules import Rules
from mancala_env.rules.game import Game
from mancala_env.search import Score, gumbel, minimax


class Search(NamedTuple):
    """What playing with a network takes.

    Attributes:
        values: How many value outputs it has in a game.
        sees_score: Whether those depend on the score.
        decide: From the rules, a network, rows [B, 8], `simulations` and the checkpoint's
            `stall_chance`, each move's value [B, A] and the moves to play [B].
    """

    values: Callable[[Game], int]
    sees_score: bool
    decide: Callable[[Rules, Score, Packed, int, float], tuple[Floats, Ints]]


SEARCHES = {
    "minimax": Search(lambda game: game.counters, False, minimax.decide),
    "alphazero": Search(lambda game: 1, True, gumbel.decide),
}
