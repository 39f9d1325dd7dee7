"""How close a learned agent is to perfect play, by its search budget.

./run python benchmarks/strength.py GAME [--agent pretrained] [--max-positions N]
"""

import torch
import typer

import mancala_env as me
from common import print_table


def at_budget(agent, game, simulations, max_positions):
    player = me.make_agent(agent, game, simulations=simulations)
    result = me.evaluate(player, game, [], exact=True, split="test", grade=False)
    found = me.exploitability(player, game, max_positions=max_positions)
    grades = (me.grade(player, game, "test", book=book).grade for book in ("unseen", "openings"))
    return (
        simulations,
        *(f"{grade:.1f}" for grade in grades),
        *result.exact.overall.cells()[1:],
        f"{found.verdict} ({found.positions:,})",
    )


def main(game: str, agent: str = "pretrained", max_positions: int = 20_000):
    torch.set_num_threads(1)
    suite = ("keeps outcome", "optimal", "counters lost")
    print_table(
        ("simulations", "`unseen`", "`openings`", *suite, "best reply (positions)"),
        (at_budget(agent, game, simulations, max_positions) for simulations in (0, 32, 256)),
    )


if __name__ == "__main__":
    typer.run(main)
