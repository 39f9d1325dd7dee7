"""The speed of a batch with dealt starts, as a share of that with the usual start, on one core.

./run python benchmarks/dealt_speed.py
"""

import mancala_env as me
from common import print_table, rates, use_one_core
from env_speed import our_batch

GAMES = [*map(me.load_game, ("french_wari", "lam_waladach", "kalah"))]
GAMES.insert(2, GAMES[1].single_round())


def row(game):
    rate = rates({start: our_batch(game, start=start) for start in ("usual", "dealt")}, rounds=31)
    speeds = (f"{value / 1e6:.1f}" for value in rate.values())
    return game, *speeds, f"{rate['dealt'] / rate['usual']:.0%}"


if __name__ == "__main__":
    use_one_core()
    print_table(("game", "usual, M steps/s", "dealt", "share"), map(row, GAMES))
