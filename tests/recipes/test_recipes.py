"""Each recipe trains for a few updates. These need the RL libraries, so `./run test` skips them.

MANCALA_EXTRAS=sb3,torchrl,tianshou,rllib ./run test tests/recipes/test_recipes.py
"""

import runpy
import subprocess
import sys

import pytest
from safetensors.torch import load_file

import mancala_env as me
from support import ROOT

RECIPES = ["sb3_self_play", "torchrl_ppo", "tianshou_dqn", "rllib_ppo"]


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_learns_and_a_new_process_gives_the_same_grade(name, tmp_path, capsys):
    script, out = ROOT / f"examples/{name}.py", tmp_path / "new" / "policy.safetensors"
    recipe = runpy.run_path(script)
    recipe["main"](steps=recipe["STEPS"] // 6, out=out)
    grade = capsys.readouterr().out.splitlines()[-1]
    command = [sys.executable, script, "--load", out]
    assert subprocess.check_output(command, text=True).splitlines()[-1] == grade
    agent = recipe["as_agent"](load_file(out), "french_wari", "preview")
    assert me.evaluate(agent, agent.game, "random").matches[0].interval[0] > 0.7


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_takes_another_game_and_observation(name, lam):
    recipe, task = runpy.run_path(ROOT / f"examples/{name}.py"), (lam.name, "counts")
    # Every recipe makes its environments with illegal="raise".
    agent = recipe["as_agent"](recipe["train"](*task, 4096, 0), *task)
    assert agent.game == lam
    assert me.evaluate(agent, lam, "random", games=20).matches[0].forfeits == 0


def test_sb3_remembers_that_it_trained_on_whole_matches(tmp_path, monkeypatch):
    main, out = runpy.run_path(ROOT / "examples/sb3_self_play.py")["main"], tmp_path / "policy"
    graded = []
    monkeypatch.setattr(me, "grade", lambda agent, game: graded.append(agent.game))
    main("lam_waladach", steps=1, whole_match=True, out=out)
    main(load=out)
    assert graded == [me.load_game("lam_waladach")] * 2


def test_maskable_ppo_runs_as_a_trial_and_is_compared(short_books, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source = (ROOT / "examples/sb3_trial.py").read_text(encoding="utf-8")
    exec(source.replace('track="steps"', "steps=20_000"), {})
    assert me.compare(["results"]).grades["sb3"].seeds == (0, 1, 2)
    assert "sb3" in capsys.readouterr().out.split("seed-2")[-1]
