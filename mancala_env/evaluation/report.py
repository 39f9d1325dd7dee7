"""An evaluation as one HTML page that needs no other file: what is printed, with pictures."""

from collections.abc import Sequence
from typing import Any

from mancala_env.drawing import svg
from mancala_env.drawing.text import name_move
from mancala_env.evaluation.evaluate import Evaluation
from mancala_env.evaluation.exact import ExactResult
from mancala_env.evaluation.grade import LOSSES_IN_A_REPORT, Grade, Loss, grades_layout, told_apart
from mancala_env.records.playback import Data, add_opinion, reviewed_playback
from mancala_env.records.review import review_game
from mancala_env.render import page
from mancala_env.render.figures import embedded, new_figure
from mancala_env.support.advice import argument
from mancala_env.support.checks import instance, printable
from mancala_env.support.files import FileKind, PathLike, write_atomically

_FEWEST_FOR_AN_AGENT = 3


def write_report(result: Evaluation | Grade | Sequence[Grade], path: PathLike) -> None:
    """Write the page of an evaluation, of a grade, or of several grades from one book."""
    if isinstance(result, Grade):
        result = [result]
    if isinstance(result, list | tuple) and result:
        grades = told_apart([instance("Each result for a report", one, Grade) for one in result])
        title, game = ", ".join(grade.agent for grade in grades), grades[0].book.game
        layout, exact = grades_layout(grades), None
    else:
        found = instance("The result for a report", result, Evaluation)
        title, game, grades = found.agent, found.game, [found.grade] if found.grade else []
        layout, exact = found.layout(), found.exact
    baselines = grades[0].book.baselines if grades else {}
    bars = [(grade.grade, grade.agent, "graded") for grade in grades]
    bars += [
        (g, name, "baseline") for name, g in baselines.items() if (g, name, "graded") not in bars
    ]
    # A few for each agent, since each must be solved, and all would make the page huge.
    each = max(LOSSES_IN_A_REPORT // max(len(grades), 1), _FEWEST_FOR_AN_AGENT)
    games = [_lost_game(grade, loss) for grade in grades for loss in grade.losses[:each]]
    body = page.filled(
        "report.html",
        title=title,
        layout=layout,
        bars=sorted(bars, reverse=True),
        games=games,
        viewer=page.viewer({"games": games}, "section"),
        lost=sum(len(grade.losses) for grade in grades),
        records=argument("records"),
        exact=exact,
        chart=exact and embedded(lambda: _by_phase(exact)),
        board=lambda position, action: svg.board(position, action, game.single_round()),
        name_move=name_move,
    )
    write_atomically(path, page.document(f"{title} at {game.title}", body), FileKind.HTML)


def _lost_game(grade: Grade, loss: Loss) -> Data:
    record = loss.record
    review = review_game(record.game, record.positions(), record.moves, record.forfeit)
    data = reviewed_playback(record.game, review, record.players, tried=loss.action)
    index = len(record.moves) - (not record.forfeit)
    actions, opinions = [*record.moves[:index], loss.action], grade._opinions or {}
    for turn, position, action in zip(data["turns"], review.positions, actions, strict=False):
        if position.player == loss.position.player:
            add_opinion(turn, grade.agent, action, opinions.get(position, {}))
    data["review"]["summary"] = review.summary(data["names"], f"position {loss.opening}")
    label = f"Position {loss.opening}: lost by {printable(grade.agent)} at move {index + 1}"
    return data | {"label": label, "opensAt": index, "near": loss.position.player}


def _by_phase(exact: ExactResult) -> Any:
    figure = new_figure((9, 3))
    axes = figure.subplots()
    thrown = [100 * (1 - group.keeps_outcome) for group in exact.by_counters.values()]
    axes.bar_label(axes.bar(list(exact.by_counters), thrown), fmt="%.1f%%")
    axes.set(title="Moves that throw the outcome away", xlabel="Counters on the board", yticks=[])
    axes.spines[["top", "right", "left"]].set_visible(False)
    return figure
