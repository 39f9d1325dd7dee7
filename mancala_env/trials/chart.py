"""A comparison as a picture: each game's intervals, beside its learning curves."""

import textwrap
from collections.abc import Sequence
from typing import Any

from mancala_env.checks import printable
from mancala_env.render import curves
from mancala_env.render.figures import literal_text, new_figure
from mancala_env.trials.result import Curve
from mancala_env.trials.standings import Standings

_WIDTH_INCHES, _PANEL_INCHES, _METHOD_INCHES, _NAME_LETTERS, _NOTE_LETTERS = 11, 2.4, 0.2, 28, 160
_KEY = (
    "Left: the mean and, with two seeds or more, its 95% interval and a tick for each seed. "
    "Right: each seed, their mean and their range."
)


def draw_standings(games: Sequence[Standings]) -> Any:
    """A matplotlib figure with a row for each game."""
    heights = [_PANEL_INCHES + _METHOD_INCHES * len(standings.grades) for standings in games]
    size = (_WIDTH_INCHES, sum(heights))
    names = list(dict.fromkeys(name for standings in games for name in standings.grades))
    cautions = {found.caution for standings in games for found in standings.differences}
    note = _KEY + "".join(f" Some {caution}." for caution in sorted(filter(None, cautions)))
    with literal_text():
        figure = new_figure(size)
        rows = figure.subplots(len(games), 2, squeeze=False, height_ratios=heights)
        for standings, (left, right) in zip(games, rows, strict=True):
            _draw_intervals(left, standings, names)
            _draw_curves(right, standings, names)
        figure.supxlabel(textwrap.fill(note, _NOTE_LETTERS), fontsize="small", color=curves.GREY)
    return figure


def _draw_intervals(axes: Any, standings: Standings, names: list[str]) -> None:
    for row, method in enumerate(standings.grades.values()):
        style = curves.style_of(names.index(method.name))
        colour, seeds = style["color"], [marks.grade for marks in method.marks]
        if len(seeds) > 1:
            axes.plot(method.interval, [row, row], color=colour, linewidth=2)
            axes.plot(seeds, [row + 0.2] * len(seeds), "|", color=colour, alpha=0.7)
        axes.plot(method.grade, row, marker=style["marker"], color=colour, markersize=7)
    labels = [
        textwrap.fill(printable(name), _NAME_LETTERS, max_lines=2, placeholder=" …")
        for name in standings.grades
    ]
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=f"grade on {standings.openings}", ylim=(len(labels) - 0.5, -0.5))
    axes.set_title(printable(standings.title), fontsize="medium", wrap=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", alpha=0.2)


def _draw_curves(axes: Any, standings: Standings, names: list[str]) -> None:
    """The intervals beside them serve as their legend."""
    own = {name: method.results for name, method in standings.grades.items()}
    results = [result for each in own.values() for result in each if result.curve.grades]
    if not results:
        axes.set_axis_off()
        return
    # Grades on two books share no axis, and nor do steps that were counted in two ways.
    books = [result.curve.book for result in results]
    book = standings.book if standings.book in books else books[0]
    by_steps = all(result.budget.steps for result in results)
    by_steps &= len({result.spent.steps_leave_out_search for result in results}) == 1
    lines = {
        name: rows
        for name, each in own.items()
        if (rows := [_rows(r.curve) for r in each if r.curve.grades and r.curve.book == book])
    }
    some = "" if len(lines) == len(own) else f", for {len(lines)} of the {len(own)}"
    panel = curves.Panel(f"During training, on part of the {book} book{some}", lines)
    curves.draw_panel(axes, panel, "env_steps" if by_steps else "seconds", names)
    axes.get_legend().remove()
    highest = max(row["grade"] for runs in lines.values() for rows in runs for row in rows)
    axes.set_ylim(0, min(1.1 * highest + 1, 102))


def _rows(curve: Curve) -> curves.Rows:
    points = zip(curve.steps, curve.seconds, curve.grades, strict=True)
    return [dict(zip(("env_steps", "seconds", "grade"), point, strict=True)) for point in points]
