"""The one encoder of observations and action masks. The game pages have it as a table."""

import numpy as np

from mancala_env.arrays import Floats, Ints, Mask, Packed
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import STALL, State, captured, is_over, legal_actions, seen_by
from mancala_env.engine.storage import load
from mancala_env.jit import compiled, inlined, write_fractions, write_pair

OBSERVATION_VERSION = 0


def observation_size(rules: Rules) -> int:
    """The holes, both captured counts, quiet, whose turn it is, and the fields of a match."""
    return 2 * rules.width() + 4 + sum(rules.match_fields.values())


@compiled
def encode(rules: Rules, packed: Packed, observers: Ints, observation: Floats, mask: Mask) -> None:
    """Fill `observation` [B, F] and `mask` [B, A] from the seats of `observers` [B]."""
    for row in range(len(packed)):
        encode_row(rules, load(rules, packed, row), observers[row], observation, mask, row)


@inlined
def encode_row(
    rules: Rules, state: State, observer: int, observation: Floats, mask: Mask, row: int
) -> None:
    """Fill one row of `observation` [B, F] and of `mask` [B, A]. A single row needs no B."""
    (low, high, width), at = seen_by(state, observer), row * observation.shape[-1]
    counters = np.float64(rules.counters())
    of_all = (counters, counters, counters, counters)
    # Four at a time, each write covering what the one before it spilled.
    write_fractions(observation, at, low, of_all)
    write_fractions(observation, at + min(width, 4), low >> 32, of_all)
    write_fractions(observation, at + width, high, of_all)
    write_fractions(observation, at + width + min(width, 4), high >> 32, of_all)
    my_turn = (state.player == observer) & (not is_over(state))
    score = captured(state, observer) | captured(state, 1 - observer) << 8
    numbers = score | state.quiet << 16 | my_turn << 24
    write_fractions(observation, at + 2 * width, numbers, (counters, counters, float(STALL), 1.0))
    rules.observe_match(state, observer, observation, at + 2 * width + 4)

    legal, first = legal_actions(state), row * rules.actions()
    for start in range(0, rules.actions(), width):
        word = (legal.high if start else legal.low) * (state.player == observer)
        for pair in range((width + 1) // 2):
            hole = min(2 * pair, width - 2)
            write_pair(mask, first + start + hole, word >> 8 * hole)
