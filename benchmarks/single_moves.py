"""One move from Python, beside OpenSpiel: its cost, and that Kalah is the same game as its mancala.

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


def compare_kalah(games):
    """Raises at the first difference. Returns the moves played."""
    ours, theirs, moves = me.load_game("kalah"), pyspiel.load_game("mancala"), 0
    for _ in range(games):
        position, state = ours.initial(), theirs.new_initial_state()
        while legal := ours.legal_actions(position):
            offset = 8 if position.player else 1
            store1, *row0, store0 = state.observation_tensor(0)[:8]
            assert (*row0, *state.observation_tensor(0)[8:14]) == position.holes
            assert (store0, store1, state.current_player()) == (*position.captured, position.player)
            assert sorted(state.legal_actions()) == [action + offset for action in legal]
            action = int(RNG.choice(legal))
            position, state, moves = (
                ours.play(position, action),
                state.child(action + offset),
                moves + 1,
            )
        assert state.is_terminal()
        assert state.returns()[0] == np.sign(position.captured[0] - position.captured[1])
    return moves


def main():
    use_one_core()
    print(f"Kalah equals OpenSpiel's mancala over 1,000 games, {compare_kalah(1000):,} moves.")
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
