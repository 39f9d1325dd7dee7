"""What an agent is."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from mancala_env.engine.random_play import draw, new_streams, random_action
from mancala_env.engine.rules import Rules
from mancala_env.engine.storage import load
from mancala_env.jit import compiled
from mancala_env.rules import packing
from mancala_env.rules.game import GameLike, as_game
from mancala_env.rules.position import Position
from mancala_env.support.arrays import Floats, Ints, Packed, PositionRows
from mancala_env.support.checks import brief, optional_seed, probability
from mancala_env.support.errors import InvalidArgumentError

SIMULATIONS, MAX_SIMULATIONS = 32, 1_000_000


class Agent(ABC):
    """A player of one game. To write your own, subclass this and implement `choose`.

    Attributes:
        game: The game that it plays.
        name: What results call it.
        rng: The random numbers that `act` and `act_batch` hand to `choose`.
    """

    def __init__(self, game: GameLike, *, seed: int | None = None) -> None:
        self.game = as_game(game)
        self.name = type(self).__name__
        self.rng = np.random.default_rng(optional_seed(seed))

    @abstractmethod
    def choose(self, states: PositionRows, rng: np.random.Generator) -> Ints:
        """An action [B] for each of the unfinished `states` [B, S]. Draw only from `rng`."""

    def act(self, position: Position) -> int:
        """The action for one position."""
        return int(self.act_batch([position])[0])

    def act_batch(self, positions: Iterable[Position] | ArrayLike) -> Ints:
        """An action [B] for each of some positions, or for each row of states [B, S]."""
        game, rows = self.game, positions
        if np.iterable(positions) and getattr(positions, "ndim", 1) == 1:
            rows = listed = list(cast(Iterable[Position], positions))
            if not listed or not np.iterable(listed[0]):
                rows = game.to_states(listed)
        return self.choose(packing.unpack(game.rules, packing.pack(game.rules, rows)), self.rng)


class PackedAgent(Agent):
    """An agent that works on checked, packed rows, and plays at random with chance `epsilon`.

    Each row has its own random stream, so its move does not depend on the rest of the batch.

    Attributes:
        knows_answers: Whether it is perfect or pretrained, so that no trial may learn from it.
        searches: Whether its strength comes from moves that no trial counts.
        observation: The one that it plays from, if it sees nothing else.
    """

    knows_answers = searches = False
    observation: str | None = None

    def __init__(self, game: GameLike, *, seed: int | None = None, epsilon: float = 0.0) -> None:
        super().__init__(game, seed=seed)
        self.epsilon = probability("epsilon", epsilon)

    def choose(self, states: PositionRows, rng: np.random.Generator) -> Ints:
        """An action [B] for each of the unfinished `states` [B, S]."""
        packed = packing.pack(self.game.rules, states)
        return self.choose_packed(packed, new_streams(_generator(rng), len(packed)))

    def choose_packed(self, packed: Packed, streams: Ints) -> Ints:
        """`choose` for valid, unfinished rows [B, 8]. It advances `streams` [B]."""
        if not len(packed):
            return np.zeros(0, np.int64)
        actions = self._decide(packed, streams)
        if self.epsilon:
            return with_random_moves(self.game.rules, packed, actions, self.epsilon, streams)
        return actions

    def prepare(self) -> None:
        """Raise now, before any game begins, if this agent could not finish one."""

    @abstractmethod
    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        """The action [B] that this agent thinks best for each row."""


class SimulatingAgent(PackedAgent):
    """An agent with a budget of `simulations` for a move, which its name always shows."""

    searches = True
    simulations: int

    @property
    def name(self) -> str:
        """In the form that `make_agent` takes."""
        name, found = re.subn(
            r"(?i)([:,] *simulations *=)[^:,]*", rf"\g<1>{self.simulations}", self._name
        )
        has_options = re.search(r":[\w -]+=[^:/\\]*\Z", name)
        return (
            name if found else f"{name}{',' if has_options else ':'}simulations={self.simulations}"
        )

    @name.setter
    def name(self, name: str) -> None:
        self._name = name


def _generator(rng: object) -> np.random.Generator:
    if not isinstance(rng, np.random.Generator):
        raise InvalidArgumentError(f"rng must be a numpy.random.Generator, not {brief(rng)}.")
    return rng


@compiled
def with_random_moves(
    rules: Rules, packed: Packed, actions: Ints, chance: float, streams: Ints
) -> Ints:
    """`actions` [B], each replaced by a random legal one with that `chance`."""
    mixed = actions.copy()
    for row in range(len(packed)):
        if draw(streams, row, 1 << 30) < chance * (1 << 30):
            mixed[row] = random_action(rules, load(rules, packed, row), streams, row)
    return mixed


@compiled
def best_actions(values: Floats, streams: Ints) -> Ints:
    """The column [B] of the highest of `values` [B, A] in each row, ties broken at random."""
    actions = np.zeros(len(values), np.int64)
    for row in range(len(values)):
        ties = 1
        for action in range(1, values.shape[1]):
            if values[row, action] > values[row, actions[row]]:
                actions[row], ties = action, 1
            elif values[row, action] == values[row, actions[row]]:
                ties += 1
                if draw(streams, row, ties) == 0:
                    actions[row] = action
    return actions
