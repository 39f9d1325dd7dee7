"""Fixtures and settings for all tests."""

import gc
import io
import sys

import hypothesis
import pytest
import torch

import mancala_env as me
import mancala_training
from mancala_cli.app import main
from mancala_env.answers import book
from mancala_env.trials import comparison
from support import ROOT, TINY_RUN

# Seeded, and without deadlines, since a first example may have to wait for the compiler.
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")
torch.set_num_threads(1)
# Compiling makes many small objects, and each collection would look at all of torch's too.
gc.freeze()
gc.set_threshold(50_000)


@pytest.fixture(params=["french_wari", "lam_waladach"])
def game(request):
    """Each game, with its default options."""
    return me.load_game(request.param)


@pytest.fixture
def wari():
    return me.load_game("french_wari")


@pytest.fixture
def lam():
    """One round of Lam Waladach."""
    return me.load_game("lam_waladach", max_rounds=1)


_whole_book = book._load


@pytest.fixture
def short_books(monkeypatch):
    """Every book has only its first 30 positions."""
    monkeypatch.setattr(book, "_load", lambda *which: _whole_book(*which).first(30))


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """A finished French Wari run. Tests must not change it."""
    folder = tmp_path_factory.mktemp("tiny") / "run"
    return mancala_training.train(mancala_training.load_config(TINY_RUN, out=folder))


@pytest.fixture
def no_picture(monkeypatch):
    """Spares a test's runs their curve.png, which takes longer than their training."""
    monkeypatch.setattr("mancala_training.charts.Charts.draw", lambda *_: None)


@pytest.fixture
def bare_reports(monkeypatch, no_picture):
    """Spares them their exact measures too."""
    monkeypatch.setattr("mancala_training.reporter.has_suite", lambda _: False)


@pytest.fixture
def oware(monkeypatch):
    """The example of a user's game, on a board that is quick to solve."""
    monkeypatch.syspath_prepend(ROOT / "examples")
    return me.load_game("py:oware.Oware", holes_per_row=4, counters_per_hole=3)


@pytest.fixture
def mancala(monkeypatch, capsys, tmp_path):
    """Runs a command line in an empty folder. Returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, typed=""):
        monkeypatch.setattr(sys, "argv", ["mancala", *line.split(), *map(str, more)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def ship(monkeypatch):
    """Call it with a folder, whose results then stand for the shipped ones."""
    yield (
        lambda folder: (
            monkeypatch.setattr(comparison, "SHIPPED", folder)
            or comparison.shipped_runs.cache_clear()
        )
    )
    comparison.shipped_runs.cache_clear()
