"""What one move from Python costs, beside OpenSpiel.

MANCALA_EXTRAS=peers ./run python benchmarks/single_moves.py
"""

import numpy as np
import pyspiel

import mancala_env as me
from common import print_table, rates, use_one_core
from mancala_env.games import GAMES

RNG = np.random.default_rng(0)
MOVES = 5000


def job(start, legal_actions, play):
    """Plays each move of some random games, and lists the legal actions after it."""
    moves, position = [], start
    while len(moves) < MOVES:
        moves.append((position, int(RNG.choice(legal_actions(position)))))
        position = play(*moves[-1])
        position = position if legal_actions(position) else start
    return lambda: len([legal_actions(play(position, action)) for position, action in moves])


def main():
    use_one_core()
    oware = pyspiel.load_game("oware").new_initial_state()
    jobs = {"OpenSpiel's oware": job(oware, pyspiel.State.legal_actions, pyspiel.State.child)}
    for game in map(me.load_game, GAMES):
        jobs[game.name] = job(game.initial(), game.legal_actions, game.play)
    rate = rates(jobs)
    peer = rate["OpenSpiel's oware"]
    rows = ((name, f"{1e6 / value:.2f}", f"{peer / value:.1f}x") for name, value in rate.items())
    print_table(("game", "microseconds for a move and its legal actions", "time"), rows)


if __name__ == "__main__":
    main()
