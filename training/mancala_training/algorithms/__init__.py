"""The ways to learn. Each file says what it searches, what it stores, and its loss."""

from typing import Any

from mancala_training.algorithms import alphazero, minimax
from mancala_training.algorithms.base import Algorithm

ALGORITHMS: dict[str, type[Algorithm[Any]]] = {
    "minimax": minimax.Minimax,
    "alphazero": alphazero.AlphaZero,
}
