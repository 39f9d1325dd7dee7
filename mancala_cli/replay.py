"""`mancala replay`: a record, move by move."""

import sys

import mancala_env as me
from mancala_cli.tables import note, say, show_board
from mancala_env.checks import require
from mancala_env.files import FileKind, prepare_file, write_atomically
from mancala_env.records.playback import replay_page, reviewed_playback
from mancala_env.records.review import Review, obstacle, review_game
from mancala_env.render import text


def show_record(
    file: str, gif: str | None, html: str | None, agent: str | None, game_name: str | None = None
) -> None:
    """Write the files asked for. Without a page to hold them, print the moves and verdicts."""
    if agent is not None and html is None:
        raise me.InvalidArgumentError("--agent is shown in the viewer, so it needs --html FILE.")
    named = None if game_name is None else me.load_game(game_name)
    record = me.load_record(file)
    if named and named.name != record.game.name:
        raise me.InvalidArgumentError(
            f"{file} is a game of {record.game.name}, but --game names {named.name}."
        )
    game, names = record.game, text.display_names(record.players)
    page_path = None if html is None else prepare_file(html, FileKind.HTML).resolve()
    if gif is not None:
        if prepare_file(gif, FileKind.GIF).resolve() == page_path:
            raise me.FileError(f"--gif and --html both name {gif}. Name two files.")
        require("pygame", "viz")
        require("PIL", "viz")
    adviser = None if agent is None else me.make_agent(agent, game)

    review = review_game(game, record.positions(), record.moves, record.forfeit)
    say(review.summary(names))
    if html is None:
        _tell(record, review, pausing=not gif and sys.stdin.isatty() and sys.stdout.isatty())
    else:
        page = replay_page(reviewed_playback(game, review, names, adviser))
        write_atomically(html, page, FileKind.HTML)
        note(f"Wrote {html}")
    if gif:
        from mancala_env.render.animation import write_gif

        shown = write_gif(gif, game, record.start, record.traces(), names)
        cut = f", with the first {shown} moves" if shown < len(record.moves) else ""
        note(f"Wrote {gif}{cut}")


def _tell(record: me.GameRecord, review: Review, *, pausing: bool) -> None:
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
