"""How the networks of each algorithm choose a move."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from mancala_env.rules.game import Game
from mancala_env.search import gumbel, minimax
from mancala_env.support.arrays import Floats, Ints
from mancala_env.support.checks import probability


class Search(NamedTuple):
    """What playing with a network takes.

    Attributes:
        values: How many value outputs it has in a game.
        sees_score: Whether those depend on the score.
        decide: From the rules, a `Score`, rows [B, 8], `simulations` and the settings as keywords,
            each move's value [B, A] and the moves to play [B].
        settings: The keys of `self_play` that a network keeps for playing, each with its check.
    """

    values: Callable[[Game], int]
    sees_score: bool
    decide: Callable[..., tuple[Floats, Ints]]
    settings: Mapping[str, Callable[[str, object], object]] = {}


SEARCHES = {
    "minimax": Search(lambda g: g.counters, False, minimax.decide, {"stall_chance": probability}),
    "alphazero": Search(lambda g: 1, True, gumbel.decide),
}
