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
from mancala_env.arrays import Bools, Doubles, Floats, Ints, Mask, Packed
from mancala_env.checks import MAX_BATCH, is_integer, one_of, whole_number
from mancala_env.envs import seat_kernel
from mancala_env.envs.seat_kernel import EITHER_SEAT, Table
from mancala_env.envs.terms import Terms
from mancala_env.errors import IllegalActionError, InvalidArgumentError, ResetNeededError
from mancala_env.rules import batched, packing
from mancala_env.rules.random_play import MAX_OPENING_MOVES, streams_from
from mancala_env.rules.state import PACKED_PLAYER, PACKED_SIZE

Opponents = AgentLike | Iterable[AgentLike]

_SEATS = {"first": 0, "second": 1, "random": EITHER_SEAT}
_MAX_DEALS = 200


class OneSeat:
    """See `MancalaGymEnv` for the arguments."""

    def __init__(
        self,
        game: Any,
        size: int,
        *,
        opponent: Opponents = "random",
        seat: str | int = "random",
        opening_moves: int = 0,
        reward: str = "outcome",
        illegal: str = "forfeit",
        **options: Any,
    ) -> None:
        self.terms = Terms(game, reward, illegal, options)
        self.game = self.terms.game
        self.size = whole_number("num_envs", size, 1, MAX_BATCH)
        if is_integer(seat):
            self._seat = whole_number("seat", seat, 0, 1)
        else:
            self._seat = _SEATS[one_of("seat", seat, _SEATS)]
        self._opening_moves = whole_number("opening_moves", opening_moves, 0, MAX_OPENING_MOVES)
        self.rows = np.arange(size)
        self.table = Table(
            games=np.zeros((size, PACKED_SIZE), np.int64),
            seat=np.zeros(size, np.int64),
            opponent=np.zeros(size, np.int64),
            offender=np.zeros(size, np.int64),
            over=np.ones(size, np.bool_),
            paid=np.zeros(size),
            streams=np.zeros(size, np.int64),
        )
        self._shared = (tuple(self.game.rules), tuple(self.table))
        self._found = np.empty((2, size), np.int64)  # Reused, so that steps need not allocate it.
        self.started = False
        self._agents: list[PackedAgent] = []
        self.set_opponent(opponent)

    def set_opponent(self, opponent: Opponents) -> None:
        """Choose who plays the games that start from now on. Those under way keep theirs."""
        pool = make_agents(opponent, self.game)
        if not pool:
            raise InvalidArgumentError("The pool of opponents is empty. Give at least one.")
        for agent in pool:
            agent.prepare()
        playing = ~self.table.over
        kept, self.table.opponent[playing] = np.unique(
            self.table.opponent[playing], return_inverse=True
        )
        self._agents = [self._agents[index] for index in kept] + pool
        self._pool = np.arange(len(kept), len(self._agents))
        self._at_random = np.array([type(agent) is RandomAgent for agent in self._agents])

    def seed(self, seeds: Sequence[int], rows: Ints) -> None:
        """Restart the random numbers of `rows` from `seeds`, one for each."""
        self.table.streams[rows] = streams_from(np.array(seeds, np.uint64).view(np.int64))

    def restart(self, rows: Ints, start: Packed | None = None) -> None:
        """Deal new games in `rows`, from `start` [1, 8] if given, up to the caller's first move."""
        table = self.table
        for _ in range(_MAX_DEALS):
            seat = self._seat
            if start is not None and seat == EITHER_SEAT:
                seat = int(start[0, PACKED_PLAYER])
            seat_kernel.deal(self._shared, rows, seat, self._pool, self._opening_moves)
            if start is not None:
                table.games[rows] = start
            self._reply(rows)
            rows = rows[table.over[rows]]
            if not len(rows):
                self.started = True
                return
        raise InvalidArgumentError(
            f"{_MAX_DEALS} games in a row ended before your seat had a move. "
            "Choose another seat, position or opponent, or fewer opening_moves."
        )

    def step(self, actions: Ints) -> tuple[Doubles, Bools, Bools]:
        """Play `actions` [B] and all replies in the rows that are not over.

        Returns the rewards [B], which rows [B] the caller has just forfeited, and which [B] were
        over already.
        """
        table = self.table
        was_over = table.over.copy()
        if self.terms.raises:
            packing.check_legal(table.games, actions, exempt=was_over)
        seat_kernel.play(self._shared, self.rows, actions)
        self._reply(self.rows)
        rewards, forfeited = np.zeros(self.size), np.zeros(self.size, np.bool_)
        if seat_kernel.pay(self._shared, self.terms.dense, was_over, rewards, forfeited):
            self.terms.warn_of_forfeit()
        return rewards, forfeited, was_over

    def observe(self) -> tuple[Floats, Mask]:
        """New observations [B, F] and masks [B, A]."""
        self.require_started()
        observation = np.empty((self.size, self.game.observation_size), np.float32)
        mask = np.empty((self.size, self.game.num_actions), np.int8)
        seat_kernel.observe(self._shared, observation, mask)
        return observation, mask

    def require_started(self) -> None:
        """Raise if `reset` has never been called."""
        if not self.started:
            raise ResetNeededError("No game is under way. Call reset() first.")

    def _reply(self, rows: Ints) -> None:
        """Let each opponent move, for all its rows at once, until the caller is to move."""
        table = self.table
        while due := seat_kernel.awaiting_opponent(
            self._shared, rows, self._at_random, self._found
        ):
            rows, streams = self._found[:, :due].copy()
            opponents = table.opponent[rows]
            for index in np.flatnonzero(np.bincount(opponents)):
                theirs = opponents == index
                actions = self._ask(self._agents[index], table.games[rows[theirs]], streams[theirs])
                seat_kernel.play(self._shared, rows[theirs], actions)

    def _ask(self, opponent: PackedAgent, packed: Packed, streams: Ints) -> Ints:
        """An opponent's moves. If it fails, games are stuck on its turn, so a reset is needed."""
        was_started, self.started = self.started, False
        actions = opponent.choose_packed(packed, streams)
        if not batched.playable(packed, actions).all():
            if self.terms.raises:
                raise IllegalActionError(f"The opponent {opponent.name} made an illegal move.")
            self.terms.warn_of_forfeit(f"The opponent {opponent.name}")
        self.started = was_started
        return actions
