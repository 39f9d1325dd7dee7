"""Two agents play a set of starts, each from both seats, all games at once."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mancala_env.agents.base import PackedAgent
from mancala_env.answers.sampling import random_play
from mancala_env.engine.random_play import new_streams, streams_from
from mancala_env.engine.storage import CAPTURED, PLAYER, column
from mancala_env.records.playout import Playout
from mancala_env.records.record import GameRecord
from mancala_env.rules.game import Game, initial_packed
from mancala_env.support.arrays import Bools, Doubles, Ints, Packed, PackedWord
from mancala_env.support.checks import whole_number
from mancala_env.support.errors import InvalidArgumentError

OPENING_MOVES = 6
MAX_GAMES = 1_000_000

_LONGEST_OPENING = 200
_DRAWS_PER_OPENING = 8


@dataclass(frozen=True, eq=False)
class Games:
    """G finished games. `2i` and `2i + 1` share a start; the first agent has seat 0, then 1."""

    names: tuple[str, str]
    played: Playout

    @property
    def seats(self) -> Ints:
        """The first agent's seat [G]."""
        return np.arange(len(self.played.starts)) % 2

    @property
    def counters(self) -> Ints:
        """The first and the second agent's counters [G, 2] when the game ended."""
        captured = column(self.played.packed, CAPTURED)
        return np.where(self.seats[:, None] == 0, captured, captured[:, ::-1])

    @property
    def forfeited(self) -> Bools:
        """Whether the first and the second agent made an illegal move [G, 2]."""
        illegal, own_turn = self.played.illegal, self.played.packed[:, PLAYER] == self.seats
        return np.stack([illegal & own_turn, illegal & ~own_turn], axis=1)

    @property
    def scores(self) -> Doubles:
        """The first agent's score [G]: 1 for a win, a half for a draw."""
        own, other = self.counters.T
        return np.where(self.played.illegal, self.forfeited[:, 1], (1 + np.sign(own - other)) / 2)

    def records(self) -> list[GameRecord]:
        """A record of each game."""
        return [self.played.record(n, self.names, seat) for n, seat in enumerate(self.seats)]


def pairs_in(games: object) -> int:
    """How many starts that many `games` take."""
    checked = whole_number("games", games, 2, MAX_GAMES)
    if checked % 2:
        raise InvalidArgumentError(
            f"games must be even, since each start is played from both seats. Try {checked + 1}."
        )
    return checked // 2


def draw_openings(game: Game, count: int, rng: np.random.Generator) -> Packed:
    """`count` distinct unfinished positions [count, 8] after six random moves, more if need be."""
    found: dict[bytes, None] = {}
    for moves in range(OPENING_MOVES, _LONGEST_OPENING):
        starts = initial_packed(game).repeat(max(_DRAWS_PER_OPENING * count, 20_000), axis=0)
        for row in next(itertools.islice(random_play(game, starts, rng), moves, None), ()):
            found[row.tobytes()] = None
            if len(found) == count:
                return np.array([np.frombuffer(key, PackedWord) for key in found])
    raise InvalidArgumentError(f"Only {len(found):,} distinct starts turned up. Play fewer games.")


def play_pairs(
    game: Game,
    agents: tuple[PackedAgent, PackedAgent],
    openings: Packed,
    seed: int,
    keep_moves: bool = False,
    advance: Callable[[int], object] = lambda finished: None,
) -> Games:
    """Play each of `openings` [P, 8] twice. `advance` is told as games finish."""
    rng = np.random.default_rng([seed, 1])
    games = Playout(game, openings.repeat(2, axis=0), keep_moves=keep_moves)
    # Both games of a pair give a seat the same luck, so an agent against itself scores just 50%.
    streams = new_streams(rng, 2 * len(openings)).reshape(-1, 2).repeat(2, axis=0)
    while len(live := games.live):
        movers = column(games.packed, PLAYER)[live]
        actions = np.empty(len(live), np.int64)
        for index, agent in enumerate(agents):
            turn = (movers ^ live % 2) == index
            luck = streams[live[turn], movers[turn]]
            actions[turn] = agent.choose_packed(games.packed[live[turn]], luck)
        streams[live, movers] = streams_from(streams[live, movers])
        games.step(actions)
        advance(len(live) - len(games.live))
    return Games((agents[0].name, agents[1].name), games)
