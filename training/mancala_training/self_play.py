"""One rank's rounds in progress. An algorithm chooses their moves."""

import numpy as np

from mancala_env.engine import batched
from mancala_env.engine.random_play import new_streams
from mancala_env.engine.storage import OWNED, QUIET, column, to_packed
from mancala_env.networks.model import Spec
from mancala_env.rules.game import Game
from mancala_env.support.arrays import Bools, Doubles, Ints, Packed
from mancala_env.support.errors import InvalidArgumentError
from mancala_training.replay import Samples
from mancala_training.sections import SelfPlayConfig


class Rounds:
    """G single rounds, begun in every way that the game allows, or dealt.

    Attributes:
        rng: All of the rank's random numbers.
        packed: The positions [G, 8].
        pending: Samples that wait for the end of their round.
        pending_rounds: Which round [N] each of those is from.
    """

    def __init__(self, spec: Spec, config: SelfPlayConfig, rng: np.random.Generator) -> None:
        self.rules, self.rng = spec.game.single_round().rules, rng
        self._quiet_limit, self._dealt = config.quiet_limit, config.dealt
        self._starts, self._start_shares = _round_starts(spec.game, config.even_split)
        self.packed = self._drawn(config.games)
        self.pending, self.pending_rounds = Samples.empty(0, spec), np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self.packed)

    def play(self, actions: Ints) -> Bools:
        """Make a move [G] in each. Returns which [G] are over, or have gone too long uncaptured."""
        self.packed = batched.play(self.rules, self.packed, actions)
        return batched.finished(self.packed) | (column(self.packed, QUIET) >= self._quiet_limit)

    def restart(self, which: Bools) -> None:
        """Begin new rounds in place of some [G]."""
        self.packed[which] = self._drawn(int(which.sum()))

    def _drawn(self, count: int) -> Packed:
        starts = self._starts[self.rng.choice(len(self._starts), count, p=self._start_shares)]
        if self._dealt:  # Otherwise nothing is drawn or compiled.
            dealt = np.flatnonzero(self.rng.random(count) < self._dealt)
            streams = new_streams(self.rng, len(dealt))
            starts[dealt] = batched.random_openings(self.rules, True, 0, streams)
        return starts


def can_be_dealt(game: Game) -> bool:
    """Whether play can go on from counters in random holes. In a user's game it may not."""
    try:
        batched.random_openings(game.single_round().rules, True, 0, np.zeros(1, np.int64))
    except InvalidArgumentError:
        return False
    return True


def _round_starts(game: Game, even_split: float) -> tuple[Packed, Doubles]:
    """Every way that a round can begin [N, 8], as its starter sees it, and how often to [N]."""
    starts = to_packed(start for start in game.rules.all_round_starts() if start.round == 1)
    even = column(starts, OWNED) == game.holes_per_row
    if even.all():
        return starts, even / even.sum()
    return starts, np.where(even, even_split / even.sum(), (1 - even_split) / (~even).sum())
