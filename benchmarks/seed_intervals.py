"""How often `compare` calls equal methods different, and the gap that five seeds detect.

Each simulation draws a new book from a real method's unseen openings, and two sets of seeds:

- "real seeds": both are drawn from the method's own, with replacement.
- "fresh seeds": both hold each opening as often as the real ones did, after a shift of their own
  that is as wide as the real seeds' spread.
- "a rival": one set is fresh seeds of the method with the nearest grade, shifted to the same grade.
  The two are then equal, but good at different openings. The gap is found by shifting it further.

Last comes the mean over the tasks, for which each task is drawn in one of those ways.

It reads the shipped results, or those beneath any FOLDER.

./run python benchmarks/seed_intervals.py [FOLDER...] [--simulations 4000] [--means-only]
"""

import argparse

import numpy as np

from common import print_table
from mancala_env.trials.intervals import difference_over_seeds, grade_over_seeds, over_tasks
from mancala_env.trials.pooling import by_board
from mancala_env.trials.result import SHIPPED
from mancala_env.trials.runs import find_runs
from mancala_env.trials.standings import Standings

SEEDS, OPENINGS, POWER = (3, 5, 10), 1000, 0.8


def real_seeds(held):
    return lambda rng, seeds, book: held[rng.integers(len(held), size=seeds)][:, book]


def fresh_seeds(held, mean):
    """Draws seeds like those of `held` [seeds, openings], which hold the share `mean` of them."""
    chances, own, spread = held.mean(axis=0), held.mean(), held.mean(axis=1).std(ddof=1)

    def draw(rng, seeds, book):
        shift = rng.normal(mean - own, spread, (seeds, 1))
        room = np.where(shift > 0, (1 - chances[book]) / (1 - own), chances[book] / own)
        return rng.random((seeds, len(book))) < chances[book] + shift * room

    return draw


def mean_intervals(tasks, seeds, simulations):
    """The ends [2, simulations] for the mean difference of `tasks`, each a pair of methods."""
    rng, ends = np.random.default_rng(seeds), []
    for _ in range(simulations):
        books = rng.integers(2 * OPENINGS, size=(len(tasks), OPENINGS))
        drawn = [
            [draw(rng, seeds, b) for draw in pair] for pair, b in zip(tasks, books, strict=True)
        ]
        each = [(100 * (a.mean() - b.mean()), difference_over_seeds(a, b)) for a, b in drawn]
        ends.append(over_tasks(each, (-100.0, 100.0)))
    return np.transpose(ends)


def missed(truth, ends):
    return float(np.mean((truth < ends[0]) | (ends[1] < truth)))


def grades_missed(held, seeds, simulations):
    rng, draw = np.random.default_rng(seeds), fresh_seeds(held, held.mean())
    books = rng.integers(held.shape[1], size=(simulations, OPENINGS))
    ends = np.transpose([grade_over_seeds(draw(rng, seeds, book)) for book in books])
    return missed(100 * held.mean(), ends)


def pairs(held, rival, gap=0.0):
    """The three ways to draw two methods. The rival is `gap` points ahead."""
    real, fresh = real_seeds(held), fresh_seeds(held, held.mean())
    return (real, real), (fresh, fresh), (fresh_seeds(rival, held.mean() + gap / 100), fresh)


def gap_detected(tasks, simulations):
    """The gap in points that five seeds find with the chance `POWER`."""
    gap = 0.0
    # The intervals move with the gap and hardly change their width, so a rough guess comes first.
    for count in (100, 100, simulations):
        low, _ = mean_intervals([pairs(*task, gap)[-1] for task in tasks], 5, count)
        gap -= np.quantile(low, 1 - POWER)
    return gap


def simulated(tasks, simulations):
    """For each of `SEEDS`, the worst share of false verdicts. Then the gap."""
    ways = list(zip(*(pairs(*task) for task in tasks), strict=True))
    false = [max(missed(0, mean_intervals(way, n, simulations)) for way in ways) for n in SEEDS]
    return *(f"{share:.1%}" for share in false), f"{gap_detected(tasks, simulations):.1f}"


def with_rivals(found):
    """Each method's marks [seeds, openings] on one board, with those of the nearest other."""
    validation, test = (Standings.of(found, "unseen", s, []) for s in ("validation", "test"))
    marks = {
        name: np.hstack([method.held, test.grades[name].held])
        for name, method in validation.grades.items()
        if len(method.seeds) > 1
    }
    for name, held in marks.items():
        others = [other for other in marks.values() if other is not held]
        yield name, (held, min(others, key=lambda o: abs(o.mean() - held.mean()), default=held))


def rows(found, simulations, means_only):
    boards = {runs[0].entry.game.heading: dict(with_rivals(runs)) for runs in by_board(found)}
    for board, methods in {} if means_only else boards.items():
        for name, (held, rival) in methods.items():
            off = max(grades_missed(held, seeds, simulations) for seeds in SEEDS)
            yield board, name, *simulated([(held, rival)], simulations), f"{off:.1%}"
    for name in sorted(set.intersection(*map(set, boards.values()))):
        yield "mean", name, *simulated([own[name] for own in boards.values()], simulations), ""


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folders", nargs="*", default=[SHIPPED])
    parser.add_argument("--simulations", type=int, default=4000)
    parser.add_argument("--means-only", action="store_true")
    args = parser.parse_args()
    false = (f"called different, {seeds} seeds" for seeds in SEEDS)
    print_table(
        ("task", "method", *false, "gap", "grade outside its interval"),
        rows(find_runs(args.folders), args.simulations, args.means_only),
    )


if __name__ == "__main__":
    main()
