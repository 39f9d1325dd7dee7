"""Draws learning curves from rows of metrics, wherever they came from."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mancala_env.render.figures import literal_text, matplotlib, new_figure
from mancala_env.support.arrays import Doubles
from mancala_env.support.checks import printable

Rows = Sequence[Mapping[str, Any]]
"""The reports of one run, in order. Each has a cost and, if it was taken, the measure."""

COSTS = {
    "seconds": "seconds of training",
    "env_steps": "environment steps",
    "simulator_calls": "simulator calls",
    "network_evals": "network evaluations",
}

# The name of each measure that is drawn from 0 to 100, and what its values are multiplied by.
_SHARES = {
    "grade": ("validation grade", 1),
    "keeps_outcome": ("keeps the outcome without search (%)", 100),
    "optimal": ("optimal moves without search (%)", 100),
    "score_vs_random": ("score against random without search (%)", 100),
    "score_vs_greedy": ("score against greedy without search (%)", 100),
}
# Okabe and Ito's colours. Markers and dashes tell lines apart without them.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS, _DASHES = "osD^v", ("-", "--", "-.")
GREY = "#666666"
_COLUMNS, _PANEL_INCHES, _LEGEND_LINE_INCHES, _LEGEND_LETTERS = 3, (6.0, 4.0), 0.19, 64
_LEVEL_GAP = 3.8


@dataclass(frozen=True)
class Panel:
    """One chart.

    Attributes:
        title: The game.
        lines: Under each label, the runs that differ only in their seed.
        measure: The key of the rows that is drawn.
        levels: The same measure for players that do not learn.
    """

    title: str
    lines: Mapping[str, Sequence[Rows]]
    measure: str = "grade"
    levels: Mapping[str, float] = field(default_factory=dict)


def draw(panels: Sequence[Panel], x: str = "seconds", note: str = "") -> Any:
    """A matplotlib figure of `panels`, against one of `COSTS`, with a `note` beneath.

    Several runs of a line give their mean, in a band from the worst to the best, over the costs
    that all of them span. The band of one run is its 95% interval, where the rows have one.
    """
    rows = math.ceil(len(panels) / _COLUMNS)
    columns = math.ceil(len(panels) / rows)
    legend = max(sum(_label(*line).count("\n") + 1 for line in p.lines.items()) for p in panels)
    width, height = _PANEL_INCHES[0], _PANEL_INCHES[1] + _LEGEND_LINE_INCHES * legend
    figure = new_figure((width * columns, height * rows))
    labels = dict.fromkeys(label for panel in panels for label in panel.lines)
    styles = {label: number for number, label in enumerate(labels)}
    with literal_text():
        for place, panel in enumerate(panels, 1):
            draw_panel(figure.add_subplot(rows, columns, place), panel, x, styles)
    notes = [note] if note else []
    if any(len(runs) > 1 for panel in panels for runs in panel.lines.values()):
        notes += ["Several runs: their mean and range. One run: its 95% interval, if it has one."]
    if notes:
        figure.supxlabel("\n".join(notes), fontsize="x-small", color=GREY)
    return figure


def style_of(number: int) -> dict[str, str]:
    """The colour, marker and dashes of a figure's line with that `number`."""
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "linestyle": _DASHES[number // len(_COLOURS) % len(_DASHES)],
    }


def draw_panel(axes: Any, panel: Panel, x: str, styles: Mapping[str, int]) -> None:
    """One chart of `draw`. `styles` numbers the lines, which look the same in every panel."""
    name, scale = _SHARES.get(panel.measure, (panel.measure, 1))
    handles = []
    for label, runs in panel.lines.items():
        handles.append(_draw_line(axes, runs, x, panel.measure, scale, style_of(styles[label])))
    axes.set_title(printable(panel.title), fontsize="medium", wrap=True)
    axes.set(xlabel=COSTS[x], ylabel=printable(name))
    axes.update_datalim([(0, 0)], updatey=False)
    axes.autoscale_view()
    axes.set_xlim(left=0)
    if x != "seconds":
        axes.xaxis.set_major_formatter(matplotlib("ticker").EngFormatter(sep=""))
    if panel.measure == "grade":
        axes.set_ylim(0, 102)
    elif panel.measure in _SHARES:
        axes.set_ylim(max(axes.get_ylim()[0], -1), min(axes.get_ylim()[1], 101))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    _draw_levels(axes, {player: scale * level for player, level in panel.levels.items()})
    texts = [_label(*line) for line in panel.lines.items()]
    below = {"loc": "upper left", "bbox_to_anchor": (0, -0.14), "borderaxespad": 0}
    axes.legend(handles, texts, frameon=False, fontsize="small", **below)


def _draw_line(
    axes: Any, runs: Sequence[Rows], x: str, measure: str, scale: float, style: dict[str, str]
) -> Any:
    curves = [curve for rows in runs if (curve := _columns(rows, x, measure)).size]
    if len(curves) > 1:
        for costs, values in curves:  # Each run in full, since they may not span the same costs.
            axes.plot(costs, scale * values, linewidth=0.6, markersize=2, alpha=0.4, **style)
        costs = np.unique(np.concatenate([costs for costs, _ in curves]))
        each = np.array([np.interp(costs, at, values, np.nan, np.nan) for at, values in curves])
        line, band = (costs, each.mean(axis=0)), (costs, each.min(axis=0), each.max(axis=0))
    else:
        rows = [row for run in runs for row in run]
        line = tuple(_columns(rows, x, measure))
        band = tuple(_columns(rows, x, f"{measure}_low", f"{measure}_high"))
    shade = {"color": style["color"], "alpha": 0.15, "linewidth": 0}
    axes.fill_between(band[0], scale * band[1], scale * band[2], **shade)
    marks = {"markersize": 4, "markevery": max(len(curves), len(line[0]) // 20, 1)}
    return axes.plot(line[0], scale * line[1], linewidth=1.8, **marks, **style)[0]


def _draw_levels(axes: Any, levels: Mapping[str, float]) -> None:
    """Level lines, named in the margin. Names that would overlap are moved up."""
    bottom, top = axes.get_ylim()
    height = -math.inf
    for player, level in sorted(levels.items(), key=lambda item: item[1]):
        height = max(level, height + _LEVEL_GAP * (top - bottom) / 100)
        axes.axhline(level, color=GREY, linewidth=0.8, linestyle=":", zorder=1)
        place = {"transform": axes.get_yaxis_transform(), "va": "center"}
        axes.text(1.01, height, printable(player), color=GREY, fontsize="x-small", **place)


def _columns(rows: Rows, *keys: str) -> Doubles:
    """The values [len(keys), N] of those rows that have all of `keys`."""
    found = [[row[key] for key in keys] for row in rows if all(key in row for key in keys)]
    return np.array(found, np.float64).reshape(-1, len(keys)).T


def _label(label: str, runs: Sequence[Rows]) -> str:
    count = f" ({len(runs)} runs)" if len(runs) > 1 else ""
    return textwrap.fill(printable(label) + count, _LEGEND_LETTERS, max_lines=3, placeholder=" …")
