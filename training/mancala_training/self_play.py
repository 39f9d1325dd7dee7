"""Self-play: many rounds at once, searched with the current network, a move at a time."""

import numpy as np

from mancala_env.agents import tree
from mancala_env.agents.base import with_random_moves
from mancala_env.agents.network import Network
from mancala_env.agents.search import Cost, search
from mancala_env.arrays import Doubles, Packed
from mancala_env.rules import batched
from mancala_env.rules.board import COUNTERS, HOLES, ROW
from mancala_env.rules.game import Game
from mancala_env.rules.random_play import new_streams
from mancala_env.rules.state import PACKED_CAPTURED, PACKED_QUIET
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
        self._settings = tree.Settings(
            self._rules.game, config.simulations, True, config.stall_chance, _EXPLORATION
        )
        self._forest = tree.new_forest(config.games, config.simulations, game.num_actions)
        self.games = self._new_games(config.games)

    def step(self, network: Network) -> tuple[Samples, Cost]:
        """Search and make one move in every game. Returns what the searches have to teach."""
        size = len(self.games)
        # The network does not see quiet, so its targets must not depend on it.
        roots = self.games.copy()
        roots[:, PACKED_QUIET] = 0
        cost = search(network, self._forest, self._settings, roots, np.zeros(size, np.float32))
        best = tree.root_values(self._forest, self._settings).argmax(axis=1)
        samples = targets.collect(self._forest, self._settings, self._config.second_chance)

        streams = new_streams(self._rng, size)
        actions = with_random_moves(best, self.games, self._config.random_moves, streams)
        self.games = batched.play(self._rules, self.games, actions)
        stuck = self.games[:, PACKED_QUIET] >= self._config.quiet_limit
        on_board = COUNTERS - self.games[:, PACKED_CAPTURED].sum(axis=1)
        dropped = (on_board <= _ENDING) & (self._rng.random(size) < self._config.drop_endings)
        done = np.flatnonzero(batched.finished(self.games) | stuck | dropped)
        self.games[done] = self._new_games(len(done))
        return samples, Cost(cost.network_evals, cost.simulator_calls + size)

    def _new_games(self, count: int) -> Packed:
        return self._starts[self._rng.choice(len(self._starts), count, p=self._start_shares)]


def _round_starts(game: Game, even_split: float) -> tuple[Packed, Doubles]:
    """Every way that a round can begin [N, 8], as its starter sees it, and how often to [N]."""
    if "opening" not in game.options:
        return batched.round_start(game.rules, ROW, 1), np.ones(1)
    starts, shares = [], []
    for opening in ("every_round", "never"):
        for owned in range(1, HOLES):
            starts.append(batched.round_start(Game(game.name, opening=opening).rules, owned, 1))
            shares.append(even_split if owned == ROW else (1 - even_split) / (HOLES - 2))
    return np.concatenate(starts), np.array(shares) / sum(shares)
