"""An agent tries to get what it is owed from solved openings, against perfect play."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mancala_env.agents.base import PackedAgent
from mancala_env.arrays import Bools, Ints, Packed
from mancala_env.engine import batched
from mancala_env.engine.random_play import streams_from
from mancala_env.engine.storage import CAPTURED, PLAYER, column
from mancala_env.solver.solve import Solver

_NARROWEST_WIN = 2


@dataclass(frozen=True, eq=False)
class Attempts:
    """One game from each of N openings. A lost one ends with the move that lost it.

    Attributes:
        held: Whether the agent got its due [N].
        illegal: Whether the last move was illegal [N].
        moves: Each game's actions, by both sides.
    """

    held: Bools
    illegal: Bools
    moves: list[Ints]


def seats_owed(starts: Packed, margins: Ints) -> Ints:
    """The seat [N] that can force a win, or the mover's if drawn, by the mover's `margins` [N]."""
    return column(starts, PLAYER) ^ (margins < 0)


def try_to_hold(
    agent: PackedAgent,
    solver: Solver,
    starts: Packed,
    margins: Ints,
    streams: Ints,
    advance: Callable[[int], None] = lambda finished: None,
) -> Attempts:
    """Play from `starts` [N, 8], whose movers have exact `margins` [N], with `streams` [N].

    A game stops once the agent has a majority or has thrown its due away, which a perfect opponent
    never gives back. Until then the margin stays in a narrow window, and that is cheap to solve.
    """
    game, size = agent.game, len(starts)
    packed, streams = starts.copy(), streams.copy()
    seats, worth = seats_owed(starts, margins), np.abs(margins)
    due = np.minimum(worth, _NARROWEST_WIN)
    held, illegal, just_moved = (np.zeros(size, np.bool_) for _ in range(3))
    actions, live = np.zeros(size, np.int64), np.arange(size)
    log = [np.zeros((2, 0), np.int64)]
    while playing := len(live):
        # The margin is as it was, unless the agent has just moved and so may have lowered it.
        rows = live[just_moved[live] | (packed[live, PLAYER] != seats[live])]
        own_turn, most = packed[rows, PLAYER] == seats[rows], worth[rows]
        least = np.where(just_moved[rows], due[rows] - _NARROWEST_WIN, most)
        found, actions[rows] = solver.best(
            packed[rows], np.where(own_turn, due[rows], -most), np.where(own_turn, most, -least)
        )
        worth[rows] = np.where(own_turn, found, -found)
        live = live[worth[live] >= due[live]]

        just_moved[live] = packed[live, PLAYER] == seats[live]
        rows = live[just_moved[live]]
        actions[rows] = agent.choose_packed(packed[rows], streams[rows])
        streams[rows] = streams_from(streams[rows])
        log.append(np.stack([live, actions[live]]))
        illegal[live] = ~batched.playable(game.rules, packed[live], actions[live])
        live = live[~illegal[live]]
        packed[live] = batched.play(game.rules, packed[live], actions[live])

        secured = 2 * column(packed, CAPTURED)[live, seats[live]] - game.counters
        over = batched.finished(packed[live]) | (secured > 0)
        held[live[over]] = secured[over] >= due[live[over]]
        live = live[~over]
        advance(playing - len(live))
    games, moves = np.concatenate(log, axis=1)
    ends = np.cumsum(np.bincount(games, minlength=size))
    return Attempts(held, illegal, np.split(moves[games.argsort(kind="stable")], ends)[:-1])
