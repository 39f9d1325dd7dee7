"""A step that keeps nothing between calls and trusts no input, for JAX. It follows pgx's ways."""

import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from mancala_env.engine import lockstep
from mancala_env.engine.random_play import random_opening, scramble
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import is_over
from mancala_env.engine.storage import BLOCK, FIELDS, get, load, put, store
from mancala_env.envs.referee import verdict_on
from mancala_env.jit import compiled, on_stack
from mancala_env.jit.xla import Buffers
from mancala_env.rules.game import Game, encoding_of
from mancala_env.rules.observation import encode_block
from mancala_env.rules.packing import is_position

DENSE, DEALT, RESTARTS = 1, 2, 4

CARRIED: Buffers = ((np.int64, (FIELDS,)), (np.int64, ()), (np.int32, ()), (np.bool_, ()))
"""The position, the random stream behind the next deal, the game's steps, and whether it ended."""
GIVEN: Buffers = ((np.int32, ()), (np.bool_, ()), *CARRIED)
"""The action, whether the game was truncated, and the above."""

_COLUMNS = FIELDS * BLOCK


def wanted(game: Game, observation: str) -> Buffers:
    """`CARRIED`, then the observation, the mask, the mover, the rewards and the discount's sign."""
    seen = (np.float32, (encoding_of(game, observation).size,)), (np.int8, (game.num_actions,))
    return (*CARRIED, *seen, (np.int32, ()), (np.float32, (2,)), (np.float32, ()))


@functools.cache
def stepper(game: Game, observation: str) -> Callable[[int, Any, Any], int]:
    """`step(flags, given, wanted)`, which fills those arrays and returns the moves that it made."""
    encoding, kind = encoding_of(game, observation), type(game.rules)
    options = tuple(cast(Any, game.rules))
    add_details, start = encoding.add_details, game.observation_size

    @compiled
    def step(flags: int, given: Any, wanted: Any) -> int:
        rules = kind(*options)
        moves = _step(rules, flags, given, wanted)
        add_details(rules, wanted[0], wanted[6].astype(np.int64), wanted[4], start)
        return moves

    return step


@compiled
def _step(rules: Rules, flags: int, given: Any, wanted: Any) -> int:
    actions, truncated, positions, old_streams, old_steps, ended = given
    reached, streams, steps, terminated, observation, mask, player, rewards, signs = wanted
    dense, dealt, restarts = flags & DENSE > 0, flags & DEALT > 0, flags & RESTARTS > 0
    before, after, chosen = on_stack(_COLUMNS), on_stack(_COLUMNS), on_stack(BLOCK)
    illegal, plays, moves = np.empty(BLOCK, np.bool_), np.empty(BLOCK, np.bool_), 0
    for first in range(0, len(actions), BLOCK):
        size = min(BLOCK, len(actions) - first)
        for at in range(size):
            row = np.uint64(first + at)
            # Whatever is no position, such as zeros, stands for a game that has ended.
            valid = is_position(rules, positions, first + at)
            state = load(rules, positions, first + at) if valid else rules.initial()
            put(before, at, state)
            terminated[row] = not valid or is_over(state) or (ended[row] and not restarts)
            plays[at] = not terminated[row] and (restarts or not truncated[row])
            chosen[at] = actions[row] if plays[at] else -1
        lockstep.play(rules, before, chosen[:size], after, illegal[:size])
        for at in range(size):
            row, was, state = np.uint64(first + at), get(rules, before, at), get(rules, after, at)
            streams[row], steps[row], reward = old_streams[row], old_steps[row] + plays[at], 0.0
            if plays[at]:
                terminated[row], reward = verdict_on(rules, dense, state, illegal[at])
                if dense and old_steps[row] and not illegal[at]:
                    reward -= rules.lead(was)
            rewards[row, 0], rewards[row, 1] = reward, 0 - reward
            signs[row], moves = 1 - 2 * (was.player ^ state.player), moves + plays[at]
            if restarts and terminated[row]:
                streams[row], steps[row] = scramble(streams[row] + 1), 0
                state = random_opening(rules, dealt, 0, streams, first + at)
                put(after, at, state)
            store(reached, first + at, state)
            player[row] = state.player
        encode_block(rules, after, observation, mask, first, size)
    if not restarts:
        for number in range(len(actions)):
            if terminated[number]:
                mask[number] = 1
    return moves
