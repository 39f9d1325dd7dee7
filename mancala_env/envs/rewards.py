"""Rewards. Each step pays the change in what the game is worth, so totals stay within [-1, 1]."""

import numpy as np

from mancala_env.jit import inlined
from mancala_env.rules.board import COUNTERS, ROW
from mancala_env.rules.kernel import Rules
from mancala_env.rules.lam_waladach import owned_after
from mancala_env.rules.state import State, is_over, margin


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
