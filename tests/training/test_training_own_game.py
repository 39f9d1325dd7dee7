"""Training, resuming and plotting a game from outside the package."""

import shutil
import sys
from typing import Annotated, NamedTuple

import cloudpickle
import pytest

import mancala_env as me
from mancala_env import sowing
from mancala_env.rules import registry
from mancala_training import load_config, train
from support import ROOT, TINY_RUN

pytestmark = pytest.mark.slow

OWARE, BOARD = "py:oware.Oware", {"holes_per_row": 4, "counters_per_hole": 3}
TINY = {key: value for key, value in TINY_RUN.items() if key != "game"} | {"steps": 16}


@pytest.fixture(autouse=True)
def unregistered(monkeypatch):
    """Each test begins as a new process does, with Oware there to be imported."""
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(registry, "_USERS", {})


@pytest.fixture
def run(tmp_path, bare_reports):
    folder = train(OWARE, changes=TINY | {"options": BOARD, "out": tmp_path / "run"}).folder
    registry._USERS.clear()
    return folder


@pytest.mark.parametrize("algorithm", ["minimax", "alphazero"])
def test_every_way_to_name_it_gives_one_config(algorithm):
    config = load_config(OWARE, BOARD, algorithm=algorithm)
    game = me.load_game("oware", **BOARD)
    assert config.load_game() == game
    assert config == load_config("Oware", options=BOARD, algorithm=algorithm)
    assert config == load_config(game, algorithm=algorithm)
    assert config == load_config({"game": game, "algorithm": algorithm})
    assert load_config(game, holes_per_row=5).options == BOARD | {"holes_per_row": 5}


def test_a_config_carries_its_game_to_another_process():
    parcel = cloudpickle.dumps(load_config(OWARE, BOARD))
    registry._USERS.clear()
    assert cloudpickle.loads(parcel).spec().actions == 4


def test_options_of_its_own_and_rules_that_have_changed():
    old = me.load_game(OWARE)

    class Options(NamedTuple):
        holes_per_row: sowing.HolesPerRow
        counters_per_hole: sowing.CountersPerHole
        bonus: Annotated[int, sowing.Option(range(3), 0)]

    class Edited(Options, sowing.Rules):
        name, title, summary = "oware", "Edited", ""
        lap, next_turn = (getattr(sys.modules["oware"].Oware, n) for n in ("lap", "next_turn"))

    me.register_game(Edited)
    assert load_config("oware", bonus=2).load_game().options["bonus"] == 2
    with pytest.raises(me.InvalidArgumentError, match="Load it again"):
        load_config(old)


def test_a_run_imports_nothing_and_says_what_to_pass(run, tmp_path, mancala):
    assert "Oware (holes_per_row=4, counters_per_hole=3)" in mancala("plot --out a.png", run)[1]
    edited = shutil.copytree(run, tmp_path / "edited") / "config.toml"
    edited.write_text(edited.read_text().replace('game = "oware"', f'Game = "{OWARE}"'))
    for folder in (run, edited.parent):
        with pytest.raises(me.FileError, match=f"give '{OWARE}' to load_game"):
            train(folder, changes={"resume": True})
    assert "oware" not in registry.game_names()

    resumed = train(run, changes={"resume": True, "game": OWARE, "steps": 32})
    assert [row["env_steps"] for row in resumed.metrics] == [16, 32]
    game = me.load_game("oware", **BOARD)
    assert me.make_agent(resumed, game).act(game.initial()) in range(4)


@pytest.mark.parametrize("algorithm", ["minimax", "alphazero"])
def test_workers_train_it(tmp_path, bare_reports, algorithm):
    settings = {"options": BOARD, "algorithm": algorithm, "workers": 2, "steps": 640}
    result = train(OWARE, changes=TINY | settings | {"out": tmp_path})
    assert (result.finished, result.metrics[-1]["env_steps"]) == (True, 640)
    assert result.metrics[-1]["updates"] > 0


def test_resume_finds_it_among_the_runs(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(run, "runs/oware-1")
    assert train(OWARE, changes=TINY | BOARD | {"resume": True}).folder.name == "oware-1"


def test_a_game_that_the_solver_refuses_is_not_graded(tmp_path):
    changes = TINY | {"mistake": "score", "report": {"games": 2}, "out": tmp_path}
    result = train("py:flawed_games.Flawed", changes=changes)
    assert "grade" not in result.metrics[-1]
    assert "against greedy" in str(result)


def test_it_has_the_same_defaults_as_every_game():
    for algorithm in ("minimax", "alphazero"):
        games = [OWARE, *me.standard_tasks()]
        first, *others = (load_config(game, algorithm=algorithm).to_dict() for game in games)
        for table in ("network", "self_play", "learner"):
            assert all(other[table] == first[table] for other in others)


def test_a_game_that_cannot_be_dealt_trains_from_its_usual_start(tmp_path, bare_reports, oware):
    class Rigid(registry._USERS["oware"]):
        name = "rigid"

        @sowing.inlined
        def can_go_on(self, state):
            usual = sowing.total(sowing.at_least(state.board, 4)) == 12
            return state.quiet + state.captured0 + state.captured1 > 0 or usual

    me.register_game(Rigid)
    changes = TINY
    assert train("rigid", changes=changes, out=tmp_path / "run").config.self_play.dealt == 0
    with pytest.raises(me.InvalidArgumentError, match="dealt start"):
        train("rigid", changes=changes | {"self_play.dealt": 0.5}, out=tmp_path / "asked")
