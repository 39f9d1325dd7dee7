"""`mancala train --seeds`, and plots of its runs beside trials."""

import json
import shutil
import subprocess
import sys

import psutil
import pytest

import mancala_env as me
from mancala_env.support.advice import for_command_line
from mancala_env.trials import judging
from mancala_env.trials.plots import MIXED_STEPS
from mancala_env.trials.pooling import by_settings
from mancala_env.trials.result import read_result
from mancala_env.trials.runs import find_runs
from mancala_training import load_config, seeds, train
from mancala_training.seeds import parse_seeds, train_seeds
from mancala_training.trainer import Trainer
from support import DATA, TINY_RUN

pytestmark = pytest.mark.usefixtures("short_books", "bare_reports")


@pytest.fixture(autouse=True)
def as_the_command():
    with for_command_line():
        yield


def tiny(out, name=None, simulations=0, **changes):
    changes = {"steps": 32, "report.openings": 2, "report.simulations": simulations} | changes
    return load_config(TINY_RUN, changes, out=out, name=name)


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


def test_each_seed_gets_a_run_and_a_result_that_pool(tmp_path, mancala, wari):
    (tmp_path / "tiny.toml").write_text(tiny(tmp_path).to_toml())
    printed = mancala("train tiny.toml --seeds 0,2 --name mine --simulations 4 --out .")[1]
    assert "mine, seed 2: validation grade" in printed
    first, second = (read_result(tmp_path / f"seed-{seed}/result.json") for seed in (0, 2))
    assert (first.seed, second.seed, load_config(tmp_path / "seed-2").seed) == (0, 2, 2)
    assert me.compare([tmp_path]).grades["mine"].seeds == (0, 2)
    assert (first.config["simulations"], first.config["network"]["width"]) == (4, 8)
    assert (first.budget.steps, first.spent.steps, first.track) == (32, 32, None)
    assert first.spent.steps_leave_out_search
    assert (first.curve.book, first.curve.steps, first.curve.openings) == ("unseen", [16, 32], 2)
    graded = me.grade(f"{tmp_path}/seed-2:simulations=4", split="test")
    assert (second.curve.simulations, second.curve.grades[-1]) == (
        4,
        pytest.approx(second.books["unseen"]["validation"].grade, abs=0.01),
    )
    assert second.books["unseen"]["test"].held.tolist() == graded.held.tolist()


def test_resuming_skips_what_is_finished_and_keeps_its_settings(tmp_path):
    (done,) = train_seeds(tiny(tmp_path, "mine"), [0])
    train(tiny(tmp_path / "seed-1", "mine", seed=1), callback=lambda _: False)
    before = stamps(tmp_path / "seed-0")
    bare = load_config("french_wari", out=tmp_path, resume=True)
    results = train_seeds(bare, [0, 1, 2])
    assert stamps(tmp_path / "seed-0") == before
    assert results[0] == done
    assert [(r.name, r.config, r.spent.steps) for r in results] == [("mine", done.config, 32)] * 3

    before = stamps(tmp_path)
    for config, cause in [
        (tiny(tmp_path, "mine"), "Add --resume"),
        (bare.updated({"name": "other"}), "name was 'mine' and is now 'other'"),
        (bare.updated({"report.simulations": 8}), "simulations was 0 and is now 8"),
        (bare.updated({"steps": 64}), "steps was 32 and is now 64"),
        (bare.updated({"network.width": 9}), "width was 8 and is now 9"),
    ]:
        with pytest.raises(me.TrainingError, match=cause):
            train_seeds(config, [3, 0])
    assert stamps(tmp_path) == before


def test_a_seed_that_fails_does_not_stop_the_others(tmp_path, capsys):
    (tmp_path / "seed-0").touch()
    with pytest.raises(me.TrainingError, match=r"no result: 0\. .*--resume"):
        train_seeds(tiny(tmp_path, steps=16), [0, 1])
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
    (result,) = train_seeds(config, [0])
    assert result.track == (None if why else "minutes")
    assert why is None or why in result.off_track


@pytest.mark.parametrize(
    ("changes", "jobs", "cause"),
    [
        ({"out": None}, 1, "needs --out"),
        ({}, 0, "--jobs"),
        ({"name": "baseline/mine"}, 1, "kept for the shipped"),
        ({"report.simulations": -1}, 1, "simulations"),
        ({"network.module": "missing.Net"}, 1, "Cannot import"),
    ],
)
def test_mistakes_are_refused_before_training(tmp_path, changes, jobs, cause):
    with pytest.raises(me.InvalidArgumentError, match=cause):
        train_seeds(tiny(tmp_path).updated(changes), [0, 1], jobs)
    assert not list(tmp_path.iterdir())


def test_resuming_remembers_the_name_and_the_search_before_any_seed_has_finished(tmp_path):
    train(tiny(tmp_path / "seed-0", "mine", 4), callback=lambda _: False)
    results = train_seeds(load_config("french_wari", out=tmp_path, resume=True), [0, 1])
    assert [(r.name, r.config["simulations"]) for r in results] == [("mine", 4)] * 2


def test_a_releases_seeds_take_another_and_pool_with_it(tmp_path, monkeypatch):
    monkeypatch.undo()  # Theirs are of the whole books.
    out = shutil.copytree(DATA / "releases/91ddfe2/seeds", tmp_path / "seeds")
    for file in out.glob("*/*.toml"):  # As if this key had been added since.
        file.write_text(file.read_text().replace("weight_decay = 0.01\n", ""))
    before = stamps(out)
    train_seeds(load_config("lam_waladach", out=out, resume=True), [0, 1, 2])
    assert before.items() <= stamps(out).items()
    assert me.compare(out).grades["tiny"].seeds == (0, 1, 2)


def test_a_seed_that_diverges_before_its_first_save_is_counted(tmp_path, monkeypatch):
    train_seeds(tiny(tmp_path), [0])
    monkeypatch.setattr("torch.nn.functional.cross_entropy", lambda x, _: x.sum() * float("nan"))
    with pytest.raises(me.TrainingError, match="result: 1"):
        train_seeds(tiny(tmp_path), [1])
    assert "(1 of 2 seeds)" in str(me.compare(tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["child", "parent"])
def test_a_killed_job_is_reported_and_none_outlives_its_parent(tmp_path, victim):
    config = tiny(tmp_path, **{"report.openings": 0, "report.max_seconds": 0.2, "steps": 10**9})
    (tmp_path / "long.toml").write_text(config.to_toml())
    line = "-m mancala_cli train long.toml --seeds 0-1 --jobs 2 --out out"
    with subprocess.Popen(
        [sys.executable, *line.split()], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as command:
        waiting = {"seed 0", "seed 1"}
        while waiting:
            said = next(command.stderr)
            waiting -= {said[:6]} if " moves " in said else set()
        children = psutil.Process(command.pid).children()
        jobs = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
        if victim == "child":
            jobs[0].kill()
            assert any("killed by signal 9" in said for said in command.stderr)
        command.kill()
        assert "Stopped and saved" in command.stderr.read()  # It ends once every job has gone.


@pytest.mark.slow
def test_jobs_run_in_processes_of_their_own(tmp_path, monkeypatch, capfd):
    """Grading whole books would take too long, so a file is in the way of each seed."""
    for seed in range(2):
        (tmp_path / f"seed-{seed}").touch()
    monkeypatch.setattr(seeds, "run", lambda *_, **__: pytest.fail("It ran in this process."))
    with pytest.raises(me.TrainingError, match="no result: 0, 1"):
        train_seeds(tiny(tmp_path), [0, 1], 2)
    assert "seed 1: Seed 1 has failed. Cannot write into" in capfd.readouterr().err


def test_trials_are_plotted_beside_runs(tmp_path, tiny_run, monkeypatch):
    monkeypatch.setattr("mancala_env.trials.trial.CURVE_OPENINGS", 2)
    for seed, rate in enumerate([1, 1, 2]):
        settings = {"seed": seed, "config": {"seed": seed, "rate": rate}, "out": tmp_path / "all"}
        with me.Trial("$ppo$", "french_wari", steps=10, **settings) as trial:
            trial.game.play(trial.game.initial(), 0)
            trial.report("greedy")
    for seed in range(2):
        shutil.copytree(tiny_run, tmp_path / f"all/seed-{seed}")
    lines = by_settings(find_runs(tmp_path / "all"))
    assert {label: len(runs) for label, runs in lines.items()} == {
        "$ppo$, rate=1": 2,
        "$ppo$, rate=2": 1,
        "minimax": 2,
    }
    assert me.plot_runs([trial.folder, tiny_run], "env_steps").get_supxlabel() == MIXED_STEPS
    assert not me.plot_runs(trial.folder, "env_steps").get_supxlabel()
    with pytest.raises(me.InvalidArgumentError, match="does not count network_evals"):
        me.plot_runs(trial.folder, "network_evals")
    (trial.folder / "trial.json").write_text(json.dumps({"format": 9}))
    with pytest.raises(me.FileError, match="Upgrade"):
        me.plot_runs(trial.folder)
