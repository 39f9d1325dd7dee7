"""Solves every round of Lam Waladach, and from those the whole match.

./run python benchmarks/lam_waladach_match.py [--count]

--count also counts the positions that the first round can reach.
"""

import functools

import numpy as np
import typer

import mancala_env as me
from common import print_table
from mancala_env.rules import batched, kernel
from mancala_env.rules.board import Board
from mancala_env.rules.game import first_position
from mancala_env.rules.state import PACKED_PLAYER, PACKED_QUIET, State, is_over


@functools.cache
def player_0_gets(game, owned, number):
    start = first_position(batched.round_start(game.rules, owned, number))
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
        after = kernel.next_round(
            game.rules, State(Board(0, 0), first, 48 - first, 0, 0, owned, number)
        )
        if not is_over(after):
            latest = max(latest, wins_by(game, player, after.owned, after.round))
        elif (48 - first if player else first) <= 24:
            return np.inf
    return latest


def reachable_positions():
    """The unfinished pairs of holes and mover in the first round."""
    game = me.load_game("lam_waladach", max_rounds=1)
    frontier, seen = batched.round_start(game.rules, 6, 1), set()
    while len(frontier):
        keys = frontier[:, [0, 1, PACKED_PLAYER]].tolist()
        new = []
        for row, (low, high, player) in enumerate(keys):
            if (key := low << 49 | high << 1 | player) not in seen:
                seen.add(key)
                new.append(row)
        frontier = batched.successors(game.rules.game, frontier[new])[0]
        frontier = frontier[~batched.finished(frontier)]
        frontier[:, PACKED_QUIET] = 0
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
