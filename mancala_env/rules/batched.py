"""The kernel over packed rows [B, 8]. Arguments must be valid already."""

import numpy as np

from mancala_env.arrays import Bools, Floats, Ints, Mask, Packed
from mancala_env.jit import compiled
from mancala_env.rules import kernel
from mancala_env.rules.kernel import Rules
from mancala_env.rules.observation import encode
from mancala_env.rules.random_play import random_action, random_opening
from mancala_env.rules.state import PACKED_SIZE, is_over, is_playable, load, store


@compiled
def round_start(rules: Rules, owned: int, number: int) -> Packed:
    """The start [1, 8] of round `number` when player 0 owns `owned` holes."""
    packed = np.empty((1, PACKED_SIZE), np.int64)
    store(packed, 0, kernel.start_round(rules, owned, number))
    return packed


@compiled
def random_openings(rules: Rules, moves: int, streams: Ints) -> Packed:
    """An unfinished position [B, 8] for each of `streams` [B], after `moves` random moves."""
    packed = np.empty((len(streams), PACKED_SIZE), np.int64)
    for row in range(len(streams)):
        store(packed, row, random_opening(rules, moves, streams, row))
    return packed


@compiled
def random_actions(packed: Packed, streams: Ints) -> Ints:
    """A legal action [B] for each row."""
    actions = np.empty(len(packed), np.int64)
    for row in range(len(packed)):
        actions[row] = random_action(load(packed, row), streams, row)
    return actions


@compiled
def playable(packed: Packed, actions: Ints) -> Bools:
    """Which of `actions` [B], in range or not, are legal [B]."""
    legal = np.empty(len(packed), np.bool_)
    for row in range(len(packed)):
        legal[row] = is_playable(load(packed, row), actions[row])
    return legal


@compiled
def finished(packed: Packed) -> Bools:
    """Which rows are over [B]."""
    over = np.empty(len(packed), np.bool_)
    for row in range(len(packed)):
        over[row] = is_over(load(packed, row))
    return over


@compiled
def play(rules: Rules, packed: Packed, actions: Ints) -> Packed:
    """The rows [B, 8] after `actions` [B]."""
    after = np.empty_like(packed)
    for row in range(len(packed)):
        store(after, row, kernel.play(rules, load(packed, row), actions[row]))
    return after


@compiled
def observe(rules: Rules, packed: Packed, observers: Ints, observation: Floats, mask: Mask) -> None:
    """Fill `observation` [B, F] and `mask` [B, A] from the seats of `observers` [B]."""
    for row in range(len(packed)):
        encode(rules, load(packed, row), observers[row], observation, mask, row)
