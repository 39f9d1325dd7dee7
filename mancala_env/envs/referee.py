"""What a step comes to, in every environment: a forfeit, the end of the game, and its pay."""

from typing import NamedTuple

import numpy as np

from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, is_over, margin
from mancala_env.jit import inlined


class Verdict(NamedTuple):
    """Whether the game is over, and all that player 0 should have been paid by now.

    Each step pays the change in `worth`, so totals stay within [-1, 1].
    """

    over: bool
    worth: float


@inlined
def verdict_on(rules: Rules, dense: bool, after: State, illegal: bool) -> Verdict:
    """The verdict on a step. An `illegal` one leaves the position as it was, and loses."""
    if illegal:
        return Verdict(True, 2.0 * after.player - 1)
    if dense:
        return Verdict(is_over(after), rules.lead(after))
    if is_over(after):
        return Verdict(True, float(np.sign(margin(after, 0))))
    return Verdict(False, 0.0)
