"""How close a learned agent is to perfect play.

./run python benchmarks/strength.py GAME [--agent pretrained]
"""

import numpy as np
import torch
import typer

import mancala_env as me
from common import keeps_outcome, print_table, reference_positions, scores


def at_budget(agent, name, simulations, max_positions):
    game, states, margins = reference_positions(name)
    player = me.make_agent(agent, game, simulations=simulations)
    perfect, won = me.make_agent("perfect", game, seed=0), states[margins.max(axis=1) > 0]
    found = me.exploitability(player, game, max_positions=max_positions)
    starts = game.to_states([game.initial()] * 100)
    return (
        simulations,
        f"{keeps_outcome(player, name):.2%}",
        *me.evaluate(player, game, [], exact=True).exact.overall.cells()[1:],
        f"{np.mean(scores(game, player, perfect, won, won[:, 14]) == 1):.1%}",
        f"{np.mean(scores(game, player, perfect, starts, np.full(100, found.seat)) == 1):.0%}",
        f"{found.verdict} ({found.positions:,})",
    )


def main(game: str, agent: str = "pretrained", max_positions: int = 200_000, games: int = 100):
    torch.set_num_threads(1)
    suite = ("suite: keeps outcome", "optimal", "counters lost")
    wins = ("wins won positions", "wins from the start", "best reply (positions)")
    print_table(
        ("simulations", "reference: keeps outcome", *suite, *wins),
        (at_budget(agent, game, simulations, max_positions) for simulations in (0, 32, 256)),
    )
    print()
    print(me.evaluate(agent, game, ["alphabeta:depth=12", "mcts:simulations=2000"], games))


if __name__ == "__main__":
    typer.run(main)
