"""What an agent is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from mancala_env.arrays import Floats, Ints, Packed, States
from mancala_env.checks import brief, optional_seed, probability
from mancala_env.errors import InvalidArgumentError
from mancala_env.jit import compiled
from mancala_env.rules import packing
from mancala_env.rules.game import Game, as_game
from mancala_env.rules.position import Position
from mancala_env.rules.random_play import draw, new_streams, random_action
from mancala_env.rules.state import load

MAX_SIMULATIONS = 1_000_000


class Agent(ABC):
    """A player of one game. To write your own, subclass this and implement `choose`.

    Attributes:
        game: The game that it plays.
        name: What results call it.
        rng: The random numbers that `act` and `act_batch` hand to `choose`.
    """

    def __init__(self, game: Game | str, *, seed: int | None = None) -> None:
        self.game = as_game(game)
        self.name = type(self).__name__
        self.rng = np.random.default_rng(optional_seed(seed))

    @abstractmethod
    def choose(self, states: States, rng: np.random.Generator) -> Ints:
        """An action [B] for each of the unfinished `states` [B, 18]. Draw only from `rng`."""

    def act(self, position: Position) -> int:
        """The action for one position."""
        return int(self.act_batch([position])[0])

    def act_batch(self, positions: Iterable[Position]) -> Ints:
        """An action [B] for each position."""
        return self.choose(self.game.to_states(positions), self.rng)


class PackedAgent(Agent):
    """An agent that works on checked, packed rows, and plays at random with chance `epsilon`.

    Each row has its own random stream, so its move does not depend on the rest of the batch.
    """

    def __init__(self, game: Game, *, seed: int | None = None, epsilon: float = 0.0) -> None:
        super().__init__(game, seed=seed)
        self.epsilon = probability("epsilon", epsilon)

    def choose(self, states: States, rng: np.random.Generator) -> Ints:
        """An action [B] for each of the unfinished `states` [B, 18]."""
        packed = packing.pack(self.game.rules, states)
        return self.choose_packed(packed, new_streams(_generator(rng), len(packed)))

    def choose_packed(self, packed: Packed, streams: Ints) -> Ints:
        """`choose` for valid, unfinished rows [B, 8]. It advances `streams` [B]."""
        if not len(packed):
            return np.zeros(0, np.int64)
        actions = self._decide(packed, streams)
        return (
            with_random_moves(actions, packed, self.epsilon, streams) if self.epsilon else actions
        )

    def prepare(self) -> None:
        """Raise now, before any game begins, if this agent could not finish one."""

    @abstractmethod
    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        """The action [B] that this agent thinks best for each row."""


def _generator(rng: object) -> np.random.Generator:
    if not isinstance(rng, np.random.Generator):
        raise InvalidArgumentError(f"rng must be a numpy.random.Generator, not {brief(rng)}.")
    return rng


@compiled
def with_random_moves(actions: Ints, packed: Packed, chance: float, streams: Ints) -> Ints:
    """`actions` [B], each replaced by a random legal one with that `chance`."""
    mixed = actions.copy()
    for row in range(len(packed)):
        if draw(streams, row, 1 << 30) < chance * (1 << 30):
            mixed[row] = random_action(load(packed, row), streams, row)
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
