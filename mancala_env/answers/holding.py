"""An agent tries to get what it is owed from solved positions, against perfect play."""

from collections.abc import Callable

import numpy as np

from mancala_env.agents.base import PackedAgent
from mancala_env.engine import batched
from mancala_env.engine.random_play import streams_from
from mancala_env.engine.storage import CAPTURED, PLAYER, column
from mancala_env.records.playout import Playout
from mancala_env.solver.solve import Solver
from mancala_env.support.arrays import Bools, Ints, Packed

_NARROWEST_WIN = 2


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
) -> tuple[Bools, Playout]:
    """Play from `starts` [N, 8], whose movers have exact `margins` [N], with `streams` [N].

    Returns whether the agent got its result [N], and the games. One stops once the agent has a
    majority or has thrown that result away, which a perfect opponent never gives back. Until then
    the margin stays in a narrow window, and that is cheap to solve.
    """
    games, size = Playout(agent.game, starts), len(starts)
    packed, streams = games.packed, streams.copy()
    seats, worth = seats_owed(starts, margins), np.abs(margins)
    due = np.minimum(worth, _NARROWEST_WIN)
    just_moved, actions = np.zeros(size, np.bool_), np.zeros(size, np.int64)
    secured = np.zeros(size, np.int64)
    while playing := len(live := games.live):
        # The margin is as it was, unless the agent has just moved and so may have lowered it.
        rows = live[just_moved[live] | (packed[live, PLAYER] != seats[live])]
        own_turn, most = packed[rows, PLAYER] == seats[rows], worth[rows]
        least = np.where(just_moved[rows], due[rows] - _NARROWEST_WIN, most)
        found, actions[rows] = solver.best(
            packed[rows], np.where(own_turn, due[rows], -most), np.where(own_turn, most, -least)
        )
        worth[rows] = np.where(own_turn, found, -found)
        games.live = live = live[worth[live] >= due[live]]

        just_moved[live] = packed[live, PLAYER] == seats[live]
        rows = live[just_moved[live]]
        actions[rows] = agent.choose_packed(packed[rows], streams[rows])
        streams[rows] = streams_from(streams[rows])
        games.step(actions[live])

        secured = 2 * column(packed, CAPTURED)[np.arange(size), seats] - agent.game.counters
        games.live = games.live[secured[games.live] <= 0]
        advance(playing - len(games.live))
    return (batched.finished(packed) | (secured > 0)) & (secured >= due), games
