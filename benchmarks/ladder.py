"""Every baseline by grade, each step with its paired interval, and by the other measures.

./run python benchmarks/ladder.py [AGENT ...] [--matches] [--game GAME] [--seeds N]

Players that draw random numbers get their mean over the seeds. The lookup table learns afresh for
each of a quarter as many.
"""

from typing import Annotated

import numpy as np
import typer

import mancala_env as me
from common import GAMES, print_table
from lookup_table import LookupTable
from mancala_env.agents.baselines import LADDER
from mancala_env.evaluation.intervals import difference_interval, score_interval

BOOKS = ("unseen", "openings")
DRAW_NUMBERS = ("random", "greedy", "alphabeta", "mcts")


def held_by(players, game):
    """For each book, which openings each of `players` held [seeds, N]. Its place is its seed."""
    held = {book: [] for book in BOOKS}
    for seed, player in enumerate(players):
        for book in BOOKS:
            held[book].append(me.grade(player, game, "test", seed, book=book).held)
    return held


def graded(held):
    low, high = score_interval(np.mean(held, axis=0))
    return f"{100 * np.mean(held):.1f} ({100 * low:.1f} to {100 * high:.1f})"


def gain(held, by_other):
    first, second = np.mean(held, axis=0), np.mean(by_other, axis=0)
    low, high = difference_interval(first, second)
    return f"{100 * (first - second).mean():+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def by_grade(agents, game, seeds):
    tables = (LookupTable(game, seed) for seed in range(max(seeds // 4, 1)))
    held = {"lookup table": held_by(tables, game)}
    for agent in agents:
        draws = agent.startswith(DRAW_NUMBERS) or "epsilon" in agent
        held[f"`{agent}`"] = held_by([agent] * (seeds if draws else 1), game)
    ranked = sorted(held, key=lambda name: -np.mean(held[name]["unseen"]))
    rows = []
    for name, below in zip(ranked, [*ranked[1:], None], strict=True):
        unseen, openings = (held[name][book] for book in BOOKS)
        lead = gain(unseen, held[below]["unseen"]) if below else ""
        rows.append((name, graded(unseen), lead, graded(openings)))
    unseen, openings = (
        f"`{book}`, overlap {me.load_openings(game, 'test', book=book).overlap:.1%}"
        for book in BOOKS
    )
    print_table((game.title, unseen, "lead over the next", openings), rows)


def by_matches(agents, game):
    rows = []
    for standing in me.tournament(agents, game, games=200, split="test").standings[::-1]:
        result = me.evaluate(
            standing.agent, game, [], exact=True, split="test", grade=False, exploit=True
        )
        versus = (standing.scores.get(other, 0.5) for other in ("random", "greedy", "perfect"))
        exact = result.exact.overall
        rows.append(
            (
                f"`{standing.agent}`",
                f"{standing.elo:.0f} ± {standing.interval[1] - standing.elo:.0f}",
                *(f"{share:.1%}" for share in (*versus, exact.keeps_outcome, exact.optimal)),
                f"{exact.counters_lost:.2f}",
                result.exploitability.verdict,
            )
        )
    measures = ("keeps outcome", "optimal", "counters lost", "best reply")
    print_table((game.title, "Elo", "v random", "v greedy", "v perfect", *measures), rows)


def main(
    agents: Annotated[list[str] | None, typer.Argument()] = None,
    matches: bool = False,
    game: str = "",
    seeds: int = 12,
):
    for name in [game] if game else GAMES:
        players, rules = [*LADDER, *(agents or [])], me.load_game(name)
        if matches:
            by_matches(players, rules)
        else:
            by_grade(players, rules, seeds)


if __name__ == "__main__":
    typer.run(main)
