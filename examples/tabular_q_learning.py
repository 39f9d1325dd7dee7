"""Q-learning with a table, on a French Wari ending of five counters, until it equals `me.solve`.

./run python examples/tabular_q_learning.py
"""

import random
from collections import defaultdict

import typer

import mancala_env as me

GAME = me.load_game("french_wari")
START = me.Position(holes=(0, 1, 0, 1, 1, 0, 0, 1, 0, 0, 1, 0), captured=(21, 22), player=0)


def lead(position, player):
    return position.captured[player] - position.captured[1 - player]


def learn_from_a_game(table, rng):
    """table[holes, player][action] is how much the mover's lead will still grow."""
    position = START
    while not GAME.is_over(position):
        mover, action = position.player, rng.choice(GAME.legal_actions(position))
        after = GAME.play(position, action)
        future = max(table[after.holes, after.player].values(), default=0)
        # The next value belongs to whoever moves next, so its sign follows them.
        future = future if after.player == mover else -future
        # The game has no chance in it, so the learning rate can be 1.
        table[position.holes, mover][action] = lead(after, mover) - lead(position, mover) + future
        position = after


def margins(table):
    values = table[START.holes, START.player]
    return {action: lead(START, START.player) + values[action] for action in sorted(values)}


def main(games: int = 8192, seed: int = 0):
    table, rng = defaultdict(dict), random.Random(seed)
    for played in range(1, games + 1):
        learn_from_a_game(table, rng)
        if played.bit_count() == 1:
            print(f"{played:6} games, {len(table):5} positions: {margins(table)}")
    print(f"{'the solver':>29}: {me.solve(GAME, START)}")


if __name__ == "__main__":
    typer.run(main)
