"""`mancala play`."""

from typing import Annotated

from typer import Option

from mancala_cli.options import AGENTS, GameName, GameOptions, game_with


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
    from mancala_cli.play.session import Session
    from mancala_cli.play.terminal import play_in_terminal
    from mancala_env import InvalidArgumentError
    from mancala_env.support.checks import require

    if browser:
        require("flask", "viz")
        require("waitress", "viz")
    elif port is not None:
        raise InvalidArgumentError("--port is for the browser's board, so it needs --browser.")
    session = Session(game_with(game, settings), opponent, seat, save, seed)
    if browser:
        from mancala_cli.play.server import play_in_browser

        play_in_browser(session, port or 0)
    else:
        play_in_terminal(session)
