"""Each recipe trains for a few updates. These need the RL libraries, so `./run test` skips them.

MANCALA_EXTRAS=sb3,torchrl,tianshou,rllib ./run test tests/recipes/test_recipes.py
"""

import re
import runpy

import pytest

import mancala_env as me
from mancala_env.trials.result import read_result
from support import ROOT

RECIPES = ["sb3_self_play", "torchrl_ppo", "tianshou_dqn", "rllib_ppo", "pettingzoo_ppo"]


def recipe(name):
    return runpy.run_path(ROOT / f"examples/{name}.py")


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_learns_and_its_weights_play_as_its_result_says(name, tmp_path, monkeypatch):
    out, graded = tmp_path / "new" / "mine.safetensors", []
    recipe(name)["main"]("lam_waladach", steps=recipe(name)["STEPS"] // 5, out=out)
    result = me.compare(out.parent).grades["mine"]
    assert result.grade > 2 * me.grade("random", "lam_waladach").interval[1]
    monkeypatch.setattr(me, "grade", graded.append)
    recipe(name)["main"](load=out)
    monkeypatch.undo()
    assert (me.grade(*graded).held == result.held).all()


@pytest.mark.usefixtures("short_books")
@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_takes_another_game_and_observation(name, tmp_path):
    recipe(name)["main"]("kalah", "counts", steps=1, out=tmp_path / "weights")
    result = read_result(next(tmp_path.rglob("result.json")))
    assert (result.game.name, result.observation) == ("kalah", "counts")
    assert result.books["unseen"]["test"].illegal == 0


def test_the_manuals_version_of_the_sb3_tutorial_beats_greedy():
    manual, names = (ROOT / "docs/libraries.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```py\n(from sb3_contrib.*?)```", manual, re.DOTALL)[1], names)
    assert me.grade(names["agent"]).compare(me.grade("greedy", names["task"])).verdict == "higher"
