"""`mancala replay`."""

import sys
from typing import Annotated

from typer import Argument, Option

from mancala_cli.options import OwnGame


def replay(
    file: Annotated[str, Argument(metavar="FILE", help="A game record.")],
    gif: Annotated[
        str | None, Option(metavar="FILE", help="Also animate the sowing, without pausing.")
    ] = None,
    html: Annotated[
        str | None, Option(metavar="FILE", help="Write a viewer for the browser instead.")
    ] = None,
    agent: Annotated[
        str | None,
        Option("--agent", metavar="AGENT", help="For --html: show this agent's policy and values."),
    ] = None,
    game: OwnGame = None,
) -> None:
    """Step through a game record, with each mistake and its cost."""
    import mancala_env as me
    from mancala_cli.output import note, say
    from mancala_cli.play.recap import replay_in_terminal
    from mancala_env.drawing import text
    from mancala_env.records.playback import replay_page, reviewed_playback
    from mancala_env.records.review import review_game
    from mancala_env.support.checks import require
    from mancala_env.support.files import FileKind, prepare_file, write_atomically

    if agent is not None and html is None:
        raise me.InvalidArgumentError("--agent is shown in the viewer, so it needs --html FILE.")
    named = None if game is None else me.load_game(game)
    record = me.load_record(file)
    if named and named.name != record.game.name:
        raise me.InvalidArgumentError(
            f"{file} is a game of {record.game.name}, but --game names {named.name}."
        )
    rules, names = record.game, text.display_names(record.players)
    page_path = None if html is None else prepare_file(html, FileKind.HTML).resolve()
    if gif is not None:
        if prepare_file(gif, FileKind.GIF).resolve() == page_path:
            raise me.FileError(f"--gif and --html both name {gif}. Name two files.")
        require("pygame", "viz")
        require("PIL", "viz")
    adviser = None if agent is None else me.make_agent(agent, rules)

    review = review_game(rules, record.positions(), record.moves, record.forfeit)
    say(review.summary(names))
    if html is None:
        replay_in_terminal(
            record, review, pausing=not gif and sys.stdin.isatty() and sys.stdout.isatty()
        )
    else:
        page = replay_page(reviewed_playback(rules, review, names, adviser))
        write_atomically(html, page, FileKind.HTML)
        note(f"Wrote {html}")
    if gif:
        from mancala_env.render.animation import write_gif

        shown = write_gif(gif, rules, record.start, record.traces(), names)
        cut = f", with the first {shown} moves" if shown < len(record.moves) else ""
        note(f"Wrote {gif}{cut}")
