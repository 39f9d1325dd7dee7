"""The leaderboard's page, and the results that it is made from."""

import runpy

import pytest

import mancala_env as me
from made_up_results import made_up, saved
from mancala_env.trials import result, standings
from support import ROOT

COMMAND = str(ROOT / "benchmarks/leaderboard.py")


def test_the_page_is_current():
    """If not, run benchmarks/leaderboard.py."""
    command = runpy.run_path(COMMAND)
    assert command["page"](standings.shipped_results()) == command["PAGE"].read_text("utf-8")


def test_shipped_results_are_on_a_track_and_on_todays_books():
    books = {}
    for _, path, found in standings.shipped_results():
        assert found.track, path
        for book in ("unseen", "openings"):
            for split in ("validation", "test"):
                digest = found.books.marks(book, split).book_digest
                books.setdefault((found.game.name, split, book), set()).add(digest)
    for (game, split, book), digests in books.items():
        assert digests == {me.load_openings(game, split, book=book).digest}


def test_a_row_is_added_only_with_five_seeds_on_a_track(tmp_path, monkeypatch):
    for module in (result, standings):
        monkeypatch.setattr(module, "SHIPPED", tmp_path / "shipped")
    (page := tmp_path / "page.md").write_text("<!-- tables -->\n<!-- end of tables -->\nMore.")
    add = runpy.run_path(COMMAND)["main"]
    add.__globals__["PAGE"] = page
    on_track = {"budget": {"steps": 2_000_000}, "track": "steps", "off_track": None}
    saved(tmp_path / "short", made_up("short"))
    with pytest.raises(SystemExit, match="on no track"):
        add([tmp_path / "short"])
    for seed in range(5):
        saved(tmp_path / "new/a", made_up("sure", seed, 1.0, **on_track))
        saved(tmp_path / "new/b", made_up("hopeless", seed, 0.0, **on_track))
        if seed == 3:
            with pytest.raises(SystemExit, match="needs 5 seeds"):
                add([tmp_path / "new"])
            assert not standings.shipped_results()
    add([tmp_path / "new"])
    assert len(standings.shipped_results()) == 10
    assert "| sure | 100.0 | 98.1 to 100.0 | +100.0 (" in page.read_text()
    assert page.read_text().endswith("| 0.0 | 5 |\n\n<!-- end of tables -->\nMore.")
