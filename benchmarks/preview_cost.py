"""Where the time of a `preview` step goes, on one core.

    ./run python benchmarks/preview_cost.py

Each part is timed by itself on the positions that a batch meets, so the shares need not add up.
"""

import mancala_env as me
from common import GAMES, print_table, rates, use_one_core
from env_speed import SIZE, our_batch, sample
from mancala_env.engine.batched import best_gains, successors
from mancala_env.rules.description import AT_ONCE
from mancala_env.rules.packing import pack

STEPS = 100


def shares(name):
    batch, parts = me.make_batch(name, SIZE), []
    rules, step = batch.game.rules, batch.reset(seed=0)
    for _ in range(STEPS):
        step = batch.step(sample(step.action_mask))
        packed = pack(rules, batch.states)
        parts += [packed[first : first + AT_ONCE] for first in range(0, SIZE, AT_ONCE)]
    reached = [successors(rules, part)[0] for part in parts]

    def on_all(function, inputs):
        def job():
            for rows in inputs:
                function(rules, rows)
            return STEPS * SIZE

        return job

    rate = rates(
        {
            "whole": our_batch(name, observation="preview"),
            "a step with one_hot": our_batch(name, observation="one_hot"),
            "every move": on_all(successors, parts),
            "every reply": on_all(best_gains, reached),
            # The next step's moves are among these replies, but it could only reuse kept ones.
            "every reply, keeping its position": on_all(successors, reached),
        }
    )
    whole = rate.pop("whole")
    moves = sum(len(rows) + best_gains(rules, rows)[1] for rows in reached) / (STEPS * SIZE)
    times = {part: f"{whole / alone:.0%}" for part, alone in rate.items()}
    return times | {"moves and replies for a position": f"{moves:.1f}"}


def main():
    use_one_core()
    found = [shares(name) for name in GAMES]
    rows = ((part, *(each[part] for each in found)) for part in found[0])
    print_table(("of a preview step", *GAMES), rows)


if __name__ == "__main__":
    main()
