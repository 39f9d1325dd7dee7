"""Rewards. Each step pays the change in what the game is worth, so totals stay within [-1, 1]."""

import warnings
from typing import Any

import numpy as np

from mancala_env.checks import one_of
from mancala_env.jit import inlined
from mancala_env.rules.board import COUNTERS, ROW
from mancala_env.rules.game import Game, as_game
from mancala_env.rules.kernel import Rules
from mancala_env.rules.lam_waladach import owned_after
from mancala_env.rules.state import State, is_over, margin


class Terms:
    """What every environment is told: the game, how it pays, and what an illegal action does."""

    def __init__(
        self, game: Game | str, reward: str, illegal: str, options: dict[str, Any]
    ) -> None:
        self.game = as_game(game, **options)
        self.dense = one_of("reward", reward, ("outcome", "dense")) == "dense"
        self.raises = one_of("illegal mode", illegal, ("forfeit", "raise")) == "raise"
        self._warned = False

    def warn_of_forfeit(self) -> None:
        """Tell the user, once, that their actions ignore the mask."""
        if not self._warned:
            self._warned = True
            warnings.warn(
                "An illegal action forfeited a game. Choose among the ones in the action mask, "
                "or pass illegal='raise' to find the culprit. This is said only once.",
                stacklevel=3,
            )


@inlined
def worth(rules: Rules, dense: bool, state: State) -> float:
    """All that player 0 should have been paid on reaching `state`."""
    if not dense:
        return float(np.sign(margin(state, 0)) * is_over(state))
    if rules.max_rounds == 1:
        return margin(state, 0) / COUNTERS
    # Paying for counters in a match would reward never finishing it.
    return ((owned_after(state) if is_over(state) else state.owned) - ROW) / ROW


@inlined
def worth_after_forfeit(offender: int) -> float:
    """`worth` once `offender` has made an illegal move."""
    return 2.0 * offender - 1
