"""Elo ratings from a round robin, by the Bradley-Terry model."""

import numpy as np

from mancala_env.evaluation.intervals import Z_95
from mancala_env.support.arrays import Doubles

_ELO_PER_LOGIT = 400 / np.log(10)
_IMAGINED_GAMES = 1.0


def elo_ratings(scores: Doubles, anchor: int) -> tuple[Doubles, Doubles]:
    """Ratings [N] with agent `anchor` at 0, and the half-widths [N] of their 95% intervals.

    `scores` [P, N, N] holds, for each start, the row agent's points out of two against the
    column agent. Each pairing also gets one imagined draw, which keeps an unbeaten agent's rating
    finite. The intervals take starts, not games, as the independent draws (a sandwich estimate).
    """
    openings, size, _ = scores.shape
    met = 1 - np.eye(size)
    games = (2 * openings + _IMAGINED_GAMES) * met
    points = (scores.sum(axis=0) + _IMAGINED_GAMES / 2) * met
    free = np.arange(size) != anchor

    strength = np.zeros(size)
    for _ in range(200):  # Newton's method, with steps short enough not to overshoot.
        expected = 1 / (1 + np.exp(strength[None] - strength[:, None]))
        inverse = np.linalg.inv(_laplacian(games * expected * (1 - expected))[free][:, free])
        step = inverse @ (points - games * expected).sum(axis=1)[free]
        strength[free] += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break

    surprises = ((scores - 2 * expected) * met).sum(axis=2)
    # The imagined game counts as a coin toss here, so that a clean sweep keeps a wide interval.
    noise = surprises.T @ surprises + _laplacian(_IMAGINED_GAMES * met / 4)
    errors = np.zeros(size)
    errors[free] = np.sqrt(np.diag(inverse @ noise[free][:, free] @ inverse))
    return _ELO_PER_LOGIT * strength, _ELO_PER_LOGIT * Z_95 * errors


def _laplacian(weights: Doubles) -> Doubles:
    return np.asarray(np.diag(weights.sum(axis=1)) - weights)
