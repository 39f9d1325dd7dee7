"""What a short run on one core learns, at one ply, over several seeds.

    ./run python benchmarks/short_runs.py GAME [--minutes 3 | --steps N] [--seeds 3] [KEY=VALUE ...]

Each KEY=VALUE is tried by itself, beside the default config.
"""

import tempfile
from typing import Annotated

import numpy as np
import typer

import mancala_env as me
from common import keeps_outcome, print_table, scores
from mancala_cli.parsing import settings
from mancala_training import load_config, train


def from_the_start(game, agent, opponent):
    """The score over 500 games from each seat, in which only the opponent's choices vary."""
    states, seats = game.to_states([game.initial()] * 1000), np.arange(1000) % 2
    return scores(game, agent, me.make_agent(opponent, game, seed=0), states, seats).mean()


def one_run(name, change, budget, seed):
    with tempfile.TemporaryDirectory() as folder:
        config = load_config(name, settings(change.split()), seed=seed, out=folder, **budget)
        result, game = train(config), config.rules()
        agent = me.make_agent(result, game, simulations=0)
    return (
        keeps_outcome(agent, name),
        result.metrics[-1]["keeps_outcome"],
        *(match.score for match in me.evaluate(agent, game).matches),
        *(from_the_start(game, agent, opponent) for opponent in ("random", "greedy")),
    )


def main(
    game: str,
    changes: Annotated[list[str] | None, typer.Argument()] = None,
    minutes: float = 3,
    steps: int | None = None,
    seeds: int = 3,
):
    budget = {"steps": steps} if steps else {"minutes": minutes}

    def row(change):
        runs = np.array([one_run(game, change, budget, seed) for seed in range(seeds)])
        return change or "default", *(
            " ".join(f"{100 * x:.1f}" for x in column) for column in runs.T
        )

    versus = ("v random", "v greedy", "from the start: v random", "v greedy")
    print_table((game, "reference", "validation", *versus), map(row, ["", *(changes or [])]))


if __name__ == "__main__":
    typer.run(main)
