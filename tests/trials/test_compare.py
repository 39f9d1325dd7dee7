"""Comparisons over seeds: what is pooled, what is said, and what is written."""

import csv
import json
import shutil
import sys

import numpy as np
import pytest

import mancala_env as me
from made_up_results import made_up, marks, saved
from mancala_cli.app import main
from mancala_env.evaluation.intervals import score_interval
from mancala_env.trials.intervals import difference_over_seeds, grade_over_seeds, student_quantile
from mancala_env.trials.result import Board
from support import DATA, ROOT

ON_STEPS = {"budget": {"steps": 2_000_000}, "track": "steps"}
ON_MINUTES = {"budget": {"minutes": 3.0}, "track": "minutes"}
BY_TRAINER = {
    "spent": dict(made_up().spent) | {"steps_leave_out_search": True},
    "config": {"format": 2, "algorithm": "minimax", "simulations": 32},
}
ODD_NAME = "=<b>$x_$|[a]\\&%\x1b\n"


def run(folder, name, chance=0.3, seeds=range(3), **changes):
    """Save some seeds of a method in a new folder under `folder`."""
    own = folder / str(len(list(folder.iterdir())))
    for seed in seeds:
        saved(own, made_up(name, seed, chance, **changes))
    return own


def command(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["mancala", "compare", *map(str, words)])
    with pytest.raises(SystemExit) as caught:
        main()
    return caught.value.code


def test_students_quantile_agrees_with_the_tables():
    found = [student_quantile(freedom) for freedom in (1, 2, 4, 9, 120)]
    assert found == pytest.approx([12.706, 4.303, 2.776, 2.262, 1.980], abs=0.001)


def test_seeds_that_agree_leave_the_interval_over_openings():
    held = np.arange(500) % 4 == 0
    expected = 100 * np.array(score_interval(held.astype(float)))
    assert grade_over_seeds(np.array([held] * 3)) == pytest.approx(expected)


def test_pairing_finds_a_small_gain_that_every_seed_has():
    worse, better = (np.array([np.arange(1000) < held] * 3) for held in (500, 520))
    assert grade_over_seeds(better)[0] < 50
    assert difference_over_seeds(better, worse)[0] > 0


@pytest.mark.parametrize(("seeds", "others"), [(3, 3), (5, 5), (2, 10)])
def test_intervals_cover_both_seeds_and_openings(seeds, others):
    """Either part alone would miss far more often, and a needlessly wide one never."""
    rng, false, missed, simulations = np.random.default_rng(0), 0, 0, 600
    for _ in range(simulations):
        shared, *own = rng.choice([-0.17, 0.17], (3, 100))
        first, second = (
            rng.random((count, 100)) < 0.5 + shared + bias + rng.normal(0, 0.05, (count, 1))
            for count, bias in zip((seeds, others), own, strict=True)
        )
        low, high = difference_over_seeds(first, second)
        false += not low <= 0 <= high
        low, high = grade_over_seeds(second)
        missed += not low <= 50 <= high
    assert 0 < false / simulations <= 0.06
    assert 0 < missed / simulations <= 0.06


@pytest.mark.parametrize("book", ["unseen", "openings"])
@pytest.mark.parametrize("split", ["validation", "test"])
def test_a_grade_is_the_mean_of_its_seeds(tmp_path, book, split):
    run(tmp_path, "mine", seeds=(10, 2))
    mine = me.compare(tmp_path, book=book, split=split).grades["mine"]
    each = [made_up("mine", seed).books[book][split].grade for seed in (2, 10)]
    assert (mine.grade, mine.seeds, mine.track) == (pytest.approx(np.mean(each)), (2, 10), None)
    assert mine.interval[0] < mine.grade < mine.interval[1]


def test_a_difference_has_a_direction(tmp_path):
    for name, chance in {"weak": 0.2, "strong": 0.6, "also weak": 0.2}.items():
        run(tmp_path, name, chance)
    table = me.compare([tmp_path])
    up, down = table.difference("strong", "weak"), table.difference("weak", "strong")
    assert next(iter(table.grades)) == "strong"
    assert (up.verdict, up.tie, up.caution) == ("higher", False, None)
    assert (down.verdict, down.tie, down.difference) == ("lower", False, -up.difference)
    assert down.interval == pytest.approx((-up.interval[1], -up.interval[0]))
    assert table.difference("weak", "also weak").verdict == "tie"
    assert "200 validation positions of the unseen book" in table._repr_html_()
    with pytest.raises(me.InvalidArgumentError, match="Did you mean 'strong'"):
        table.difference("strung", "weak")


def test_one_seed_gets_no_verdict_however_far_ahead(tmp_path):
    run(tmp_path, "lucky", 1.0, seeds=[0])
    run(tmp_path, "other", 0.01)
    table = me.compare([tmp_path])
    found = table.difference("lucky", "other")
    assert (found.tie, found.verdict, found.interval) == (True, "none", (-100, 100))
    assert table.grades["lucky"].interval == (0, 100)
    assert "gives no interval or verdict: lucky." in repr(table)


def test_copies_reruns_and_links_count_once(tmp_path):
    own = run(tmp_path, "mine")
    alone = me.compare([own]).grades["mine"]
    shutil.copytree(own, tmp_path / "copy")
    run(tmp_path, "mine", seeds=[0], move_seconds=0.5)
    (own / "loop").symlink_to(tmp_path)
    mine = me.compare([tmp_path, own, own / "seed-1/result.json"]).grades["mine"]
    assert (mine.seeds, mine.interval) == ((0, 1, 2), alone.interval)


def other_books(**changes):
    books = made_up().model_dump()["books"]
    books["unseen"]["validation"] = marks([True] * 200, "another")
    return {"books": books | changes}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"seeds": [0], "chance": 0.9}, "both are seed 0"),
        ({"budget": {"steps": 999}}, r"budgets differ \(1,000 steps and 999 steps"),
        (other_books(), "different unseen books"),
        (other_books(unseen=None), "different unseen books"),
    ],
)
@pytest.mark.parametrize("labelled", [False, True])
def test_what_differs_is_not_pooled(tmp_path, changes, cause, labelled):
    folders = run(tmp_path, "mine"), run(tmp_path, "mine", **{"seeds": [7]} | changes)
    with pytest.raises(me.InvalidArgumentError, match=cause) as caught:
        me.compare({"label": folders} if labelled else folders)
    assert all(str(folder) in str(caught.value) for folder in folders)


def test_a_config_may_hold_its_seed(tmp_path):
    for seed in (0, 1):
        run(tmp_path, "mine", seeds=[seed], config={"seed": seed, "env": {"seed": seed}})
    assert me.compare([tmp_path]).grades["mine"].seeds == (0, 1)


def test_a_label_pools_configs_that_differ_and_the_table_names_the_keys(tmp_path, mancala):
    for seed in (0, 1):
        run(
            tmp_path, "mine", seeds=[seed], config={"run": f"try-{seed}", "env": {"seed": 7 + seed}}
        )
    with pytest.raises(me.InvalidArgumentError, match=r"run was 'try-0' and is now 'try-1'.*label"):
        me.compare(tmp_path)
    table = me.compare({"both": tmp_path})
    assert table.grades["both"].seeds == (0, 1)
    assert "configs differ in run, env.seed: both." in str(table)
    assert mancala("compare both=.")[1] == f"{table}\n"


@pytest.mark.parametrize("suffix", ["csv", "md", "tex", "html", "json", "svg"])
def test_every_form_shows_crashed_seeds_and_the_baselines(tmp_path, suffix):
    own = run(tmp_path, "mine")
    (own / "seed-3").mkdir()
    for name, game, seed in [("mine", "oware", 4), ("hopeless", "oware", 0), ("other", "kalah", 0)]:
        about = {"format": 1, "name": name, "game": game, "options": {}, "seed": seed, "config": {}}
        (folder := tmp_path / name / f"seed-{seed}").mkdir(parents=True)
        (folder / "trial.json").write_text(json.dumps(about | {"budget": {"steps": 1000}}))
    table = me.compare(tmp_path)
    table.save(tmp_path / f"saved.{suffix}")
    for text in (str(table), (tmp_path / f"saved.{suffix}").read_text(encoding="utf-8")):
        for words in ("(3 of 5 seeds)", "(0 of 1 seeds)", "random", "greedy", "alphabeta"):
            assert words in text
        assert "no track" not in text
    assert "No result at Kalah: other (0 of 1 seeds)" in str(table)


def test_a_curve_without_search_is_labelled_so():
    figure = me.compare(DATA / "releases/91ddfe2/seeds").plot()
    intervals, curves = figure.axes
    assert intervals.get_yticklabels()[0].get_text() == "tiny, simulations=4"
    assert "simulations=0 (without search)" in curves.get_legend().texts[0].get_text()


def test_labels_split_and_join_names(tmp_path):
    slow, fast = (run(tmp_path, "mine", config={"rate": rate}) for rate in (1, 2))
    more = run(tmp_path, "renamed", seeds=[3], config={"rate": 2})
    grades = me.compare({"slow": slow, "fast": [fast, more]}).grades
    assert {name: len(found.seeds) for name, found in grades.items()} == {"slow": 3, "fast": 4}


@pytest.mark.parametrize(
    ("mine", "theirs", "caution"),
    [
        (ON_STEPS, {}, "budgets differ"),
        (ON_STEPS, ON_STEPS | {"track": None, "off_track": "it overspent"}, "tracks differ"),
        (ON_STEPS, ON_STEPS | {"processor": "Other"}, None),
        (ON_MINUTES, ON_MINUTES | {"processor": "Other"}, "processors differ"),
        (ON_MINUTES, ON_MINUTES, None),
        ({}, BY_TRAINER, "budgets differ"),
    ],
)
def test_unequal_terms_are_marked(tmp_path, mine, theirs, caution):
    table = me.compare([run(tmp_path, "mine", **mine), run(tmp_path, "theirs", **theirs)])
    assert table.difference("mine", "theirs").caution == caution
    assert (f"({caution})" in repr(table)) == bool(caution)


def test_a_row_says_what_is_odd_about_its_seeds(tmp_path):
    run(tmp_path, "mine", seeds=[0], **ON_MINUTES)
    odd = {"track": None, "off_track": "it overspent", "processor": "Other", "observation": None}
    own = run(tmp_path, "mine", seeds=[1], **ON_MINUTES | odd)
    (own / "seed-2").mkdir()
    table = me.compare([tmp_path])
    assert table.grades["mine"].track is None
    for words in ("it overspent (seed 1)", "different processors", "observations", "2 of 3 seeds"):
        assert words in repr(table)


def test_shipped_rows_stand_beside_their_own_track_and_book(tmp_path, ship):
    (shipped := tmp_path / "shipped").mkdir()
    ship(shipped)
    run(shipped, "dqn", **ON_STEPS)
    run(shipped, "alphazero", **ON_MINUTES)
    table = me.compare(run(tmp_path, "dqn", 0.9, **ON_STEPS))
    assert list(table.grades) == ["dqn", "baseline/dqn"]
    assert not table.difference("dqn", "baseline/dqn").tie
    with pytest.raises(me.InvalidArgumentError, match="only beside results that met their track"):
        me.compare(run(tmp_path, "short")).difference("short", "baseline/dqn")
    older = me.compare(run(tmp_path, "older", **ON_STEPS | other_books()))
    assert list(older.grades) == ["older"]
    assert "Shipped results are left out" in repr(older)


def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys, wari, ship):
    monkeypatch.chdir(tmp_path)
    ship(tmp_path / "shipped")
    for folder, name in (("results", "my-ppo"), ("shipped", "dqn")):
        saved(tmp_path / folder, made_up(name, game=Board.of(wari), **ON_STEPS))
    page = (ROOT / "docs/comparing.md").read_text(encoding="utf-8")
    exec(page.split("```py\n")[1].split("```")[0], {"me": me})
    assert "(0,) steps" in capsys.readouterr().out


def test_a_board_with_no_unseen_book_uses_the_other(tmp_path):
    table = me.compare(run(tmp_path, "mine", **other_books(unseen=None)))
    assert table.grades["mine"].book == "openings"
    assert "has no unseen book" in repr(table)


def test_each_game_and_board_has_a_table(tmp_path):
    small = me.load_game("kalah", holes_per_row=4)
    run(tmp_path, "unregistered")
    run(tmp_path, "usual", game=Board.of(me.load_game("kalah")))
    run(tmp_path, "small", game=Board.of(small))
    assert repr(me.compare(tmp_path)).count("mean grades on") == 3
    for game, name in (("Oware", "unregistered"), ("kalah", "usual"), (small, "small")):
        assert list(me.compare(tmp_path, game).grades) == [name]
    with pytest.raises(me.InvalidArgumentError, match="usual has no mean, since it has no result"):
        me.compare(tmp_path).difference("usual", "small")
    with pytest.raises(me.InvalidArgumentError, match="No result is of 'french_wari'"):
        me.compare(tmp_path, "french_wari")


def test_nothing_to_compare_is_an_error(tmp_path):
    wrong = {"no such folder": tmp_path / "x", "no trial and no run": tmp_path, "nothing to": []}
    wrong |= {"has no folders": {"a": []}, "must be text": [3], "kept for": {"baseline/a": "x"}}
    for cause, folders in wrong.items():
        with pytest.raises(me.MancalaError, match=cause):
            me.compare(folders)


def test_the_command_writes_every_output_and_names_stay_text(tmp_path, monkeypatch, capsys):
    (results := tmp_path / "results").mkdir()
    run(results, ODD_NAME, 0.6)
    run(results, "_other", seeds=[0], **ON_MINUTES)
    names = {"--table": "t.csv t.md t.tex", "--plot": "t.svg", "--report": "t.html"}
    outputs = [w for key, own in names.items() for n in own.split() for w in (key, tmp_path / n)]
    assert not command(monkeypatch, results, *outputs)
    spelled = "=<b>$x_$|[a]\\&%\\x1b\\n"
    assert f"\n{spelled} " in capsys.readouterr().out
    text = {path.suffix: path.read_text() for path in tmp_path.glob("t.*")}
    first, second, *_ = csv.DictReader(text[".csv"].splitlines())
    assert (first["method"], second["low"]) == (f"'{spelled}", "")
    assert r"| =&lt;b&gt;\$x\_\$\|\[a\]\\&amp;%\\x1b\\n " in text[".md"]
    assert (
        r"=\textless{}b\textgreater{}\$x\_\$\textbar{}{[}a{]}\textbackslash{}\&\%" in text[".tex"]
    )
    assert "<b>" not in text[".html"] + text[".svg"]
    for suffix in (".md", ".tex", ".html"):
        assert all(words in text[suffix] for words in ("budgets differ", "no interval or verdict"))

    assert not command(monkeypatch, results, "--json", *outputs[:6])  # Its own files it replaces.
    (game,) = json.loads(capsys.readouterr().out)["games"]
    assert game["grades"][0]["name"] == ODD_NAME
    assert game["grades"][0]["grade"] == pytest.approx(float(first["grade"]), abs=0.001)
    assert game["differences"][0]["verdict"] == "none"


def test_a_slip_overwrites_nothing(tmp_path, monkeypatch, capsys):
    own = run(tmp_path, "mine")
    (paper := tmp_path / "paper.tex").write_text("\\documentclass{article}")
    assert command(monkeypatch, own, "--report", tmp_path / "r.html", "--table", paper) == 2
    assert command(monkeypatch, own, "--table", tmp_path / "t.xlsx") == 2
    assert ".csv or .md or .tex" in capsys.readouterr().err
    with pytest.raises(me.FileError, match="would overwrite"):
        me.compare(own).save(own / "seed-0/result.json")
    for _ in range(2):
        me.compare(own).save(tmp_path / "t.json")
    assert paper.read_text() == "\\documentclass{article}"
    assert not (tmp_path / "r.html").exists()
