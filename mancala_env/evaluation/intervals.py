"""Confidence intervals for scores, their paired differences, and costs."""

import math

import numpy as np

from mancala_env.support.arrays import Bools, Doubles

Z_95 = 1.959964
Interval = tuple[float, float]


def score_interval(scores: Doubles) -> tuple[float, float]:
    """A 95% interval for the mean of independent `scores` [N] between 0 and 1.

    The two games of a start are not independent, so callers pass each pair's mean. This is
    Wilson's interval with the variance that the scores show. One imagined win and one imagined
    loss enter that variance, so the interval keeps a width when every pair scores alike.
    """
    size, mean = len(scores), float(scores.mean())
    padded = np.append(scores, [0.0, 1.0])
    # The variance as a share of the most that scores with this mean can have.
    dispersion = float(padded.var() / (padded.mean() * (1 - padded.mean())))
    # Student's quantile to first order, since that variance is itself an estimate.
    quantile = Z_95 + (Z_95**3 + Z_95) / (4 * size)
    spread = quantile**2 * dispersion / size
    centre = (mean + spread / 2) / (1 + spread)
    half_width = math.sqrt(spread * mean * (1 - mean) + spread**2 / 4) / (1 + spread)
    return max(min(centre - half_width, mean), 0.0), min(max(centre + half_width, mean), 1.0)


def grade_interval(held: Bools) -> Interval:
    """The same from 0 to 100, for the grade of an agent that `held` some positions [N]."""
    (low, high), grade = score_interval(held.astype(np.float64)), 100 * int(held.sum()) / len(held)
    return min(100 * low, grade), max(100 * high, grade)


def difference_interval(first: Doubles, second: Doubles) -> tuple[float, float]:
    """A 95% interval for the mean of `first` [N] less that of `second` [N], paired by index."""
    low, high = score_interval((1 + first - second) / 2)
    return 2 * low - 1, 2 * high - 1


def cost_interval(costs: Doubles, blunder: float) -> tuple[float, float]:
    """A 95% interval for the mean of `costs` [N], none negative and most of them zero.

    They count as shares of the largest, which makes the interval lean upwards as it should. That
    is at least a typical `blunder`, so that a sample which happens to hold none stays uncertain.
    """
    largest = max(float(costs.max()), blunder)
    low, high = score_interval(costs / largest)
    return largest * low, largest * high
