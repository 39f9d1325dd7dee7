"""How often `compare` calls equal methods different, and the gap that five seeds detect.

Each simulation draws a new book from a real method's unseen openings, and two sets of seeds:

- "real seeds": both are drawn from the method's own, with replacement.
- "fresh seeds": both hold each opening as often as the real ones did, after a shift of their own
  that is as wide as the real seeds' spread.
- "a rival": one set is fresh seeds of the method with the nearest grade, shifted to the same grade.
  The two are then equal, but good at different openings. The gap is found by shifting it further.

It reads the shipped results, or those beneath any FOLDER.

./run python benchmarks/seed_intervals.py [FOLDER...] [--simulations 4000]
"""

import argparse

import numpy as np

from common import print_table
from mancala_env.trials.intervals import difference_over_seeds, grade_over_seeds
from mancala_env.trials.pooling import find_results
from mancala_env.trials.result import SHIPPED
from mancala_env.trials.standings import Standings, by_board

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


def intervals(interval, methods, seeds, population, simulations):
    """The ends [2, simulations] of `interval`, each time on a new book and new seeds."""
    rng = np.random.default_rng(seeds)
    books = (rng.integers(population, size=OPENINGS) for _ in range(simulations))
    return np.transpose([interval(*(draw(rng, seeds, b) for draw in methods)) for b in books])


def missed(truth, ends):
    return float(np.mean((truth < ends[0]) | (ends[1] < truth)))


def gap_detected(held, rival, simulations):
    """The gap in points that five seeds find with the chance `POWER`."""
    gap = 0.0
    # The intervals move with the gap and hardly change their width, so a rough guess comes first.
    for count in (100, 100, simulations):
        pair = fresh_seeds(rival, held.mean() + gap / 100), fresh_seeds(held, held.mean())
        low, _ = intervals(difference_over_seeds, pair, 5, held.shape[1], count)
        gap -= np.quantile(low, 1 - POWER)
    return gap


def simulated(held, rival, simulations):
    """For each of `SEEDS`, the worst share of false verdicts and of missed grades. Then the gap."""
    real, fresh = real_seeds(held), fresh_seeds(held, held.mean())
    pairs = (real, real), (fresh, fresh), (fresh, fresh_seeds(rival, held.mean()))
    sizes = [(seeds, held.shape[1], simulations) for seeds in SEEDS]
    false = [max(missed(0, intervals(difference_over_seeds, p, *n)) for p in pairs) for n in sizes]
    off = [missed(100 * held.mean(), intervals(grade_over_seeds, [fresh], *n)) for n in sizes]
    return false, max(off), gap_detected(held, rival, simulations)


def rows(found, simulations):
    validation, test = (Standings.of(found, "unseen", s, []) for s in ("validation", "test"))
    marks = {
        name: np.hstack([method.held, test.grades[name].held])
        for name, method in validation.grades.items()
        if len(method.seeds) > 1
    }
    for name, held in marks.items():
        others = [other for other in marks.values() if other is not held]
        rival = min(others, key=lambda other: abs(other.mean() - held.mean()), default=held)
        false, off, gap = simulated(held, rival, simulations)
        spread = 100 * held.mean(axis=1).std(ddof=1)
        shares = (f"{share:.1%}" for share in (*false, off))
        yield test.title, name, f"{100 * held.mean():.1f} ± {spread:.1f}", *shares, f"{gap:.1f}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folders", nargs="*", default=[SHIPPED])
    parser.add_argument("--simulations", type=int, default=4000)
    args = parser.parse_args()
    false = (f"called different, {seeds} seeds" for seeds in SEEDS)
    boards = by_board(find_results(args.folders)[0])
    print_table(
        ("game", "method", "grade ± seeds' spread", *false, "grade outside its interval", "gap"),
        (row for found in boards for row in rows(found, args.simulations)),
    )


if __name__ == "__main__":
    main()
