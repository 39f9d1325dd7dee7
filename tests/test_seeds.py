"""`mancala train --seeds`, and plots of its runs beside trials."""

import json
import shutil

import pytest

import mancala_env as me
from mancala_cli.plot import plot_runs
from mancala_cli.train import show_seeds
from mancala_env.advice import for_command_line
from mancala_env.trials import judging
from mancala_env.trials.result import read_result
from mancala_training import load_config, seeds, train
from mancala_training.plot import MIXED_STEPS, caveat, lines_of, read_runs
from mancala_training.seeds import parse_seeds, train_seeds
from mancala_training.trainer import Trainer
from support import TINY_RUN

pytestmark = pytest.mark.usefixtures("short_books", "bare_reports")


@pytest.fixture(autouse=True)
def as_the_command():
    with for_command_line():
        yield


def tiny(out, **changes):
    return load_config(TINY_RUN, {"steps": 32, "report.openings": 2} | changes, out=out)


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("text", "expected"), [("3", [3]), ("0-2", [0, 1, 2]), (" 7, 0 - 1,1", [7, 0, 1])]
)
def test_seeds_are_a_number_a_range_or_a_list(text, expected):
    assert parse_seeds(text) == expected


@pytest.mark.parametrize(
    "text", ["", "4-0", "-1", "1,", "one", "1.5", "0-99999999999999", "9" * 30]
)
def test_other_seeds_are_refused(text):
    with pytest.raises(me.InvalidArgumentError, match="seeds"):
        parse_seeds(text)


def test_each_seed_gets_a_run_and_a_result_that_pool(tmp_path, capsys, wari):
    show_seeds(tiny(tmp_path), "0,2", 1, "mine", 4)
    assert "mine, seed 2: validation grade" in capsys.readouterr().out
    first, second = (read_result(tmp_path / f"seed-{seed}/result.json") for seed in (0, 2))
    assert (first.seed, second.seed, load_config(tmp_path / "seed-2").seed) == (0, 2, 2)
    assert me.compare([tmp_path]).grades["mine"].seeds == (0, 2)
    assert (first.config["simulations"], first.config["network"]["width"]) == (4, 8)
    assert (first.budget.steps, first.spent.steps, first.track) == (32, 32, None)
    assert first.spent.steps_leave_out_search
    assert (first.curve.book, first.curve.steps, first.curve.openings) == ("unseen", [16, 32], 2)
    graded = me.grade(f"{tmp_path}/seed-2:simulations=4", wari, book="unseen", limit=30)
    assert second.books.unseen.test.held.tolist() == graded.held.tolist()


def test_resuming_skips_what_is_finished_and_keeps_its_settings(tmp_path):
    (done,) = train_seeds(tiny(tmp_path), [0], 1, "mine", 0)
    train(tiny(tmp_path / "seed-1", seed=1), callback=lambda _: False)
    before = stamps(tmp_path / "seed-0")
    bare = load_config("french_wari", out=tmp_path, resume=True)
    results = train_seeds(bare, [0, 1, 2], 1, None, None)
    assert stamps(tmp_path / "seed-0") == before
    assert results[0] == done
    assert [(r.name, r.config, r.spent.steps) for r in results] == [("mine", done.config, 32)] * 3

    before = stamps(tmp_path)
    for config, name, simulations, cause in [
        (tiny(tmp_path), "mine", 0, "Add --resume"),
        (bare, "other", None, "name was mine and is now other"),
        (bare, None, 8, "simulations was 0 and is now 8"),
        (bare.updated({"steps": 64}), None, None, "budget was 32 steps and is now 64 steps"),
        (bare.updated({"network.width": 9}), None, None, "width was 8 and is now 9"),
    ]:
        with pytest.raises(me.TrainingError, match=cause):
            train_seeds(config, [3, 0], 1, name, simulations)
    assert stamps(tmp_path) == before


def test_a_seed_that_fails_does_not_stop_the_others(tmp_path, capsys):
    (tmp_path / "seed-0").touch()
    with pytest.raises(me.TrainingError, match=r"no result: 0\. .*--resume"):
        train_seeds(tiny(tmp_path, steps=16), [0, 1], 1, None, 0)
    assert "Seed 0 has failed. Cannot write into" in capsys.readouterr().err
    assert read_result(tmp_path / "seed-1/result.json").name == "minimax"


@pytest.mark.parametrize(
    ("changes", "processor_seconds", "why"),
    [
        ({}, 180, None),
        ({}, 360, "200.0% of its budget"),
        ({"init": "pretrained"}, 180, "began from a checkpoint"),
        ({"steps": 2_000_000}, 180, "leave out its searches"),
    ],
)
def test_which_track_a_run_is_on(tmp_path, monkeypatch, tiny_run, changes, processor_seconds, why):
    iterate = Trainer.iterate

    def spend_it_all(trainer, stop):
        iterate(trainer, stop)
        totals = trainer.totals
        totals.seconds, totals.processor_seconds = 180.0, float(processor_seconds)
        totals.env_steps = 2_000_000

    monkeypatch.setattr(Trainer, "iterate", spend_it_all)
    monkeypatch.setattr(judging, "MOVE_SECONDS", float("inf"))
    changes = changes | {"init": tiny_run} if "init" in changes else changes
    config = tiny(tmp_path, **{"report.openings": 0}).updated({"minutes": 3}).updated(changes)
    (result,) = train_seeds(config, [0], 1, None, 0)
    assert result.track == (None if why else "minutes")
    assert why is None or why in result.off_track


@pytest.mark.parametrize(
    ("changes", "jobs", "name", "simulations", "cause"),
    [
        ({"out": None}, 1, None, None, "needs --out"),
        ({}, 0, None, None, "--jobs"),
        ({}, 1, "baseline/mine", None, "kept for the shipped"),
        ({}, 1, None, -1, "--simulations"),
        ({"network.module": "missing.Net"}, 1, None, None, "Cannot import"),
    ],
)
def test_mistakes_are_refused_before_training(tmp_path, changes, jobs, name, simulations, cause):
    with pytest.raises(me.InvalidArgumentError, match=cause):
        train_seeds(tiny(tmp_path).updated(changes), [0, 1], jobs, name, simulations)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_jobs_run_in_processes_of_their_own(tmp_path, monkeypatch, capfd):
    """Grading whole books would take too long, so a file is in the way of each seed."""
    for seed in range(2):
        (tmp_path / f"seed-{seed}").touch()
    monkeypatch.setattr(seeds, "train", lambda _: pytest.fail("It ran in this process."))
    with pytest.raises(me.TrainingError, match="no result: 0, 1"):
        train_seeds(tiny(tmp_path), [0, 1], 2, None, 0)
    assert "seed 1: Seed 1 has failed. Cannot write into" in capfd.readouterr().err


def test_trials_are_plotted_beside_runs(tmp_path, tiny_run, capsys, monkeypatch):
    monkeypatch.setattr("mancala_env.trials.trial.CURVE_OPENINGS", 2)
    for seed, rate in enumerate([1, 1, 2]):
        settings = {"seed": seed, "config": {"seed": seed, "rate": rate}, "out": tmp_path / "all"}
        with me.Trial("$ppo$", "french_wari", steps=10, **settings) as trial:
            trial.game.play(trial.game.initial(), 0)
            trial.report("greedy")
    for seed in range(2):
        shutil.copytree(tiny_run, tmp_path / f"all/seed-{seed}")
    lines = lines_of(read_runs([tmp_path / "all"]))
    assert {label: len(runs) for label, runs in lines.items()} == {
        "trial $ppo$, rate=1": 2,
        "trial $ppo$, rate=2": 1,
        "minimax": 2,
    }
    plot_runs([trial.folder, tiny_run], tmp_path / "a.svg", "env_steps", "grade")
    assert MIXED_STEPS in capsys.readouterr().out
    assert "Two kinds of step" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert not caveat(read_runs([trial.folder]), "env_steps")
    with pytest.raises(me.InvalidArgumentError, match="does not count network_evals"):
        plot_runs([trial.folder], tmp_path / "a.svg", "network_evals", None)
    (trial.folder / "trial.json").write_text(json.dumps({"format": 9}))
    with pytest.raises(me.FileError, match="Upgrade"):
        read_runs([trial.folder])
