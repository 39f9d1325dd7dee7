"""Player 0's margin from the start of each board, as far as the solver gets within its limit.

    ./run python benchmarks/known_values.py GAME [KEY=VALUE ...]

A row stops at its first board that is too large. In brackets are the positions searched.
"""

from typing import Annotated

import numpy as np
import typer

import mancala_env as me
from common import print_table
from mancala_env.engine.rules import COUNTERS_PER_HOLE, WIDTHS
from mancala_env.rules.game import initial_packed
from mancala_env.solver.solve import Solver
from mancala_env.support.settings import parse_setting


def main(game: str, settings: Annotated[list[str] | None, typer.Argument()] = None):
    options = dict(map(parse_setting, settings or ()))

    def row(width):
        cells = []
        for counters in COUNTERS_PER_HOLE:
            board = me.load_game(game, holes_per_row=width, counters_per_hole=counters, **options)
            solver = Solver(board)
            margin = solver.margins(initial_packed(board), skip=True).max()
            if np.isnan(margin):
                break
            cells.append(f"{margin:.0f} ({solver.nodes:,})")
        return width, *cells, *[""] * (len(COUNTERS_PER_HOLE) - len(cells))

    print_table(("holes a row", *map(str, COUNTERS_PER_HOLE)), map(row, WIDTHS))


if __name__ == "__main__":
    typer.run(main)
