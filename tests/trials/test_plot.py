"""Plots of runs: which make a line, what it is called, and what is drawn."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import mancala_env as me
from mancala_env.render.curves import Panel, draw
from mancala_env.render.figures import matplotlib, save_figure
from mancala_env.trials.plots import panels_of
from mancala_env.trials.pooling import by_settings
from mancala_env.trials.runs import Run, entry_of, find_runs
from mancala_training import load_config, train
from support import DATA, TINY_RUN

RELEASED = [DATA / "releases/7f2b2ad/run", DATA / "releases/7f2b2ad/lam_waladach_run"]


def reports(*points):
    """Rows of metrics from pairs of seconds and grade."""
    return [
        {
            "format": 2,
            "grade_book": "unseen",
            "seconds": t,
            "env_steps": 10 * t,
            "simulator_calls": 0,
            "network_evals": 0,
        }
        | {"grade": grade, "grade_low": grade - 5, "grade_high": grade + 5, "keeps_outcome": 0.5}
        for t, grade in points
    ]


def run(**changes):
    return Run(None, entry_of(load_config("french_wari", changes).to_dict()), by_trainer=True)


def run_folder(path, **config):
    path.mkdir()
    (path / "config.toml").write_text(load_config({"game": "french_wari"} | config).to_toml())
    lines = map(json.dumps, reports((1, 10), (2, 20)))
    (path / "metrics.jsonl").write_text("\n".join(lines))
    return path


def band_of(axes):
    return {tuple(point) for point in axes.collections[0].get_paths()[0].vertices}


def test_seeds_share_a_line_that_is_named_by_what_differs():
    runs = [
        run(seed=seed, minutes=3, network={"width": width}, report={"keep": seed + 1})
        for seed in (0, 1)
        for width in (64, 128)
    ]
    assert by_settings(runs) == {
        "minimax, network.width=64": runs[::2],
        "minimax, network.width=128": runs[1::2],
    }
    pair = [run(minutes=1, workers=1), run(minutes=2, workers=2)]
    assert list(by_settings(pair)) == [
        "minimax, minutes=1, workers=1",
        "minimax, minutes=2, workers=2",
    ]


def test_a_setting_that_explains_the_others_is_named_alone():
    others = {"algorithm": "alphazero", "name": "mine"}
    runs = [run(name="mine"), run(**others), run(**others, self_play={"opening_moves": 2})]
    assert list(by_settings(runs)) == [
        "mine, algorithm=minimax",
        "mine, algorithm=alphazero, self_play.opening_moves=10",
        "mine, algorithm=alphazero, self_play.opening_moves=2",
    ]


def test_several_seeds_give_their_mean_and_range_where_all_have_reports():
    seeds = [reports((1, 10), (3, 30)), reports((2, 40), (3, 50), (4, 90))]
    (axes,) = draw([Panel("A game", {"mine": seeds}, levels={"greedy": 7})], "env_steps").axes
    *_, mean, level = axes.lines
    np.testing.assert_array_equal(
        mean.get_xydata(), [[10, np.nan], [20, 30], [30, 40], [40, np.nan]]
    )
    assert band_of(axes) == {(20, 20), (20, 40), (30, 30), (30, 50)}
    assert (level.get_ydata()[0], axes.texts[0].get_text()) == (7, "greedy")


def test_one_run_has_its_interval_as_the_band():
    (axes,) = draw([Panel("A game", {"mine": [reports((1, 10), (3, 30))]})]).axes
    assert band_of(axes) == {(1, 5), (1, 15), (3, 25), (3, 35)}


def test_a_runs_own_curve_is_the_same_drawing(tiny_run, tmp_path):
    save_figure(me.plot_runs(tiny_run), tmp_path / "drawn.png")
    assert (tiny_run.folder / "curve.png").read_bytes() == (tmp_path / "drawn.png").read_bytes()


@pytest.mark.parametrize(
    ("name", "beginning"), [("a.pdf", b"%PDF"), ("a.SVG", b"<?xml"), ("a", b"\x89PNG")]
)
def test_a_picture_follows_its_suffix_and_replaces_its_own_kind(tmp_path, name, beginning):
    for _ in range(2):
        save_figure(matplotlib("figure").Figure((1, 1)), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(beginning)


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(me.InvalidArgumentError, match=r"'\.jpg'.*\.png, \.pdf or \.svg"):
        save_figure(me.plot_runs(RELEASED), tmp_path / "a.jpg")
    assert not list(tmp_path.iterdir())


def test_a_backend_that_is_not_installed_is_not_needed(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "not_installed")
    program = (
        "import os, sys; from mancala_env.render.figures import matplotlib, save_figure;"
        "save_figure(matplotlib('figure').Figure(), sys.argv[1]); print(os.environ['MPLBACKEND'])"
    )
    said = subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.png"], text=True)
    assert said.strip() == "not_installed"
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("broken", ["__init__", "add_scalar", "close"])
def test_no_failure_of_a_chart_costs_the_run(tmp_path, monkeypatch, capsys, broken):
    def fail(*_, **__):
        raise RuntimeError("Out of order.")

    monkeypatch.setattr(f"torch.utils.tensorboard.SummaryWriter.{broken}", fail)
    monkeypatch.setattr("mancala_training.charts.plot_runs", fail)
    result = train(TINY_RUN, changes={"out": tmp_path, "steps": 32})
    assert (result.finished, len(result.metrics)) == (True, 2)
    said = capsys.readouterr().err
    for chart in ("curve.png", "tensorboard"):
        assert said.count(f"without its {chart}. RuntimeError: Out of order.") == 1


def test_labels_stay_text(tmp_path):
    panel = Panel("A game", {r"_runs/$\frac$" + "\n": [reports((1, 10))]})
    save_figure(draw([panel]), tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert draw([panel]).axes[0].get_legend().texts[0].get_text() == r"_runs/$\frac$\n"


def test_each_game_gets_panels_of_the_measures_that_its_runs_have(tmp_path):
    new = run_folder(tmp_path / "new")
    (alone,) = panels_of(find_runs([new, new / ".." / "new"]))
    assert [len(runs) for runs in alone.lines.values()] == [1]
    assert alone.levels == me.load_openings("french_wari").yardsticks
    panels = panels_of(find_runs([new, RELEASED[0]]))
    assert [(panel.title, panel.measure, len(panel.lines)) for panel in panels] == [
        ("French Wari, unseen book", "grade", 1),
        ("French Wari", "keeps_outcome", 2),
        ("French Wari", "score_vs_greedy", 1),
    ]


def test_an_older_line_of_metrics_gives_its_unseen_grade_without_search():
    (run,) = find_runs(DATA / "releases/91ddfe2/finished_run")
    stored = json.loads((run.path / "metrics.jsonl").read_text().splitlines()[-1])
    assert (run.metrics[-1]["grade"], run.metrics[-1]["openings_grade"]) == (
        stored["unseen_grade"],
        stored["grade"],
    )
    (panel,) = panels_of([run])
    assert list(panel.lines) == ["minimax, simulations=0 (without search)"]


def test_plots_need_no_torch():
    code = (
        f"import mancala_env, sys; mancala_env.plot_runs({str(RELEASED[0])!r}); print(*sys.modules)"
    )
    assert "torch" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_boards_get_a_panel_each_but_options_of_the_match_do_not(tmp_path):
    configs = [
        {"options": {"holes_per_row": 6}},
        {},
        {"options": {"holes_per_row": 4}},
        {"game": "lam_waladach", "options": {"max_rounds": 1}},
        {"game": "lam_waladach"},
    ]
    folders = [run_folder(tmp_path / str(n), **config) for n, config in enumerate(configs)]
    assert [
        (axes.get_title(), axes.get_legend().texts[0].get_text())
        for axes in me.plot_runs(folders, y="keeps_outcome").axes
    ] == [
        ("French Wari", "minimax (2 runs)"),
        ("Lam Waladach (one round)", "minimax (2 runs)"),
        ("French Wari (holes_per_row=4, counters_per_hole=4)", "minimax"),
    ]


def test_the_command_imports_no_module_that_a_run_names(tmp_path, monkeypatch, mancala):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "plotted_nets.py").touch()
    own = {"module": "plotted_nets.Ring", "arguments": {"channels": 32}}
    folders = [
        run_folder(tmp_path / "ring", network=own),
        run_folder(tmp_path / "built_in", network={"width": 8, "blocks": 1}),
    ]
    printed = mancala("plot --out runs.png --x env-steps ring built_in")[1]
    assert (tmp_path / "runs.png").read_bytes().startswith(b"\x89PNG")
    assert "plotted_nets" not in sys.modules
    assert "network.module=plotted_nets.Ring: ring" in printed
    assert ", network.arguments.channels=32" in printed
    assert "would overwrite" in mancala("plot --out ring/metrics.jsonl", *folders)[2]


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("metrics.jsonl", lambda text: text[:-20], "line 8 of .*metrics.jsonl"),
        ("metrics.jsonl", lambda text: "[]", "not a line of metrics"),
        (
            "metrics.jsonl",
            lambda text: text.replace('"seconds"', '"s"'),
            "'seconds' must be a number",
        ),
        ("metrics.jsonl", lambda text: text.replace('"format": 1', '"format": 9'), "Upgrade"),
        ("metrics.jsonl", lambda text: text.replace('"seconds"', '"seconds": NaN, "s"'), "not nan"),
        ("config.toml", lambda text: text.replace("french_wari", "chess"), "Unknown game"),
    ],
)
def test_a_damaged_run_is_named_with_the_cause(tmp_path, name, change, cause):
    folder = shutil.copytree(RELEASED[0], tmp_path / "run")
    (folder / name).write_text(change((folder / name).read_text()))
    with pytest.raises(me.FileError, match=f"Cannot use .*run. .*{cause}"):
        me.plot_runs(folder)
