"""The books of contested openings that agents are graded on."""

import dataclasses
import functools
import json
from collections.abc import Callable
from typing import Self

import numpy as np

from mancala_env.agents.base import PackedAgent
from mancala_env.agents.baselines import LADDER
from mancala_env.agents.registry import make_agent
from mancala_env.arrays import Bools, Ints
from mancala_env.cache import digest
from mancala_env.checks import printable
from mancala_env.engine.random_play import new_streams
from mancala_env.errors import InvalidArgumentError
from mancala_env.progress import progress_bar
from mancala_env.records.playout import Playout
from mancala_env.rules.game import Game, as_game, describe
from mancala_env.solved.holding import seats_owed, try_to_hold
from mancala_env.solved.make_book import OPENINGS
from mancala_env.solved.sampling import on_board
from mancala_env.solved.sets import SPLITS, Suite
from mancala_env.solver.solve import shared_solver
from mancala_env.solver.table_cache import solved_once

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
    def digest(self) -> str:
        """A name for just these openings of this game. Grades compare only if it is the same."""
        return digest([describe(self.game).encode(), json.dumps(self.states.tolist()).encode()])

    @property
    def baselines(self) -> dict[str, float]:
        """The grade of each baseline with seed 0. Other boards' are measured once, and cached."""
        if self._shipped_baselines:
            return dict(self._shipped_baselines)
        name = f"{self.game.name}-{self.digest}-v{self.version}.baselines"
        stored = solved_once(self.game, name, lambda: json.dumps(measure_baselines(self)).encode())
        return dict(json.loads(stored))

    def first(self, count: int) -> Self:
        """A book of the first `count` openings."""
        if count >= len(self):
            return self
        part = (self.states[:count], self.margins[:count])
        return type(self)(self.game, self.split, self.version, *part)

    def summary(self) -> str:
        """Which book this is, and how full its boards are."""
        median = np.median(on_board(self.game, self.packed))
        rounds = " of one round" if self.game.has_rounds else ""
        return (
            f"{len(self):,} contested openings{rounds} ({self.split} book, version {self.version}"
            f"), with a median of {median:g} counters on the board"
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


def load_openings(game: Game | str, split: str = "test") -> Book:
    """One book of `game`: "validation" to steer by, or "test" to publish. They share no board.

    The usual boards' books are shipped. Others are made on first use, and cached.
    """
    found = OPENINGS.load(as_game(game), split)
    if len(found) < FEWEST_OPENINGS:
        raise InvalidArgumentError(
            f"{describe(found.game)} cannot be graded: its {found.split} book has {len(found)} "
            f"contested openings, and a grade needs {FEWEST_OPENINGS}. Take another board, or use "
            "evaluate's matches."
        )
    baselines = OPENINGS.stored(found.game, split).get("baselines")
    return Book(**vars(found), _shipped_baselines=baselines)


def has_book(game: Game) -> bool:
    """Whether `game` has enough contested openings to be graded. This may make its books."""
    return len(OPENINGS.load(game, SPLITS[0])) >= FEWEST_OPENINGS


def is_shipped(game: Game) -> bool:
    """Whether the books of `game` come with the package."""
    return OPENINGS.is_shipped(game)


def measure_baselines(book: Book) -> dict[str, float]:
    """The grade of each baseline with seed 0."""
    return {
        name: 100 * int(book.play(make_agent(name, book.game), 0)[0].sum()) / len(book)
        for name in LADDER
    }
