"""The suite of critical positions: those where some legal move throws the outcome away."""

import functools
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mancala_env.arrays import Floats, PositionRows
from mancala_env.cache import digest
from mancala_env.checks import one_of
from mancala_env.errors import InvalidArgumentError
from mancala_env.files import write_atomically
from mancala_env.rules import packing
from mancala_env.rules.game import Game, as_game, describe, round_settings
from mancala_env.rules.position import Position
from mancala_env.solved.make_suite import SPLITS, find_critical
from mancala_env.solver.table_cache import solved_once

SUITE_VERSION = 1


@dataclass(frozen=True, eq=False)
class Suite:
    """Solved positions of one round.

    Attributes:
        game: The single-round game that they belong to.
        split: "validation" to steer by, or "test" to publish.
        version: Figures compare only within one version.
        states: The positions [N, S].
        margins: The mover's final margin after each move [N, A]; minus infinity if illegal.
    """

    game: Game
    split: str
    version: int
    states: PositionRows
    margins: Floats

    def __len__(self) -> int:
        return len(self.states)

    @property
    def positions(self) -> list[Position]:
        """`states` as positions."""
        return self.game.to_positions(self.states)

    @property
    def scope(self) -> str:
        """What the margins are of: a "round" where the game has several, or else the "game"."""
        return "round" if self.game.has_rounds else "game"


def load_suite(game: Game | str, split: str = "test") -> Suite:
    """One part of the suite of `game`. The two parts share no board.

    The usual boards' suites are shipped. Others are made on first use, and cached.
    """
    game, split = as_game(game).single_round(), one_of("split", split, SPLITS)
    stored = _stored(game, split)
    if not stored["positions"]:
        raise InvalidArgumentError(
            f"{describe(game)} is too small to have critical positions for a {split} suite. "
            "Take a larger board."
        )
    return Suite(game, split, stored["version"], *read_positions(stored))


def has_suite(game: Game, split: str = "validation") -> bool:
    """Whether the board of `game` is large enough for that part of a suite."""
    return bool(_stored(game.single_round(), one_of("split", split, SPLITS))["positions"])


def _stored(game: Game, split: str) -> Any:
    if (path := _shipped_path(game, split)).exists() and not round_settings(game):
        return json.loads(path.read_bytes())
    name = f"{path.stem}-{digest([describe(game).encode()])}.suite"
    return json.loads(solved_once(game, name, lambda: _made(game)[split].encode()))


def ship_suite(game: Game) -> None:
    """Make the suite of a game's usual board, and write it into the package."""
    for split, text in _made(game.single_round(), shipped=True).items():
        write_atomically(_shipped_path(game, split), text)


def _shipped_path(game: Game, split: str) -> Path:
    return Path(__file__).parent / "suites" / f"{game.name}-{split}-v{SUITE_VERSION}.json"


@functools.lru_cache(maxsize=1)
def _made(game: Game, *, shipped: bool = False) -> dict[str, str]:
    """The file of each part."""
    return {
        split: as_json(
            Suite(game, split, SUITE_VERSION, packing.unpack(game.rules, packed), margins)
        )
        for split, (packed, margins) in find_critical(game, limited=not shipped).items()
    }


def as_json(suite: Suite, **more: object) -> str:
    """The text of a file that holds `suite`, a position a line, and `more` keys."""
    head = {"version": suite.version, "game": suite.game.name, "split": suite.split, **more}
    rows = [
        json.dumps([state, [int(m) if m > -np.inf else None for m in values]]).replace(" ", "")
        for state, values in zip(suite.states.tolist(), suite.margins, strict=True)
    ]
    return json.dumps(head)[:-1] + ', "positions": [\n' + ",\n".join(rows) + "\n]}\n"


def read_positions(stored: Any) -> tuple[PositionRows, Floats]:
    """The states [N, S] and margins [N, A] in a file that `as_json` wrote, once it is parsed."""
    states, margins = zip(*stored["positions"], strict=True)
    values = np.array(margins, np.float32)
    return np.array(states, np.int32), np.where(np.isnan(values), np.float32(-np.inf), values)


if __name__ == "__main__":
    for _name in sys.argv[1:]:
        ship_suite(Game(_name))
