"""How often the 95% intervals cover the truth, over many simulated books and suites.

The truth is a real result on a whole book or suite. Each simulation draws from it with replacement.

./run python benchmarks/interval_coverage.py
"""

import functools

import numpy as np

import mancala_env as me
from common import print_table
from mancala_env.evaluation.intervals import cost_interval, difference_interval, score_interval

SIZES, SIMULATIONS = (30, 250, 1000), 4000


def coverage(interval, truth, *columns):
    rng, shares = np.random.default_rng(0), []
    for size in SIZES:
        draws = rng.integers(len(columns[0]), size=(SIMULATIONS, size))
        low, high = np.transpose([interval(*(c[rows] for c in columns)) for rows in draws])
        shares.append(f"{np.mean((low <= truth) & (truth <= high)):.1%}")
    return shares


def main():
    game, rows = me.load_game("lam_waladach"), []
    names = ("random", "alphabeta", "mcts", "pretrained:simulations=0")
    held = {
        name: me.grade(name, game, "test", book="openings").held.astype(float) for name in names
    }
    for name in (names[0], names[1], names[3]):
        truth = held[name].mean()
        rows.append((f"a grade of {100 * truth:.1f}", *coverage(score_interval, truth, held[name])))
    for pair in ((names[2], names[1]), (names[3], names[0])):
        first, second = (held[name] for name in pair)
        truth = (first - second).mean()
        shares = coverage(difference_interval, truth, first, second)
        rows.append((f"a difference of {100 * truth:.1f}", *shares))
    moves = me.evaluate(
        "alphabeta", game, [], exact=True, split="test", grade=False
    ).exact.per_position
    margins = np.ma.masked_invalid(me.load_suite(game, "test").margins)
    of_costs = functools.partial(cost_interval, blunder=margins.ptp(axis=1).mean() / 2)
    for name, interval in (("keeps_outcome", score_interval), ("counters_lost", of_costs)):
        values = np.array([getattr(move, name) for move in moves])
        shares = coverage(interval, values.mean(), values)
        rows.append((f"`{name}` of {values.mean():.2f}", *shares))
    print_table(("truth", *(f"{size:,} draws" for size in SIZES)), rows)


if __name__ == "__main__":
    main()
