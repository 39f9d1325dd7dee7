"""Games that are played side by side, and leave records."""

import functools

import numpy as np

from mancala_env.engine import batched
from mancala_env.records.record import GameRecord
from mancala_env.rules.game import Game, first_position
from mancala_env.support.arrays import Ints, Packed


class Playout:
    """N games from `starts` [N, 8]. An illegal action forfeits its game.

    Attributes:
        packed: Where each game stands [N, 8].
        live: The games that go on. A caller may drop some, to stop them early.
        illegal: Whether the mover has forfeited [N].
        lengths: The legal moves played [N].
    """

    def __init__(self, game: Game, starts: Packed, *, keep_moves: bool = True) -> None:
        self.game, self.starts, self.packed = game, starts, starts.copy()
        self.live: Ints = np.arange(len(starts))
        self.illegal, self.lengths = np.zeros(len(starts), np.bool_), np.zeros_like(self.live)
        self._keep_moves, self._log = keep_moves, [np.zeros((2, 0), np.int64)]

    def step(self, actions: Ints) -> None:
        """Play one of `actions` in each live game."""
        if self._keep_moves:
            self._log.append(np.stack([self.live, actions]))
        legal = batched.playable(self.game.rules, self.packed[self.live], actions)
        self.illegal[self.live], moved = ~legal, self.live[legal]
        self.packed[moved] = batched.play(self.game.rules, self.packed[moved], actions[legal])
        self.lengths[moved] += 1
        self.live = moved[~batched.finished(self.packed[moved])]

    @functools.cached_property
    def moves(self) -> list[Ints]:
        """Each game's actions, once all have stopped. A forfeit ends with the illegal one."""
        games, moves = np.concatenate(self._log, axis=1)
        ends = np.cumsum(self.lengths + self.illegal)
        return np.split(moves[games.argsort(kind="stable")], ends)[:-1]

    def record(self, index: int, names: tuple[str, str], seat: int) -> GameRecord:
        """One game, in which the first of `names` had `seat`."""
        start = first_position(self.game, self.starts[index:])
        moves = tuple(self.moves[index][: self.lengths[index]].tolist())
        players = names[::-1] if seat else names
        return GameRecord(self.game, start, moves, players, bool(self.illegal[index]))
