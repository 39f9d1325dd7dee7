"""A game from outside the package: naming it, editing it, checking it, and its mistakes."""

import copy
import dataclasses
import importlib
import pickle
import subprocess
import sys
from typing import Annotated, NamedTuple

import gymnasium
import numpy as np
import pytest

import mancala_env as me
from flawed_games import Flawed
from mancala_env import sowing
from mancala_env.envs.batch import BatchEnv
from mancala_env.games import GAMES
from mancala_env.rules import registry
from mancala_env.rules.game import pack_position
from mancala_env.solver.solve import Solver, within_reach
from mancala_env.solver.table_cache import load_table
from support import random_game

# Sows one lap, and takes the last hole if it then holds `wanted()`.
CELL = """
from typing import NamedTuple
from mancala_env.sowing import *

class Options(NamedTuple):
    holes_per_row: HolesPerRow
    counters_per_hole: CountersPerHole

class Edited(Options, Rules):
    name, title, summary = "edited", "Edited", ""

    @inlined
    def lap(self, board, hole):
        board, in_hand = lift(board, hole)
        board, landing = drop(board, hole, in_hand)
        emptied, taken = lift(board, landing)
        return Lap(emptied, landing, taken, False) if taken == wanted() else Lap(board, landing, 0, False)

    @inlined
    def next_turn(self, state, due):
        state = give_turn(state, due)
        return state if has_move(self, state) else take_own_sides(state)
"""  # noqa: E501
HELPER = "WANTED = {}\n\ndef wanted():\n    return WANTED\n"


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_USERS", {})


def flawed(mistake):
    return me.load_game(me.register_game(Flawed).name, mistake=mistake)


def run_cell(source, scope=None):
    exec(
        compile(source, "<cell>", "exec"),
        scope := {"__name__": "__main__"} if scope is None else scope,
    )
    return scope


def first_capture(game):
    return game.play(game.initial(), 0).captured[0]


@pytest.mark.slow
def test_oware_passes_the_check_and_plays_by_its_rules(oware):
    me.check_game(oware)

    def after(holes, action):
        position = oware.trace(me.Position(holes, (0, 24 - sum(holes)), 0), action).after
        return position.holes, position.captured[0]

    assert after((8, 0, 0, 0, 0, 0, 0, 1), 0) == ((0, 2, 1, 1, 1, 1, 1, 2), 0)  # Skips its hole.
    assert after((1, 0, 0, 3, 4, 1, 2, 1), 3) == ((1, 0, 0, 0, 5, 0, 0, 1), 5)
    assert after((1, 0, 0, 2, 1, 2, 0, 0), 3) == ((1, 0, 0, 0, 2, 3, 0, 0), 0)  # Would take all.


@pytest.mark.slow
def test_masks_searches_previews_and_the_solver_obey_allows(oware):
    must_feed = me.Position((1, 1, 2, 0, 0, 0, 0, 0), (10, 10), 0)
    states = oware.to_states([must_feed] * 20)
    seen, masks = oware.observe(states, "preview")
    previews = seen[0, oware.observation_slices("preview")["moves"]].reshape(4, -1)
    assert masks[0].tolist() == previews.any(axis=1).tolist() == [0, 0, 1, 0]
    assert oware.legal_actions(must_feed) == [2]
    for name in ("random", "greedy", "alphabeta:depth=3", "mcts:simulations=8"):
        assert set(me.make_agent(name, oware).act_batch(states)) == {2}, name
    margins = Solver(oware, memory_mb=4, table_counters=3).margins(
        pack_position(oware, dataclasses.replace(must_feed, quiet=190))
    )
    assert np.isfinite(margins[0]).tolist() == [False, False, True, False]
    with pytest.raises(me.IllegalActionError, match=r"forbid it\. Legal actions: \[2\]"):
        oware.play(must_feed, 0)
    with pytest.raises(me.InvalidPositionError, match="none that the rules allow"):
        oware.legal_actions(me.Position((1, 1, 1, 0, 0, 0, 0, 0), (10, 11), 0))


def test_it_plays_in_every_environment(oware):
    env = gymnasium.make("mancala/FrenchWari-v0", game=oware, start="dealt", opponent="greedy")
    env.reset(seed=0)
    while not env.step(env.action_masks().argmax())[2]:
        assert env.game == oware
    aec, (positions, actions) = me.make(oware), random_game(oware, 0)
    aec.reset()
    for action in actions:
        aec.step(action)
    assert aec.position == positions[-1]


def test_a_name_in_a_file_imports_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trap.py").write_text("open('imported', 'w')")
    with pytest.raises(me.InvalidArgumentError, match=r"pass py:MODULE\.CLASS"):
        me.Game("py:trap.Game")
    assert not (tmp_path / "imported").exists()


def test_an_edit_in_a_notebook_takes_effect_and_is_never_on_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("MANCALA_CACHE", str(tmp_path))
    scope = run_cell(HELPER.format(5) + CELL)
    assert me.register_game(scope["Edited"]) is scope["Edited"]
    first = me.load_game("edited")
    assert first == me.load_game("Edited") == copy.deepcopy(first)
    run_cell("WANTED = 2", scope)  # Before anything of the first is compiled.
    second = me.load_game("edited")
    me.register_game(run_cell(CELL, scope)["Edited"])
    assert len({first, second, me.load_game("edited"), pickle.loads(pickle.dumps(first))}) == 3
    assert (first_capture(first), first_capture(second)) == (5, 0)
    assert first.trace(first.initial(), 0).captured == 5
    assert me.make(first, counters_per_hole=4).game == first
    assert not list(tmp_path.rglob("*_play*"))


@pytest.mark.slow
def test_an_edit_to_a_helpers_file_takes_effect_in_the_tables(tmp_path, monkeypatch):
    monkeypatch.setenv("MANCALA_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    source = "import edited_helper\n" + CELL.replace("wanted()", "edited_helper.wanted()")
    (tmp_path / "edited_game.py").write_text(source)
    tables = []
    for wanted in (2, 9, 2):
        (tmp_path / "edited_helper.py").write_text(HELPER.format(wanted))
        for module in ("edited_game", "edited_helper"):
            monkeypatch.delitem(sys.modules, module, raising=False)
        importlib.invalidate_caches()
        tables.append(load_table(me.load_game("py:edited_game.Edited", holes_per_row=3), 3, 3))
    assert (tables[0] != tables[1]).any()
    assert (tables[0] == tables[2]).all()
    assert len(list(tmp_path.glob("cache/tables/*/*"))) == 2


def test_a_pickle_carries_the_class_to_another_process(oware, tmp_path):
    me.register_game(run_cell(HELPER.format(5) + CELL)["Edited"])
    code = (
        "import pickle, sys, mancala_env as me; edited, oware = pickle.load(sys.stdin.buffer);"
        "print(edited.rules.lap(edited.rules.initial().board, 0).taken, oware.counters,"
        "me.load_game('edited') == edited)"
    )
    parcel = pickle.dumps((me.load_game("edited"), oware))
    printed = subprocess.check_output([sys.executable, "-c", code], input=parcel, cwd=tmp_path)
    assert printed.split() == [b"5", b"24", b"True"]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("lift(board, hole)", "lfit(board, hole)", 18, "lfit"),
        ("drop(board, hole, in_hand)", "drop(board, hole)", 19, "drop"),
        ("drop(board, hole, in_hand)", "drop(board, hole, counters=in_hand)", 19, "by position"),
        ("taken == wanted()", 'self.holes_per_row == "three"', 21, "a number with text"),
        ("taken == wanted()", 'taken not in ("two", "three")', 21, "a number with text"),
        ("return WANTED", "return open('file')", 4, "open"),
        ("if has_move(self, state) else take_own_sides(state)", "[0]", 23, "must always return"),
    ],
)
def test_a_mistake_that_stops_compiling_gives_its_file_and_line(tmp_path, old, new, line, cause):
    (file := tmp_path / "mine.py").write_text((HELPER.format(2) + CELL).replace(old, new))
    exec(compile(file.read_text(), file, "exec"), scope := {})
    game = me.load_game(me.register_game(scope["Edited"]).name)
    with pytest.raises(me.RulesError, match=cause) as caught:
        first_capture(game)
    assert str(caught.value).startswith(f"{file}, line {line}: ")
    assert len(str(caught.value)) < 700


class Plain(NamedTuple):
    depth: int


class Taken(NamedTuple):
    start: Annotated[int, sowing.Option(range(2), 0)]


@pytest.mark.parametrize(
    ("bases", "members", "cause"),
    [
        ((sowing.Rules,), {}, "NamedTuple"),
        ((Plain, sowing.Rules), {"name": "x"}, "must define title, summary, lap, next_turn"),
        ((GAMES["kalah"],), {}, "one of our games"),
        ((Flawed,), {"name": "French Wari"}, "one of our games"),
        ((Flawed,), {"name": "../up"}, "letters, digits"),
        ((Plain, Flawed), {}, "option depth of Bad needs its values"),
        ((Taken, Flawed), {}, "that name is taken"),
        ((Flawed,), {"width": sowing.Rules.width}, "needs the option holes_per_row"),
        ((Flawed,), {"move_again": lambda *_: True}, "defines move_again.* mean moves_again"),
        ((Flawed,), {"has_store": True}, "defines has_store.* mean has_stores"),
        ((Flawed,), {"width": lambda _: 9}, "3 to 7 holes a row"),
    ],
)
def test_a_class_that_is_no_game_is_refused(bases, members, cause):
    with pytest.raises(me.RulesError, match=cause):
        me.load_game(me.register_game(type("Bad", bases, members)).name)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("loses", "loses counters"),
        ("makes", "makes counters"),
        ("stuck", "leaves a mover with no move"),
        ("divide", r"divide with period=16 at .*flawed_games\.py, line \d+.* from 1 to 15"),
        ("path", "other holes than its `path`"),
        ("python", "when traced, but to .* when compiled"),
        ("score", "depends on the score"),
        ("turn", "must use what give_turn returns"),
    ],
)
@pytest.mark.slow
def test_the_check_names_the_position_and_the_mistake(mistake, cause):
    with pytest.raises(me.RulesError, match=f"In position '[0-9 ]+/.*', action [0-2] .*{cause}"):
        me.check_game(flawed(mistake))


@pytest.mark.slow
def test_the_check_holds_batches_and_the_solver_to_single_moves(monkeypatch):
    me.check_game(flawed("none"))
    margins, step = Solver.margins, BatchEnv.step
    monkeypatch.setattr(Solver, "margins", lambda *given: margins(*given) + 2)
    with pytest.raises(me.RulesError, match="by plain minimax"):
        me.check_game(flawed("none"))
    monkeypatch.setattr(
        BatchEnv,
        "step",
        lambda *given: dataclasses.replace(made := step(*given), observation=-made.observation),
    )
    with pytest.raises(me.RulesError, match="otherwise in a batch"):
        me.check_game(flawed("none"))


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("score", "the score"),
        ("rare_score", "the score"),
        ("mask", "the score"),
        ("quiet", "depends on quiet"),
        ("seat", "which seat"),
        ("makes", "makes counters"),
    ],
)
@pytest.mark.slow
def test_the_solver_refuses_what_it_would_get_wrong(mistake, cause):
    game = flawed(mistake)
    assert not within_reach(game)
    with pytest.raises(me.SolverLimitError, match=cause):
        me.solve(game, game.initial())


@pytest.mark.parametrize("captures", [True, False])
def test_a_boolean_option_reads_as_its_value(captures):
    source = CELL.replace(
        "\n\nclass Edited",
        "\n    captures: Annotated[bool, Option((True, False), True)]\n\nclass Edited",
    )
    source = source.replace("taken == wanted()", "self.captures and taken == 5")
    exec(source, scope := {"Annotated": Annotated})
    game = me.load_game(me.register_game(scope["Edited"]).name, captures=captures)
    start = game.initial()
    assert game.play(start, 0).captured == game.trace(start, 0).after.captured == (5 * captures, 0)
