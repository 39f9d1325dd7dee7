"""What solving each game from its start costs: with an empty table cache, and then with it full.

./run python benchmarks/solver_speed.py
"""

import multiprocessing
import os
import resource
import tempfile
import time

import mancala_env as me
from common import GAMES, print_table
from mancala_env.rules.game import pack_position
from mancala_env.solver.solve import Solver


def solve_start(name, cache, table_counters):
    game, wari = me.load_game(name), me.load_game("french_wari")
    os.environ["MANCALA_CACHE"] = cache
    # A trivial position loads the compiled code, which is not what we are timing.
    trivial = pack_position(wari, me.Position([1] + [0] * 11, (24, 23), 0))
    Solver(wari, memory_mb=1, table_counters=1).margins(trivial)
    started, solver = time.perf_counter(), Solver(game, table_counters=table_counters)
    best = solver.margins(pack_position(game, game.initial())).max()
    seconds, peak = (
        time.perf_counter() - started,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    )
    return f"{best:+.0f}", f"{solver.nodes:,}", f"{seconds:.2f}", peak >> 10


def main():
    cases = [(name, tables, None) for name in GAMES for tables in ("built", "cached")]
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        for name, tables, counters in [("french_wari", "none", 0), *cases]:
            with multiprocessing.get_context("spawn").Pool(1) as fresh_process:
                rows.append(
                    (name, tables, *fresh_process.apply(solve_start, (name, cache, counters)))
                )
    print_table(("game", "tables", "margin", "nodes", "seconds", "peak MB"), rows)


if __name__ == "__main__":
    main()
