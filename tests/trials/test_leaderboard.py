"""The leaderboard's page, and the results that it is made from."""

import re
import runpy

import pytest

import mancala_env as me
from made_up_results import made_up, saved
from mancala_env.trials import result
from mancala_env.trials.runs import find_runs
from support import ROOT

COMMAND = str(ROOT / "benchmarks/leaderboard.py")


def test_the_page_is_current():
    """If not, run benchmarks/leaderboard.py."""
    command = runpy.run_path(COMMAND)
    assert command["page"](find_runs(result.SHIPPED)) == command["PAGE"].read_text("utf-8")


def test_shipped_results_are_on_a_track_and_on_todays_books():
    for found in (run.result for run in find_runs(result.SHIPPED)):
        assert found.track, found.name
        assert found.books["unseen"]
        for book, splits in found.books.items():
            for split, marks in (splits or {}).items():
                today = me.load_openings(found.game.load(), split, book=book)
                assert marks.book_digest == today.digest


def test_the_steps_track_has_four_methods_on_every_standard_task():
    runs = [run.path for run in find_runs(result.SHIPPED) if run.result.track == "steps"]
    scores = me.compare(runs).scores()
    for name in ("ppo", "dqn", "ppo-one-hot", "dqn-one-hot"):
        assert scores[name].shape == (5, len(me.standard_tasks()))


def test_a_row_is_added_only_with_five_seeds_on_a_track(tmp_path, monkeypatch):
    monkeypatch.setattr(result, "SHIPPED", tmp_path / "shipped")
    (page := tmp_path / "page.md").write_text("<!-- tables -->\n<!-- end of tables -->\nMore.")
    add = runpy.run_path(COMMAND)["main"]
    add.__globals__["PAGE"] = page
    on_track = {"budget": {"steps": 2_000_000}, "track": "steps", "off_track": None}
    for seed in range(5):
        saved(result.SHIPPED, made_up("old", seed, 0.5, **on_track))
    saved(tmp_path / "short", made_up("short"))
    with pytest.raises(SystemExit, match="on no track"):
        add([tmp_path / "short"])
    for seed in range(5):
        saved(tmp_path / "new/a", made_up("sure", seed, 1.0, **on_track))
        saved(tmp_path / "new/b", made_up("hopeless", seed, 0.0, **on_track))
        if seed == 3:
            with pytest.raises(SystemExit, match="needs 5 seeds"):
                add([tmp_path / "new"])
            assert len(find_runs(result.SHIPPED)) == 5
    add([tmp_path / "new"])
    assert len(find_runs(result.SHIPPED)) == 15
    text = re.sub(" +", " ", page.read_text())
    assert "| sure | 100.0 | 98.1 to 100.0 | 100.0 |" in text
    assert text.endswith("| higher |\n\n<!-- end of tables -->\nMore.")


def test_the_minutes_track_has_both_algorithms_beside_a_search_in_equal_time():
    runs = [run.path for run in find_runs(result.SHIPPED) if run.result.track == "minutes"]
    table = me.compare(runs, split="test")
    assert len(table.games) == len(me.standard_tasks())
    assert table.grades["minimax"].track == "minutes"
    assert table.grades["alphazero"].track == "minutes"
    for standings in (table.overview, *table.games):
        grades = standings.baselines
        assert grades["alphabeta within 2 ms"] > grades["alphabeta:depth=6"]
