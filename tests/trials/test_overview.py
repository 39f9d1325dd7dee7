"""One score over several tasks."""

import csv
import json

import numpy as np
import pytest

import mancala_env as me
from made_up_results import made_up, saved
from mancala_env.trials.intervals import difference_over_seeds, over_tasks

CHANCES = {"north": 0.2, "south": 0.4, "west": 0.6}


def add(folder, name, games=CHANCES, seeds=3, lead=0.0, **changes):
    for game in games:
        board = {"name": game, "title": game.title(), "settings": [], "rules_version": 0}
        for seed in range(seeds):
            result = made_up(name, seed, CHANCES[game] + lead, game=board, **changes)
            saved(folder / game / name, result)


@pytest.fixture
def folder(tmp_path):
    add(tmp_path / "results", "weak")
    add(tmp_path / "results", "strong", lead=0.3)
    return tmp_path / "results"


def test_the_mean_leads_and_feeds_rliable(folder):
    table = me.compare(folder)
    scores = table.scores()
    assert list(scores) == list(table.grades) == ["strong", "weak"]
    for at, game in enumerate(CHANCES):
        alone = me.compare(folder, game).grades["weak"]
        assert scores["weak"][:, at] == pytest.approx(100 * alone.held.mean(axis=1))
    weak = table.grades["weak"]
    assert weak.interval[0] < weak.grade == pytest.approx(scores["weak"].mean())
    assert weak.grade < weak.interval[1]
    gap = table.difference("strong", "weak")
    assert gap.difference == pytest.approx(scores["strong"].mean() - weak.grade)
    assert gap.verdict == "higher"
    headings = next(line for line in str(table).splitlines() if "Method" in line).split()
    assert headings == ["Method", "Mean", "95%", "interval", "North", "South", "West"]


@pytest.mark.parametrize("suffix", ["md", "tex", "html", "csv", "json"])
def test_every_saved_form_has_the_mean(folder, suffix):
    table, path = me.compare(folder), folder.with_name(f"table.{suffix}")
    table.save(path)
    text, strong = path.read_text(encoding="utf-8"), table.grades["strong"]
    if suffix == "json":
        assert json.loads(text)["mean"]["grades"][0]["grade"] == strong.grade
    elif suffix == "csv":
        first = next(csv.DictReader(text.splitlines()))
        assert (first["game"], float(first["grade"])) == ("mean", round(strong.grade, 3))
    else:
        assert "{:.1f} to {:.1f}".format(*strong.interval) in text


def test_the_plot_has_the_mean_and_each_task(folder):
    titles = " ".join(
        a.get_title(side) for a in me.compare(folder).plot().axes for side in ("left", "center")
    )
    assert all(word in titles for word in ("mean over 3", "North", "South", "West"))


def test_a_method_that_lacks_a_task_has_no_mean(folder):
    add(folder, "partial", ["north", "west"], lead=0.39)
    table, why = me.compare(folder), "partial has no mean, since it has no result at South"
    assert "partial" not in table.grades | table.scores()
    assert why in " ".join(str(table).split())
    with pytest.raises(me.InvalidArgumentError, match=why):
        table.difference("partial", "weak")


def test_unequal_seeds_have_a_mean_but_make_no_array(folder):
    add(folder, "uneven", ["north", "south"])
    add(folder, "uneven", ["west"], seeds=1)
    table = me.compare(folder)
    assert table.difference("strong", "uneven").verdict == "none"
    with pytest.raises(me.InvalidArgumentError, match="uneven has 1 seeds on one task and 3"):
        table.scores()


def test_a_mean_says_what_it_mixes(tmp_path):
    add(tmp_path, "mine", ["north"])
    books = {"unseen": None, "openings": made_up().books["openings"]}
    add(tmp_path, "mine", ["south"], observation="one_hot", books=books)
    text = " ".join(str(me.compare(tmp_path)).split())
    assert "mix two kinds of book, as there is no unseen book for South" in text
    assert "mixes observations: one_hot and preview" in text


def test_equal_means_are_seldom_called_different():
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(400):
        chances = rng.beta(1, 2, (5, 1, 1, 300)) + rng.normal(0, 0.03, (5, 2, 3, 1))
        tasks = rng.random(chances.shape) < chances
        each = [(100 * (a.mean() - b.mean()), difference_over_seeds(a, b)) for a, b in tasks]
        low, high = over_tasks(each, (-100, 100))
        wrong += not low <= 0 <= high
    assert 0 < wrong <= 0.06 * 400
