"""Playing a game, and looking back at one."""

from typing import Annotated

from typer import Argument, Option

from mancala_cli.commands.options import (
    AGENTS,
    GameName,
    GameOptions,
)


def play(
    game: GameName,
    opponent: Annotated[
        str | None,
        Option(metavar="AGENT", help=f"{AGENTS} By default pretrained, or else alphabeta."),
    ] = None,
    seat: Annotated[str, Option(metavar="first|second", help="Your seat.")] = "first",
    save: Annotated[
        str | None, Option(metavar="FILE", help="Keep a record here, after every move.")
    ] = None,
    settings: GameOptions = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds the opponent.")] = None,
    browser: Annotated[bool, Option("--browser", help="Play on a board in the browser.")] = False,
    port: Annotated[
        int | None, Option(metavar="N", help="For --browser. By default any free port.")
    ] = None,
) -> None:
    """Play against an agent, in the terminal or the browser."""
    from mancala_cli import parsing
    from mancala_cli.play import play_in_terminal
    from mancala_cli.session import Session
    from mancala_env import InvalidArgumentError
    from mancala_env.checks import require

    if browser:
        require("flask", "viz")
        require("waitress", "viz")
    elif port is not None:
        raise InvalidArgumentError("--port is for the browser's board, so it needs --browser.")
    session = Session(parsing.game(game, settings), opponent, seat, save, seed)
    if browser:
        from mancala_cli.server import play_in_browser

        play_in_browser(session, port or 0)
    else:
        play_in_terminal(session)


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
    game: Annotated[
        str | None,
        Option("--game", metavar="py:MODULE.CLASS", help="The game, if it is one of your own."),
    ] = None,
) -> None:
    """Step through a game record, with each mistake and its cost."""
    from mancala_cli.replay import show_record

    show_record(file, gif, html, agent, game)
