"""A record in the terminal, move by move."""

import mancala_env as me
from mancala_cli.output import say, show_board
from mancala_env.drawing import text
from mancala_env.records.review import Review, obstacle


def replay_in_terminal(record: me.GameRecord, review: Review, *, pausing: bool) -> None:
    """Print each move and its verdict. If `pausing`, ask before each."""
    game, costs, deciding = record.game, [0, 0], review.deciding
    names = text.display_names(record.players)
    if review.match:
        say("Margins and costs are of each round. The deciding move is that of the match.")
    if origin := text.origin(game, record.start, names):
        say(origin)
    say("")
    show_board(game, record.start, names)
    for index, trace in enumerate(record.traces()):
        if pausing:
            answer = _ask("Enter for the next move, all for the rest, quit to stop: ")
            if answer in ("q", "quit"):
                return
            pausing = answer not in ("a", "all")
        say("", f"Move {index + 1}", *text.narrate(trace, names))
        if index not in review.margins:
            say(f"  Not judged: this position is {obstacle(game)}.")
        elif cost := review.cost(index):
            costs[trace.before.player] += cost
            say(f"  {review.verdict(index)}" + " This is the deciding move." * (index == deciding))
        show_board(game, trace.after, names)
    if record.forfeit:
        say(f"{names[review.positions[-1].player]} then forfeited by an illegal move.")
    totals = ", ".join(f"{name} {cost}" for name, cost in zip(names, costs, strict=True))
    say("", f"Counters given away: {totals}")


def _ask(prompt: str) -> str:
    try:
        return input(prompt).strip().lower()
    except EOFError:
        return "quit"
