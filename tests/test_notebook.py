"""What a notebook is given to show. tests/jupyter looks at it in JupyterLab."""

import builtins
import dataclasses
import json
import queue
import re
import sys
import types

import pytest

import mancala_env as me
from made_up_results import made_up, saved
from mancala_env import progress
from mancala_env.render import svg, text
from mancala_training import load_config, plot_runs, train
from support import DATA, EXTRA_MOVE_WINS, ROOT, TINY_RUN, drawings

NAME = "<img src=x>"
PATIENCE = 120


@pytest.fixture
def cell(monkeypatch):
    """Stands in for a kernel. It is a queue of each HTML output that a bar is drawn as."""
    outputs = queue.Queue()

    def display(output, **_):
        outputs.put(output["text/html"])
        return types.SimpleNamespace(update=display)

    monkeypatch.setattr(builtins, "get_ipython", type("ZMQInteractiveShell", (), {}), raising=False)
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
    monkeypatch.setattr(progress, "_NOTEBOOK_SECONDS", 0.01)
    return outputs


def wait_for(cell, words):
    while words not in (shown := cell.get(timeout=PATIENCE)):
        pass
    return shown


def test_a_bar_moves_keeps_names_as_text_and_clears_itself_after_an_error(cell):
    def work():
        with progress.progress_bar() as bar:
            task = bar.add_task(NAME, total=None)
            assert "&lt;img src=x&gt; <progress></progress>" in wait_for(cell, "img")
            bar.update(task, total=8, description="Begun")
            assert "<progress></progress>" in wait_for(cell, "Begun")
            bar.update(task, completed=2)
            assert "25%" in wait_for(cell, 'value="25.0"')
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        work()
    assert cell.queue[-1] == ""


def test_a_short_job_leaves_no_output(cell, monkeypatch):
    monkeypatch.setattr(progress, "_NOTEBOOK_SECONDS", PATIENCE)
    with progress.progress_bar() as bar:
        bar.add_task("Short")
    assert cell.empty()


def test_grading_shows_a_bar(cell, lam):
    shown = []

    def policy(seen, masks):
        shown.append(wait_for(cell, "Grading mine"))
        return masks.argmax(1)

    me.grade(me.as_agent(policy, lam, batched=True, name="mine"), lam, limit=2)
    assert "<progress" in shown[0]


def test_training_shows_a_bar_and_prints_no_line_as_an_error(cell, bare_reports, tmp_path, capsys):
    shown = []
    train(TINY_RUN, lambda _: shown.append(wait_for(cell, "Self-play")), steps=32, out=tmp_path)
    assert "<progress" in shown[0]
    out, errors = capsys.readouterr()
    assert "32 moves   against greedy" in out
    assert not errors


@pytest.mark.parametrize("place", ["notebook", "terminal"])
def test_a_quiet_run_shows_nothing_and_the_next_is_loud(
    place, cell, bare_reports, tmp_path, capsys, monkeypatch
):
    if place == "terminal":
        monkeypatch.delattr(builtins, "get_ipython")
        monkeypatch.setenv("FORCE_COLOR", "1")
    config = load_config(TINY_RUN, steps=64, out=tmp_path)
    assert not train(config, lambda _: False, progress=False).finished
    assert capsys.readouterr() == ("", "")
    assert cell.empty()
    assert train(config, resume=True).finished
    assert "Resuming" in "".join(capsys.readouterr())
    with pytest.raises(me.InvalidArgumentError, match="progress must be true or false"):
        train(config, progress="no")


def test_a_training_result_is_a_short_table_that_ends_with_its_last_report(tiny_run, tmp_path):
    grade = {"grade": 12.5, "grade_low": 10, "grade_high": 15}
    rows = [tiny_run.metrics[0] | {"env_steps": 1000 * n} | grade for n in range(1, 96)]
    result = dataclasses.replace(tiny_run, folder=tmp_path / NAME, metrics=rows, finished=False)
    shown = result._repr_html_()
    assert shown.startswith("<p>Stopped run of minimax at french_wari")
    assert NAME not in shown
    assert re.findall(r"<td>(\d+),000</td><td>12\.5 \(10-15\)", shown) == [
        str(n) for n in range(5, 96, 10)
    ]
    assert "moves 95,000, grade 12.5 (10-15)" in repr(result)
    assert "Grades are" not in tiny_run._repr_html_()
    assert repr(dataclasses.replace(tiny_run, metrics=[])).startswith("<Finished run")


def test_a_run_of_the_first_release_shows_itself(tiny_run):
    lines = (DATA / "format1/run/metrics.jsonl").read_text().splitlines()
    result = dataclasses.replace(tiny_run, metrics=list(map(json.loads, lines)))
    assert "<td>240</td>" in result._repr_html_()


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
    for row in (paired, pooled, table.grades[NAME]):
        assert "<td>&lt;img src=x&gt;</td>" in row._repr_html_()
        assert f"<td>{row.cells()[2]}</td>" in row._repr_html_()
    assert repr(paired).startswith(f"<{NAME} less perfect: {paired.difference:+.1f} (95% interval")
    assert repr(pooled).endswith("verdict higher>")
    assert table.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_plot_is_one_call_and_shows_itself(tiny_run):
    figure = tiny_run.plot("env_steps", "value_loss")
    steps, losses = figure.axes[0].lines[0].get_data()
    assert (steps[-1], losses[-1]) == (320, tiny_run.metrics[-1]["value_loss"])
    assert figure._repr_png_().startswith(b"\x89PNG")
    runs = [tiny_run, DATA / "format1/lam_waladach_run"]
    assert len(plot_runs(runs).axes) == sum(len(plot_runs(run).axes) for run in runs)


@pytest.mark.parametrize(
    ("runs", "more", "cause"),
    [
        ([], {}, "nothing to plot"),
        (3, {}, "not 3"),
        ("missing", {}, "Cannot plot missing"),
        (DATA / "format1/run", {"x": "second"}, "Did you mean 'seconds'"),
        (DATA / "format1/run", {"y": "los"}, "los"),
    ],
)
def test_a_plot_of_the_wrong_thing_is_refused(runs, more, cause):
    with pytest.raises(me.MancalaError, match=cause):
        plot_runs(runs, **more)


def test_the_tour_is_stored_without_outputs():
    cells = json.loads((ROOT / "examples/tour.ipynb").read_text(encoding="utf-8"))["cells"]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert {(len(cell["outputs"]), cell["execution_count"]) for cell in code} == {(0, None)}
