"""An evaluation as one HTML page that needs no other file, and runs no script."""

from collections.abc import Iterable, Sequence
from html import escape

from mancala_env.checks import instance
from mancala_env.evaluation.evaluate import Evaluation, MatchResult
from mancala_env.evaluation.exact import Accuracy, ExactResult, Mistake
from mancala_env.evaluation.exploit import Exploitability
from mancala_env.evaluation.grade import Comparison, Grade, comparisons
from mancala_env.files import FileKind, PathLike, write_atomically
from mancala_env.render import svg
from mancala_env.render.text import name_move

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #2b2118; background: #fbf8f2;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin-bottom: 0 } h2 { margin-top: 2.5rem } .note { color: #66594b; margin-top: .3rem }
.scroll { overflow-x: auto } table { border-collapse: collapse; width: 100% }
th, td { padding: .35rem .7rem; text-align: right; border-bottom: 1px solid #e2d9c8;
         white-space: nowrap }
th:first-child, td:first-child { text-align: left; white-space: normal; min-width: 8rem }
.mistake { display: grid; grid-template-columns: 1fr 1fr; gap: 0 1.5rem; margin: 1.8rem 0 }
.mistake p { grid-column: 1 / -1; margin: 0 0 .4rem } figure { margin: 0 } svg { width: 100% }
.ladder { display: grid; grid-template-columns: fit-content(40%) 1fr auto; gap: .3rem .8rem;
          align-items: center; margin: 1.2rem 0 } .ladder span:nth-child(3n) { text-align: right }
.ladder i { display: block; height: 1rem; background: #cdbfa8; border-radius: 3px }
.baseline { color: #66594b } .graded { font-weight: 700 } .graded i { background: #8a4b1f }
code { font-size: .8rem; color: #66594b }
"""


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
    write_atomically(
        path,
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>{escape(title)} at {game.title}</title><style>{_STYLE}</style>\n"
        "</head><body>\n" + "\n".join(parts) + "\n</body></html>\n",
        FileKind.HTML,
    )


def _evaluation(result: Evaluation) -> list[str]:
    return [
        *(_grades([result.grade]) if result.grade else ()),
        *(_matches(result) if result.matches else ()),
        *(_exploitability(result.exploitability) if result.exploitability else ()),
        *(_exact(result.exact) if result.exact else ()),
    ]


def _grades(grades: Sequence[Grade]) -> list[str]:
    book = grades[0].book
    bars = [(name, value, "baseline") for name, value in book.baselines.items()]
    bars += [(grade.agent, grade.grade, "graded") for grade in grades]
    parts = [
        "<h2>The grade</h2>",
        _note(
            "The share of openings from which the agent gets its due against perfect play: a win, "
            f"or at least a draw where the opening is drawn. {book.summary()}."
        ),
        '<div class="ladder">',
        *(
            f'<span class="{kind}">{escape(name)}</span><span class="{kind}"><i style="width: '
            f'{value:.1f}%"></i></span><span class="{kind}">{value:.1f}</span>'
            for name, value, kind in sorted(bars, key=lambda bar: -bar[1])
        ),
        "</div>",
        _table(Grade.HEADINGS, (grade.cells() for grade in grades)),
    ]
    if differences := comparisons(grades):
        parts += [
            "<h2>Differences</h2>",
            _note("The intervals pair the openings. A tie is one that includes zero."),
            _table(Comparison.HEADINGS, (found.cells() for found in differences)),
        ]
    return parts


def _matches(result: Evaluation) -> list[str]:
    return [
        "<h2>Against other players</h2>",
        _note(f"{result.protocol.caveat()} A draw counts as half a win."),
        _table(MatchResult.HEADINGS, (match.cells() for match in result.matches)),
    ]


def _exploitability(found: Exploitability) -> list[str]:
    parts = ["<h2>Against the best reply</h2>", f"<p>{escape(found.summary())}</p>"]
    if found.record:
        parts.append(
            f"<p>The game's actions: <code>{' '.join(map(str, found.record.moves))}</code></p>"
        )
    return parts


def _exact(exact: ExactResult) -> list[str]:
    groups = {"All": exact.overall} | exact.by_counters
    thrown = {phase: 1 - group.keeps_outcome for phase, group in exact.by_counters.items()}
    parts = [
        "<h2>Against perfect play</h2>",
        _note(f"{exact.summary()}. One move in each. Illegal moves: {exact.illegal}."),
        svg.bar_chart(thrown, "Moves that throw the outcome away", "Counters on the board"),
        _table(
            ("Counters on the board", *Accuracy.HEADINGS),
            ((name, *group.cells()) for name, group in groups.items()),
        ),
        "<h2>The worst mistakes</h2>",
        _note("Margins are the mover's final counters minus the opponent's, with perfect play."),
    ]
    return parts + (list(map(_mistake, exact.worst)) or ["<p>No move threw the outcome away.</p>"])


def _mistake(mistake: Mistake) -> str:
    position = mistake.position
    sides = (
        ("✗ Played", mistake.played, mistake.played_margin),
        ("✓ Best", mistake.best, mistake.best_margin),
    )
    figures = "".join(
        f"<figure>{svg.board(position, action)}<figcaption>{label} "
        f"{name_move(position, action)}, margin <b>{margin:+}</b></figcaption></figure>"
        for label, action, margin in sides
    )
    mine, theirs = position.captured[position.player], position.captured[1 - position.player]
    return (
        f'<div class="mistake"><p>Player {position.player} ({svg.SHAPES[position.player]} holes) '
        f"to move, with {mine} taken to {theirs}. "
        f"<code>{position.to_text()}</code></p>{figures}</div>"
    )


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    lines = [line("th", headings), *(line("td", row) for row in rows)]
    return '<div class="scroll"><table>' + "\n".join(lines) + "</table></div>"
