"""`mancala replay`: a record, move by move."""

import sys

import mancala_env as me
from mancala_cli.tables import note, say, show_board
from mancala_env.checks import require
from mancala_env.evaluation.review import find_mistake
from mancala_env.files import FileKind, prepare_file
from mancala_env.render import text


def show_record(file: str, gif: str | None) -> None:
    """Print each move with the solver's verdict. At a terminal, wait for Enter between moves."""
    record = me.load_record(file)
    game, names, traces = record.game, record.players, record.traces()
    if gif is not None:
        prepare_file(gif, FileKind.GIF)
        require("pygame", "viz")
        require("PIL", "viz")
    pausing = not gif and sys.stdin.isatty() and sys.stdout.isatty()

    show_board(game, record.start, names)
    costs = [0, 0]
    for number, trace in enumerate(traces, 1):
        if pausing:
            answer = _ask("Enter for the next move, all for the rest, quit to stop: ")
            if answer in ("q", "quit"):
                return
            pausing = answer not in ("a", "all")
        say("", f"Move {number}", *text.narrate(trace, names))
        costs[trace.before.player] += _review(game, trace)
        show_board(game, trace.after, names)
    if record.forfeit:
        say(f"{names[record.positions()[-1].player]} then forfeited by an illegal move.")
    say(
        "",
        "Counters given away: " + ", ".join(f"{n} {c}" for n, c in zip(names, costs, strict=True)),
    )

    if gif:
        from mancala_env.render.animation import write_gif

        shown = write_gif(gif, game, record.start, traces, names)
        note(f"Wrote {gif}" + (f", with the first {shown} moves" if shown < len(traces) else ""))


def _review(game: me.Game, trace: me.Trace) -> int:
    """Mark the move if it is a mistake, and return the counters that it cost."""
    try:
        mistake = find_mistake(game, trace.before, trace.action)
    except me.SolverLimitError:
        say("  Not judged: this position is too slow to solve.")
        return 0
    if mistake is None:
        return 0
    cost = (mistake.best_margin - mistake.played_margin) // 2
    say(
        f"  Mistake, cost {cost}: the margin goes from {mistake.best_margin:+} to "
        f"{mistake.played_margin:+}. Best was {text.name_move(trace.before, mistake.best)}."
    )
    return cost


def _ask(prompt: str) -> str:
    try:
        return input(prompt).strip().lower()
    except EOFError:
        return "quit"
