"""The shipped suite of critical positions: those where some legal move throws the outcome away."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mancala_env.arrays import Floats, States
from mancala_env.checks import one_of
from mancala_env.rules.game import Game, as_game
from mancala_env.rules.position import Position

SUITE_VERSION = 1
SPLITS = ("validation", "test")


@dataclass(frozen=True, eq=False)
class Suite:
    """Solved positions of one round.

    Attributes:
        game: The single-round game that they belong to.
        split: "validation" to steer by, or "test" to publish.
        version: Figures compare only within one version.
        states: The positions [N, 18].
        margins: The mover's final margin after each move [N, A]; minus infinity if illegal.
    """

    game: Game
    split: str
    version: int
    states: States
    margins: Floats

    def __len__(self) -> int:
        return len(self.states)

    @property
    def positions(self) -> list[Position]:
        """`states` as positions."""
        return self.game.to_positions(self.states)


def suite_path(game: Game, split: str) -> Path:
    """The file with one part of a game's suite."""
    return Path(__file__).parent / "suites" / f"{game.name}-{split}-v{SUITE_VERSION}.json"


def load_suite(game: Game | str, split: str = "test") -> Suite:
    """One part of the suite of `game`. The two parts share no board."""
    game, split = as_game(game).single_round(), one_of("split", split, SPLITS)
    stored = json.loads(suite_path(game, split).read_text(encoding="utf-8"))
    states, margins = zip(*stored["positions"], strict=True)
    values = np.nan_to_num(np.array(margins, np.float32), nan=-np.inf)
    return Suite(game, split, stored["version"], np.array(states, np.int32), values)
