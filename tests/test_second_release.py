"""What the second release added to the promises: its files open, and its grades do not move.

It also called itself 0.1.0. Run as a script under it, this file writes `data/release2`.
"""

import functools
import json
import pickle
import shutil

import gymnasium
import numpy as np
import pytest

import mancala_env as me
from mancala_training import load_config, train
from test_release import (
    FORMAT_1,
    assert_holds,
    assert_parameters_remain,
    digest,
    flags,
    parameters,
    public_names,
    some_legal,
)

pytestmark = pytest.mark.usefixtures("bare_reports")

STORED = FORMAT_1.with_name("release2")
GAMES = ["french_wari", "lam_waladach", "kalah"]
LADDER = ["random", "greedy", "alphabeta:depth=6", "mcts:simulations=200", "perfect"]
COMMANDS = [
    "train",
    "plot",
    "grade",
    "evaluate",
    "tournament",
    "solve",
    "dataset",
    "play",
    "replay",
]
OWN_NETWORK = "released_networks.Twins"
SMALL_BOARD = {"holes_per_row": 4, "counters_per_hole": 2}
REGRADED = 40

_TINY = {"width": 8, "blocks": 1, "pattern_width": 0}
_SHARED = {
    "steps": 640,
    "device": "cpu",
    "precision": "float32",
    "self_play.games": 16,
    "learner": {"batch_size": 32, "buffer_size": 100},
    "report": {"times": 4, "games": 2, "openings": 0, "keep": 1},
}
RUNS = {
    "alphazero_run": {"game": "french_wari", "algorithm": "alphazero", "network": _TINY},
    "own_network_run": {"game": "french_wari", "network": {"module": OWN_NETWORK}},
    "lookahead_run": {
        "game": "french_wari",
        "options": {"holes_per_row": 3},
        "network": _TINY | {"lookahead": 32},
    },
}


@functools.cache
def released():
    return json.loads((STORED / "results.json").read_text())


def values_of(path, run):
    """What a checkpoint thinks of the first positions of a game, with and without search."""
    game = me.load_game(RUNS[run]["game"], **RUNS[run].get("options", {}))
    start = game.initial()
    states = game.to_states([start, game.play(start, 0), game.play(start, 2)])
    found = {}
    for simulations in (0, 16):
        network = RUNS[run]["network"].get("module")
        agent = me.make_agent(path, game, simulations=simulations, network=network)
        found[f"{simulations}"] = agent.action_values(states).clip(min=-2).astype(float).tolist()
    return found | {"policy": agent.policy(states).astype(float).tolist()}


def books(name):
    found = {split: me.load_openings(name, split) for split in ("validation", "test")}
    return {
        split: [book.digest, digest(book.margins, book.seats, book.owed), book.baselines]
        for split, book in found.items()
    }


def made_on_first_use(name):
    game = me.load_game(name, **SMALL_BOARD)
    suite, data = me.load_suite(game), me.make_dataset(game, 200, seed=1)
    return {
        "books": books(game),
        "suite": digest(suite.states, suite.margins),
        "dataset": digest(data.states, data.margins),
    }


def as_marks(held):
    return "".join("01"[each] for each in held.tolist())


def objects_to_pickle():
    games = [me.load_game(name) for name in GAMES] + [me.load_game("kalah", **SMALL_BOARD)]
    settings = {"opponent": [*LADDER[:2], "alphabeta:depth=2"], "opening_moves": 2}
    envs = {
        "aec": me.make("french_wari", opening_moves=2),
        "batch": me.make_batch("french_wari", 3, opening_moves=2),
        "gymnasium": gymnasium.make("mancala/FrenchWari-v0", **settings),
        "vector": gymnasium.make_vec("mancala/LamWaladach-v0", 3, max_rounds=1, **settings),
    }
    for env in envs.values():
        env.reset(seed=4)
    return {"games": games, "position": games[1].initial(), **envs}


def played_on(objects):
    """What the environments of `objects_to_pickle` show in their next games."""
    aec, batch, single, vector = (objects[name] for name in ("aec", "batch", "gymnasium", "vector"))
    seen = []
    for turn in range(60):
        if aec.last()[2]:
            aec.reset()
        aec.step(some_legal(aec.last()[0]["action_mask"], turn))
        step = batch.step(some_legal(batch.game.observe(batch.states)[1], turn))
        *alone, _ = single.step(some_legal(single.action_masks(), turn))
        if alone[2]:
            single.reset()
        *several, _ = vector.step(some_legal(vector.action_masks(), turn))
        seen += [aec.position.to_row(), step.observation, step.rewards, *alone, *several]
    return digest(*seen)


@pytest.mark.parametrize("run", RUNS)
def test_a_run_plays_as_it_did_and_resumes(tmp_path, run):
    assert_holds(values_of(STORED / run, run), released()[run], run)
    folder = shutil.copytree(STORED / run, tmp_path / "run")
    before, began = (folder / "metrics.jsonl").read_text(), load_config(folder).to_dict()
    module = {"network.module": OWN_NETWORK} if "module" in RUNS[run]["network"] else {}
    result = train(load_config(folder, module, resume=True))
    assert result.finished
    assert (folder / "metrics.jsonl").read_text().startswith(before)
    assert result.metrics[-1]["env_steps"] == 640
    assert result.config.to_dict() == began
    assert_holds(began, released()[f"{run} config"], run)


def test_a_checkpoint_of_a_users_network_opens():
    found = values_of(STORED / "own_network.safetensors", "own_network_run")
    assert_holds(found, released()["own_network_run"], "own_network")


def test_a_dataset_is_made_again_from_its_seed(tmp_path):
    me.make_dataset(me.load_game("lam_waladach", max_rounds=1), 100, 2).save(tmp_path / "new.npz")
    with np.load(STORED / "dataset.npz") as stored, np.load(tmp_path / "new.npz") as new:
        for key in stored:
            np.testing.assert_array_equal(new[key], stored[key], key, strict=True)


@pytest.mark.parametrize("name", GAMES)
def test_the_books_and_their_grades_have_not_moved(name):
    assert_holds(books(name), released()[f"{name} books"], name)
    for agent, held in released()[f"{name} held"].items():
        assert as_marks(me.grade(agent, name, limit=REGRADED).held) == held[:REGRADED], agent


@pytest.mark.parametrize("name", ["french_wari", "kalah"])
def test_other_boards_get_the_same_solved_positions(name):
    assert_holds(made_on_first_use(name), released()[f"{name} small board"], name)


def test_pickles_load_and_play_on():
    objects, fresh = pickle.loads((STORED / "objects.pickle").read_bytes()), objects_to_pickle()
    assert (objects["games"], objects["position"]) == (fresh["games"], fresh["position"])
    assert played_on(objects) == played_on(fresh) == released()["played on"]


def test_every_name_parameter_and_flag_remains():
    assert_parameters_remain(released())
    for command in COMMANDS:
        assert set(released()[f"mancala {command}"]) <= set(flags(command)), command


def store():
    table = {f"name {name}": parameters(value) for name, value in public_names().items()}
    table |= {f"mancala {command}": flags(command) for command in COMMANDS}
    for run, values in RUNS.items():
        config = load_config(values, _SHARED, out=STORED / run)
        train(config, callback=lambda row: row["env_steps"] < 320)
        shutil.rmtree(STORED / run / "tensorboard")
        for name in ("curve.png", ".lock"):
            (STORED / run / name).unlink(missing_ok=True)
        table |= {run: values_of(STORED / run, run), f"{run} config": config.to_dict()}
    own = me.make_agent(STORED / "own_network_run", "french_wari", network=OWN_NETWORK)
    own.save(STORED / "own_network.safetensors")
    me.make_dataset(me.load_game("lam_waladach", max_rounds=1), 100, 2).save(STORED / "dataset.npz")
    (STORED / "objects.pickle").write_bytes(pickle.dumps(objects_to_pickle()))
    table["played on"] = played_on(objects_to_pickle())
    for name in GAMES:
        table[f"{name} books"] = books(name)
        table[f"{name} held"] = {agent: as_marks(me.grade(agent, name).held) for agent in LADDER}
    table |= {f"{name} small board": made_on_first_use(name) for name in ("french_wari", "kalah")}
    lines = ",\n".join(json.dumps({key: table[key]})[1:-1] for key in table)
    (STORED / "results.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    store()
