"""Pictures of runs and of comparisons: which curves they show, and what those are called."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from mancala_env.answers.book import find_book
from mancala_env.render import curves
from mancala_env.render.curves import COSTS, Panel, Rows
from mancala_env.render.figures import literal_text, new_figure
from mancala_env.support.advice import argument
from mancala_env.support.checks import one_of, printable
from mancala_env.support.errors import FileError, InvalidArgumentError
from mancala_env.trials.methods import Method, with_search
from mancala_env.trials.overview import Mean, Overview
from mancala_env.trials.pooling import by_board, by_settings, grouped
from mancala_env.trials.result import graded_as
from mancala_env.trials.runs import Places, Run, find_runs
from mancala_env.trials.standings import Standings

MIXED_STEPS = (
    "Two kinds of step: a trial counts every move, and our trainer leaves out its searches' moves."
)
_KEY = (
    "Left: the mean and, with two seeds or more, its 95% interval and a tick for each seed. "
    "Right: each seed, their mean and their range."
)
_WITHOUT_A_GRADE = ("keeps_outcome", "score_vs_greedy")
_WIDTH_INCHES, _PANEL_INCHES, _METHOD_INCHES, _NAME_LETTERS, _NOTE_LETTERS = 12, 3, 0.35, 28, 160


def plot_runs(runs: Places, x: str = "seconds", y: str | None = None) -> Any:
    """A matplotlib figure of learning curves. Runs that differ only in seed share a line.

    Args:
        runs: One or several results of `train`, or folders with runs or trials in or beneath them.
        x: "seconds", "env_steps", "simulator_calls" or "network_evals".
        y: A metric to draw in place of the grade, such as "value_loss".
    """
    x, found = one_of("x axis", x, COSTS), [run for run in find_runs(runs) if run.metrics]
    if y is not None:
        known = {key for run in found for row in run.metrics for key in row}
        y = one_of("measure", y, sorted(known - {"format", "grade_book"}))
    for run in (run for run in found if x not in run.metrics[0]):
        raise InvalidArgumentError(
            f"{run.path} does not count {x}. Set {argument('x')} to seconds or env_steps."
        )
    panels = [panel for own in by_board(found) for panel in panels_of(own, y)]
    if not panels:
        raise FileError("There is nothing to plot yet, since no run has made a report.")
    mixed = x == "env_steps" and len({run.by_trainer for run in found}) > 1
    return curves.draw(panels, x, MIXED_STEPS * mixed)


def panels_of(runs: Sequence[Run], measure: str | None = None) -> list[Panel]:
    """Those of one board: of `measure`, or of the grade and, if a run has none, of single moves."""
    lines = {name: [run.metrics for run in own] for name, own in by_settings(runs).items()}
    board, panels = runs[0].entry.game, []
    if measure in (None, "grade"):
        for book, graded in _by_book(lines).items():
            found = (game := board.load()) and find_book(game, "validation", book)
            levels = found.yardsticks if found else {}
            panels.append(Panel(f"{board}, {book} book", graded, levels=levels))
    all_graded = all(any("grade" in row for row in run.metrics) for run in runs)
    for key in [measure] * (measure != "grade") if measure else _WITHOUT_A_GRADE * (not all_graded):
        measured = {
            name: having
            for name, own in lines.items()
            if (having := [rows for rows in own if any(key in row for row in rows)])
        }
        panels += [Panel(str(board), measured, key)] * bool(measured)
    return panels


def draw_standings(games: Sequence[Standings], overview: Overview | None) -> Any:
    """A matplotlib figure of any means, and then each game's intervals beside its curves."""
    parts = [part for part in (overview, *games) if part]
    heights = [_PANEL_INCHES + _METHOD_INCHES * len(part.grades) for part in parts]
    names = list(dict.fromkeys(name for standings in games for name in standings.grades))
    cautions = {found.caution for standings in games for found in standings.differences}
    notes = [_KEY, *(f"Beware: {caution}." for caution in sorted(filter(None, cautions)))]
    with literal_text():
        figure = new_figure((_WIDTH_INCHES, sum(heights)))
        rows = list(figure.subplots(len(parts), 2, squeeze=False, height_ratios=heights))
        if overview:
            left, right = rows.pop(0)
            _draw_intervals(left, list(overview.grades.values()), [], overview.baselines, names)
            left.set(title=f"The mean over {len(games)} tasks", xlabel=f"{games[0].split} grade")
            said = "\n".join(textwrap.fill(printable(note), 70) for note in overview.notes())
            right.text(0, 1, said, va="top", fontsize="small", color=curves.GREY)
            right.set_axis_off()
        for standings, (left, right) in zip(games, rows, strict=True):
            methods, failed = list(standings.grades.values()), standings.failed
            _draw_intervals(left, methods, failed, standings.baselines, names)
            left.set(
                title=printable(standings.board.heading), xlabel=f"grade on {standings.positions}"
            )
            _draw_curves(right, standings, names)
        note = textwrap.fill(" ".join(notes), _NOTE_LETTERS)
        figure.supxlabel(note, fontsize="small", color=curves.GREY)
    return figure


def _by_book(lines: Mapping[str, Sequence[Rows]]) -> dict[str, dict[str, list[Rows]]]:
    """The grades of `lines` under their book, and under a name that shows their search."""
    books: dict[str, dict[str, list[Rows]]] = {}
    for name, runs in lines.items():
        for rows in runs:
            parts = grouped((row for row in rows if "grade" in row), graded_as)
            for (book, simulations), part in parts.items():
                label = with_search(name, simulations)
                books.setdefault(book, {}).setdefault(label, []).append(part)
    return books


def _draw_intervals(
    axes: Any,
    methods: Sequence[Method | Mean],
    failed: Sequence[Method],
    baselines: Mapping[str, float],
    names: list[str],
) -> None:
    for row, method in enumerate(methods):
        style = curves.style_of(names.index(method.name))
        seeds = [marks.grade for marks in method.marks] if isinstance(method, Method) else []
        if method.interval != (0, 100):
            axes.plot(method.interval, [row, row], color=style["color"], linewidth=2)
            axes.plot(seeds, [row + 0.2] * len(seeds), "|", color=style["color"], alpha=0.7)
        axes.plot(method.grade, row, marker=style["marker"], color=style["color"], markersize=7)
    labels = [*(method.label for method in (*methods, *failed)), *baselines]
    places = range(len(labels) - len(baselines), len(labels))
    axes.plot(list(baselines.values()), places, "x", color=curves.GREY)
    axes.set_yticks(range(len(labels)), [_wrapped(label) for label in labels])
    axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", alpha=0.2)


def _wrapped(label: str) -> str:
    """A long name may be cut short, but not what follows it in brackets."""
    name, more = re.findall(r"^(.*?)(?: (\([^(]*\)))?$", printable(label))[0]
    return f"{textwrap.fill(name, _NAME_LETTERS, max_lines=2, placeholder=' …')}\n{more}".rstrip()


def _draw_curves(axes: Any, standings: Standings, names: list[str]) -> None:
    lines, styles = {}, {}
    for name, method in standings.grades.items():
        own = _by_book({name: [result.curve.as_metrics() for result in method.results]})
        for label, runs in own.get(standings.book, {}).items():
            lines[label], styles[label] = runs, names.index(name)
    if not lines:
        axes.set_axis_off()
        return
    # Steps that were counted in two ways share no axis.
    results = [result for method in standings.grades.values() for result in method.results]
    by_steps = all(result.budget.steps for result in results)
    by_steps &= len({result.spent.steps_leave_out_search for result in results}) == 1
    panel = Panel(f"During training, on part of the {standings.book} book", lines)
    curves.draw_panel(axes, panel, "env_steps" if by_steps else "seconds", styles)
    highest = max(row["grade"] for runs in lines.values() for rows in runs for row in rows)
    axes.set_ylim(0, min(1.1 * highest + 1, 102))
