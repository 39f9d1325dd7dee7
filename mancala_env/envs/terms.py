"""The settings that all environments share."""

import warnings
from typing import Any

import numpy as np
from gymnasium import spaces

from mancala_env.engine.random_play import generator, new_streams
from mancala_env.rules.game import GameLike, as_game, encoding_of, pack_position
from mancala_env.rules.task import setting
from mancala_env.support.arrays import Ints, Packed
from mancala_env.support.checks import one_of, optional_seed, printable


class Terms:
    """What every environment is told: the game, and how it starts, shows, pays and forfeits."""

    def __init__(
        self,
        game: GameLike,
        start: str | None,
        observation: str | None,
        reward: str | None,
        illegal: str,
        options: dict[str, Any],
    ) -> None:
        self.game = as_game(game, **options)
        self.dealt = setting(game, "start", start) == "dealt"
        self.encoding = encoding_of(self.game, setting(game, "observation", observation))
        self.dense = setting(game, "reward", reward) == "dense"
        self.raises = one_of("illegal mode", illegal, ("forfeit", "raise")) == "raise"
        self._warned: set[str] = set()

    @property
    def bytes_per_game(self) -> int:
        """About what a batch needs for each game, with one step's arrays kept beside the next's."""
        return 2 * (4 * self.encoding.size + self.game.num_actions) + 320

    def new_streams(self, seed: int | None, size: int) -> Ints:
        """The random numbers [size] behind the deals and the opening moves of some games."""
        return new_streams(generator(optional_seed(seed), deals=self.dealt), size)

    def new_box(self) -> spaces.Box:
        """The space of one observation."""
        return spaces.Box(np.zeros_like(self.encoding.high), self.encoding.high.copy())

    def start(self, position: Any) -> Packed | None:
        """The `position` that a reset asks for [1, 8], if it asks for one."""
        return None if position is None else pack_position(self.game, position)

    def warn_of_forfeit(self, offender: str = "The caller") -> None:
        """Tell the user, once for each `offender`, that its actions ignore the mask."""
        if offender not in self._warned:
            self._warned.add(offender)
            warnings.warn(
                f"An illegal action forfeited a game. {printable(offender)} must choose among "
                "the ones in the action mask; illegal='raise' finds the move. "
                "This is said only once.",
                stacklevel=3,
            )
