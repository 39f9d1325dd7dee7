"""Training in one process: learning, the run folder, and resuming."""

import errno
import json
import os
import shutil

import numpy as np
import pytest
import tomli_w
import torch

import mancala_env as me
from mancala_env.answers.book import Book
from mancala_env.answers.sets import Suite
from mancala_env.networks.model import Model
from mancala_env.networks.network import Network
from mancala_env.rules import packing
from mancala_training import load_config, train
from mancala_training.algorithms.minimax import Minimax
from mancala_training.replay import ReplayBuffer, Samples
from mancala_training.self_play import Rounds
from mancala_training.snapshot import load_snapshot
from support import DATA, ROOT, TINY_RUN, ignorant, share_kept

pytestmark = pytest.mark.usefixtures("no_picture")


def tiny(folder, **changes):
    return load_config(TINY_RUN, changes, out=folder)


def weights(run):
    network = me.make_agent(run, "french_wari").network
    return torch.nn.utils.parameters_to_vector(network.parameters())


def stop_after(reports):
    seen = []
    return lambda metrics: seen.append(metrics) or len(seen) < reports


@pytest.mark.parametrize(("name", "floor"), [("french_wari", 0.82), ("lam_waladach", 0.72)])
@pytest.mark.slow
def test_a_short_run_learns(tmp_path, name, floor):
    """Greedy keeps the outcome in 71% and 60% of these positions."""
    changes = {"learner.batch_size": 512, "self_play.simulations": 12}
    changes |= {"network.width": 64, "network.pattern_width": 8}
    result = train(
        load_config(name, changes, steps=40_000, out=tmp_path, report=TINY_RUN["report"])
    )
    agent = me.make_agent(result, me.load_game(name).single_round(), simulations=0)
    assert share_kept(agent, name) > floor


def test_only_the_reports_consult_the_solver_and_nothing_is_learned_from_them(
    tmp_path, monkeypatch, wari, short_books
):
    graded = train(
        load_config(TINY_RUN, {"report": {"openings": 20, "times": 2}}, out=tmp_path / "graded")
    )
    part, whole = graded.metrics
    expected = me.grade(graded)
    assert (whole["grade"], whole["grade_low"], whole["grade_high"]) == (
        expected.grade,
        *expected.interval,
    )
    assert (part["grade_positions"], whole["grade_positions"]) == (20, 30)
    # Every question to a solver, and so every table, goes through this.
    monkeypatch.setattr("mancala_env.solver.solve.Solver._work", lambda *_: pytest.fail("Solved."))
    monkeypatch.setattr("mancala_training.reporter.has_suite", lambda _: False)
    unwatched = train(tiny(tmp_path / "unwatched", report={"times": 1}))
    assert not {"grade", "keeps_outcome"} & unwatched.metrics[-1].keys()
    assert torch.equal(weights(graded), weights(unwatched))
    assert me.make_agent(unwatched, wari).act(wari.initial()) in range(6)


@pytest.mark.parametrize(
    ("captured", "drop_endings", "dropped"), [(19, 0.0, 0), (19, 0.4, 0.4), (19, 1, 1), (18, 1, 0)]
)
def test_endings_are_dropped_as_often_as_asked(wari, captured, drop_endings, dropped):
    changes = {"games": 400, "simulations": 0, "drop_endings": drop_endings}
    config = load_config(TINY_RUN, self_play=changes)
    spec, left = config.spec(), 24 - captured
    rounds = Rounds(spec, config.self_play, np.random.default_rng(0))
    # The only move captures nothing, and leaves ten counters or twelve.
    ending = me.Position((1, 0, 0, 0, 0, 0, 2 * left - 1, 0, 0, 0, 0, 0), (captured, captured), 0)
    rounds.packed = packing.pack(wari.rules, wari.to_states([ending] * 400))
    model = Model(spec, ignorant(wari, 0).network)
    with model.searching():
        Minimax(spec, config.self_play).play(model, rounds)
    begun_again = packing.unpack(wari.rules, rounds.packed)[:, 12] == 0
    assert begun_again.mean() == pytest.approx(dropped, rel=0.2)


def test_reports_read_validation_and_never_test(tmp_path, monkeypatch, short_books):
    read = set()
    for kind in (Book, Suite):

        def spy(self, name):
            if name == "states":
                read.add((type(self), self.split))
            return object.__getattribute__(self, name)

        monkeypatch.setattr(kind, "__getattribute__", spy)
    train(tiny(tmp_path, steps=16, **{"report.openings": 2}))
    assert read == {(Book, "validation"), (Suite, "validation")}


def test_lam_waladach_trains_on_every_split():
    config = load_config("lam_waladach")
    games = Rounds(config.spec(), config.self_play, np.random.default_rng(0)).packed
    assert set(games[:, 6]) == set(range(1, 12))


@pytest.mark.parametrize("algorithm", ["minimax", "alphazero"])
@pytest.mark.parametrize("dealt", [0, 0.3, 1])
def test_a_share_of_rounds_start_dealt(wari, algorithm, dealt):
    config = load_config(wari.name, {"self_play.dealt": dealt}, algorithm=algorithm)
    rounds = Rounds(config.spec(), config.self_play, np.random.default_rng(0))
    first = rounds.packed.copy()
    rounds.restart(np.ones(len(rounds), bool))
    holes = packing.unpack(wari.rules, np.concatenate([first, rounds.packed]))[:, :12]
    uneven = holes[(holes != 4).any(axis=1)]
    assert len(uneven) / len(holes) == pytest.approx(dealt, rel=0.15)
    assert len(np.unique(uneven, axis=0)) == len(uneven)
    assert (holes.sum(axis=1) == 48).all()


@pytest.mark.parametrize(
    "run", ["releases/7f2b2ad/lam_waladach_run", "releases/07f7249/alphazero_run"]
)
def test_a_released_run_deals_no_round_and_draws_what_it_drew(run, tmp_path):
    copy = shutil.copy(DATA / run / "config.toml", tmp_path / "copy.toml")
    stored = load_snapshot(DATA / run / "state.safetensors").config
    for config in (load_config(DATA / run), load_config(copy), stored):
        rng, released = np.random.default_rng(0), np.random.default_rng(0)
        released.random(len(Rounds(config.spec(), config.self_play, rng)))
        assert (config.self_play.dealt, rng.random()) == (0, released.random())


@pytest.mark.parametrize("name", ["french_wari", "lam_waladach"])
def test_a_shipped_checkpoint_was_made_by_its_config(name):
    made_by = me.make_agent("pretrained", name).checkpoint.config
    assert load_config(ROOT / f"configs/{name}_pretrained.toml") == load_config(made_by)


def test_what_a_run_folder_holds(tiny_run):
    folder = tiny_run.folder
    rows = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    assert rows == tiny_run.metrics
    assert len(rows) >= 10
    for cost in ("env_steps", "simulator_calls", "network_evals", "updates", "seconds"):
        assert (np.diff([0] + [row[cost] for row in rows]) > 0).all()
    assert rows[-1]["env_steps"] == 320
    assert load_config(folder).to_dict() == tiny_run.config.to_dict()
    kept = sorted((folder / "checkpoints").iterdir())
    assert len(kept) == 3
    assert kept[-1].read_bytes()[-1000:] == tiny_run.checkpoint.read_bytes()[-1000:]
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert b"keeps_outcome" in next((folder / "tensorboard").iterdir()).read_bytes()
    assert me.make_agent(folder, "french_wari").checkpoint.cost["updates"] == rows[-1]["updates"]


def test_a_stopped_and_resumed_run_ends_with_the_same_weights(tiny_run, tmp_path):
    config = tiny(tmp_path, resume=True)
    assert not train(config, stop_after(2)).finished
    assert not train(config, stop_after(3)).finished
    result = train(config)
    assert result.finished
    assert torch.equal(weights(result), weights(tiny_run))
    assert train(config).metrics == result.metrics


def test_bfloat16_computes_in_it_stores_float32_and_resumes_exactly(tmp_path, monkeypatch):
    computed_in, forward = set(), Network.forward
    monkeypatch.setattr(
        Network, "forward", lambda net, x: computed_in.add(x.dtype) or forward(net, x)
    )
    changes = {"report.times": 2, "precision": "float32", "seed": 1}
    # Rounding must not choose the positions, or the two runs would learn from different ones.
    changes |= {"self_play.random_moves": 1, "self_play.simulations": 0}
    exact = weights(train(tiny(tmp_path / "exact", **changes)))
    assert computed_in == {torch.float32}
    changes["precision"] = "bfloat16"
    whole = weights(train(tiny(tmp_path / "whole", **changes)))
    assert torch.bfloat16 in computed_in
    assert not whole.equal(whole.bfloat16().float())
    assert 0 < (whole - exact).abs().mean() < 0.1 * exact.abs().mean()
    config = tiny(tmp_path / "stopped", resume=True, **changes)
    assert not train(config, stop_after(1)).finished
    assert weights(train(config)).equal(whole)


def test_another_seed_gives_other_weights(tiny_run, tmp_path):
    assert not torch.equal(weights(train(tiny(tmp_path, seed=1))), weights(tiny_run))


def test_a_budget_in_minutes_counts_the_time_before_a_resume(tmp_path):
    config = tiny(tmp_path, minutes=0.005, resume=True)
    before = train(config, stop_after(3)).metrics
    after = train(config).metrics
    assert after[: len(before)] == before
    assert after[-2]["seconds"] < 0.3 <= after[-1]["seconds"]


def test_a_full_disk_keeps_the_last_good_state(tiny_run, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(me.FileError, match="No space left"):
        train(tiny(tmp_path), lambda metrics: monkeypatch.setattr(os, "fsync", full))
    monkeypatch.undo()
    assert not list(tmp_path.rglob("*.partial"))
    assert torch.equal(weights(train(tiny(tmp_path, resume=True))), weights(tiny_run))


def test_a_nan_loss_stops_the_run_and_keeps_the_checkpoint(tmp_path, monkeypatch):
    def poison(metrics):
        loss = "torch.nn.functional.cross_entropy"
        monkeypatch.setattr(loss, lambda logits, target: logits.sum() * torch.nan)

    with pytest.raises(me.TrainingError, match="NaN"):
        train(tiny(tmp_path), poison)
    assert weights(tmp_path).isfinite().all()


def test_a_run_is_never_overwritten(tiny_run):
    before = tiny_run.checkpoint.read_bytes()
    with pytest.raises(me.TrainingError, match="resume=True"):
        train(tiny(tiny_run.folder))
    with pytest.raises(me.TrainingError, match="seed was 0 and is now 5"):
        train(tiny(tiny_run.folder, seed=5, resume=True))
    assert tiny_run.checkpoint.read_bytes() == before


def test_an_edited_config_cannot_change_a_saved_run(tmp_path):
    train(tiny(tmp_path), stop_after(1))
    file = tmp_path / "config.toml"
    file.write_text(file.read_text().replace("games = 16", "games = 2"))
    with pytest.raises(me.TrainingError, match="games was 16 and is now 2"):
        train(load_config(tmp_path, resume=True))


def test_a_users_own_config_toml_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "# Mine.\n" + load_config(TINY_RUN, steps=16).to_toml()
    (tmp_path / "config.toml").write_text(text)
    assert train(load_config("config.toml")).folder.name == "french_wari-1"
    with pytest.raises(me.TrainingError, match="would overwrite"):
        train(load_config("config.toml", resume=True, out="."))
    assert (tmp_path / "config.toml").read_text() == text


def test_resuming_does_not_erase_the_budget(tmp_path):
    train(tiny(tmp_path), stop_after(1))
    assert train(tiny(tmp_path, steps=1, resume=True)).finished
    assert load_config(tmp_path).steps == 320
    no_budget = {key: value for key, value in TINY_RUN.items() if key != "steps"}
    assert train(load_config(no_budget, out=tmp_path, resume=True)).metrics[-1]["env_steps"] == 320


def test_two_runs_cannot_share_a_folder(tmp_path):
    def intrude(metrics):
        with pytest.raises(me.TrainingError, match=r"Another run is writing.*delete .*\.lock"):
            train(tiny(tmp_path, resume=True))
        return False

    assert not train(tiny(tmp_path), intrude).finished


def test_default_folders_are_numbered_and_found_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (train(load_config(TINY_RUN, seed=s, steps=16)).folder for s in (0, 1))
    assert [first.name, second.name] == ["french_wari-1", "french_wari-2"]
    assert train(load_config(TINY_RUN, steps=32, resume=True)).folder == first


def test_a_run_is_found_by_what_was_given_whatever_the_defaults_are_now(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = [{}, {"learner.reuse": 2}, {"seed": 1}, {"algorithm": "alphazero"}]
    begun = [train(load_config(TINY_RUN, given, steps=16)) for given in commands]
    monkeypatch.setitem(Minimax.defaults["learner"], "learning_rate", 0.001)
    for given, run in zip(commands, begun, strict=True):
        resumed = train(load_config(TINY_RUN, given, steps=16, resume=True))
        assert (resumed.folder, resumed.config.learner) == (run.folder, run.config.learner)
    other = load_config(TINY_RUN, {"learner.learning_rate": 0.001}, steps=16, resume=True)
    with pytest.raises(
        me.TrainingError, match=r"nearest is .*french_wari-1, where learner.learning_r"
    ):
        train(other)
    assert len(os.listdir("runs")) == 4


def test_resume_never_starts_a_run_unless_it_is_told_where(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(me.TrainingError, match="No run of french_wari in runs"):
        train(TINY_RUN, resume=True)
    assert not list(tmp_path.iterdir())
    shutil.copytree(DATA / "releases/7f2b2ad/run", "runs/french_wari-1")
    with pytest.raises(me.TrainingError, match=r"nearest is .*french_wari-1, where .*`out`"):
        train("french_wari", resume=True)


def test_every_command_gives_a_run_the_same_grade(mancala, short_books, tmp_path):
    (tmp_path / "tiny.toml").write_text(load_config(TINY_RUN, {"report.openings": 5}).to_toml())
    closing = mancala("train tiny.toml --steps 64")[1]
    run, name = "runs/french_wari-1", "runs/french_wari-1:simulations=32"
    last = json.loads((tmp_path / run / "metrics.jsonl").read_text().splitlines()[-1])
    (graded,) = json.loads(mancala(f"grade {run} --json")[1])["grades"]
    evaluated = json.loads(mancala(f"evaluate {run} --json")[1])["grade"]
    (compared,) = json.loads(mancala("compare runs --json")[1])["games"][0]["grades"]
    assert last["grade"] == graded["grade"] == evaluated["grade"] == compared["grade"] > 0
    assert graded["agent"] == evaluated["agent"] == name
    assert mancala(f"grade {run}")[1] in closing
    assert all(f"\n{baseline}" in closing for baseline in ("random", "greedy", "alphabeta"))
    assert closing.endswith(f"mancala grade {run} --split test\n")
    on_test = me.compare("runs", split="test").grades["minimax"]
    assert on_test.held[0].tolist() == me.grade(run, split="test").held.tolist()
    assert on_test.label == "minimax, simulations=32"


def test_unnamed_runs_are_compared_whatever_their_settings_and_seeds(tmp_path, short_books):
    for name, changes in {"a": {}, "b": {"steps": 32}, "c": {"seed": 1}}.items():
        train(tiny(tmp_path / name, **{"steps": 16, "report.simulations": 0} | changes))
    grades = me.compare(tmp_path).grades
    assert {name: method.seeds for name, method in grades.items()} == {
        "minimax, steps=16": (0, 1),
        "minimax, steps=32": (0,),
    }
    shutil.copytree(tmp_path / "a", tmp_path / "d")
    shutil.copy(ROOT / "checkpoints/french_wari.safetensors", tmp_path / "d/latest.safetensors")
    assert {str(tmp_path / name) for name in "acd"} < me.compare(tmp_path).grades.keys()


def test_a_run_that_goes_on_gets_a_new_result_and_keeps_the_old(tmp_path):
    train(tiny(tmp_path, steps=16))
    first = (tmp_path / "result.json").read_bytes()
    train(tiny(tmp_path, steps=320, resume=True), stop_after(1))
    assert not (tmp_path / "result.json").exists()
    assert (tmp_path / "checkpoints/step-000000000016.json").read_bytes() == first
    train(tiny(tmp_path, resume=True))
    assert json.loads((tmp_path / "result.json").read_text())["spent"]["steps"] == 320


def test_a_setting_changes_only_itself(tmp_path):
    usual = load_config("french_wari")
    whole = {
        "network": usual.network.model_dump(include={"width", "blocks", "pattern_width"}),
        "learner": usual.learner.model_dump(exclude={"replay", "optimiser"}),
        "self_play": usual.self_play.model_dump(exclude={"dealt"}),
    }
    (tmp_path / "config.toml").write_text(
        tomli_w.dumps({"format": 1, "game": "french_wari", **whole})
    )
    assert load_config("french_wari", whole) == load_config(tmp_path / "config.toml") == usual
    for other in ({"input": "one_hot"}, {"module": "nets.Mine"}):
        assert load_config("french_wari", network=other).network.lookahead == 0
        for asked in ({"lookahead": 32}, {"reach": 8}):
            with pytest.raises(me.InvalidArgumentError, match="need the built-in network"):
                load_config("french_wari", network=other | asked)


def test_a_run_without_replay_saves_only_a_batch(tiny_run):
    (shard,) = load_snapshot(tiny_run.folder / "state.safetensors").shards
    assert len(shard.buffer.packed) == tiny_run.config.learner.batch_size


def test_init_starts_from_a_checkpoint_that_resuming_no_longer_needs(tiny_run, tmp_path):
    source = shutil.copy(tiny_run.checkpoint, tmp_path / "start.safetensors")
    changes = {"learner.learning_rate": 1e-9, "network.width": 99}
    config = tiny(tmp_path / "run", init=source, resume=True, **changes)
    train(config, stop_after(1))
    os.remove(source)
    result = train(config)
    assert result.config.network.width == 8
    assert torch.allclose(weights(result), weights(tiny_run), atol=1e-6)


def test_bad_starts_leave_nothing_behind(tiny_run, tmp_path):
    with pytest.raises(me.FileError, match="plays french_wari"):
        train(load_config("lam_waladach", init=tiny_run.checkpoint, out=tmp_path / "run"))
    with pytest.raises(me.FileError, match="Cannot write into"):
        train(tiny(tiny_run.checkpoint / "run"))
    assert not list(tmp_path.iterdir())


def test_the_buffer_keeps_the_newest_in_order():
    def numbered(numbers):
        column = np.array(numbers)[:, None]
        return Samples(column.repeat(8, 1), column.repeat(48, 1), column.repeat(6, 1))

    buffer = ReplayBuffer(5, load_config("french_wari").spec())
    for numbers, kept in [
        (range(3), range(3)),
        (range(3, 7), range(2, 7)),
        (range(20), range(15, 20)),
    ]:
        buffer.add(numbered(numbers))
        np.testing.assert_equal(buffer.contents(), numbered(kept))


@pytest.mark.slow
@pytest.mark.parametrize("counters", [1, 2])
def test_another_board_trains_and_keeps_to_its_board(tmp_path, tiny_run, counters):
    board = {"holes_per_row": 3, "counters_per_hole": counters}
    result = train(tiny(tmp_path / "run", **board), stop_after(1))
    game = result.config.load_game()
    assert me.make_agent(result, game).act(game.initial()) in range(3)
    with pytest.raises(me.TrainingError, match=r"holes_per_row=3.* is now .*holes_per_row=4"):
        train(tiny(result.folder, resume=True, holes_per_row=4))
    with pytest.raises(me.FileError, match=r"not french_wari \(holes_per_row=3"):
        train(tiny(tmp_path / "other", init=tiny_run.checkpoint, **board))
