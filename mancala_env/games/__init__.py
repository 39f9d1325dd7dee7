"""The games, each whole in one file."""

from mancala_env.engine.rules import Rules
from mancala_env.games import french_wari, kalah, lam_waladach

_REGISTERED: list[type[Rules]] = [
    french_wari.FrenchWari,
    lam_waladach.LamWaladach,
    kalah.Kalah,
]

GAMES = {kind.name: kind for kind in _REGISTERED}
