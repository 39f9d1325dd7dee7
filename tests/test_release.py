"""What release 0.1.0 promised: its files open, its programs run, and its seeds give its results.

Only the public interface is used. New names, optional parameters, flags and keys pass.
Run as a script under that release, this file prints `data/format1/results.json`.
"""

import contextlib
import functools
import hashlib
import importlib
import inspect
import io
import json
import re
import runpy
import shutil
import sys
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import pettingzoo
import pytest
import torch

import mancala_env as me
import mancala_training
from mancala_env.integrations import preview
from mancala_env.rules.game import Game
from mancala_env.rules.position import Position
from mancala_training import load_config, train

pytestmark = pytest.mark.usefixtures("no_picture")

FORMAT_1 = Path(__file__).parent / "data" / "format1"
OPTIONS = {"french_wari": {}, "lam_waladach": {"max_rounds": 2}}
GYMNASIUM_IDS = {"french_wari": "mancala/FrenchWari-v0", "lam_waladach": "mancala/LamWaladach-v0"}
CHECKPOINTS = {
    "french_wari": FORMAT_1 / "checkpoint.safetensors",
    "lam_waladach": FORMAT_1 / "lam_waladach_checkpoint.safetensors",
}
BASELINES = ["random", "greedy", "alphabeta:depth=3", "mcts:simulations=16", "perfect"]
COMMANDS = ["", "train", "evaluate", "tournament", "solve", "play", "replay"]


def rules(name):
    return me.load_game(name, **OPTIONS[name])


def digest(*arrays):
    """A short text that changes with the type, the shape or any value of `arrays`."""
    summary = hashlib.sha256()
    for array in map(np.asarray, arrays):
        summary.update(f"{array.dtype}{array.shape}".encode())
        summary.update((array.astype("<f8").round(5) + 0.0).tobytes())  # Adding 0 turns -0 into 0.
    return summary.hexdigest()[:16]


def some_legal(masks, turn):
    """A legal action for each row of `masks` that varies with `turn`; 0 where there is none."""
    weights = (np.arange(masks.size).reshape(masks.shape) + 1) * (turn + 3) ** 2 % 101
    return np.argmax(masks * (1 + weights), axis=-1)


def some_states(name):
    """Unfinished states from all through one game."""
    game = rules(name)
    positions = [game.initial()]
    while legal := game.legal_actions(positions[-1]):
        positions.append(game.play(positions[-1], legal[len(positions) ** 2 % 7 % len(legal)]))
    return game.to_states(positions[: -1 : max(len(positions) // 8, 1)])


def aec_games(name):
    found = {}
    for reward in ("outcome", "dense"):
        env, seen = me.make(name, reward=reward, **OPTIONS[name]), []
        for seed in range(3):
            env.reset(seed=seed)
            for agent in env.agent_iter():
                view, paid, over, cut, _ = env.last()
                seen += [view["observation"], view["action_mask"], float(paid), over, cut]
                seen.append(agent == "player_1")
                env.step(None if over else some_legal(view["action_mask"], len(seen)))
        found[reward] = digest(*seen)
    return found


def batch_games(name):
    found = {}
    for reward, opening_moves in [("outcome", 0), ("outcome", 5), ("dense", 0), ("dense", 2)]:
        batch = me.make_batch(rules(name), 37, seed=1, reward=reward, opening_moves=opening_moves)
        step, seen = batch.reset(), []
        for turn in range(80):
            seen += [step.observation, step.action_mask, step.player, step.rewards, batch.states]
            seen += [step.terminated, step.illegal, step.discount, step.final_states]
            step = batch.step(some_legal(step.action_mask, turn))
        found[f"{reward} after {opening_moves}"] = digest(*seen)
    return found


ONE_SEAT = {
    "defaults": {},
    "greedy": {"opponent": "greedy", "seat": "second", "reward": "dense"},
    "alphabeta": {"opponent": "alphabeta:depth=2,epsilon=0.2", "seat": "first"},
    "mcts": {"opponent": "mcts:simulations=8", "seat": "random", "opening_moves": 3},
    "several": {"opponent": ["random", "greedy"], "opening_moves": 2, "reward": "dense"},
}


def gymnasium_games(name):
    found = {}
    for label, settings in ONE_SEAT.items():
        env = gymnasium.make(GYMNASIUM_IDS[name], **settings, **OPTIONS[name])
        (observation, info), seen = env.reset(seed=2), []
        for turn in range(60):
            seen += [observation, info["action_mask"], int(info["seat"]), info["illegal"]]
            observation, paid, over, cut, info = env.step(some_legal(env.action_masks(), turn))
            seen += [observation, float(paid), over, cut]
            if over:
                observation, info = env.reset()
        found[label] = digest(*seen)
    return found


def vector_games(name):
    found = {}
    for label, settings in ONE_SEAT.items():
        for mode in ({}, {"autoreset_mode": "same_step"}):
            envs = gymnasium.make_vec(GYMNASIUM_IDS[name], 5, **settings, **mode, **OPTIONS[name])
            seen = [envs.reset(seed=3)[0]]
            for turn in range(40):
                *step, info = envs.step(some_legal(envs.action_masks(), turn))
                seen += [*step, info["action_mask"], info["seat"], info["illegal"]]
            found[" ".join([label, *mode.values()])] = digest(*seen)
    return found


def matches(name):
    return me.evaluate("greedy:epsilon=0.1", rules(name), BASELINES, 4, 5).to_dict()


def exact_measures(name):
    found = {}
    for agent, split in zip(BASELINES[:4], ["test", "validation"] * 2, strict=True):
        exact = me.evaluate(agent, name, [], exact=True, split=split).to_dict()["exact"]
        found[agent] = exact | {"worst": exact["worst"][:1], "by_counters": [*exact["by_counters"]]}
        del found[agent]["by_holes"]
    return found


def ratings(name):
    return me.tournament(["greedy", "alphabeta:depth=2"], rules(name), 10, 6).to_dict()


def solutions(name):
    suite = me.load_suite(name, "validation")
    return {
        "suite": digest(suite.states, suite.margins),
        "margins": digest(me.solve_batch(rules(name), some_states(name)[-3:])),
        "best reply": me.exploitability("greedy", name).to_dict(),
    }


def checkpoint_values(name):
    states, found = some_states(name), {}
    for simulations in (0, 24):
        agent = me.make_agent(CHECKPOINTS[name], rules(name), simulations=simulations)
        values = agent.action_values(states).clip(min=-2)  # JSON has no infinity.
        found[f"{simulations} simulations"] = values.astype(float).round(6).tolist()
    return found | {"policy": agent.policy(states).astype(float).round(6).tolist()}


def network_inputs(name):
    game, states = rules(name), me.load_suite(name).states[::20]
    return {
        "features": digest(me.make_agent(CHECKPOINTS[name], game).features(states)),
        "previews": digest(preview.preview_moves(game, torch.from_numpy(game.observe(states)[0]))),
    }


RESULTS = [
    aec_games,
    batch_games,
    gymnasium_games,
    vector_games,
    matches,
    exact_measures,
    ratings,
    solutions,
    checkpoint_values,
    network_inputs,
]


@functools.cache
def documented_objects():
    """An object of each public kind, and the members that the release's manual gave it."""
    game = rules("lam_waladach")
    start, batch = game.initial(), me.make_batch(game, 2)
    result = me.evaluate("random", game, "random", 2, exact=True)
    env = me.make(game)
    env.reset()
    return {
        "game": (
            game,
            "name title options num_actions observation_size single_round initial legal_actions "
            "is_over play trace to_states to_positions play_batch is_over_batch observe",
        ),
        "position": (
            start,
            "holes captured player quiet owned round holes_of to_row from_row to_text from_text",
        ),
        "trace": (
            game.trace(start, 4),
            "before action laps endless extra_move passed stalled round_counts opening after",
        ),
        "lap": (game.trace(start, 4).laps[0], "hole counters landing captured holes"),
        "env": (env.unwrapped, "position reset step last observe render close"),
        "batch": (batch, "reset step"),
        "step": (
            batch.reset(),
            "observation action_mask player rewards terminated illegal discount final_states",
        ),
        "one seat": (gymnasium.make(GYMNASIUM_IDS[game.name]).unwrapped, "set_opponent reset step"),
        "vector": (gymnasium.make_vec(GYMNASIUM_IDS[game.name], 2), "set_opponent action_masks"),
        "agent": (
            me.make_agent(CHECKPOINTS[game.name], game),
            "game name rng epsilon choose act act_batch simulations checkpoint features policy "
            "action_values save",
        ),
        "record": (
            me.GameRecord(game, start, ()),
            "game start moves players forfeit positions traces to_dict from_dict save",
        ),
        "evaluation": (result, "agent game seed matches exact exploitability to_dict"),
        "match": (
            result.matches[0],
            "opponent total score interval by_seat forfeits opponent_forfeits per_game",
        ),
        "exact": (result.exact, "suite_version split overall by_counters by_holes illegal worst"),
        "suite": (me.load_suite(game), "game split version states margins positions"),
        "config": (load_config(game.name), "rules updated to_dict to_toml"),
        "preview": (preview.PreviewNetwork(game), "forward as_agent"),
    }


def public_names():
    found = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (me, mancala_training, preview)
        for name in module.__all__
    }
    for label, (owner, members) in documented_objects().items():
        found |= {f"{label}.{name}": getattr(owner, name) for name in members.split()}
    return found


def parameters(value):
    """The name, kind and default of each parameter, if `value` is a function or a class."""
    is_class = inspect.isclass(value) and not issubclass(value, Exception)
    if not (is_class or inspect.isroutine(value)):
        return []
    found = inspect.signature(value.__init__ if value is mancala_training.Config else value)
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in found.parameters.values()
        if not p.name.startswith("_")
    ]


def flags(command):
    printed = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["mancala", *command.split(), "--help"]),
        contextlib.redirect_stdout(printed),
        pytest.raises(SystemExit, match="0"),
    ):
        runpy.run_module("mancala_cli", run_name="__main__")
    return re.findall(r"^  (?:-h, )?(--[a-z-]+)", printed.getvalue(), re.MULTILINE)


@functools.cache
def released():
    return json.loads((FORMAT_1 / "results.json").read_text())


def assert_holds(found, expected, where):
    """`found` must have all that `expected` has. Its dicts may have more keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{where} lacks {key}"
            assert_holds(found[key], value, f"{where}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for index, value in enumerate(expected):
            assert_holds(found[index], value, f"{where}/{index}")
    else:
        near = pytest.approx(expected, abs=1e-4) if isinstance(expected, float) else expected
        assert found == near, where


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize("result", RESULTS)
def test_seeded_results_are_those_of_the_release(result, name):
    key = f"{name} {result.__name__}"
    assert_holds(result(name), released()[key], key)


def test_every_name_and_parameter_remains():
    assert_parameters_remain(released())


def assert_parameters_remain(stored):
    names = public_names()
    for name in (key.removeprefix("name ") for key in stored if key.startswith("name ")):
        before, now = stored[f"name {name}"], parameters(names[name])
        by_name = {parameter[0]: parameter for parameter in now}
        for place, (parameter, kind, default) in enumerate(before):
            where = f"{name}({parameter})"
            if kind.startswith("VAR"):
                assert kind in [other[1] for other in now], where
                continue
            found = by_name[parameter] if kind == "KEYWORD_ONLY" else now[place]
            assert found[1] in (kind, "POSITIONAL_OR_KEYWORD"), where
            assert found[0] == parameter or kind == "POSITIONAL_ONLY", where
            # The default of `owned` may depend on the board. The next test has its value.
            assert default in (None, found[2]) or parameter == "owned", where
        needed = [[p for p in each if p[2] is None and "VAR" not in p[1]] for each in (before, now)]
        assert len(needed[1]) <= len(needed[0]), name


def test_import_paths_ids_and_errors_remain():
    assert (Game, Position) == (me.Game, me.Position)
    assert Position([4] * 12, (0, 0), 0).to_row() == (*[4] * 12, 0, 0, 0, 0, 6, 1)
    assert Game("lam_waladach").options.items() >= {("max_rounds", 100), ("opening", "every_round")}
    for name in OPTIONS:
        assert pettingzoo.make("aec", f"mancala/{name}-v0").possible_agents[1] == "player_1"
    for error in (me.InvalidArgumentError, me.InvalidPositionError, me.IllegalActionError):
        assert {me.MancalaError, ValueError} <= set(error.__mro__)


@pytest.mark.parametrize(
    ("library", "names"),
    [
        ("sb3", "MancalaVecEnv PreviewPolicy"),
        ("rllib", "MancalaMultiAgentEnv PreviewModule"),
        ("tianshou", "make_env"),
        ("torchrl", "make_env"),
    ],
)
def test_every_integration_remains(library, names):
    # Read rather than imported, as the libraries are optional.
    spec = importlib.util.find_spec(f"mancala_env.integrations.{library}")
    (listed,) = re.findall(r"^__all__ = \[(.*?)\]", Path(spec.origin).read_text(), re.M | re.S)
    assert set(names.split()) <= set(re.findall(r"\w+", listed))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_remains(command):
    assert set(released()[f"mancala {command}"]) <= set(flags(command))


def test_a_checkpoint_gives_its_values_at_the_start():
    game = rules("french_wari")
    agent = me.make_agent(CHECKPOINTS[game.name], game, simulations=0)
    expected = json.loads((FORMAT_1 / "checkpoint_values.json").read_text())
    np.testing.assert_allclose(
        agent.action_values(game.to_states([game.initial()]))[0], expected, atol=1e-4
    )


@pytest.mark.parametrize("run", ["run", "lam_waladach_run"])
def test_a_stopped_run_resumes(tmp_path, run):
    folder = shutil.copytree(FORMAT_1 / run, tmp_path / "run")
    before = (folder / "metrics.jsonl").read_text()
    result = train(load_config(folder, resume=True))
    assert result.finished
    assert (folder / "metrics.jsonl").read_text().startswith(before)
    stopped, resumed = result.metrics[len(before.splitlines()) - 1 :][:2]
    assert stopped.keys() <= resumed.keys()
    assert stopped["env_steps"] < resumed["env_steps"] <= result.metrics[-1]["env_steps"] == 320
    assert me.make_agent(result, result.config.rules()).checkpoint.cost["env_steps"] == 320


def test_configs_open():
    lam = load_config(FORMAT_1 / "config.toml")
    assert lam.rules() == me.load_game("lam_waladach", max_rounds=3, opening="first_round")
    assert (lam.steps, lam.seed, lam.network.width) == (5000, 7, 32)
    assert lam.learner.learning_rate == 0.002
    wari = load_config(FORMAT_1 / "french_wari_config.toml")
    assert (wari.rules(), wari.minutes, wari.init) == (rules("french_wari"), 2, "pretrained")
    assert (wari.self_play.simulations, wari.report.times) == (20, 12)


@pytest.mark.parametrize("file", ["record.json", "french_wari_record.json"])
def test_a_record_opens_whole(file):
    record, stored = me.load_record(FORMAT_1 / file), json.loads((FORMAT_1 / file).read_text())
    assert record.game.is_over(record.positions()[-1])
    del stored["format"]
    assert_holds(record.to_dict(), stored, file)


if __name__ == "__main__":
    table = {f"{name} {result.__name__}": result(name) for name in OPTIONS for result in RESULTS}
    table |= {f"name {name}": parameters(value) for name, value in public_names().items()}
    table |= {f"mancala {command}": flags(command) for command in COMMANDS}
    print("{", ",\n".join(json.dumps({key: table[key]})[1:-1] for key in table), "}", sep="\n")
