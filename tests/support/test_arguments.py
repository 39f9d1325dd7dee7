"""Any argument of the public interface, given a value of any wrong type, raises our own error."""

import contextlib
import functools

import gymnasium
import numpy as np
import pytest

import mancala_env as me
import mancala_training
from mancala_env.games import GAMES
from support import DATA

ODD = [None, True, -1, 2.7, "odd\nname", b"odd", [None], {1: 2}, object(), np.int64(3), np.eye(2)]


@functools.cache
def calls():
    """Each call with good values for its positional and keyword arguments."""
    game = me.load_game("french_wari")
    start, stored = game.initial(), DATA / "releases/7f2b2ad"
    states, rng = game.to_states([start]), np.random.default_rng(0)
    learned = me.make_agent(stored / "checkpoint.safetensors", game, simulations=0)
    record, result = me.GameRecord(game, start, (0,)), me.evaluate("random", game, games=2)
    small = me.load_game("french_wari", holes_per_row=4, counters_per_hole=2)
    graded = me.grade("random", small)
    terms = {"start": "dealt", "observation": "counts", "reward": "dense", "illegal": "raise"}
    seat = terms | {"opponent": "random", "seat": "first", "opening_moves": 0}
    match = {"games": 2, "seed": 0, "records": None}

    def with_reset(make, method):
        def call(*args, **keywords):
            env = make()
            env.reset()
            return getattr(env, method)(*args, **keywords)

        return call

    def saved_record(*args):
        me.GameRecord(*args).save("record.json")
        me.load_record("record.json")

    aec, batch = functools.partial(me.make, game), functools.partial(me.make_batch, game, 1)
    single = functools.partial(gymnasium.make, "mancala/FrenchWari-v0", seat="first")
    vector = functools.partial(gymnasium.make_vec, "mancala/FrenchWari-v0", 1, seat="first")
    reset = {"seed": 0, "options": None}
    return {
        "load_game": (me.load_game, ["lam_waladach"], {"max_rounds": 1, "opening": "never"}),
        "Position": (me.Position, [start.holes, (0, 0), 0, 0, 6, 1], {}),
        "from_row": (me.Position.from_row, [start.to_row(), game], {}),
        "from_text": (me.Position.from_text, [start.to_text(), game], {}),
        "holes_of": (start.holes_of, [0], {}),
        "legal_actions": (game.legal_actions, [start], {}),
        "is_over": (game.is_over, [start], {}),
        "play": (game.play, [start, 0], {}),
        "trace": (game.trace, [start, 0], {}),
        "to_states": (game.to_states, [[start]], {}),
        "to_positions": (game.to_positions, [states], {}),
        "play_batch": (game.play_batch, [states, [0]], {}),
        "transition": (game.transition, [states, [0]], {}),
        "register_game": (me.register_game, [GAMES["kalah"]], {}),
        "is_over_batch": (game.is_over_batch, [states], {}),
        "observe": (game.observe, [states, "one_hot"], {}),
        "observation_slices": (game.observation_slices, ["one_hot"], {}),
        "solve": (me.solve, [game, start], {"max_nodes": 10**8}),
        "solve_batch": (me.solve_batch, [game, states], {"max_nodes": 10**8}),
        "solve_match": (me.solve_match, [game, start], {"max_nodes": 10**8}),
        "make": (me.make, [game], terms | {"render_mode": None}),
        "aec.reset": (with_reset(aec, "reset"), [], reset),
        "aec.step": (with_reset(aec, "step"), [0], {}),
        "aec.observe": (with_reset(aec, "observe"), ["player_0"], {}),
        "make_batch": (
            me.make_batch,
            [game, 1],
            terms | {"seed": 0, "opening_moves": 0, "threads": 1},
        ),
        "batch.reset": (with_reset(batch, "reset"), [], {"seed": 0, "states": states}),
        "batch.step": (with_reset(batch, "step"), [[0]], {}),
        "single.reset": (with_reset(lambda: single().unwrapped, "reset"), [], reset),
        "single.step": (with_reset(single, "step"), [0], {}),
        "vector": (vector, [], seat | {"autoreset_mode": "same_step", "render_mode": None}),
        "vector.reset": (with_reset(vector, "reset"), [], reset),
        "vector.step": (with_reset(vector, "step"), [[0]], {}),
        "set_opponent": (with_reset(vector, "set_opponent"), ["random"], {}),
        "make_agent": (me.make_agent, ["alphabeta", game], {"depth": 1, "epsilon": 0, "seed": 0}),
        "make_agent.learned": (
            me.make_agent,
            [stored / "checkpoint.safetensors", game],
            {"simulations": 0, "device": "cpu"},
        ),
        "as_agent": (
            me.as_agent,
            [lambda observation, mask: 0, game],
            {"batched": False, "returns": "actions", "name": "zero", "seed": 0, "epsilon": 0},
        ),
        "act": (learned.act, [start], {}),
        "act_batch": (learned.act_batch, [[start]], {}),
        "choose": (learned.choose, [states, rng], {}),
        "features": (learned.features, [states], {}),
        "policy": (learned.policy, [states], {}),
        "action_values": (learned.action_values, [states], {}),
        "agent.save": (learned.save, ["agent.safetensors"], {}),
        "evaluate": (
            me.evaluate,
            ["random", game, ["random"]],
            match | {"exact": False, "split": "test", "exploit": False, "progress": False},
        ),
        "evaluate.contested": (
            functools.partial(me.evaluate, "random", small, "random", 2),
            [],
            {"openings": "contested", "split": "test", "grade": False},
        ),
        "tournament": (me.tournament, [["greedy"], game], match | {"openings": "random"}),
        "grade": (me.grade, ["random", small, "test", 0], {"records": None, "progress": False}),
        "compare": (graded.compare, [graded], {}),
        "load_openings": (me.load_openings, [game, "test"], {}),
        "exploitability": (
            me.exploitability,
            ["greedy", game],
            {"position": start, "max_positions": 1},
        ),
        "make_dataset": (me.make_dataset, ["lam_waladach", 1, 0], {"progress": False}),
        "dataset.save": (me.make_dataset("lam_waladach", 1).save, ["data.npz"], {}),
        "load_suite": (me.load_suite, [game, "test"], {}),
        "write_report": (me.write_report, [result, "report.html"], {}),
        "GameRecord": (saved_record, [game, start, (0,), ("a", "b"), False], {}),
        "record.save": (record.save, ["record.json"], {}),
        "record.to_html": (record.to_html, ["random"], {}),
        "from_dict": (me.GameRecord.from_dict, [record.to_dict()], {}),
        "load_record": (me.load_record, [stored / "record.json"], {}),
        "load_config": (mancala_training.load_config, [game.name], {"out": "run", "seed": 0}),
        "load_config.changes": (mancala_training.load_config, [game.name, {"seed": 0}], {}),
        "updated": (mancala_training.load_config(game.name).updated, [{"seed": 0}], {}),
    }


def test_a_wrong_type_gives_a_result_or_our_own_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    raw = {}
    for name, (call, args, keywords) in calls().items():
        call(*args, **keywords)
        for place in [*range(len(args)), *keywords]:
            for odd in ODD:
                changed = [odd if index == place else arg for index, arg in enumerate(args)]
                try:
                    with contextlib.suppress(me.MancalaError):
                        call(*changed, **keywords | ({place: odd} if place in keywords else {}))
                except Exception as error:
                    raw.setdefault(f"{name}, argument {place}", f"{odd!r}: {error!r}"[:150])
    assert not raw, "\n".join(map(str, raw.items()))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: me.evaluate("random", "french_wari", records=True), "A path must be .* not True"),
        (lambda: me.evaluate("random", "french_wari", exact="false"), "exact must be true or"),
        (lambda: me.load_record(None), "A path must be .* not None"),
        (
            lambda: me.write_report(me.tournament(["greedy"], "french_wari", 2), "r.html"),
            "must be of type Evaluation, not <Tournament at",
        ),
    ],
)
def test_a_wrong_type_is_named(call, cause):
    with pytest.raises(me.InvalidArgumentError, match=cause):
        call()
