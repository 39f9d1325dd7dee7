"""The compiled half of `one_seat`: B games in which the caller holds one seat."""

from typing import Any, NamedTuple

import numpy as np

from mancala_env.arrays import Bools, Doubles, Floats, Ints, Mask, Packed
from mancala_env.envs.rewards import worth, worth_after_forfeit
from mancala_env.jit import compiled, inlined
from mancala_env.rules import batched
from mancala_env.rules.kernel import Rules
from mancala_env.rules.observation import encode
from mancala_env.rules.random_play import draw, draw_bits, random_opening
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


Shared = tuple[tuple[int, ...], tuple[Any, ...]]
"""The fields of `Rules` and of `Table`. Numba takes plain tuples microseconds sooner."""


@compiled
def _named(shared: Shared) -> tuple[Rules, Table]:
    return Rules(*shared[0]), Table(*shared[1])


@compiled
def deal(shared: Shared, rows: Ints, seat: int, pool: Ints, opening_moves: int) -> None:
    """Start new games in `rows`, each against one of the opponents in `pool`."""
    rules, table = _named(shared)
    for row in rows:
        table.seat[row] = draw(table.streams, row, 2) if seat == EITHER_SEAT else seat
        table.opponent[row] = pool[draw(table.streams, row, len(pool))]
        store(table.games, row, random_opening(rules, opening_moves, table.streams, row))
        table.offender[row], table.over[row], table.paid[row] = NOBODY, False, 0


@compiled
def play(shared: Shared, rows: Ints, actions: Ints) -> None:
    """Make a move in each of `rows` that is not over. An illegal one forfeits."""
    rules, table = _named(shared)
    playing, moves, used = np.empty_like(rows), np.empty_like(rows), 0
    for at in range(len(rows)):
        row, action = np.uint64(rows[at]), actions[at]
        if not table.over[row]:
            state = load(table.games, rows[at])
            if is_playable(state, action):
                playing[np.uint64(used)], moves[np.uint64(used)] = row, action
                used += 1
            else:
                table.offender[row], table.over[row] = state.player, True
    batched.play_rows(rules, table.games, playing[:used], moves[:used])
    _mark_ends(table, playing, used)


@compiled
def awaiting_opponent(shared: Shared, rows: Ints, plays_at_random: Bools, found: Ints) -> int:
    """Count those of `rows` in which the opponent must move.

    The start of `found` [2, B] gets them, and a random stream for each such move. Opponents that
    play at random are not waited for: their moves are made here.
    """
    rules, table = _named(shared)
    due, dice, used = rows.copy(), np.empty_like(rows), 0
    count = _keep_due(table, due, len(due))
    while count:
        moving = 0
        for at in range(count):
            row = np.uint64(due[at])
            stream = draw_bits(table.streams, due[at])
            if plays_at_random[np.uint64(table.opponent[row])]:
                due[np.uint64(moving)], dice[np.uint64(moving)] = row, stream
                moving += 1
            else:
                found[0, used], found[1, used] = row, stream
                used += 1
        batched.play_rows_at_random(rules, table.games, due[:moving], dice)
        _mark_ends(table, due, moving)
        count = _keep_due(table, due, moving)
    return used


@inlined
def _mark_ends(table: Table, rows: Ints, count: int) -> None:
    for at in range(count):
        table.over[np.uint64(rows[at])] = is_over(load(table.games, rows[at]))


@inlined
def _keep_due(table: Table, rows: Ints, count: int) -> int:
    """Of the first `count` of `rows`, move the opponent's turns to the front, and count them."""
    due = 0
    for at in range(count):
        rows[np.uint64(due)] = row = np.uint64(rows[at])
        due += (not table.over[row]) & (table.games[row, PACKED_PLAYER] != table.seat[row])
    return due


@compiled
def pay(shared: Shared, dense: bool, was_over: Bools, rewards: Doubles, forfeited: Bools) -> int:
    """Note what the caller has just earned [B] and forfeited [B], and count the forfeits.

    Both arrays come full of zeros.
    """
    rules, table = _named(shared)
    forfeits = 0
    for row in range(len(rewards)):
        if not (dense or table.over[row]):
            continue
        forfeited[row] = table.offender[row] == table.seat[row] and not was_over[row]
        forfeits += forfeited[row]
        if table.offender[row] == NOBODY:
            total = worth(rules, dense, load(table.games, row))
        else:
            total = worth_after_forfeit(table.offender[row])
        rewards[row] = table.paid[row] - total if table.seat[row] else total - table.paid[row]
        table.paid[row] = total
    return forfeits


@compiled
def observe(shared: Shared, observation: Floats, mask: Mask) -> None:
    """Fill `observation` [B, F] and `mask` [B, A] from the caller's seats."""
    rules, table = _named(shared)
    encode(rules, table.games, table.seat, observation, mask)
    for row in range(len(mask)):
        if table.offender[row] != NOBODY:
            mask[row] = 0
