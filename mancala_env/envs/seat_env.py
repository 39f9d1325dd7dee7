"""What the single and the vector Gymnasium environment share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from mancala_env.envs.one_seat import OneSeat, Opponents
from mancala_env.envs.resets import short_seed
from mancala_env.rules.game import Game, GameLike
from mancala_env.support.errors import InvalidArgumentError


class _UnexpectedKeywordError(InvalidArgumentError, TypeError):
    """TorchRL offers `frameskip` to every environment, and withdraws it on Python's own error."""


class SeatEnv:
    """The games, their opponents, spaces and seeds. It goes before Gymnasium's base class."""

    np_random: Any
    np_random_seed: Any

    def __init__(
        self, game: GameLike, size: int, /, opponent: Opponents = "random", **settings: Any
    ) -> None:
        if "frameskip" in settings:
            raise _UnexpectedKeywordError(
                "The environment got an unexpected keyword argument 'frameskip'. "
                "Every move needs a choice, so none can be skipped."
            )
        self._opponent = _reusable(opponent)
        self._games = OneSeat(game, size, opponent=self._opponent, **settings)
        self._generator: np.random.Generator | None = None

    @property
    def game(self) -> Game:
        """The rules."""
        return self._games.game

    @property
    def opponent(self) -> Opponents:
        """The opponent as it was given. Setting it is `set_opponent`, which suits `set_attr`."""
        return self._opponent

    @opponent.setter
    def opponent(self, opponent: Opponents) -> None:
        self.set_opponent(opponent)

    def set_opponent(self, opponent: Opponents) -> None:
        """Play this opponent, or one drawn from this list, in the games that start from now on."""
        opponent = _reusable(opponent)
        self._games.set_opponent(opponent)
        self._opponent = opponent

    def _new_spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        """One game's observation space and action space."""
        return self._games.terms.new_box(), spaces.Discrete(self.game.num_actions)

    def _next_seed(self) -> int | None:
        """The seed that the games must take from `np_random`, or None if they carry on."""
        is_new, self._generator = self.np_random is not self._generator, self.np_random
        if is_new and self.np_random_seed != -1:  # Gymnasium's mark for an assigned generator.
            return short_seed(self.np_random_seed)
        return int(self.np_random.integers(2**63)) if is_new or not self._games.started else None


def _reusable(opponent: Opponents) -> Opponents:
    return list(opponent) if isinstance(opponent, Iterator) else opponent
