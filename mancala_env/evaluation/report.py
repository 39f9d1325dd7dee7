"""An evaluation as one HTML page that needs no other file."""

from collections.abc import Sequence
from html import escape

from mancala_env.advice import argument
from mancala_env.checks import instance, printable
from mancala_env.evaluation.evaluate import Evaluation, MatchResult
from mancala_env.evaluation.exact import ExactResult, Mistake
from mancala_env.evaluation.exploit import Exploitability
from mancala_env.evaluation.grade import LOSSES_IN_A_REPORT, Comparison, Grade, Loss, comparisons
from mancala_env.files import FileKind, PathLike, write_atomically
from mancala_env.records.playback import Data, add_opinion, reviewed_playback
from mancala_env.records.review import review_game
from mancala_env.render import page, svg
from mancala_env.render.tables import Table, table_html
from mancala_env.render.text import name_move
from mancala_env.rules.game import Game

_FEWEST_FOR_AN_AGENT = 3


def write_report(result: Evaluation | Grade | Sequence[Grade], path: PathLike) -> None:
    """Write the page of an evaluation, of a grade, or of several grades from one book."""
    if isinstance(result, Grade):
        result = [result]
    if isinstance(result, list | tuple) and result:
        grades = [instance("Each result for a report", one, Grade) for one in result]
        title, game, seed = ", ".join(g.agent for g in grades), grades[0].book.game, grades[0].seed
        sections = _grades(grades)
    else:
        found = instance("The result for a report", result, Evaluation)
        title, game, seed, sections = found.agent, found.game, found.seed, _evaluation(found)
    options = "".join(f", {name} {value}" for name, value in game.options.items())
    parts = [f"<h1>{escape(title)}</h1>", _note(f"{game.title}{options}. Seed {seed}."), *sections]
    document = page.document(f"{title} at {game.title}", "\n".join(parts))
    write_atomically(path, document, FileKind.HTML)


def _evaluation(result: Evaluation) -> list[str]:
    return [
        *(_grades([result.grade]) if result.grade else ()),
        *(_matches(result) if result.matches else ()),
        *(_exploitability(result.exploitability) if result.exploitability else ()),
        *(_exact(result.exact, result.game) if result.exact else ()),
    ]


def _grades(grades: Sequence[Grade]) -> list[str]:
    book = grades[0].book
    bars = dict.fromkeys(book.baselines.items(), "baseline")
    bars |= {(grade.agent, grade.grade): "graded" for grade in grades}
    parts = [
        "<h2>The grade</h2>",
        _note(
            "The share of starting positions from which the agent beats a perfect opponent, or "
            f"draws where no win can be forced. {book.summary()}."
        ),
        '<div class="ladder">',
        *(
            f'<span class="{kind}">{escape(name)}</span><span class="{kind}"><i style="width: '
            f'{value:.1f}%"></i></span><span class="{kind}">{value:.1f}</span>'
            for (name, value), kind in sorted(bars.items(), key=lambda bar: -bar[0][1])
        ),
        "</div>",
        table_html(Table(Grade.HEADINGS, [grade.cells() for grade in grades])),
    ]
    if differences := comparisons(grades):
        parts += [
            "<h2>Differences</h2>",
            _note("The intervals pair the openings. A tie is one that includes zero."),
            table_html(Table(Comparison.HEADINGS, [found.cells() for found in differences])),
        ]
    return parts + _lost_openings(grades)


def _lost_openings(grades: Sequence[Grade]) -> list[str]:
    """A few for each agent, since each must be solved, and all would make the page huge."""
    each = max(LOSSES_IN_A_REPORT // len(grades), _FEWEST_FOR_AN_AGENT)
    games = [_lost_opening(grade, loss) for grade in grades for loss in grade.losses[:each]]
    if not games:
        return []
    lost = sum(len(grade.losses) for grade in grades)
    return [
        "<h2>Lost openings</h2>",
        _note(
            f"Here are {len(games)} of the {lost:,}, the first in the book's order. Each game "
            f"stops at the move that lost it. Grading with {argument('records')} saves them all."
        ),
        page.viewer({"games": games}, "section"),
    ]


def _lost_opening(grade: Grade, loss: Loss) -> Data:
    record = loss.record
    review = review_game(record.game, record.positions(), record.moves, record.forfeit)
    data = reviewed_playback(record.game, review, record.players, tried=loss.action)
    index = len(record.moves) - (not record.forfeit)
    actions, opinions = [*record.moves[:index], loss.action], grade._opinions or {}
    for turn, position, action in zip(data["turns"], review.positions, actions, strict=False):
        if position.player == loss.position.player:
            add_opinion(turn, grade.agent, action, opinions.get(position, {}))
    data["review"]["summary"] = review.summary(data["names"], f"opening {loss.opening}")
    label = f"Opening {loss.opening}: lost by {printable(grade.agent)} at move {index + 1}"
    return data | {"label": label, "opensAt": index, "near": loss.position.player}


def _matches(result: Evaluation) -> list[str]:
    return [
        "<h2>Against other players</h2>",
        _note(f"{result.protocol.caveat(result.game)} A draw counts as half a win."),
        table_html(Table(MatchResult.HEADINGS, [match.cells() for match in result.matches])),
    ]


def _exploitability(found: Exploitability) -> list[str]:
    parts = ["<h2>Against the best reply</h2>", f"<p>{escape(found.summary())}</p>"]
    if found.record:
        parts.append(
            f"<p>The game's actions: <code>{' '.join(map(str, found.record.moves))}</code></p>"
        )
    return parts


def _exact(exact: ExactResult, game: Game) -> list[str]:
    thrown = {phase: 1 - group.keeps_outcome for phase, group in exact.by_counters.items()}
    parts = [
        "<h2>Against perfect play</h2>",
        _note(f"{exact.summary()}. One move in each. Illegal moves: {exact.illegal}."),
        svg.bar_chart(thrown, "Moves that throw the outcome away", "Counters on the board"),
        table_html(exact.table()),
        "<h2>The worst mistakes</h2>",
        _note("Margins are the mover's final counters minus the opponent's, with perfect play."),
    ]
    worst = [_mistake(mistake, game.single_round()) for mistake in exact.worst]
    return parts + (worst or ["<p>No move threw the outcome away.</p>"])


def _mistake(mistake: Mistake, game: Game) -> str:
    position = mistake.position
    sides = (
        ("✗ Played", mistake.played, mistake.played_margin),
        ("✓ Best", mistake.best, mistake.best_margin),
    )
    figures = "".join(
        f"<figure>{svg.board(position, action, game)}<figcaption>{label} "
        f"{name_move(position, action)}, margin <b>{margin:+}</b></figcaption></figure>"
        for label, action, margin in sides
    )
    return f'<div class="comparison">{figures}<p><code>{position.to_text()}</code></p></div>'


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'
