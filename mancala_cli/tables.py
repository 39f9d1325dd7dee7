"""Results on standard output, remarks on standard error. Users' text stays text."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from mancala_env import Evaluation, Game, Position
from mancala_env.checks import printable
from mancala_env.evaluation.evaluate import MatchResult
from mancala_env.evaluation.exact import Accuracy
from mancala_env.evaluation.grade import Comparison, Grade, comparisons
from mancala_env.evaluation.tournament import Standing, Tournament
from mancala_env.render.text import PLAYERS, draw_board, name_move

_WIDTH_IN_FILES = 1000


def say(*lines: str) -> None:
    """Print results, a line for each argument."""
    print(*map(printable, lines), sep="\n", flush=True)


def note(message: str) -> None:
    """Print a remark that is no result."""
    print(printable(message), file=sys.stderr, flush=True)


def show_board(game: Game, position: Position, names: Sequence[str] = PLAYERS) -> None:
    """Print the board."""
    say(*draw_board(game, position, list(map(printable, names))).splitlines())


def show_json(result: Mapping[str, Any]) -> None:
    """Print `result` as JSON."""
    print(json.dumps(result, indent=2))


def show_grades(results: Sequence[Grade]) -> None:
    """Print grades from one book, the baselines' beside them, and their paired differences."""
    book = results[0].book
    say(f"The grade at {_describe(book.game)}", f"{book.summary()}.", "")
    show_table(Grade.HEADINGS, (result.cells() for result in results))
    say("", f"Baselines: {', '.join(f'{k} {v:.1f}' for k, v in book.baselines.items())}")
    if len(results) > 1:
        say("")
        show_table(Comparison.HEADINGS, (found.cells() for found in comparisons(results)))


def show_evaluation(result: Evaluation) -> None:
    """Print the matches, and whatever else was measured."""
    if result.grade:
        show_grades([result.grade])
        say("")
    say(f"{result.agent} at {_describe(result.game)}, seed {result.seed}", "")
    show_table(MatchResult.HEADINGS, (match.cells() for match in result.matches))
    say("", result.protocol.caveat())
    for match in result.matches:
        if match.opponent_forfeits:
            say(f"{match.opponent} forfeited {match.opponent_forfeits} games by illegal moves.")
    if exact := result.exact:
        say("", exact.summary(), "")
        groups = {"all": exact.overall} | exact.by_counters
        rows = ((name, *group.cells()) for name, group in groups.items())
        show_table(("Counters on board", *Accuracy.HEADINGS), rows)
        if exact.illegal:
            say(f"{exact.illegal} of these moves were illegal.")
    if found := result.exploitability:
        say("", found.summary())
        if found.record:
            say(f"The game's actions: {' '.join(map(str, found.record.moves))}")


def show_tournament(result: Tournament) -> None:
    """Print the ratings and the cross table."""
    say(f"{_describe(result.game)}, {result.games} games a pairing, seed {result.seed}", "")
    names = [standing.agent for standing in result.standings]
    rows = [
        (
            f"{place} {standing.agent}",
            f"{standing.elo:.0f}",
            "{:.0f} to {:.0f}".format(*standing.interval),
            _lead(standing),
            *(f"{standing.scores[n]:.1%}" if n in standing.scores else "-" for n in names),
        )
        for place, standing in enumerate(result.standings, 1)
    ]
    others = (f"v {n + 1}" for n in range(len(names)))
    show_table(("Agent", "Elo", "95% interval", "Lead over the next", *others), rows)
    say("", result.protocol.caveat())
    for standing in result.standings:
        if standing.forfeits:
            say(f"{standing.agent} forfeited {standing.forfeits} games by illegal moves.")


def show_margins(position: Position, margins: Mapping[int, int]) -> None:
    """Print what each move leads to for the mover, under perfect play."""
    best, counters = max(margins.values()), sum(position.holes + position.captured)
    rows = [
        (
            name_move(position, action),
            f"{margin:+}" if margin else "0",
            f"{(counters + margin) // 2}-{(counters - margin) // 2}",
            "best" if margin == best else "",
        )
        for action, margin in margins.items()
    ]
    show_table(("Move", "Margin", "Final counters", ""), rows)


def _lead(standing: Standing) -> str:
    if standing.lead_interval is None:
        return "-"
    low, high = standing.lead_interval
    return f"{standing.lead:.0f} ({low:.0f} to {high:.0f}){' tie' * (low <= 0)}"


def _describe(game: Game) -> str:
    options = ", ".join(f"{name}={value}" for name, value in game.options.items())
    return f"{game.title} ({options})" if options else game.title


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print `rows` under `headings`, with all but the first column to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else _WIDTH_IN_FILES
    Console(width=width, markup=False, highlight=False, emoji=False).print(table)
