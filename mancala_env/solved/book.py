"""The books of contested openings that agents are graded on."""

import dataclasses
import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np

from mancala_env.advice import argument
from mancala_env.agents.base import PackedAgent
from mancala_env.agents.baselines import LADDER
from mancala_env.agents.registry import make_agent
from mancala_env.arrays import Bools, Ints
from mancala_env.cache import digest
from mancala_env.checks import one_of, printable
from mancala_env.engine.random_play import new_streams
from mancala_env.errors import InvalidArgumentError
from mancala_env.progress import progress_bar
from mancala_env.records.playout import Playout
from mancala_env.rules.game import Game, as_game, describe, free_of_charge, round_rules
from mancala_env.solved.holding import seats_owed, try_to_hold
from mancala_env.solved.make_book import OPENINGS
from mancala_env.solved.overlap import measure_overlaps
from mancala_env.solved.sampling import on_board
from mancala_env.solved.sets import SPLITS, NoSetError, Suite, can_be_solved, positions_of
from mancala_env.solved.unseen import UNSEEN
from mancala_env.solver.solve import shared_solver

BOOKS = {kind.name: kind for kind in (OPENINGS, UNSEEN)}
FEWEST_OPENINGS = 30
MOST_UNSEEN_OVERLAP = 0.1
SHIPPED_OVERLAPS = Path(__file__).parent / "books" / "overlaps.json"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Book(Suite):
    """Contested openings of one round, in random order. It has the attributes of a suite too.

    Attributes:
        name: "openings", which lie a few moves from the usual start, or "unseen".
    """

    name: str = OPENINGS.name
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
    def digest(self) -> str:
        """A name for just these openings of this game. Grades compare only if it is the same."""
        return digest([describe(self.game).encode(), json.dumps(self.states.tolist()).encode()])

    @property
    def baselines(self) -> dict[str, float]:
        """The grade of each baseline with seed 0. Other boards' are measured once, and cached."""
        if self._shipped_baselines:
            return dict(self._shipped_baselines)
        what, kind = f"{self.digest}.baselines", BOOKS[self.name]
        return dict(kind.cached(self.game, what, lambda: json.dumps(measure_baselines(self))))

    @functools.cached_property
    def overlap(self) -> float:
        """The share of the whole book's boards, 0 to 1, that ten million random moves meet."""
        return _overlaps(self.game, self.name)[SPLITS.index(self.split)]

    @property
    def title(self) -> str:
        """Which book this is, as in "test" or "unseen test"."""
        return self.split if self.name == OPENINGS.name else f"{self.name} {self.split}"

    @property
    def label(self) -> str:
        """How results name this book."""
        return f"{self.title} book, version {self.version}, overlap {self.overlap:.1%}"

    def identity(self) -> dict[str, object]:
        """How results name this book in JSON."""
        return {
            "book": self.name,
            "split": self.split,
            "book_version": self.version,
            "book_digest": self.digest,
            "overlap": self.overlap,
        }

    def first(self, count: int) -> Self:
        """A book of the first `count` openings."""
        if count >= len(self):
            return self
        states, margins = self.states[:count], self.margins[:count]
        return dataclasses.replace(self, states=states, margins=margins, _shipped_baselines=None)

    def summary(self) -> str:
        """Which book this is, and how full its boards are."""
        median = np.median(on_board(self.game, self.packed))
        rounds = " of one round" if self.game.has_rounds else ""
        return (
            f"{len(self):,} contested openings{rounds} ({self.label}), with a median of "
            f"{median:g} counters on the board"
        )

    def play(
        self, agent: PackedAgent, seed: int, *, progress: bool = True
    ) -> tuple[Bools, Playout]:
        """`agent` takes its seat in every opening, as in `try_to_hold`."""
        streams = new_streams(np.random.default_rng([seed, 2]), len(self))
        with progress_bar(shown=progress) as bar:
            task = bar.add_task(printable(f"Grading {agent.name}"), total=len(self))
            advance: Callable[[int], None] = functools.partial(bar.advance, task)
            solver = shared_solver(self.game)
            return try_to_hold(agent, solver, self.packed, self._best, streams, advance)

    @property
    def _best(self) -> Ints:
        return np.asarray(self.margins.max(axis=1), np.int64)


@free_of_charge
def load_openings(game: Game | str, split: str = "test", *, book: str = "openings") -> Book:
    """One book of `game`: "validation" to steer by, or "test" to publish. No two share a board.

    `book` is "openings", which lie a few moves from the usual start, or "unseen", which training
    does not meet. The usual boards' books are shipped. Others are made on first use, and cached.
    """
    game, kind = as_game(game), BOOKS[one_of("book", book, BOOKS)]
    split = one_of("split", split, SPLITS)
    if cause := _why_not(game, kind.name):
        raise InvalidArgumentError(
            f"{describe(game)} cannot be graded: {cause}. Take another board, or use evaluate's "
            "matches."
            if kind is OPENINGS
            else f"{describe(game)} has no {kind.name} book: {cause}. Use "
            f"{argument('book', 'openings')}, or take another board."
        )
    baselines = kind.stored(game, split).get("baselines")
    return Book(**vars(kind.load(game, split)), name=kind.name, _shipped_baselines=baselines)


def has_book(game: Game, book: str = "openings") -> bool:
    """Whether `game` can be graded on `book`. Unless that is shipped, the first call makes it."""
    return can_be_solved(game) and not _why_not(game, one_of("book", book, BOOKS))


def is_shipped(game: Game, book: str = "openings") -> bool:
    """Whether that book of `game` comes with the package."""
    return BOOKS[one_of("book", book, BOOKS)].is_shipped(game)


def is_ready(game: Game, book: str = "openings") -> bool:
    """Whether `has_book` can answer without making the book."""
    return BOOKS[one_of("book", book, BOOKS)].is_ready(game)


def measure_baselines(book: Book) -> dict[str, float]:
    """The grade of each baseline with seed 0."""
    return {
        name: 100 * int(book.play(make_agent(name, book.game), 0)[0].sum()) / len(book)
        for name in LADDER
    }


def _why_not(game: Game, book: str) -> str:
    """Why `game` has no such book, or nothing if it has."""
    if is_shipped(game, book):
        return ""
    try:
        size = len(BOOKS[book].load(game, SPLITS[0]))
    except NoSetError as error:
        return str(error)
    if size < FEWEST_OPENINGS:
        return (
            f"the board is so small, or so hard to solve, that the book has {size} contested "
            f"openings, and a grade needs {FEWEST_OPENINGS}"
        )
    if book == UNSEEN.name and (overlap := max(_overlaps(game, book))) > MOST_UNSEEN_OVERLAP:
        return (
            f"the board is so small that random play meets {overlap:.1%} of the openings, and this "
            f"overlap may be {MOST_UNSEEN_OVERLAP:.0%} at most"
        )
    return ""


def _overlaps(game: Game, book: str) -> list[float]:
    """The overlap of each split."""
    game, kind = round_rules(game).single_round(), BOOKS[book]
    if kind.is_shipped(game):
        shipped = json.loads(SHIPPED_OVERLAPS.read_bytes())
        return [shipped[kind.path(game, split).stem] for split in SPLITS]

    def measure() -> str:
        return json.dumps(measure_overlaps(game, positions_of(game, kind)))

    return list(kind.cached(game, "overlaps", measure))
