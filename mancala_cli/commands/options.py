"""The options that several commands share."""

from typing import Annotated

from typer import Option

AGENTS = (
    "random, greedy, alphabeta:depth=6, mcts:simulations=200, perfect, pretrained, "
    "a checkpoint, a run folder, or py:module.function."
)

GameName = Annotated[
    str,
    Option("--game", metavar="GAME", help="french_wari, lam_waladach, kalah, or py:module.Class."),
]
GameOptions = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A game option, such as max_rounds=1."),
]
Games = Annotated[int, Option(metavar="N", help="Games for each pairing. An even number.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
Split = Annotated[
    str, Option(metavar="PART", help="test to publish a figure, or validation to steer by.")
]
Openings = Annotated[
    str,
    Option(metavar="KIND", help="random (protocol 1), or contested (protocol 2: from the book)."),
]
Records = Annotated[str | None, Option(metavar="DIR", help="Save every game in this folder.")]
