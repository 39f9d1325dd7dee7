"""The examples that run as trials."""

import itertools
import runpy

import pytest
import torch

import mancala_env as me
from mancala_env.trials.result import read_result
from support import ROOT

pytestmark = pytest.mark.usefixtures("short_books")


@pytest.fixture(autouse=True)
def restore_arithmetic():
    yield
    torch.set_flush_denormal(False)


def source(name):
    return (ROOT / f"examples/{name}.py").read_text(encoding="utf-8")


def example(method):
    return runpy.run_path(ROOT / f"examples/{method}_self_play.py")


@pytest.mark.parametrize("method", ["ppo", "dqn"])
def test_a_baseline_learns_and_its_weights_play_as_its_result_says(method, lam, tmp_path):
    baseline, out = example(method), tmp_path / "new" / "weights.safetensors"
    baseline["main"](lam.name, steps=65_000, out=out)
    agent = baseline["load_agent"](out)
    assert me.evaluate(agent, lam, "greedy", openings="random").matches[0].interval[0] > 0.5
    result = read_result(out.parent / f"results/{lam.name}/{method}/seed-0/result.json")
    graded = me.grade(agent, lam, book="unseen", limit=30)
    assert (result.books["unseen"]["validation"].held == graded.held).all()


@pytest.mark.parametrize(("method", "observation"), [("ppo", "counts"), ("dqn", "one_hot")])
def test_a_baseline_takes_another_observation(method, observation, lam, tmp_path):
    example(method)["main"](lam.name, observation, steps=1, out=tmp_path / "weights")
    result = read_result(next(tmp_path.rglob("result.json")))
    assert (result.observation, result.books["openings"]["test"].illegal) == (observation, 0)


def test_the_baselines_have_one_network_and_optimiser():
    ppo, dqn = (source(f"{method}_self_play") for method in ("ppo", "dqn"))
    assert ppo[ppo.index("class Network") : ppo.index("\ndef ")] in dqn
    assert ppo[ppo.index("GAMES, ") : ppo.index("LEARNING_RATE")] in dqn


@pytest.mark.slow
def test_the_short_learner_is_short_and_runs_on_every_task(tmp_path, monkeypatch):
    assert len(source("five_tasks").splitlines()) < 40
    monkeypatch.chdir(tmp_path)
    exec(source("five_tasks").replace('track="steps"', "steps=1024").replace("(3)", "(1)"), {})
    assert me.compare("results").scores()["q-learning"].shape == (1, 5)


def test_the_pettingzoo_recipe_credits_each_capture_to_whoever_made_it(lam):
    """With no critic or discount, a move's target is all that its mover goes on to gain."""
    play = runpy.run_path(ROOT / "examples/pettingzoo_ppo.py")["play"]
    play.__wrapped__.__globals__.update(GAMMA=1, LAMBDA=1, REWARD_SCALE=48)
    env, before = me.make(me.Task(lam)), []
    env.reset(seed=1)
    torch.manual_seed(0)
    step = env.step
    env.step = lambda action: (
        before.append(env.position) if action is not None else 0,
        step(action),
    )
    targets = [move[-1] for move in play(lambda _: torch.zeros(lam.num_actions + 1), env)]

    def gain(position):
        mover = position.player
        mine, theirs = (env.position.captured[p] - position.captured[p] for p in (mover, 1 - mover))
        return mine - theirs

    assert any(a.player == b.player for a, b in itertools.pairwise(before))
    in_order = [position for seat in (0, 1) for position in before[::-1] if position.player == seat]
    assert targets == pytest.approx([gain(position) for position in in_order], abs=1e-4)
