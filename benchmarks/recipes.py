"""The test grade of each library's recipe in examples/, and the time that it took.

MANCALA_EXTRAS=sb3,torchrl,tianshou,rllib ./run python benchmarks/recipes.py

Results are kept in --folder and are not made again, so empty it after changing a recipe.
"""

import subprocess
import sys
import time
from pathlib import Path

import typer

import mancala_env as me
from common import ROOT, print_table

RECIPES = ("sb3_self_play", "torchrl_ppo", "tianshou_dqn", "rllib_ppo", "pettingzoo_ppo")
GAMES = ("lam_waladach", "kalah")


def cells(folder, name, game):
    """The seconds are the whole command's, with its imports and its grading."""
    seconds = folder / game / f"{name}.seconds"
    if not seconds.exists():
        command = [sys.executable, ROOT / f"examples/{name}.py", "--game", game]
        started = time.perf_counter()
        subprocess.run([*command, "--out", seconds.with_suffix(".safetensors")], check=True)
        seconds.write_text(f"{time.perf_counter() - started:.0f}")
    method = me.compare(folder / game, split="test").grades[name]
    return f"{method.cost['steps']:,.0f}", f"{method.grade:.1f}", seconds.read_text()


def main(folder: Path = ROOT / "runs/recipes"):
    rows = [(name, *(c for game in GAMES for c in cells(folder, name, game))) for name in RECIPES]
    greedy = (f"{me.grade('greedy', game, 'test').grade:.1f}" for game in GAMES)
    rows.append(("greedy", *(cell for grade in greedy for cell in ("", grade, ""))))
    print_table(["recipe", *(h for game in GAMES for h in ("steps", game, "seconds"))], rows)


if __name__ == "__main__":
    typer.run(main)
