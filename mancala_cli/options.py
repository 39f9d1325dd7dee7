"""The options that several commands share. Only running one imports the library."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from mancala_env import Game

AGENTS = (
    "random, greedy, alphabeta:depth=6, mcts:simulations=200, perfect, pretrained, "
    "a checkpoint, a run folder, or py:module.function."
)
_GAMES = "french_wari, lam_waladach, kalah, bohnenspiel, or py:module.Class."

GameName = Annotated[str, Option("--game", metavar="GAME", help=_GAMES)]
AgentsGame = Annotated[
    str | None, Option("--game", metavar="GAME", help=f"{_GAMES} By default the checkpoint's.")
]
OwnGame = Annotated[
    str | None, Option("--game", metavar="py:MODULE.CLASS", help="The game, if it is your own.")
]
GameOptions = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A game option, such as max_rounds=1."),
]
Games = Annotated[int | None, Option(metavar="N", help="Games for each pairing. An even number.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
Split = Annotated[
    str, Option(metavar="PART", help="validation to steer by, or test to publish a figure.")
]
Openings = Annotated[
    str,
    Option(metavar="KIND", help="contested starts from the book, or random starts."),
]
Records = Annotated[str | None, Option(metavar="DIR", help="Save every game in this folder.")]


Book = Annotated[
    str,
    Option(metavar="NAME", help="unseen (new to training), or openings (near the usual start)."),
]
Report = Annotated[str | None, Option(metavar="FILE.html", help="Also write it as a page.")]


def settings_of(pairs: list[str] | None) -> dict[str, Any]:
    """The value of each key of `--set`. The last one given wins."""
    from mancala_env.support.settings import parse_setting

    return dict(map(parse_setting, pairs or ()))


def game_with(name: str | None, pairs: list[str] | None, *agents: str) -> "Game":
    """The game of `--game`, or else of the first checkpoint among `agents`, under `--set`."""
    from mancala_env.agents.registry import game_for
    from mancala_env.rules.game import as_game

    return as_game(game_for(agents, name), **settings_of(pairs))
