"""A trial's budget, clock, curve, result and track."""

import json
import sys
import time
import types

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

import mancala_env as me
from mancala_env.trials import clock
from mancala_env.trials.result import read_result
from support import SMALL, Planner, contents, first_legal

pytestmark = pytest.mark.usefixtures("short_books")


@pytest.fixture
def wait(monkeypatch):
    """Time stands still, but for what this adds to the clock's and the processor's."""
    now = np.zeros(2)
    stopwatch = clock._uncompiled()
    monkeypatch.setattr(stopwatch, "_source", lambda: clock.Times(*now.tolist()))
    monkeypatch.setattr(stopwatch, "_origin", clock.Times(0.0, 0.0))
    return lambda seconds, processor=0: np.add(now, (seconds, processor), out=now)


@pytest.fixture
def new_trial(tmp_path):
    def made(name="mine", game="lam_waladach", **settings):
        budget = {} if settings.keys() & {"track", "steps", "minutes"} else {"steps": 100}
        return me.Trial(name, game, out=tmp_path, **budget, **settings)

    return made


@pytest.fixture
def agent(lam):
    return first_legal(lam)


def step(trial, steps=1):
    start = trial.game.initial()
    action = trial.game.legal_actions(start)[0]
    trial.game.play_batch(trial.game.to_states([start] * steps), [action] * steps)


def curve(trial):
    return list(map(json.loads, (trial.folder / "metrics.jsonl").read_text().splitlines()))


def finished(trial, agent):
    trial.finish(agent)
    return read_result(trial.folder / "result.json")


def test_a_loop_leaves_a_curve_and_a_result_and_prints_only_validation(new_trial, agent, capsys):
    with new_trial(seed=3, config={"rate": np.float32(0.5)}) as trial:
        while not trial.spent:
            step(trial, 3)
            trial.report(agent)
        result = finished(trial, agent)
    assert (trial.steps, trial.progress) == (102, 1)
    assert (result.name, result.seed, result.config) == ("mine", 3, {"rate": 0.5})
    assert (result.budget.steps, result.spent.steps, result.observation) == (100, 102, "counts")
    assert (result.track, result.off_track) == (None, None)
    for book in ("unseen", "openings"):
        for split in ("validation", "test"):
            marks = result.books[book][split]
            alone = me.grade(agent, agent.game, split, book=book, limit=len(marks.held))
            assert (marks.held == alone.held).all()
            assert marks.book_digest == alone.book.digest
    rows, grade = curve(trial), me.grade(agent).grade
    assert [row["env_steps"] for row in rows] == [3, 12, 21, 30, 42, 51, 60, 72, 81, 90, 102]
    assert {(row["grade_book"], row["grade"]) for row in rows} == {("unseen", grade)}
    assert result.curve.steps == [row["env_steps"] for row in rows]
    printed = capsys.readouterr().out
    assert f"{grade:.1f} on the unseen book" in printed
    assert "track" not in printed
    assert "test" not in printed.replace(str(trial.folder), "")


def test_the_clock_starts_at_the_first_step_and_stops_for_compiling_and_reports(new_trial, wait):
    def slow(seen, masks):
        with global_compiler_lock:
            wait(100)
        wait(100, 100)
        return masks.argmax(1)

    trial = new_trial(minutes=1)
    wait(50)
    step(trial)
    wait(6, 3)
    with global_compiler_lock, global_compiler_lock:
        wait(100, 100)
    trial.report(me.as_agent(slow, trial.game, batched=True))
    assert (trial.seconds, trial.progress, trial.spent) == (6, 0.1, False)
    wait(14, 57)  # Four threads.
    assert (trial.seconds, trial.spent) == (60, True)
    spent = finished(trial, "random").spent
    wait(100)
    assert (spent.seconds, spent.processor_seconds, trial.seconds) == (20, 60, 60)


@pytest.mark.parametrize(
    ("steps", "player", "fault"),
    [
        (2_040_000, first_legal, None),
        (200_000, first_legal, None),
        (199_000, first_legal, "trained through a plain game"),
        (2_050_000, first_legal, "it spent 102.5% of its budget"),
        (1, Planner, "observation alone"),
        (1, lambda game: "alphabeta:depth=1", "observation alone"),
    ],
)
def test_the_steps_track(new_trial, steps, player, fault):
    trial = new_trial(track="steps")
    trial._meter.count(steps)
    result = finished(trial, player(trial.game))
    assert result.track == (None if fault else "steps")
    assert (fault or "") in (result.off_track or "")
    assert result.spent.steps == trial.steps == steps


def test_a_policy_that_plays_moves_of_its_own_is_off_the_steps_track(new_trial):
    def peek(seen, masks):
        step(trial)
        return masks.argmax(1)

    trial = new_trial(steps=2_000_000)
    step(trial)
    result = finished(trial, me.as_agent(peek, trial.game, batched=True))
    assert "observation alone" in result.off_track


@pytest.mark.parametrize(
    ("times", "move", "fault"),
    [
        ((183, 183), 0.0019, None),
        ((184, 1), 0, "102.2% of its budget"),
        ((100, 184), 0, "102.2% of its budget"),
        ((99, 99), 0.0021, "a move took 2.10 ms"),
    ],
)
def test_the_minutes_track(new_trial, wait, times, move, fault):
    def policy(seen, masks):
        wait(0, move * len(masks))
        return masks.argmax(1)

    trial = new_trial(track="minutes")
    step(trial)
    wait(*times)
    result = finished(trial, me.as_agent(policy, trial.game, batched=True))
    assert result.track == (None if fault else "minutes")
    assert (fault or "") in (result.off_track or "")
    assert result.move_seconds == pytest.approx(move)


@pytest.mark.parametrize(("track", "met"), [("steps", "steps"), ("minutes", None)])
def test_a_gpu_matters_only_to_minutes(new_trial, agent, wait, monkeypatch, track, met):
    device = types.SimpleNamespace(device_kind="TPU v4")
    jax = types.SimpleNamespace(default_backend=lambda: "tpu", devices=lambda: [device])
    monkeypatch.setitem(sys.modules, "jax", jax)
    trial = new_trial(track=track)
    trial._meter.count(2_000_000)
    wait(180, 180)
    result = finished(trial, agent)
    assert (result.track, result.accelerator) == (met, "TPU v4")


def test_perfect_is_on_no_track(new_trial, wait):
    trial = new_trial(track="minutes")
    step(trial)
    wait(180, 180)
    result = finished(trial, "perfect")
    assert (result.books["unseen"]["test"].grade, result.track) == (100, None)


def test_a_board_without_an_unseen_book_uses_the_other(new_trial, capsys):
    trial = new_trial(game=SMALL)
    step(trial)
    result = finished(trial, "greedy")
    assert (result.books["unseen"], result.curve.book) == (None, "openings")
    assert "has no unseen book" in capsys.readouterr().out


def test_a_trial_that_raises_leaves_its_curve_and_can_be_run_again(new_trial, agent):
    trial = new_trial()
    step(trial, 50)
    trial.report(agent)
    with pytest.raises(ZeroDivisionError), trial:
        raise ZeroDivisionError
    assert [row["env_steps"] for row in curve(trial)] == [50]
    assert not (trial.folder / "result.json").exists()
    with pytest.raises(me.TrainingError, match="has ended"):
        trial.finish(agent)

    again = new_trial()
    step(again, 7)
    with pytest.raises(me.InvalidArgumentError, match="not an agent"):
        again.finish(len)
    assert finished(again, agent).curve.steps == [7]


def test_two_live_trials_share_no_folder_and_a_result_is_never_overwritten(new_trial, agent):
    first = new_trial()
    step(first)
    first.report(agent)
    kept = contents(first.folder)
    with pytest.raises(me.TrainingError, match="Another trial is running"):
        new_trial()
    assert contents(first.folder) == kept
    first.finish(agent)
    kept = contents(first.folder)
    with pytest.raises(me.FileError, match="never overwritten"):
        new_trial()
    assert contents(first.folder) == kept


def no_space(_):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize("failure", ["argument", "disk"])
def test_finish_can_be_called_again_after_the_block(new_trial, agent, monkeypatch, capsys, failure):
    with pytest.raises(me.MancalaError), new_trial() as trial, monkeypatch.context() as full:  # noqa: PT012
        step(trial, 100)
        full.setattr("os.fsync", no_space)
        trial.finish(len if failure == "argument" else agent)
    assert "Call its finish(agent) again" in capsys.readouterr().err
    step(trial, 5)
    assert trial.finish(agent) == me.grade(agent).grade
    assert read_result(trial.folder / "result.json").spent.steps == 100
    with pytest.raises(me.TrainingError, match="has ended"):
        trial.finish(agent)


def test_a_curve_that_cannot_be_written_ends_nothing(new_trial, agent, monkeypatch, capsys):
    trial = new_trial()
    step(trial, 10)
    with monkeypatch.context() as full:
        full.setattr("os.fsync", no_space)
        assert (trial.report(agent), trial.report(agent)) == (me.grade(agent).grade, None)
    assert "No space left" in capsys.readouterr().err
    step(trial, 90)
    assert finished(trial, agent).curve.steps == [10, 100]


def test_a_starved_run_gets_a_caution(new_trial, agent, wait, capsys, tmp_path):
    for name, processor in {"mine": 34, "other": 180}.items():
        step(trial := new_trial(name, track="minutes"))
        wait(180, processor)
        trial.finish(agent)
    table = me.compare(tmp_path)
    assert table.difference("mine", "other").caution == "a core was shared"
    for text in (capsys.readouterr().out, str(table)):
        assert "the core was probably shared" in text


def test_an_agent_that_cannot_meet_the_track_is_told_at_the_first_report(new_trial, capsys):
    trial = new_trial(track="steps")
    step(trial)
    trial.report(Planner(trial.game))
    assert "will be on no track" in capsys.readouterr().err


def test_a_checkpoint_does_not_search_a_budget_of_steps(new_trial, tiny_run):
    with pytest.raises(me.InvalidArgumentError, match="could not be counted"):
        me.make_agent(tiny_run, new_trial(game="french_wari").game)
    assert me.make_agent(tiny_run, new_trial("timed", "french_wari", minutes=1).game).simulations


def test_a_number_of_rounds_is_refused_and_not_dropped(new_trial):
    with pytest.raises(me.InvalidArgumentError, match="Leave out max_rounds"):
        new_trial(game=me.load_game("lam_waladach", max_rounds=3))


def test_stepping_some_other_game_is_an_error(new_trial, agent, wait, capsys):
    with new_trial() as trial:
        with pytest.raises(me.TrainingError, match="No step has been made"):
            trial.finish(agent)
        with pytest.raises(me.TrainingError, match="No step has been made"):  # noqa: PT012
            for _ in range(200):
                assert not trial.spent
                wait(1)
    assert "has no result" in capsys.readouterr().err


def test_a_name_is_text_and_each_has_its_own_folder(new_trial, agent, tmp_path, capsys):
    names = ["a-b", "A-b", "a/b", "../..", "/tmp", ".", "nul", "模型", "é" * 200, "[b]\x1b[2J\n"]
    trials = [new_trial(name) for name in names]
    assert len({str(trial.folder).lower() for trial in trials}) == len(names)
    assert {trial.folder.resolve().parents[2] for trial in trials} == {tmp_path.resolve()}
    step(trials[-1])
    assert finished(trials[-1], agent).name == names[-1]
    assert capsys.readouterr().out.startswith(r"[b]\x1b[2J\n at ")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "exactly one budget"),
        ({"track": "steps", "steps": 5}, "exactly one budget"),
        ({"track": "step"}, "Did you mean 'steps'"),
        ({"steps": 0}, "steps must be"),
        ({"minutes": float("nan")}, "minutes must be"),
        ({"minutes": "3"}, "minutes must be"),
        ({"steps": 5, "seed": -1}, "seed must be"),
        ({"steps": 5, "config": {"net": object()}}, "config.net"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, settings, message):
    with pytest.raises(me.InvalidArgumentError, match=message):
        me.Trial("mine", "french_wari", out=tmp_path, **settings)
    assert not list(tmp_path.iterdir())


def test_a_terminal_shows_a_bar(new_trial, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = ""
    with new_trial("[bold]mine") as trial:
        step(trial, 25)
        for _ in range(600):
            if "[bold]mine at lam_waladach, seed 0  25%" in (
                shown := shown + capsys.readouterr().err
            ):
                return
            time.sleep(0.1)
    pytest.fail(shown)
