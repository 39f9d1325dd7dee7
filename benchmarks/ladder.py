"""Every baseline by grade, each step with its paired interval, and by the other measures.

./run python benchmarks/ladder.py [AGENT ...] [--matches] [--game GAME]
"""

from typing import Annotated

import typer

import mancala_env as me
from common import GAMES, print_table
from mancala_env.agents.baselines import LADDER


def by_grade(agents, game):
    results = sorted((me.grade(agent, game) for agent in agents), key=lambda result: -result.grade)
    rows = []
    for result, below in zip(results, [*results[1:], None], strict=True):
        lead = ""
        if below:
            _, _, difference, interval, tie = result.compare(below).cells()
            lead = f"{difference} ({interval}){', a tie' * bool(tie)}"
        rows.append((f"`{result.agent}`", *result.cells()[1:3], lead))
    print_table((game.title, "grade", "95% interval", "lead over the next"), rows)


def by_matches(agents, game):
    rows = []
    for standing in me.tournament(agents, game, games=200).standings[::-1]:
        result = me.evaluate(standing.agent, game, [], exact=True, exploit=True)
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
):
    for name in [game] if game else GAMES:
        (by_matches if matches else by_grade)([*LADDER, *(agents or [])], me.load_game(name))


if __name__ == "__main__":
    typer.run(main)
