"""Our games, each whole in one file."""

from mancala_env.games.bohnenspiel import Bohnenspiel
from mancala_env.games.french_wari import FrenchWari
from mancala_env.games.kalah import Kalah
from mancala_env.games.lam_waladach import LamWaladach
from mancala_env.sowing import Rules

GAMES: dict[str, type[Rules]] = {
    kind.name: kind for kind in (FrenchWari, LamWaladach, Kalah, Bohnenspiel)
}
