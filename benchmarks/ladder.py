"""Every baseline by every measure.

./run python benchmarks/ladder.py [AGENT ...]
"""

import sys

import mancala_env as me
from common import GAMES, print_table
from mancala_env.agents.baselines import LADDER


def main(agents):
    for name in GAMES:
        game, rows = me.load_game(name), []
        for standing in me.tournament(agents, game, games=200).standings[::-1]:
            result = me.evaluate(standing.agent, game, [], exact=True, exploit=True)
            versus = (standing.scores.get(other, 0.5) for other in ("random", "greedy", "perfect"))
            rows.append(
                (
                    f"`{standing.agent}`",
                    f"{standing.elo:.0f} ± {standing.interval[1] - standing.elo:.0f}",
                    *(f"{score:.1%}" for score in versus),
                    *result.exact.overall.cells()[1:],
                    result.exploitability.verdict,
                )
            )
        measures = ("keeps outcome", "optimal", "counters lost", "best reply")
        print_table((game.title, "Elo", "v random", "v greedy", "v perfect", *measures), rows)


if __name__ == "__main__":
    main([*LADDER, *sys.argv[1:]])
