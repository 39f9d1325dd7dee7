"""How the networks of each algorithm choose a move."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from mancala_env.rules.game import Game
from mancala_env.search import gumbel, minimax
from mancala_env.support.arrays import Floats, Ints


class Search(NamedTuple):
    """What playing with a network takes.

    Attributes:
        values: How many value outputs it has in a game.
        sees_score: Whether those depend on the score.
        decide: From the rules, a `Score`, rows [B, 8], `simulations` and the settings as keywords,
            each move's value [B, A] and the moves to play [B].
        settings: The keys of `self_play` that a network keeps for playing, each with its range.
    """

    values: Callable[[Game], int]
    sees_score: bool
    decide: Callable[..., tuple[Floats, Ints]]
    settings: Mapping[str, tuple[float, float]]


BREADTHS, PRIOR_WEIGHTS = (0.1, 10), (0.01, 10)

_OF_MINIMAX = {"stall_chance": (0, 1), "breadth": BREADTHS}
SEARCHES = {
    "minimax": Search(lambda game: game.counters, False, minimax.decide, _OF_MINIMAX),
    "alphazero": Search(lambda game: 1, True, gumbel.decide, {"prior_weight": PRIOR_WEIGHTS}),
}
