"""Solves every round of Lam Waladach, and from those the whole match.

./run python benchmarks/lam_waladach_match.py [--count]

--count also counts the positions that the first round can reach.
"""

import typer

import mancala_env as me
from common import print_table
from mancala_env.engine import batched
from mancala_env.engine.state import margin
from mancala_env.engine.storage import PLAYER, QUIET
from mancala_env.rules.game import initial_packed
from mancala_env.solver.match import match_ends, round_values

OPENINGS = ("every_round", "first_round", "never")
MAX_ROUNDS = (1, 2, 3, 4, 100, 1_000_000)


def starter_gets(opening, owned):
    game = me.load_game("lam_waladach", opening=opening)
    start = game.rules.start_round(owned, 1)
    value = round_values(game)(start)
    return (48 + (-value if start.player else value)) // 2


def perfect_play(opening, max_rounds):
    """Who wins, and in which round if the winner hurries and the loser holds out."""
    game = me.load_game("lam_waladach", opening=opening, max_rounds=max_rounds)
    start, value_of = game.rules.initial(), round_values(game)
    if (result := max(me.solve_match(game, game.initial()).values())) == 0:
        return "a draw"
    winner = start.player ^ (result < 0)

    def rounds_won(keen):
        ends = match_ends(game.rules, start, value_of(start), value_of, (keen,))
        return (end.round for end in ends if margin(end, winner) > 0)

    earliest, latest = next(rounds_won(1 - winner)), max(rounds_won(winner))
    return f"{winner}, in round {earliest}" + (f" to {latest}" if latest > earliest else "")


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
    print_table(
        ("the starter owns", *map(str, range(1, 12))),
        (
            (label, *(starter_gets(opening, owned) for owned in range(1, 12)))
            for label, opening in (("with the opening", "every_round"), ("without", "never"))
        ),
    )
    print_table(
        ("`max_rounds`", *(f'`"{opening}"`' for opening in OPENINGS)),
        ((f"{n:,}", *(perfect_play(opening, n) for opening in OPENINGS)) for n in MAX_ROUNDS),
    )
    if count:
        print(f"The first round reaches {reachable_positions():,} positions.")


if __name__ == "__main__":
    typer.run(main)
