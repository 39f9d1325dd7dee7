"""A player that can only remember: Q-learning with a table, by self-play. `ladder.py` grades it.

./run python benchmarks/lookup_table.py GAME [--moves N] [--exploration P]

Run alone, it prints its validation grades. Half of its moves are in rounds from dealt starts.
"""

import numba
import numpy as np
import typer

import mancala_env as me

MOVES, EXPLORATION = 10_000_000, 0.5
ROUNDS_AT_ONCE = 2000
UNTRIED = -128


@numba.njit
def rows_of(index, keys, learning):
    """Each board's row of the table. Row 0 stays empty, and stands for a board never met."""
    rows = np.zeros(len(keys), np.int64)
    for at, key in enumerate(keys):
        if key in index:
            rows[at] = index[key]
        elif learning:
            rows[at] = index[key] = len(index) + 1
    return rows


class LookupTable(me.Agent):
    """For each board as its mover sees it, how much each move will add to the mover's lead."""

    def __init__(self, game, seed, moves=MOVES, exploration=EXPLORATION):
        super().__init__(game.single_round(), seed=seed)
        self.name = "lookup table"
        self.index = numba.typed.Dict.empty(numba.int64, numba.int64)
        self.values = np.full((moves + 1, game.num_actions), UNTRIED, np.int8)
        self.hashing = self.rng.integers(2**63, size=2 * game.holes_per_row)
        left = dict.fromkeys(("usual", "dealt"), moves // 2)
        envs = {start: me.make_batch(self.game, ROUNDS_AT_ONCE, start=start) for start in left}
        while any(left.values()):
            start = max(left, key=left.get)
            envs[start].reset(seed=int(self.rng.integers(2**32)))
            left[start] -= self.learn(envs[start].states, left[start], exploration)

    def choose(self, states, rng):
        """The best move that it has tried here, or a random one where it has no entry."""
        rows, masks = self.look_up(states, learning=False)
        return best(self.values[rows], masks, rng)

    def look_up(self, states, *, learning):
        observations, masks = self.game.observe(states)
        holes = np.rint(observations[:, : len(self.hashing)] * self.game.counters)
        return rows_of(self.index, holes.astype(np.int64) @ self.hashing, learning), masks

    def learn(self, states, most, exploration):
        """Play rounds from `states` for at most `most` moves, and return how many were made."""
        steps, made = [], 0
        while len(states := states[: most - made]):
            rows, masks = self.look_up(states, learning=True)
            # Greedy play takes untried moves first, since nothing else would improve an entry.
            hopes = np.where(self.values[rows] == UNTRIED, 127, self.values[rows])
            greedy = self.rng.random((len(rows), 1)) >= exploration
            actions = best(hopes * greedy, masks, self.rng)
            after = self.game.play_batch(states, actions)
            going = ~self.game.is_over_batch(after)
            taken, movers, next_movers = (after - states)[:, -6:-4], states[:, -4], after[:, -4]
            gains = (taken[:, 0] - taken[:, 1]) * (1 - 2 * movers)
            steps.append((rows, actions, gains, going, np.where(movers == next_movers, 1, -1)))
            states, made = after[going], made + len(rows)

        later = np.zeros(0, np.int64)
        for rows, actions, gains, going, signs in reversed(steps):
            # The next value belongs to whoever moves next. With no chance, the learning rate is 1.
            on = np.flatnonzero(going)[: len(later)]
            gains[on] += signs[on] * self.values[later].max(axis=1)
            self.values[rows, actions], later = gains, rows
        return made


def best(values, masks, rng):
    return np.where(masks, values + rng.random(masks.shape), -np.inf).argmax(axis=1)


def main(game: str, moves: int = MOVES, exploration: float = EXPLORATION, seed: int = 0):
    table = LookupTable(me.load_game(game), seed, moves, exploration)
    print(f"{len(table.index):,} boards after {moves:,} moves")
    for book in ("unseen", "openings"):
        print(me.grade(table, game, "validation", book=book))


if __name__ == "__main__":
    typer.run(main)
