"""The examples that run as trials."""

import runpy

import pytest
import torch
from safetensors.torch import save_file
from torch import nn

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
    assert me.evaluate(agent, lam, "greedy").matches[0].interval[0] > 0.5
    result = read_result(out.parent / f"results/{lam.name}/{method}/seed-0/result.json")
    graded = me.grade(agent, lam, book="unseen", limit=30)
    assert (result.books.unseen.test.held == graded.held).all()


@pytest.mark.parametrize(("method", "observation"), [("ppo", "counts"), ("dqn", "one_hot")])
def test_a_baseline_takes_another_observation(method, observation, lam, tmp_path):
    example(method)["main"](lam.name, observation, steps=1, out=tmp_path / "weights")
    result = read_result(next(tmp_path.rglob("result.json")))
    assert (result.observation, result.books.openings.test.illegal) == (observation, 0)


def test_the_baselines_have_one_network_and_optimiser():
    ppo, dqn = (source(f"{method}_self_play") for method in ("ppo", "dqn"))
    assert ppo[ppo.index("class Network") : ppo.index("\ndef ")] in dqn
    assert ppo[ppo.index("GAMES, ") : ppo.index("LEARNING_RATE")] in dqn


def test_weights_that_the_released_example_saved_still_play(lam, tmp_path):
    network = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
    network.append(nn.Linear(64, 13))
    save_file(network.state_dict(), tmp_path / "old", {"game": lam.name, "observation": "counts"})
    states = me.load_openings(lam).states[:50]
    seen, mask = map(torch.from_numpy, lam.observe(states))
    best = network(seen)[:, :-1].masked_fill(mask == 0, -torch.inf).argmax(1)
    agent = example("ppo")["load_agent"](tmp_path / "old")
    assert agent.act_batch(states).tolist() == best.tolist()


def test_the_manual_prints_the_whole_library_example():
    assert source("sb3_trial") in (ROOT / "docs/trials.md").read_text(encoding="utf-8")
    assert len(source("sb3_trial").splitlines()) < 25
