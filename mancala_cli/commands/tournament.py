"""`mancala tournament`."""

from typing import Annotated

from typer import Argument

from mancala_cli.options import (
    AGENTS,
    AgentsGame,
    Book,
    GameOptions,
    Games,
    Json,
    Openings,
    Records,
    Seed,
    Split,
    game_with,
)


def tournament(
    agents: Annotated[list[str], Argument(metavar="AGENT...", help=AGENTS)],
    game: AgentsGame = None,
    settings: GameOptions = None,
    games: Games = None,
    seed: Seed = 0,
    openings: Openings = "contested",
    split: Split = "validation",
    book: Book = "unseen",
    as_json: Json = False,
    records: Records = None,
) -> None:
    """Play a round robin, and rate the agents with random at 0."""
    import mancala_env as me
    from mancala_cli import output

    rules = game_with(game, settings, *agents)
    result = me.tournament(
        agents, rules, games, seed, openings=openings, split=split, book=book, records=records
    )
    output.show(result, as_json)
