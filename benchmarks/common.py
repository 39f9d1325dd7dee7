"""What the benchmarks share: one core, fair timing, reference positions and Markdown tables."""

import json
import os
import statistics
import time
from pathlib import Path

import numpy as np

import mancala_env as me

ROOT = Path(__file__).parent.parent
GAMES = ("french_wari", "lam_waladach")


def use_one_core():
    """Call before JAX or torch starts its threads. Returns the cores that we had."""
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    os.environ["OMP_NUM_THREADS"] = "1"
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    return cores


def rates(jobs, rounds=15):
    """The median rate of each job, a function that returns how much it did.

    The jobs take turns, so that a noisy moment hits all alike. The first turn only warms up.
    """
    seen = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            started = time.perf_counter()
            seen[name].append(job() / (time.perf_counter() - started))
    return {name: statistics.median(values[1:]) for name, values in seen.items()}


def print_table(headings, rows):
    print("\n|", " | ".join(headings), "|\n|" + " --- |" * len(headings))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def spread(values):
    return f"{np.mean(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def reference_positions(name):
    """The tests' 2,000 solved positions: the single round, states [N, 18] and margins [N, A]."""
    game = me.load_game(name).single_round()
    with (ROOT / f"tests/data/{name}_solved.jsonl").open() as lines:
        states = game.to_states(me.Position(**json.loads(line)["position"]) for line in lines)
        lines.seek(0)
        margins = [json.loads(line)["margins"] for line in lines]
    table = [[row.get(str(a), -np.inf) for a in range(game.num_actions)] for row in margins]
    return game, states, np.array(table)


def keeps_outcome(agent, name, **options):
    """The share of the reference positions in which the agent's move keeps the outcome."""
    game, states, margins = reference_positions(name)
    agent = me.make_agent(agent, game, seed=0, **options)
    played = margins[np.arange(len(states)), agent.choose(states, agent.rng)]
    return np.mean(np.sign(played) == np.sign(margins.max(axis=1)))
