"""95% intervals that cover both seeds and positions.

Every seed plays the same positions, so the two are crossed samples. Each interval starts as the one
over positions, of the seeds' mean. What the seeds add to it is then added in squares. The two parts
keep their own quantiles, as in Banerjee's interval: one shared quantile, such as Satterthwaite's,
trusts a few seeds too much when they happen to agree.
"""

import math
from collections.abc import Sequence

import numpy as np

from mancala_env.evaluation.intervals import Z_95, Interval, difference_interval, score_interval
from mancala_env.support.arrays import Bools

_ANGLES = np.linspace(0, math.pi / 2, 4001)
_COSINES = np.cos((_ANGLES[:-1] + _ANGLES[1:]) / 2)


def grade_over_seeds(held: Bools) -> Interval:
    """For the mean grade of `held` [seeds, positions]. One seed rules nothing out."""
    low, high = _widened(score_interval(held.mean(axis=0)), held.mean(), held)
    return max(low, 0.0), min(high, 100.0)


def difference_over_seeds(first: Bools, second: Bools) -> Interval:
    """For one grade less another, each from `held` [its seeds, positions], paired by position."""
    paired = difference_interval(first.mean(axis=0), second.mean(axis=0))
    low, high = _widened(paired, first.mean() - second.mean(), first, second)
    return max(low, -100.0), min(high, 100.0)


def over_tasks(parts: Sequence[tuple[float, Interval]], widest: Interval) -> Interval:
    """For the mean of some tasks' figures, from each with its interval.

    The tasks are fixed and their errors independent, so those add in squares. If one interval is
    the `widest`, and so rules nothing out, neither does this.
    """
    if any(interval == widest for _, interval in parts):
        return widest
    mean = sum(figure for figure, _ in parts) / len(parts)
    below, above = (math.hypot(*(ends[at] - x for x, ends in parts)) / len(parts) for at in (0, 1))
    return mean - below, mean + above


def student_quantile(freedom: float) -> float:
    """The t that Student's distribution exceeds in size 5% of the time. `freedom` is at least 1."""
    # With t = sqrt(freedom) tan(angle), the angle's density is a power of its cosine.
    below = np.append(0, np.cumsum(_COSINES ** (freedom - 1)))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * below[-1], below, _ANGLES))


def _widened(over_positions: Interval, centre: float, *methods: Bools) -> Interval:
    """From shares to points of a grade."""
    added, (low, high) = _added_by_seeds(methods), over_positions
    below, above = math.hypot(centre - low, added), math.hypot(high - centre, added)
    return float(100 * (centre - below)), float(100 * (centre + above))


def _added_by_seeds(methods: tuple[Bools, ...]) -> float:
    seeds = np.array([len(held) for held in methods])
    if seeds.min() < 2:
        return math.inf
    variances = np.array([held.mean(axis=1).var(ddof=1) for held in methods]) / seeds
    if not variances.any():
        return 0.0
    welch = variances.sum() ** 2 / (variances**2 / (seeds - 1)).sum()
    # Welch's degrees of freedom are too many where one method has far fewer seeds.
    freedom = min(welch, len(methods) * (seeds.min() - 1))
    counted = Z_95**2 * sum(map(_luck, methods))
    return math.sqrt(max(student_quantile(freedom) ** 2 * variances.sum() - counted, 0))


def _luck(held: Bools) -> float:
    """The mean's variance from each seed's luck in each position, which both parts would count."""
    residuals = held - held.mean(axis=0) - held.mean(axis=1, keepdims=True) + held.mean()
    seeds, positions = held.shape
    return float((residuals**2).sum()) / max((seeds - 1) * (positions - 1), 1) / held.size
