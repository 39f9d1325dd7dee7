"""What a notebook is given to show. tests/jupyter looks at it in JupyterLab."""

import contextlib
import functools
import json

import pytest

import mancala_env as me
from made_up_results import made_up, saved
from mancala_env.drawing import svg, text
from mancala_env.support import progress
from mancala_env.trials.runs import find_runs
from mancala_training import TrainingResult, load_config, plot_runs, train
from support import DATA, EXTRA_MOVE_WINS, ROOT, TINY_RUN, drawings

NAME = "<img src=x>"


@pytest.fixture
def cell(monkeypatch):
    """Standard output stands in for a kernel's, and bars are drawn at once."""
    monkeypatch.setattr(progress, "_in_notebook", lambda: True)
    at_once = functools.partialmethod(progress._Bar.__init__, mininterval=0)
    monkeypatch.setattr(progress._Bar, "__init__", at_once)
    monkeypatch.setattr(progress, "_PATIENCE", 0)


def test_a_bar_moves_keeps_names_as_text_and_clears_itself_after_an_error(cell, capsys):
    with contextlib.suppress(KeyboardInterrupt), progress.progress_bar("a\x1bb", 8) as bar:
        bar.update(2)
        raise KeyboardInterrupt
    *_, drawn, cleared, nothing = capsys.readouterr().out.split("\r")
    assert (drawn[:11], cleared.strip(), nothing) == (r"a\x1bb  25%", "", "")


def test_a_short_job_leaves_no_output(cell, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_PATIENCE", 120)
    with progress.progress_bar("Short", 1) as bar:
        bar.update()
    assert capsys.readouterr() == ("", "")


def test_grading_and_training_show_bars_and_no_line_as_an_error(
    cell, bare_reports, tmp_path, capsys
):
    me.grade(train(TINY_RUN, steps=32, out=tmp_path), limit=2)
    out, errors = capsys.readouterr()
    assert all(words in out for words in ("Self-play  50%", "32 moves", "simulations=32 100%"))
    assert not errors


def test_a_quiet_run_shows_nothing_and_the_next_is_loud(cell, bare_reports, tmp_path, capsys):
    config = load_config(TINY_RUN, steps=64, out=tmp_path)
    assert not train(config, lambda _: False, progress=False).finished
    assert capsys.readouterr() == ("", "")
    assert train(config, resume=True).finished
    assert "Resuming" in "".join(capsys.readouterr())
    with pytest.raises(me.InvalidArgumentError, match="progress must be true or false"):
        train(config, progress="no")


def test_a_training_result_is_a_short_table_of_its_last_report(tiny_run, tmp_path):
    (released,) = find_runs(DATA / "releases/91ddfe2/finished_run")
    config = load_config(released.path)
    result = TrainingResult(tmp_path / NAME, config, released.metrics, finished=False)
    shown, grade = result._repr_html_(), f"{released.metrics[-1]['grade']:.1f}"
    assert shown.startswith("<p>Stopped run of minimax at lam_waladach")
    assert NAME not in shown
    assert f":simulations=0</td><td>{grade}</td>" in shown
    assert f"320 moves, grade {grade}" in repr(result)
    assert "against greedy" in tiny_run._repr_html_()


def test_a_trace_shows_both_boards_and_its_laps(lam):
    trace = lam.trace(EXTRA_MOVE_WINS, 0)
    assert drawings(trace._repr_html_()) == [svg.board(trace.before, 0), svg.board(trace.after)]
    assert str(trace).splitlines() == text.narrate(trace)
    assert "Extra move for Player 0" in trace._repr_html_()


def test_comparisons_and_their_rows_show_as_tables(lam, tmp_path):
    for name, chance in ((NAME, 0.8), ("other", 0.2)):
        for seed in range(3):
            saved(tmp_path / str(chance), made_up(name, seed, chance))
    table = me.compare(tmp_path)
    agents = (me.as_agent(lambda seen, mask: mask.argmax(), lam, name=NAME), "perfect")
    first, second = (me.grade(agent, lam, limit=8) for agent in agents)
    paired, pooled = first.compare(second), table.difference(NAME, "other")
    for row in (paired, pooled):
        assert ">&lt;img src=x&gt;</td>" in row._repr_html_()
        assert f"<td>{row.cells()[2]}</td>" in row._repr_html_()
    assert repr(paired).startswith(f"<{NAME} less perfect: {paired.difference:+.1f} (95% interval")
    assert repr(pooled).endswith("verdict higher>")
    assert table.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_plot_is_one_call_and_shows_itself(tiny_run):
    figure = tiny_run.plot("env_steps", "value_loss")
    steps, losses = figure.axes[0].lines[0].get_data()
    assert (steps[-1], losses[-1]) == (320, tiny_run.metrics[-1]["value_loss"])
    assert figure._repr_png_().startswith(b"\x89PNG")
    runs = [tiny_run, DATA / "releases/7f2b2ad/lam_waladach_run"]
    assert len(plot_runs(runs).axes) == sum(len(plot_runs(run).axes) for run in runs)


@pytest.mark.parametrize(
    ("runs", "more", "cause"),
    [
        ([], {}, "nothing to show"),
        (3, {}, "not 3"),
        ("missing", {}, "missing: there is no such folder"),
        (DATA / "releases/7f2b2ad/run", {"x": "second"}, "Did you mean 'seconds'"),
        (DATA / "releases/7f2b2ad/run", {"y": "los"}, "los"),
    ],
)
def test_a_plot_of_the_wrong_thing_is_refused(runs, more, cause):
    with pytest.raises(me.MancalaError, match=cause):
        plot_runs(runs, **more)


def test_the_tour_is_stored_without_outputs():
    cells = json.loads((ROOT / "examples/tour.ipynb").read_text(encoding="utf-8"))["cells"]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert {(len(cell["outputs"]), cell["execution_count"]) for cell in code} == {(0, None)}
