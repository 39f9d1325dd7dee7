"""Every file that a release wrote opens whole, and means what it did."""

import json
import shutil

import numpy as np
import pytest

import mancala_env as me
from mancala_env.integrations import text
from mancala_training import load_config, plot_runs, train
from released import RELEASES, assert_holds, digest, results_of

pytestmark = pytest.mark.usefixtures("no_picture")

FIRST, SECOND, THIRD = (RELEASES / name for name in ("7f2b2ad", "07f7249", "91ddfe2"))
OWN_NETWORK = "released_networks.Twins"
RUNS = [
    FIRST / "run",
    FIRST / "lam_waladach_run",
    *(SECOND / f"{name}_run" for name in ("alphazero", "own_network", "lookahead")),
    THIRD / "soap_run",
]


def module_of(path):
    return OWN_NETWORK if path.name.startswith("own_network") else None


def values_of(path, game, states, budgets):
    """What a checkpoint thinks of `states`. JSON has no infinity."""
    agents = {n: me.make_agent(path, game, simulations=n, network=module_of(path)) for n in budgets}
    found = {
        f"{n}": agent.action_values(states).clip(min=-2).tolist() for n, agent in agents.items()
    }
    return found | {"policy": agents[0].policy(states).tolist()}


@pytest.mark.parametrize(
    ("file", "game"),
    [
        ("checkpoint.safetensors", me.load_game("french_wari")),
        ("lam_waladach_checkpoint.safetensors", me.load_game("lam_waladach", max_rounds=2)),
    ],
)
def test_a_checkpoint_sees_and_plays_as_it_did(file, game):
    positions, released = [game.initial()], results_of(FIRST.name)
    while legal := game.legal_actions(positions[-1]):
        positions.append(game.play(positions[-1], legal[len(positions) ** 2 % 7 % len(legal)]))
    states = game.to_states(positions[: -1 : max(len(positions) // 8, 1)])
    stored = released[f"{game.name} checkpoint_values"]
    expected = {key.removesuffix(" simulations"): values for key, values in stored.items()}
    assert_holds(values_of(FIRST / file, game, states, (0, 24)), expected, file)
    seen = me.make_agent(FIRST / file, game).features(me.load_suite(game, "test").states[::20])
    assert digest(seen) == released[f"{game.name} network_inputs"]["features"]


@pytest.mark.parametrize(
    ("path", "run"),
    [*((run, run) for run in RUNS[2:]), (SECOND / "own_network.safetensors", RUNS[3])],
    ids=lambda path: path.name,
)
def test_a_run_plays_as_it_did_and_keeps_its_config(path, run):
    config, released = load_config(run), results_of(run.parent.name)
    game = config.load_game()
    start = game.initial()
    states = game.to_states([start, game.play(start, 0), game.play(start, 2)])
    assert_holds(values_of(path, game, states, (0, 16)), released[run.name], run.name)
    assert_holds(config.to_dict() | {"format": 1}, released[f"{run.name} config"], run.name)


@pytest.mark.parametrize("run", RUNS, ids=lambda path: path.name)
def test_a_stopped_run_resumes(tmp_path, short_books, run):
    folder = shutil.copytree(run, tmp_path / "run")
    before, began = (folder / "metrics.jsonl").read_text(), load_config(folder)
    result = train(load_config(folder, {"network.module": module_of(run)}, resume=True))
    assert result.finished
    assert (folder / "metrics.jsonl").read_text().startswith(before)
    stopped, resumed = result.metrics[len(before.splitlines()) - 1 :][:2]
    assert stopped["env_steps"] < resumed["env_steps"] <= result.metrics[-1]["env_steps"]
    assert result.config.to_dict() == began.to_dict()
    agent = me.make_agent(result, began.load_game(), network=module_of(run))
    assert agent.checkpoint.cost["env_steps"] == began.steps


def test_configs_open():
    lam = load_config(FIRST / "config.toml")
    assert lam.load_game() == me.load_game("lam_waladach", max_rounds=3, opening="first_round")
    assert (lam.steps, lam.seed, lam.network.width) == (5000, 7, 32)
    assert lam.learner.learning_rate == 0.002
    wari = load_config(FIRST / "french_wari_config.toml")
    assert (wari.load_game(), wari.minutes, wari.init) == (
        me.load_game("french_wari"),
        2,
        "pretrained",
    )
    assert (wari.self_play.simulations, wari.report.times) == (20, 12)


@pytest.mark.parametrize("file", ["record.json", "french_wari_record.json"])
def test_a_record_opens_whole(file):
    record, stored = me.load_record(FIRST / file), json.loads((FIRST / file).read_text())
    assert record.game.is_over(record.positions()[-1])
    del stored["format"]
    assert_holds(record.to_dict(), stored, file)


def test_a_dataset_holds_todays_margins():
    with np.load(SECOND / "dataset.npz") as stored:
        game = me.load_game(str(stored["game"]), **json.loads(str(stored["options"])))
        np.testing.assert_array_equal(me.solve_batch(game, stored["states"]), stored["margins"])


@pytest.mark.parametrize("folder", ["seeds", "trials"])
def test_results_give_the_grades_that_they_did(folder):
    for key, grades in results_of(THIRD.name)[folder].items():
        book, split = key.split()
        found = me.compare(THIRD / folder, book=book, split=split).grades
        assert {name: method.grade for name, method in found.items()} == grades


def test_every_curve_is_drawn():
    figure = plot_runs([*RUNS, THIRD])
    assert sum(len(axes.get_legend().texts) for axes in figure.axes) >= len(RUNS) + 3


def test_a_log_of_replies_to_older_prompts_is_refused_and_kept(tmp_path):
    log = shutil.copy(THIRD / "replies.jsonl", tmp_path / "log")
    with pytest.raises(me.FileError, match="prompt_version is 1, not 2"):
        text.as_agent(pytest.fail, "french_wari", name="always b", log=log)
    assert log.read_bytes() == (THIRD / "replies.jsonl").read_bytes()


def test_a_finished_run_without_a_result_is_compared():
    (method,) = me.compare(THIRD / "finished_run").grades.values()
    assert method.grade == pytest.approx(results_of(THIRD.name)["finished_run grade"], abs=0.3)
