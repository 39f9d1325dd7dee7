"""Self-play: many rounds at once, searched with the current network, a move at a time."""

import numpy as np

from mancala_env.agents import tree
from mancala_env.agents.base import with_random_moves
from mancala_env.agents.network import Network
from mancala_env.agents.search import Cost, search
from mancala_env.arrays import Doubles, Packed
from mancala_env.engine import batched
from mancala_env.engine.random_play import new_streams
from mancala_env.engine.storage import CAPTURED, OWNED, QUIET, column, to_packed
from mancala_env.rules.game import Game
from mancala_training import targets
from mancala_training.config import SelfPlayConfig
from mancala_training.targets import Samples

_EXPLORATION = 0.1
_ENDING = 10


class SelfPlay:
    """The games in progress of one rank.

    Attributes:
        games: Their positions [G, 8].
    """

    def __init__(self, game: Game, config: SelfPlayConfig, rng: np.random.Generator) -> None:
        self._rules, self._config, self._rng = game.single_round().rules, config, rng
        self._starts, self._start_shares = _round_starts(game, config.even_split)
        self._settings = tree.Settings(config.simulations, True, config.stall_chance, _EXPLORATION)
        self._forest = tree.new_forest(self._rules, config.games, config.simulations)
        self.games = self._new_games(config.games)

    def step(self, network: Network) -> tuple[Samples, Cost]:
        """Search and make one move in every game. Returns what the searches have to teach."""
        size = len(self.games)
        # The network does not see quiet, so its targets must not depend on it.
        roots = self.games.copy()
        roots[:, QUIET] = 0
        cost = search(
            network, self._rules, self._forest, self._settings, roots, np.zeros(size, np.float32)
        )
        best = tree.root_values(self._forest, self._settings).argmax(axis=1)
        samples = targets.collect(
            self._rules, self._forest, self._settings, self._config.second_chance
        )

        streams = new_streams(self._rng, size)
        actions = with_random_moves(
            self._rules, self.games, best, self._config.random_moves, streams
        )
        self.games = batched.play(self._rules, self.games, actions)
        stuck = column(self.games, QUIET) >= self._config.quiet_limit
        on_board = self._rules.counters() - column(self.games, CAPTURED).sum(axis=1)
        dropped = (on_board <= _ENDING) & (self._rng.random(size) < self._config.drop_endings)
        done = np.flatnonzero(batched.finished(self.games) | stuck | dropped)
        self.games[done] = self._new_games(len(done))
        return samples, Cost(cost.network_evals, cost.simulator_calls + size)

    def _new_games(self, count: int) -> Packed:
        return self._starts[self._rng.choice(len(self._starts), count, p=self._start_shares)]


def _round_starts(game: Game, even_split: float) -> tuple[Packed, Doubles]:
    """Every way that a round can begin [N, 8], as its starter sees it, and how often to [N]."""
    starts = to_packed(start for start in game.rules.all_round_starts() if start.round == 1)
    even = column(starts, OWNED) == game.holes_per_row
    if even.all():
        return starts, even / even.sum()
    return starts, np.where(even, even_split / even.sum(), (1 - even_split) / (~even).sum())
