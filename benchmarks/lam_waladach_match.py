"""Solves every round of Lam Waladach, and from those the whole match.

./run python benchmarks/lam_waladach_match.py [--count]

--count also counts the positions that the first round can reach.
"""

import functools

import numpy as np
import typer

import mancala_env as me
from common import print_table
from mancala_env.engine import batched
from mancala_env.engine.board import Board
from mancala_env.engine.move import go_on
from mancala_env.engine.state import State, is_over
from mancala_env.engine.storage import PLAYER, QUIET, to_packed
from mancala_env.rules.game import first_position, initial_packed


@functools.cache
def player_0_gets(game, owned, number):
    start = first_position(game, to_packed([game.rules.start_round(owned, number)]))
    margin = max(me.solve(game, start).values())
    return (48 + (-margin if start.player else margin)) // 2


@functools.cache
def wins_by(game, player, owned=6, number=1):
    """The round by which `player` has surely won by taking the most counters in each; inf if never.

    That secures their share of the round. The opponent may give away more, so every larger share
    must win too.
    """
    secured, latest = player_0_gets(game, owned, number), number
    for first in range(secured + 1) if player else range(secured, 49):
        after = go_on(game.rules, State(Board(0, 0, 6), first, 48 - first, 0, 0, owned, number))
        if not is_over(after):
            latest = max(latest, wins_by(game, player, after.owned, after.round))
        elif (48 - first if player else first) <= 24:
            return np.inf
    return latest


def reachable_positions():
    """The unfinished pairs of holes and mover in the first round."""
    game = me.load_game("lam_waladach", max_rounds=1)
    frontier, seen = initial_packed(game), set()
    while len(frontier):
        keys = frontier[:, [0, 1, PLAYER]].tolist()
        new = []
        for row, (low, high, player) in enumerate(keys):
            if (key := low << 49 | high << 1 | player) not in seen:
                seen.add(key)
                new.append(row)
        frontier = batched.successors(game.rules, frontier[new])[0]
        frontier = frontier[~batched.finished(frontier)]
        frontier[:, QUIET] = 0
    return len(seen)


def main(count: bool = False):
    games = {
        o: me.load_game("lam_waladach", opening=o) for o in ("every_round", "first_round", "never")
    }
    print_table(
        ("the starter owns", *map(str, range(1, 12))),
        (
            (label, *(player_0_gets(games[opening], owned, 1) for owned in range(1, 12)))
            for label, opening in (("with the opening", "every_round"), ("without", "never"))
        ),
    )
    print()
    for opening, game in games.items():
        verdicts = [
            f"player {p} wins by round {wins_by(game, p)}"
            for p in (0, 1)
            if wins_by(game, p) < np.inf
        ]
        print(f"opening={opening}: {', '.join(verdicts) or 'this method proves no win'}")
    if count:
        print(f"The first round reaches {reachable_positions():,} positions.")


if __name__ == "__main__":
    typer.run(main)
