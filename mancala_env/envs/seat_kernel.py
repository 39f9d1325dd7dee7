"""The compiled half of `one_seat`: B games in which the caller holds one seat."""

from typing import NamedTuple

import numpy as np

from mancala_env.arrays import Bools, Doubles, Floats, Ints, Mask, Packed
from mancala_env.envs.rewards import worth, worth_after_forfeit
from mancala_env.jit import compiled, inlined
from mancala_env.rules import kernel
from mancala_env.rules.kernel import Rules
from mancala_env.rules.observation import encode
from mancala_env.rules.random_play import draw, draw_bits, random_action, random_opening
from mancala_env.rules.state import PACKED_PLAYER, is_over, is_playable, load, store

NOBODY = -1
EITHER_SEAT = -1


class Table(NamedTuple):
    """The games, each array with a row for each.

    Attributes:
        games: Positions [B, 8].
        seat: The caller's seat.
        opponent: Which of the opponents plays the other one.
        offender: The seat that forfeited, or `NOBODY`.
        over: Whether the game has ended.
        paid: What player 0 has been paid so far.
        streams: Random numbers for seats, openings and the opponent.
    """

    games: Packed
    seat: Ints
    opponent: Ints
    offender: Ints
    over: Bools
    paid: Doubles
    streams: Ints


@compiled
def deal(rules: Rules, table: Table, rows: Ints, seat: int, pool: Ints, opening_moves: int) -> None:
    """Start new games in `rows`, each against one of the opponents in `pool`."""
    for row in rows:
        table.seat[row] = draw(table.streams, row, 2) if seat == EITHER_SEAT else seat
        table.opponent[row] = pool[draw(table.streams, row, len(pool))]
        store(table.games, row, random_opening(rules, opening_moves, table.streams, row))
        table.offender[row], table.over[row], table.paid[row] = NOBODY, False, 0


@inlined
def _play_row(rules: Rules, table: Table, row: int, action: int) -> None:
    state = load(table.games, row)
    if is_playable(state, action):
        state = kernel.play(rules, state, action)
        store(table.games, row, state)
        table.over[row] = is_over(state)
    else:
        table.offender[row], table.over[row] = state.player, True


@compiled
def play(rules: Rules, table: Table, rows: Ints, actions: Ints) -> None:
    """Make a move in each of `rows` that is not over. An illegal one forfeits."""
    for at, row in enumerate(rows):
        if not table.over[row]:
            _play_row(rules, table, row, actions[at])


@compiled
def awaiting_opponent(
    rules: Rules, table: Table, rows: Ints, plays_at_random: Bools
) -> tuple[Ints, Ints]:
    """Those of `rows` in which the opponent must move, and a random stream for each such move.

    Opponents that play at random are not waited for: their moves are made here.
    """
    waiting, streams, used = np.empty_like(rows), np.empty_like(rows), 0
    for row in rows:
        while not table.over[row] and table.games[row, PACKED_PLAYER] != table.seat[row]:
            waiting[used], streams[used] = row, draw_bits(table.streams, row)
            if not plays_at_random[table.opponent[row]]:
                used += 1
                break
            _play_row(rules, table, row, random_action(load(table.games, row), streams, used))
    return waiting[:used], streams[:used]


@compiled
def pay(rules: Rules, dense: bool, table: Table, rewards: Doubles) -> None:
    """Write to `rewards` [B] what the caller has earned since the last payment."""
    for row in range(len(rewards)):
        if table.offender[row] == NOBODY:
            total = worth(rules, dense, load(table.games, row))
        else:
            total = worth_after_forfeit(table.offender[row])
        rewards[row] = table.paid[row] - total if table.seat[row] else total - table.paid[row]
        table.paid[row] = total


@compiled
def observe(rules: Rules, table: Table, observation: Floats, mask: Mask) -> None:
    """Fill `observation` [B, F] and `mask` [B, A] from the caller's seats."""
    for row in range(len(mask)):
        encode(rules, load(table.games, row), table.seat[row], observation, mask, row)
        if table.offender[row] != NOBODY:
            mask[row] = 0
