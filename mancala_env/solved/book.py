"""The books of contested openings that agents are graded on."""

import dataclasses
import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from mancala_env.agents.base import PackedAgent
from mancala_env.agents.baselines import LADDER
from mancala_env.agents.registry import make_agent
from mancala_env.arrays import Ints, Packed, PositionRows
from mancala_env.cache import digest
from mancala_env.checks import one_of, printable
from mancala_env.engine.random_play import new_streams
from mancala_env.engine.storage import CAPTURED, column
from mancala_env.errors import InvalidArgumentError
from mancala_env.files import write_atomically
from mancala_env.progress import progress_bar
from mancala_env.rules import packing
from mancala_env.rules.game import Game, as_game, describe, round_rules, round_settings
from mancala_env.solved.holding import Attempts, seats_owed, try_to_hold
from mancala_env.solved.make_book import find_contested
from mancala_env.solved.make_suite import SPLITS
from mancala_env.solved.suite import Suite, as_json, read_positions
from mancala_env.solver.solve import shared_solver
from mancala_env.solver.table_cache import solved_once

BOOK_VERSION = 1
"""Goes up with any change to the openings, or to the opponent's play."""

FEWEST_OPENINGS = 30


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Book(Suite):
    """Contested openings of one round, in random order. The attributes are those of a suite."""

    _shipped_baselines: dict[str, float] | None = None

    def __repr__(self) -> str:
        return f"<{describe(self.game)}: {self.summary()}>"

    @property
    def seats(self) -> Ints:
        """The graded agent's seat [N]: the one that can force a win, or the mover's if drawn."""
        return seats_owed(self.packed, self._best)

    @property
    def owed(self) -> Ints:
        """That seat's final margin [N] under perfect play: 0 if the opening is drawn."""
        return np.abs(self._best)

    @property
    def packed(self) -> Packed:
        """`states` as the engine holds them [N, 8]."""
        return packing.pack(self.game.rules, self.states)

    @property
    def digest(self) -> str:
        """A name for just these openings of this game. Grades compare only if it is the same."""
        return digest([describe(self.game).encode(), json.dumps(self.states.tolist()).encode()])

    @property
    def baselines(self) -> dict[str, float]:
        """The grade of each baseline with seed 0. Other boards' are measured once, and cached."""
        if self._shipped_baselines:
            return dict(self._shipped_baselines)
        name = f"{self.game.name}-{self.digest}-v{self.version}.baselines"
        return dict(
            json.loads(solved_once(self.game, name, lambda: json.dumps(_baselines(self)).encode()))
        )

    def first(self, count: int) -> Self:
        """A book of the first `count` openings."""
        if count >= len(self):
            return self
        part = (self.states[:count], self.margins[:count])
        return type(self)(self.game, self.split, self.version, *part)

    def summary(self) -> str:
        """Which book this is, and how full its boards are."""
        on_board = self.game.counters - column(self.packed, CAPTURED).sum(axis=1)
        rounds = " of one round" if self.game.has_rounds else ""
        return (
            f"{len(self):,} contested openings{rounds} ({self.split} book, version {self.version}"
            f"), with a median of {np.median(on_board):g} counters on the board"
        )

    def play(self, agent: PackedAgent, seed: int, *, progress: bool = True) -> Attempts:
        """`agent` takes its seat in every opening, against perfect play."""
        streams = new_streams(np.random.default_rng([seed, 2]), len(self))
        with progress_bar(shown=progress) as bar:
            task = bar.add_task(printable(f"Grading {agent.name}"), total=len(self))
            advance: Callable[[int], None] = functools.partial(bar.advance, task)
            solver = shared_solver(self.game)
            return try_to_hold(agent, solver, self.packed, self._best, streams, advance)

    @property
    def _best(self) -> Ints:
        return np.asarray(self.margins.max(axis=1), np.int64)


def load_openings(game: Game | str, split: str = "test") -> Book:
    """One book of `game`: "validation" to steer by, or "test" to publish. They share no board.

    The usual boards' books are shipped. Others are made on first use, and cached.
    """
    game, split = as_game(game).single_round(), one_of("split", split, SPLITS)
    stored = _stored(game, split)
    if (size := len(stored["positions"])) < FEWEST_OPENINGS:
        raise InvalidArgumentError(
            f"{describe(game)} cannot be graded: its {split} book has {size} contested openings, "
            f"and a grade needs {FEWEST_OPENINGS}. Take another board, or use evaluate's matches."
        )
    return Book(game, split, stored["version"], *read_positions(stored), stored.get("baselines"))


def has_book(game: Game) -> bool:
    """Whether `game` has enough contested openings to be graded. This may make its books."""
    return len(_stored(game.single_round(), SPLITS[0])["positions"]) >= FEWEST_OPENINGS


def book_states(game: Game) -> PositionRows:
    """The openings [N, S] of both books, however few. This may make them."""
    game = game.single_round()
    rows = [state for split in SPLITS for state, _ in _stored(game, split)["positions"]]
    return np.array(rows, np.int32).reshape(-1, len(game.initial().to_row()))


def is_shipped(game: Game) -> bool:
    """Whether the books of `game` come with the package."""
    return _shipped_path(game, SPLITS[0]).exists() and not round_settings(game)


def ship_books(game: Game) -> None:
    """Make the books of a game's usual board, and write them into the package."""
    for book in _made(game, limited=False):
        text = as_json(book, baselines=_baselines(book))
        write_atomically(_shipped_path(game, book.split), text)


def _stored(game: Game, split: str) -> Any:
    if is_shipped(game):
        return json.loads(_shipped_path(game, split).read_bytes())

    def make() -> bytes:
        return f"[{','.join(map(as_json, _made(game, limited=True)))}]".encode()

    name = f"{game.name}-{digest([describe(game).encode()])}-v{BOOK_VERSION}.books"
    return json.loads(solved_once(game, name, make))[SPLITS.index(split)]


def _shipped_path(game: Game, split: str) -> Path:
    return Path(__file__).parent / "books" / f"{game.name}-{split}-v{BOOK_VERSION}.json"


def _made(game: Game, *, limited: bool) -> list[Book]:
    game = round_rules(game).single_round()
    return [
        Book(game, split, BOOK_VERSION, packing.unpack(game.rules, packed), margins)
        for split, (packed, margins) in find_contested(game, limited=limited).items()
    ]


def _baselines(book: Book) -> dict[str, float]:
    return {
        name: 100 * int(book.play(make_agent(name, book.game), 0).held.sum()) / len(book)
        for name in LADDER
    }


if __name__ == "__main__":
    for _name in sys.argv[1:]:
        ship_books(Game(_name))
