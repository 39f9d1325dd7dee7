"""The settings that all environments share."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from mancala_env.arrays import Packed
from mancala_env.checks import brief, one_of, printable
from mancala_env.errors import InvalidArgumentError
from mancala_env.rules.game import Game, as_game, encoding_of, pack_position


class Terms:
    """What every environment is told: the game, and how it starts, shows, pays and forfeits."""

    dealt = False  # For a pickle from before there were dealt starts.

    def __init__(
        self,
        game: Game | str,
        start: str,
        observation: str,
        reward: str,
        illegal: str,
        options: dict[str, Any],
    ) -> None:
        self.game = as_game(game, **options)
        self.dealt = one_of("start", start, ("usual", "dealt")) == "dealt"
        self.encoding = encoding_of(self.game, observation)
        self.dense = one_of("reward", reward, ("outcome", "dense")) == "dense"
        self.raises = one_of("illegal mode", illegal, ("forfeit", "raise")) == "raise"
        self._warned: set[str] = set()

    @property
    def bytes_per_game(self) -> int:
        """About what a batch needs for each game, with one step's arrays kept beside the next's."""
        return 2 * (4 * self.encoding.size + self.game.num_actions) + 320

    def new_box(self) -> spaces.Box:
        """The space of one observation."""
        return spaces.Box(np.zeros_like(self.encoding.high), self.encoding.high.copy())

    def start(self, options: object) -> Packed | None:
        """The position [1, 8] that the `options` of a reset ask for. Unknown keys are ignored."""
        if options is not None and not isinstance(options, Mapping):
            raise InvalidArgumentError(
                f"options must be a dict such as {{'position': position}}, not {brief(options)}."
            )
        position = options.get("position") if options else None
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
