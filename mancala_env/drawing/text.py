"""Boards and moves as plain text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mancala_env.engine.move import LAP_LIMIT
from mancala_env.engine.state import STALL
from mancala_env.support.checks import printable

if TYPE_CHECKING:
    from mancala_env.rules.game import Game
    from mancala_env.rules.position import Position
    from mancala_env.rules.trace import Trace, TracedLap

PLAYERS = ("Player 0", "Player 1")
LETTERS = "abcdefghijklmn"
"""What text calls the holes, since its numbers are counters and actions."""

_BRACKETS = (("[", "]"), ("(", ")"))
_LAPS_AT_EACH_END = 4


def display_names(names: Sequence[str]) -> list[str]:
    """The players' names, safe to print, and told apart if they are the same."""
    shown = list(map(printable, names))
    return [f"{name} #{n}" if shown.count(name) > 1 else name for n, name in enumerate(shown, 1)]


def status(position: Position, names: Sequence[str] = PLAYERS) -> str:
    """Who is to move, or who has won."""
    if any(position.holes):
        return f"{names[position.player]} to move"
    return f"Game over: {_result(position.captured, names)}"


def origin(game: Game, start: Position, names: Sequence[str]) -> str:
    """How a record comes to begin at `start`. Nothing, if that is a usual start with no opening."""
    if start == game.initial():
        return opening_note(start.round, names) if game.opening() else ""
    # Every move either captures or is quiet.
    if not any(start.captured) and not start.quiet:
        return "The record begins with the counters dealt out, and not at the usual start."
    return (
        "The record begins partway through a game. The moves that led here, "
        "such as those before a test position, are not in it."
    )


def opening_note(number: int, names: Sequence[str]) -> str:
    """Why the board is not even at the first move of round `number`."""
    return f"The opening involves no choice, and was played for {names[starter(number)]}."


def heading(game: Game, position: Position) -> str:
    """The game's name, and the round if there can be several."""
    rounds = game.rules.rounds()
    return game.title if rounds == 1 else f"{game.title}, round {position.round} of {rounds}"


def draw_board(game: Game, position: Position, names: Sequence[str] = PLAYERS) -> str:
    """The board. Each hole has its letter, and a hole that can be played has its action too."""
    owner = {hole: player for player in (0, 1) for hole in position.holes_of(player)}
    own, labels = position.holes_of(position.player), list(LETTERS)
    for action in game.legal_actions(position):
        labels[own[action]] += f":{action}"

    def cell(hole: int) -> str:
        left, right = _BRACKETS[owner[hole]]
        return f"{left}{position.holes[hole] or '.':>2} {right}"

    width = game.holes_per_row
    rows = (range(2 * width - 1, width - 1, -1), range(width))
    cells = ["  " + " ".join(map(cell, row)) for row in rows]
    marks = ["  " + " ".join(f"{labels[hole]:^5}" for hole in row) for row in rows]
    scores = [
        f"   {left} {right} {names[player]}: {position.captured[player]} captured"
        for player, (left, right) in enumerate(_BRACKETS)
    ]
    footer = status(position, names)
    if forbidden := barred(game, position):
        footer += f" (not allowed: {_letters(forbidden)})"
    if position.quiet:
        footer += f" (quiet moves: {position.quiet} of {STALL})"
    lines = [
        heading(game, position),
        marks[0],
        cells[0] + scores[1],
        cells[1] + scores[0],
        marks[1],
    ]
    return "\n".join(line.rstrip() for line in [*lines, footer])


def barred(game: Game, position: Position) -> list[int]:
    """The mover's holes that have counters, but that the rules do not allow."""
    own, legal = position.holes_of(position.player), game.legal_actions(position)
    return [hole for action, hole in enumerate(own) if position.holes[hole] and action not in legal]


def name_move(position: Position, action: int) -> str:
    """A move as the board labels it: its hole's letter and its action."""
    own = position.holes_of(position.player)
    return f"{LETTERS[own[action]]}:{action}" if 0 <= action < len(own) else f"action {action}"


def forfeiture(position: Position, names: Sequence[str]) -> str:
    """The status of a game that the mover lost by an illegal move."""
    return f"Game over: forfeited by {names[position.player]}, with an illegal move"


def illegal_move(game: Game, position: Position, action: int | None) -> str:
    """The illegal `action` that was tried, if it is known, and the moves that were legal."""
    legal = ", ".join(name_move(position, choice) for choice in game.legal_actions(position))
    tried = "" if action is None else f"The move tried was {name_move(position, action)}. "
    return f"{tried}The legal moves were {legal}."


def starter(number: int) -> int:
    """The player who starts round `number`."""
    return (number - 1) % 2


def narrate(trace: Trace, names: Sequence[str] = PLAYERS) -> list[str]:
    """What a move did, a line for each lap and event. Long relays lose their middle."""
    return [
        f"{names[trace.before.player]}: {name_move(trace.before, trace.action)}",
        *_laps(trace.laps),
        *(f"  {event}" for event in _move_events(trace, names)),
        *_round_events(trace, names),
        *narrate_opening(trace.opening, trace.after.round, names),
    ]


def narrate_opening(laps: Sequence[TracedLap], number: int, names: Sequence[str]) -> list[str]:
    """What the opening of round `number` did, if it had one."""
    if not laps:
        return []
    return [f"{names[starter(number)]}: the opening of round {number}", *_laps(laps, opening=True)]


def outline(trace: Trace) -> str:
    """A move's sowing in a few words."""
    length = f"{len(trace.laps):,} laps, " if len(trace.laps) > 1 else ""
    return f"{length}ends in {_place(trace.laps[-1].landing)}{_gains(trace.laps)}"


def sowing(lap: TracedLap, *, from_all: bool = False) -> str:
    """What a lap did. The first of an opening is sown `from_all` of the starter's holes."""
    source = "every own hole" if from_all else LETTERS[lap.hole]
    return f"sows {lap.counters} from {source}, ending in {_place(lap.landing)}{_gains([lap])}"


def sweeping(trace: Trace, names: Sequence[str]) -> str:
    """Why a round ended, and who took the counters that were left."""
    if trace.stalled:
        return f"Stall: {STALL} moves without a capture. Each side takes its own counters."
    sweeps, other = zip(names, trace.swept, strict=True), 1 - trace.before.player
    taken = [f"The last {n} on the board: taken by {name}." for name, n in sweeps if n]
    is_bare = not any(trace.laps[-1].holes[hole] for hole in trace.before.holes_of(other))
    bare = f"No counters are left to move for {names[other]}." if is_bare else ""
    cause = trace.impasse or bare or "The rules end play here."
    return " ".join([cause, *taken]) if taken else ""


def events(trace: Trace, names: Sequence[str]) -> list[str]:
    """A sentence for each thing that followed the sowing."""
    return _move_events(trace, names) + _round_events(trace, names)


def round_result(trace: Trace, names: Sequence[str]) -> str:
    """Who won the round that a move ended."""
    return f"Round {trace.before.round} is over: {_result(trace.round_counts or (), names)}"


def changing_hands(trace: Trace) -> list[int]:
    """The holes that have another owner after a move."""
    return sorted(set(trace.before.holes_of(0)) ^ set(trace.after.holes_of(0)))


def handover(trace: Trace, names: Sequence[str]) -> list[str]:
    """Who owns which holes in the round that a move began."""
    after, letters = trace.after, _letters(changing_hands(trace))
    taker, others = names[after.owned < trace.before.owned], len(after.holes) - after.owned
    return [
        f"Holes change hands, by the counters taken: {letters} to {taker}."
        if letters
        else "No holes change hands.",
        f"The next round has {after.owned} for {names[0]} and {others} for {names[1]}.",
    ]


def _result(counts: Sequence[int], names: Sequence[str]) -> str:
    low, high = sorted(counts)
    winner = "a draw" if low == high else f"won by {names[counts.index(high)]}"
    return f"{winner}, {high}-{low}"


def _move_events(trace: Trace, names: Sequence[str]) -> list[str]:
    lines = []
    if trace.endless:
        lines.append(f"The sowing is stopped after {LAP_LIMIT:,} laps.")
    if trace.passed is not None:
        lines.append(f"Pass: there is no move for {names[trace.passed]}.")
    if trace.extra_move:
        in_store = trace.laps[-1].landing is None
        cause = "ending in the store" if in_store else f"capturing {trace.captured}"
        lines.append(f"Extra move for {names[trace.before.player]}, after {cause}.")
    if any(trace.swept):
        lines.append(sweeping(trace, names))
    return lines


def _round_events(trace: Trace, names: Sequence[str]) -> list[str]:
    if trace.after.round > trace.before.round:
        return [f"{round_result(trace, names)}.", *handover(trace, names)]
    if trace.round_counts and trace.before.round > 1:
        return [f"{round_result(trace, names)}.", "That decides the match."]
    return []


def _laps(laps: Sequence[TracedLap], *, opening: bool = False) -> list[str]:
    lines = [
        f"  lap {number}: {sowing(lap, from_all=opening and number == 1)}"
        for number, lap in enumerate(laps, 1)
    ]
    hidden = laps[_LAPS_AT_EACH_END:-_LAPS_AT_EACH_END]
    if len(hidden) > 1:
        taken = sum(lap.captured for lap in hidden)
        summary = f"  ... {len(hidden)} more laps" + (f", capturing {taken}" if taken else "")
        lines[_LAPS_AT_EACH_END:-_LAPS_AT_EACH_END] = [summary]
    return lines


def _letters(holes: Sequence[int]) -> str:
    return ", ".join(LETTERS[hole] for hole in holes)


def _place(hole: int | None) -> str:
    return "the store" if hole is None else LETTERS[hole]


def _gains(laps: Sequence[TracedLap]) -> str:
    stored = sum(lap.path.count(None) for lap in laps)
    gains = (("stores", stored), ("captures", sum(lap.captured for lap in laps) - stored))
    return "".join(f", {verb} {counters}" for verb, counters in gains if counters)
