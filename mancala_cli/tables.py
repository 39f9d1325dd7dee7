"""Results on standard output, remarks on standard error. Users' text stays text."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from mancala_env import Evaluation, Game, Position, Trace
from mancala_env.checks import printable
from mancala_env.evaluation.evaluate import MatchResult
from mancala_env.evaluation.exact import Accuracy
from mancala_env.evaluation.tournament import Tournament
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


def show_evaluation(result: Evaluation) -> None:
    """Print the matches, and whatever else was measured."""
    say(f"{result.agent} at {_describe(result.game)}, seed {result.seed}", "")
    _show_table(MatchResult.HEADINGS, (match.cells() for match in result.matches))
    for match in result.matches:
        if match.opponent_forfeits:
            say(f"{match.opponent} forfeited {match.opponent_forfeits} games by illegal moves.")
    if exact := result.exact:
        say("", f"Critical positions: {exact.split} suite, version {exact.suite_version}", "")
        groups = {"all": exact.overall} | exact.by_counters
        rows = ((name, *group.cells()) for name, group in groups.items())
        _show_table(("Counters on board", *Accuracy.HEADINGS), rows)
        if exact.illegal:
            say(f"{exact.illegal} of these moves were illegal.")
    if found := result.exploitability:
        say("", found.summary())
        if found.record:
            say(f"Its actions: {' '.join(map(str, found.record.moves))}")


def show_tournament(result: Tournament) -> None:
    """Print the ratings and the cross table."""
    say(f"{_describe(result.game)}, {result.games} games a pairing, seed {result.seed}", "")
    names = [standing.agent for standing in result.standings]
    rows = [
        (
            f"{place} {standing.agent}",
            f"{standing.elo:.0f}",
            "{:.0f} to {:.0f}".format(*standing.interval),
            *(f"{standing.scores[n]:.1%}" if n in standing.scores else "-" for n in names),
        )
        for place, standing in enumerate(result.standings, 1)
    ]
    _show_table(("Agent", "Elo", "95% interval", *(f"v {n + 1}" for n in range(len(names)))), rows)
    for standing in result.standings:
        if standing.forfeits:
            say(f"{standing.agent} forfeited {standing.forfeits} games by illegal moves.")


def show_solution(
    game: Game, position: Position, margins: Mapping[int, int], line: Sequence[Trace]
) -> None:
    """Print the board, each move's value and the best line."""
    show_board(game, position)
    say("")
    show_margins(position, margins)
    moves = " ".join(name_move(trace.before, trace.action) for trace in line)
    first, second = line[-1].round_counts or (0, 0)
    say(
        "",
        f"Best line: {moves}",
        f"It ends the round with player 0 on {first} and player 1 on {second}.",
    )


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
    _show_table(("Move", "Margin", "Final counters", ""), rows)


def _describe(game: Game) -> str:
    options = ", ".join(f"{name}={value}" for name, value in game.options.items())
    return f"{game.title} ({options})" if options else game.title


def _show_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else _WIDTH_IN_FILES
    Console(width=width, markup=False, highlight=False, emoji=False).print(table)
