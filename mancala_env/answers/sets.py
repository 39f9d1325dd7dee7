"""Sets of solved positions that agents are judged on, and where they are kept.

What the standard tasks need is shipped. Others are made on first use, and cached.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mancala_env.rules import packing
from mancala_env.rules.game import Game, board_name, describe, round_rules
from mancala_env.rules.position import Position
from mancala_env.solver.assumptions import why_unsolvable
from mancala_env.solver.table_cache import solved_once
from mancala_env.support.arrays import Floats, Packed, PositionRows
from mancala_env.support.cache import digest
from mancala_env.support.checks import one_of
from mancala_env.support.errors import InvalidArgumentError

SPLITS = ("validation", "test")

Answers = tuple[Packed, Floats]
"""Positions [N, 8] and their margins [N, A]."""


class NoSetError(InvalidArgumentError):
    """Why a board has no set of some kind. It is cached, as the set would be."""


@dataclass(frozen=True, eq=False, repr=False)
class Solved:
    """Positions with the exact value of every move.

    Attributes:
        game: What they are of.
        states: The positions [N, S].
        margins: The mover's final margin in the round after each move [N, A]; minus infinity if
            the move is illegal.
    """

    game: Game
    states: PositionRows
    margins: Floats

    def __repr__(self) -> str:
        return f"<{len(self):,} solved positions of {describe(self.game)}>"

    def __len__(self) -> int:
        return len(self.states)

    @property
    def positions(self) -> list[Position]:
        """`states` as positions."""
        return self.game.to_positions(self.states)

    @property
    def packed(self) -> Packed:
        """`states` as the engine holds them [N, 8]."""
        return packing.pack(self.game.rules, self.states)

    @property
    def scope(self) -> str:
        """What the margins are of: a "round" where the game has several, or else the "game"."""
        return "round" if self.game.has_rounds else "game"


@dataclass(frozen=True, eq=False, repr=False)
class Suite(Solved):
    """Solved positions of one round that agents are judged on.

    Attributes:
        split: "validation" to steer by, or "test" to publish.
        version: Figures compare only within one version.
    """

    split: str
    version: int

    def as_json(self, **more: object) -> str:
        """The text of a file with a position a line, and `more` keys."""
        head = {"version": self.version, "game": self.game.name, "split": self.split, **more}
        rows = [
            json.dumps([state, [int(m) if m > -np.inf else None for m in values]]).replace(" ", "")
            for state, values in zip(self.states.tolist(), self.margins, strict=True)
        ]
        return json.dumps(head)[:-1] + ', "positions": [\n' + ",\n".join(rows) + "\n]}\n"


@dataclass(frozen=True)
class Kind:
    """A way to pick positions.

    Attributes:
        name: As users give it.
        files: Where it is shipped, as a path that the split and the version complete.
        version: Goes up with any change to the positions, or to how agents are judged on them.
        find: Each split's positions for a game of one round. Its flag limits the solver's work:
            in nodes, never in seconds, so that every machine makes the same set.
    """

    name: str
    files: str
    version: int
    find: Callable[[Game, bool], Sequence[Answers]]

    def path(self, game: Game, split: str) -> Path:
        """The file for the board of `game`."""
        return (
            Path(__file__).parent
            / f"{self.files.format(board_name(game))}-{split}-v{self.version}.json"
        )

    def is_shipped(self, game: Game) -> bool:
        """Whether the set of `game` comes with the package."""
        return self.path(game, SPLITS[0]).exists()

    def make(self, game: Game, *, limited: bool) -> list[Suite]:
        """Each split, found afresh."""
        game = round_rules(game).single_round()
        return [
            Suite(game, packing.unpack(game.rules, packed), margins, split, self.version)
            for split, (packed, margins) in zip(SPLITS, self.find(game, limited), strict=True)
        ]

    def stored(self, game: Game, split: str) -> Any:
        """What `Suite.as_json` wrote of one split."""
        split = one_of("split", split, SPLITS)
        if self.is_shipped(game):
            return json.loads(self.path(game, split).read_bytes())

        def make() -> str:
            try:
                return f"[{','.join(map(Suite.as_json, self.make(game, limited=True)))}]"
            except NoSetError as error:
                return json.dumps(str(error))

        if isinstance(stored := self.cached(game, "positions", make), str):
            raise NoSetError(stored)
        return stored[SPLITS.index(split)]

    def cached(self, game: Game, what: str, make: Callable[[], str]) -> Any:
        """The JSON that `make` gives about the set of `game`, parsed. It is made once."""
        name = f"{game.name}-{digest([describe(game).encode()])}-{self.name}-v{self.version}.{what}"
        return json.loads(solved_once(game, name, lambda: make().encode()))

    def load(self, game: Game, split: str) -> Suite:
        """One split, however few positions it has."""
        return self.parsed(game.single_round(), self.stored(game, split))

    def parsed(self, game: Game, stored: Any) -> Suite:
        """The positions in what `stored` gave."""
        states = np.array([state for state, _ in stored["positions"]], np.int32)
        states = states.reshape(-1, len(game.initial().to_row()))
        margins = np.array([values for _, values in stored["positions"]], np.float32)
        margins[np.isnan(margins)] = -np.inf
        return Suite(game, states, margins, stored["split"], self.version)


def can_be_solved(game: Game) -> bool:
    """Whether the solver takes the rules of `game`. If not, making any set raises its message."""
    return not why_unsolvable(round_rules(game))


def positions_of(game: Game, *kinds: Kind) -> list[Packed]:
    """Both splits of each of `kinds`. This may make them."""
    return [kind.load(game, split).packed for kind in kinds for split in SPLITS]
