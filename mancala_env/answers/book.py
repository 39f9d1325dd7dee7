"""The books of contested positions that agents are graded on."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from mancala_env.agents.base import PackedAgent
from mancala_env.agents.baselines import LADDER, YARDSTICKS
from mancala_env.agents.registry import make_agent
from mancala_env.answers.holding import seats_owed, try_to_hold
from mancala_env.answers.make_book import OPENINGS
from mancala_env.answers.overlap import measure_overlaps
from mancala_env.answers.sets import SPLITS, Kind, NoSetError, Suite, can_be_solved, positions_of
from mancala_env.answers.unseen import UNSEEN
from mancala_env.engine.random_play import new_streams
from mancala_env.records.playout import Playout
from mancala_env.rules.counting import free_of_charge
from mancala_env.rules.game import Game, GameLike, as_game, describe, round_rules
from mancala_env.solver.solve import shared_solver
from mancala_env.support.arrays import Bools, Ints
from mancala_env.support.cache import digest
from mancala_env.support.checks import one_of
from mancala_env.support.progress import progress_bar

BOOKS = {kind.name: kind for kind in (OPENINGS, UNSEEN)}
FEWEST_OPENINGS = 30
NO_UNSEEN_BOOK = (
    "This board has no unseen book, so these positions lie near the usual start, where training "
    "may have met them."
)
MOST_UNSEEN_OVERLAP = 0.1
SHIPPED_OVERLAPS = Path(__file__).parent / "books" / "overlaps.json"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Book(Suite):
    """Contested positions of one round, in random order.

    Attributes:
        name: "openings", which lie a few moves from the usual start, or "unseen".
        stands_in: Whether it was taken because the board has no unseen book.
    """

    name: str = OPENINGS.name
    stands_in: bool = False
    _shipped_baselines: dict[str, float] | None = None

    def __repr__(self) -> str:
        return f"<{describe(self.game)}: {self}>"

    def __str__(self) -> str:
        return describe_book(self.name, self.split, len(self), self.overlap)

    @property
    def seats(self) -> Ints:
        """The graded agent's seat [N]: the one that can force a win, or the mover's if drawn."""
        return seats_owed(self.packed, self._best)

    @property
    def owed(self) -> Ints:
        """That seat's final margin [N] under perfect play: 0 if the position is drawn."""
        return np.abs(self._best)

    @property
    def digest(self) -> str:
        """A name for just these positions of this game. Grades compare only if it is the same."""
        return digest([describe(self.game).encode(), json.dumps(self.states.tolist()).encode()])

    @property
    def baselines(self) -> dict[str, float]:
        """The grade of each built-in agent with seed 0."""
        return {name: self._baseline(name) for name in LADDER}

    @property
    def yardsticks(self) -> dict[str, float]:
        """Those of random, greedy and alphabeta, which every table shows."""
        return {name: self._baseline(name) for name in YARDSTICKS}

    def cached(self, what: str, make: Callable[[], object]) -> Any:
        """The plain data that `make` gives about just these positions. It is made once."""
        name = f"{self.digest}.{digest([what.encode()])}"
        return BOOKS[self.name].cached(self.game, name, lambda: json.dumps(make()))

    def _baseline(self, name: str) -> float:
        def measure() -> float:
            return 100 * int(self.play(make_agent(name, self.game), 0)[0].sum()) / len(self)

        return (self._shipped_baselines or {}).get(name) or float(self.cached(name, measure))

    @functools.cached_property
    def overlap(self) -> float:
        """The share of the whole book's boards, 0 to 1, that ten million random moves meet."""
        return _overlaps(self.game, self.name)[SPLITS.index(self.split)]

    def identity(self) -> dict[str, object]:
        """How results name this book in JSON."""
        return {
            "book": self.name,
            "split": self.split,
            "book_version": self.version,
            "book_digest": self.digest,
            "overlap": self.overlap,
            "book_note": NO_UNSEEN_BOOK if self.stands_in else None,
        }

    def first(self, count: int) -> Self:
        """A book of the first `count` positions."""
        if count >= len(self):
            return self
        states, margins = self.states[:count], self.margins[:count]
        return dataclasses.replace(self, states=states, margins=margins, _shipped_baselines=None)

    def play(
        self, agent: PackedAgent, seed: int, *, progress: bool = True
    ) -> tuple[Bools, Playout]:
        """`agent` takes its seat in every position, as in `try_to_hold`."""
        streams = new_streams(np.random.default_rng([seed, 2]), len(self))
        with progress_bar(f"Grading {agent.name}", len(self), shown=progress) as bar:
            solver = shared_solver(self.game)
            return try_to_hold(agent, solver, self.packed, self._best, streams, bar.update)

    @property
    def _best(self) -> Ints:
        return np.asarray(self.margins.max(axis=1), np.int64)


@free_of_charge
def load_openings(game: GameLike, split: str = "validation", *, book: str = "unseen") -> Book:
    """One book of `game`: "validation" to steer by, or "test" to publish. No two share a board.

    `book` is "unseen", which training does not meet, or "openings", which lie a few moves from the
    usual start. A board that has no unseen book gets the other. The usual boards' books are
    shipped. Others are made on first use, and cached.
    """
    game, kind = as_game(game).single_round(), BOOKS[one_of("book", book, BOOKS)]
    if kind is UNSEEN:
        with contextlib.suppress(NoSetError):
            return _load(game, UNSEEN, split)
    return dataclasses.replace(_load(game, OPENINGS, split), stands_in=kind is UNSEEN)


def find_book(game: Game, split: str = "validation", book: str = "unseen") -> Book | None:
    """`load_openings`, or None if `game` cannot be graded."""
    split, book = one_of("split", split, SPLITS), one_of("book", book, BOOKS)
    with contextlib.suppress(NoSetError):
        return load_openings(game, split, book=book) if can_be_solved(game) else None
    return None


def describe_book(name: str, split: str, size: int, overlap: float | None) -> str:
    """How every result says what it was graded on."""
    met = "" if overlap is None else f" (overlap {overlap:.1%})"
    return f"{size:,} {split} positions of the {name} book{met}"


def _load(game: Game, kind: Kind, split: str) -> Book:
    stored = kind.stored(game, split)
    if (size := len(stored["positions"])) < FEWEST_OPENINGS:
        raise NoSetError(
            f"{describe(game)} cannot be graded: the board is so small, or so hard to solve, that "
            f"its book has {size} contested positions, and a grade needs {FEWEST_OPENINGS}. Take "
            "another board, or use evaluate's matches."
        )
    if kind is UNSEEN and max(_overlaps(game, kind.name)) > MOST_UNSEEN_OVERLAP:
        raise NoSetError("random play meets too many of its positions")
    suite, baselines = kind.parsed(game, stored), stored.get("baselines")
    return Book(**vars(suite), name=kind.name, _shipped_baselines=baselines)


def _overlaps(game: Game, book: str) -> list[float]:
    """The overlap of each split."""
    game, kind = round_rules(game).single_round(), BOOKS[book]
    if kind.is_shipped(game):
        shipped = json.loads(SHIPPED_OVERLAPS.read_bytes())
        return [shipped[kind.path(game, split).stem] for split in SPLITS]

    def measure() -> str:
        return json.dumps(measure_overlaps(game, positions_of(game, kind)))

    return list(kind.cached(game, "overlaps", measure))
