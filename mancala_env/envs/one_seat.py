"""B games seen from one seat, with the opponent's moves inside each step.

The Gymnasium environment is this with one row and the vector environment with many, so the two
agree step for step: row `i` under seed `s` is the single environment under seed `s + i`.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mancala_env.agents.base import PackedAgent
from mancala_env.agents.baselines import RandomAgent
from mancala_env.agents.registry import AgentLike, make_agents
from mancala_env.engine import batched
from mancala_env.engine.random_play import MAX_OPENING_MOVES, streams_from
from mancala_env.engine.storage import FIELDS, PLAYER
from mancala_env.envs import seat_kernel
from mancala_env.envs.seat_kernel import EITHER_SEAT, Seats
from mancala_env.envs.terms import Terms
from mancala_env.rules import packing
from mancala_env.rules.game import Game
from mancala_env.support.arrays import Bools, Doubles, Floats, Ints, Mask, Packed, PackedWord
from mancala_env.support.checks import MAX_BATCH, is_integer, one_of, whole_number
from mancala_env.support.errors import IllegalActionError, InvalidArgumentError, ResetNeededError
from mancala_env.support.memory import require_memory

Opponents = AgentLike | Iterable[AgentLike]

_SEATS = {"first": 0, "second": 1, "random": EITHER_SEAT}
_MOST_TRIES = 200
_NO_ACTIONS = np.zeros(0, np.int64)


class OneSeat:
    """See `MancalaGymEnv` for the arguments."""

    def __init__(
        self,
        game: Any,
        size: int,
        *,
        opponent: Opponents = "random",
        seat: str | int = "random",
        start: str | None = None,
        opening_moves: int = 0,
        observation: str | None = None,
        reward: str | None = None,
        illegal: str = "forfeit",
        **options: Any,
    ) -> None:
        self.terms = Terms(game, start, observation, reward, illegal, options)
        size = whole_number("num_envs", size, 1, MAX_BATCH)
        require_memory(size * self.terms.bytes_per_game, f"stepping {size:,} games")
        if is_integer(seat):
            self._seat = whole_number("seat", seat, 0, 1)
        else:
            self._seat = _SEATS[one_of("seat", seat, _SEATS)]
        self._opening_moves = whole_number("opening_moves", opening_moves, 0, MAX_OPENING_MOVES)
        self.rows = np.arange(size)
        self.seats = Seats(
            games=np.zeros((size, FIELDS), PackedWord),
            seat=np.zeros(size, np.int64),
            opponent=np.zeros(size, np.int64),
            forfeit=np.zeros(size, np.bool_),
            over=np.ones(size, np.bool_),
            worth=np.zeros(size),
            paid=np.zeros(size),
            streams=np.zeros(size, np.int64),
        )
        self._arrays = tuple(self.seats)
        self._waiting = np.empty((2, size), np.int64)  # Reused, so that steps need not allocate it.
        self.started = False
        self._agents: list[PackedAgent] = []
        self.set_opponent(opponent)

    @property
    def game(self) -> Game:
        """The rules."""
        return self.terms.game

    @property
    def size(self) -> int:
        """B, the number of games."""
        return len(self.rows)

    def set_opponent(self, opponent: Opponents) -> None:
        """Choose who plays the games that start from now on. Those under way keep theirs."""
        pool = make_agents(opponent, self.game)
        if not pool:
            raise InvalidArgumentError("The pool of opponents is empty. Give at least one.")
        for agent in pool:
            agent.prepare()
        playing = ~self.seats.over
        kept, self.seats.opponent[playing] = np.unique(
            self.seats.opponent[playing], return_inverse=True
        )
        self._agents = [self._agents[index] for index in kept] + pool
        self._pool = np.arange(len(kept), len(self._agents))
        self._at_random = np.array([type(agent) is RandomAgent for agent in self._agents])

    def seed(self, seeds: Sequence[int], rows: Ints) -> None:
        """Restart the random numbers of `rows` from `seeds`, one for each."""
        self.seats.streams[rows] = streams_from(np.array(seeds, np.uint64).view(np.int64))

    def restart(self, rows: Ints, start: Packed | None = None) -> None:
        """Begin games in `rows`, from `start` [1, 8] if given, up to the caller's first move."""
        seats, rules = self.seats, self.game.rules
        seat, moves = self._seat, self._opening_moves
        if start is not None and seat == EITHER_SEAT:
            seat = int(start[0, PLAYER])
        for _ in range(_MOST_TRIES):
            seat_kernel.begin(rules, self._arrays, rows, seat, self._pool, self.terms.dealt, moves)
            if start is not None:
                seats.games[rows] = start
            self._play(rows, _NO_ACTIONS)
            rows = rows[seats.over[rows]]
            if not len(rows):
                self.started = True
                return
        raise InvalidArgumentError(
            f"{_MOST_TRIES} games in a row ended before your seat had a move. "
            "Choose another seat, position or opponent, or fewer opening_moves."
        )

    def step(self, actions: Ints) -> tuple[Doubles, Bools, Bools]:
        """Play `actions` [B] and all replies in the rows that are not over.

        Returns the rewards [B], which rows [B] the caller has just forfeited, and which [B] were
        over already.
        """
        was_over, size = self.seats.over.copy(), self.size
        if len(actions) != size:
            raise InvalidArgumentError(f"There are {size} games, but {len(actions)} actions.")
        if self.terms.raises:
            packing.check_legal(self.game.rules, self.seats.games, actions, exempt=was_over)
        self._play(self.rows, actions)
        rewards, forfeited = np.empty(size), np.empty(size, np.bool_)
        if seat_kernel.collect(self._arrays, was_over, rewards, forfeited):
            self.terms.warn_of_forfeit()
        return rewards, forfeited, was_over

    def observe(self) -> tuple[Floats, Mask]:
        """New observations [B, F] and masks [B, A]."""
        self.require_started()
        observation = np.empty((self.size, self.terms.encoding.size), np.float32)
        mask = np.empty((self.size, self.game.num_actions), np.int8)
        seat_kernel.observe(self.game.rules, self._arrays, observation, mask)
        self.terms.encoding.complete(self.seats.games, self.seats.seat, observation)
        return observation, mask

    def require_started(self) -> None:
        """Raise if `reset` has never been called."""
        if not self.started:
            raise ResetNeededError("No game is under way. Call reset() first.")

    def _play(self, rows: Ints, actions: Ints) -> None:
        """Play `actions`, then let each opponent move in all its rows until the caller is to."""
        seats, game = self.seats, (self.game.rules, self._arrays, self.terms.dense)
        while True:
            due, played = seat_kernel.play(*game, rows, actions, self._at_random, self._waiting)
            if meter := self.terms.game.meter:
                meter.count(played)
            if not due:
                return
            rows, streams = self._waiting[:, :due].copy()
            opponents, actions = seats.opponent[rows], np.empty(due, np.int64)
            for index in np.flatnonzero(np.bincount(opponents)):
                agent, theirs = self._agents[index], opponents == index
                actions[theirs] = self._ask(agent, seats.games[rows[theirs]], streams[theirs])

    def _ask(self, opponent: PackedAgent, packed: Packed, streams: Ints) -> Ints:
        """An opponent's moves. If it fails, games are stuck on its turn, so a reset is needed."""
        was_started, self.started = self.started, False
        actions = opponent.choose_packed(packed, streams)
        if not batched.playable(self.game.rules, packed, actions).all():
            if self.terms.raises:
                raise IllegalActionError(f"The opponent {opponent.name} made an illegal move.")
            self.terms.warn_of_forfeit(f"The opponent {opponent.name}")
        self.started = was_started
        return actions
