"""The one encoder of observations and action masks. The game pages have it as a table."""

import numpy as np

from mancala_env.arrays import Floats, Mask
from mancala_env.jit import inlined
from mancala_env.rules.board import COUNTERS, HOLES, ROW, arc, at_least, count, within
from mancala_env.rules.kernel import Rules
from mancala_env.rules.state import STALL, State, captured, holes_owned, is_over, seen_by

OBSERVATION_VERSION = 0

MY_CAPTURED, THEIR_CAPTURED, QUIET, MY_TURN, ROUND_SIZE = range(HOLES, HOLES + 5)
MY_HOLES = ROUND_SIZE
I_START_NEXT, ROUNDS_LEFT, OPENS_FIRST, OPENS_LATER, MATCH_SIZE = range(
    MY_HOLES + HOLES, MY_HOLES + HOLES + 5
)

# Looking a float up is quicker than converting and dividing.
_SHARE = (np.arange(COUNTERS + 1) / COUNTERS).astype(np.float32)
_QUIET = (np.arange(STALL + 1) / STALL).astype(np.float32)
_FIRST_HOLES = np.tri(HOLES + 1, HOLES, -1, dtype=np.float32)


@inlined
def encode(
    rules: Rules, state: State, observer: int, observation: Floats, mask: Mask, row: int
) -> None:
    """Fill one row of `observation` [B, F] and of `mask` [B, A] from the seat of `observer`."""
    at = np.uint64(row)  # Unsigned indices spare Numba's test for negative ones.
    board = seen_by(state, observer)
    own = holes_owned(state, observer)
    my_turn = (state.player == observer) & (not is_over(state))
    legal = within(at_least(board, 1), arc(0, own if my_turn else 0))

    for hole in range(HOLES):
        observation[at, hole] = _SHARE[count(board, hole)]
    observation[at, MY_CAPTURED] = _SHARE[np.uint64(captured(state, observer))]
    observation[at, THEIR_CAPTURED] = _SHARE[np.uint64(captured(state, 1 - observer))]
    observation[at, QUIET] = _QUIET[np.uint64(state.quiet)]
    observation[at, MY_TURN] = my_turn
    for hole in range(ROW):
        mask[at, hole] = count(legal, hole)

    if observation.shape[1] == MATCH_SIZE:
        for hole in range(HOLES):
            observation[at, MY_HOLES + hole] = _FIRST_HOLES[np.uint64(own), hole]
        observation[at, I_START_NEXT] = (state.round & 1) == observer
        observation[at, ROUNDS_LEFT] = np.float32(1) / np.float32(
            1 + rules.max_rounds - state.round
        )
        observation[at, OPENS_FIRST] = rules.last_opening > 0
        observation[at, OPENS_LATER] = rules.last_opening > 1
        for hole in range(ROW, HOLES):
            mask[at, hole] = count(legal, hole)
