"""The compiled half of `one_seat`: B games in which the caller holds one seat."""

from typing import Any, NamedTuple

import numpy as np

from mancala_env.engine import lockstep
from mancala_env.engine.random_play import draw, draw_bits, random_action, random_opening
from mancala_env.engine.rules import Rules
from mancala_env.engine.storage import BLOCK, FIELDS, PLAYER, gather, get, load, new_columns, store
from mancala_env.envs.referee import verdict_on
from mancala_env.jit import compiled, inlined
from mancala_env.rules.observation import encode_row
from mancala_env.support.arrays import Bools, Doubles, Floats, Ints, Mask, Packed

EITHER_SEAT = -1


class Seats(NamedTuple):
    """The games, each array with a row for each. It is passed as a plain tuple, which is quicker.

    Attributes:
        games: Positions [B, 8].
        seat: The caller's seat.
        opponent: Which of the opponents plays the other one.
        forfeit: Whether the player to move has lost by an illegal move.
        over: Whether the game has ended.
        worth: What player 0 should have been paid by now.
        paid: What they have been.
        streams: Random numbers for seats, starts and the opponent.
    """

    games: Packed
    seat: Ints
    opponent: Ints
    forfeit: Bools
    over: Bools
    worth: Doubles
    paid: Doubles
    streams: Ints


Arrays = tuple[Any, ...]


@compiled
def begin(
    rules: Rules, arrays: Arrays, rows: Ints, seat: int, pool: Ints, dealt: bool, moves: int
) -> None:
    """Start games in `rows` from a `random_opening`, each against an opponent in `pool`."""
    seats = Seats(*arrays)
    for row in rows:
        seats.seat[row] = draw(seats.streams, row, 2) if seat == EITHER_SEAT else seat
        seats.opponent[row] = pool[draw(seats.streams, row, len(pool))]
        store(seats.games, row, random_opening(rules, dealt, moves, seats.streams, row))
        seats.forfeit[row] = seats.over[row] = False
        seats.worth[row] = seats.paid[row] = 0


@compiled
def play(
    rules: Rules,
    arrays: Arrays,
    dense: bool,
    rows: Ints,
    actions: Ints,
    at_random: Bools,
    waiting: Ints,
) -> tuple[int, int]:
    """Play `actions`, if there are any, in `rows`, and then the opponents that are `at_random`.

    Returns in how many of `rows` another opponent must move, and the moves played. The start of
    `waiting` [2, B] gets those rows, and a random stream for each. Finished rows are left alone.
    """
    seats, count, waited_for, played = Seats(*arrays), 0, 0, 0
    due, moves = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    games, after, illegal = new_columns(FIELDS), new_columns(FIELDS), np.empty(BLOCK, np.bool_)
    for at in range(len(rows)):
        due[np.uint64(count)] = rows[at]
        moves[np.uint64(count)] = actions[at] if len(actions) else 0
        count += not seats.over[np.uint64(rows[at])]
    moving, dice = count if len(actions) else 0, False
    while count:
        played += moving
        for start in range(0, moving, BLOCK):
            end = min(start + BLOCK, moving)
            block, chosen = due[start:end], moves[start:end]
            gather(rules, seats.games, block, games)
            for at in range(len(block) if dice else 0):
                chosen[at] = random_action(rules, get(rules, games, at), chosen, at)
            lockstep.play(rules, games, chosen, after, illegal)
            for at in range(len(block)):
                row, state = np.uint64(block[at]), get(rules, after, at)
                store(seats.games, block[at], state)
                seats.over[row], seats.worth[row] = verdict_on(rules, dense, state, illegal[at])
                seats.forfeit[row] = illegal[at]
        count, moving, dice = _keep_due(seats, due, count), 0, True
        for at in range(count):
            stream = draw_bits(seats.streams, due[at])
            if at_random[np.uint64(seats.opponent[np.uint64(due[at])])]:
                due[np.uint64(moving)], moves[np.uint64(moving)] = due[at], stream
                moving += 1
            else:
                waiting[0, waited_for], waiting[1, waited_for] = due[at], stream
                waited_for += 1
        count = moving
    return waited_for, played


@inlined
def _keep_due(seats: Seats, rows: Ints, count: int) -> int:
    """Of the first `count` of `rows`, move the opponent's turns to the front, and count them."""
    due = 0
    for at in range(count):
        rows[np.uint64(due)] = row = np.uint64(rows[at])
        due += (not seats.over[row]) & (seats.games[row, PLAYER] != seats.seat[row])
    return due


@compiled
def collect(arrays: Arrays, was_over: Bools, rewards: Doubles, forfeited: Bools) -> int:
    """Note what the caller has just earned [B] and forfeited [B], and count the forfeits."""
    seats, forfeits = Seats(*arrays), 0
    for row in range(len(rewards)):
        worth, paid, seat = seats.worth[row], seats.paid[row], seats.seat[row]
        rewards[row], seats.paid[row] = paid - worth if seat else worth - paid, worth
        forfeited[row] = (
            seats.forfeit[row] and not was_over[row] and seats.games[row, PLAYER] == seat
        )
        forfeits += forfeited[row]
    return forfeits


@compiled
def observe(rules: Rules, arrays: Arrays, observation: Floats, mask: Mask) -> None:
    """Fill `observation` [B, F] and `mask` [B, A] from the caller's seats."""
    seats = Seats(*arrays)
    for row in range(len(mask)):
        encode_row(rules, load(rules, seats.games, row), seats.seat[row], observation, mask, row)
        for action in range(rules.actions() if seats.forfeit[row] else 0):
            mask[row, action] = 0
