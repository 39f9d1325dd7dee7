"""The grade of each library's recipe in examples/.

MANCALA_EXTRAS=sb3,torchrl,tianshou,rllib ./run python benchmarks/recipes.py

Policies are kept in --folder and are not trained again, so empty it after changing a recipe.
"""

import runpy
import time
from pathlib import Path

import torch
import typer
from safetensors.torch import load_file, save_file

import mancala_env as me
from common import GAMES, ROOT, print_table

RECIPES = ("sb3_self_play", "torchrl_ppo", "tianshou_dqn", "rllib_ppo")


def trained(folder, name, game):
    """The recipe's agent, and the steps and CPU seconds that training it took."""
    recipe = runpy.run_path(ROOT / f"examples/{name}.py")
    task = {"game": game, "observation": "preview"}
    weights = folder / f"{name}-{game}.safetensors"
    seconds = weights.with_suffix(".seconds")
    if not seconds.exists():
        started = time.process_time()
        save_file(recipe["train"](**task, steps=recipe["STEPS"], seed=0), weights, task)
        seconds.write_text(f"{time.process_time() - started:.0f}")
    return recipe["as_agent"](load_file(weights), **task), recipe["STEPS"], seconds.read_text()


def keeps_outcome(agent):
    return f"{me.evaluate(agent, agent.game, [], exact=True).exact.overall.keeps_outcome:.1%}"


def quality(agent):
    result = me.grade(agent, agent.game)
    low, high = result.interval
    return f"{result.grade:.1f} ({low:.1f} to {high:.1f})", keeps_outcome(agent)


def recipe_rows(folder, game):
    for name in ("random", "greedy"):
        yield name, "", "", *quality(me.make_agent(name, me.load_game(game).single_round(), seed=0))
    for name in RECIPES:
        agent, steps, seconds = trained(folder, name, game)
        yield f"`{name}.py`", f"{steps:,}", seconds, *quality(agent)


def main(folder: Path = ROOT / "runs/recipes"):
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    for game in GAMES:
        headings = [game, "steps", "CPU seconds", "grade (95% interval)", "keeps outcome"]
        print_table(headings, list(recipe_rows(folder, game)))


if __name__ == "__main__":
    typer.run(main)
