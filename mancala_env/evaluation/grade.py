"""The grade: in how many won or drawn openings an agent gets that result against perfect play."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from mancala_env.agents.registry import AgentLike, make_agent
from mancala_env.arrays import Bools
from mancala_env.checks import MAX_BATCH, MAX_SEED, flag, instance, printable, whole_number
from mancala_env.errors import InvalidArgumentError
from mancala_env.evaluation.intervals import difference_interval, score_interval
from mancala_env.files import PathLike, no_empty_folders
from mancala_env.records.opinions import Opinion, opinions
from mancala_env.records.playout import Playout
from mancala_env.records.record import GameRecord, prepare_records_folder
from mancala_env.render.tables import Layout, Row, Table, as_html, game_title, short_repr
from mancala_env.rules.game import Game, as_game, describe, free_of_charge
from mancala_env.rules.position import Position
from mancala_env.solved.book import Book, load_openings

LOSSES_IN_A_REPORT = 24


@dataclass(frozen=True)
class Comparison(Row):
    """The grade of `agent` less that of `other`, with a 95% interval that pairs the openings."""

    HEADINGS: ClassVar = ("Agent", "Less", "Difference", "95% interval", "")

    agent: str
    other: str
    difference: float
    interval: tuple[float, float]

    @property
    def tie(self) -> bool:
        """Whether the interval includes zero, so that the book does not tell the two apart."""
        return self.interval[0] <= 0 <= self.interval[1]

    def cells(self) -> tuple[str, ...]:
        """This difference as a row of a table under `HEADINGS`."""
        interval = "{:+.1f} to {:+.1f}".format(*self.interval)
        return (self.agent, self.other, f"{self.difference:+.1f}", interval, "tie" * self.tie)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        return asdict(self) | {"tie": self.tie}

    def __repr__(self) -> str:
        words = "{} less {}: {} (95% interval {})".format(*self.cells())
        return short_repr(words + ", a tie" * self.tie)


@dataclass(frozen=True)
class Loss:
    """How an opening was lost.

    Attributes:
        opening: Its index in the book.
        position: Where the agent was still owed its result.
        action: What it played there.
        record: The game from the opening. It ends with that move, or is a forfeit if illegal.
    """

    opening: int
    position: Position
    action: int
    record: GameRecord = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Grade:
    """What `grade` found: how the agent of that name did on `book`, with that `seed`."""

    HEADINGS: ClassVar = ("Agent", "Grade", "95% interval", "Wins held", "Draws held", "Illegal")

    agent: str
    book: Book
    seed: int
    _held: Bools
    _games: Playout
    _opinions: Mapping[Position, Opinion] | None = None

    @property
    def held(self) -> Bools:
        """Whether the agent won each opening of the book [N], or at least drew a drawn one."""
        return self._held

    @property
    def grade(self) -> float:
        """The share of the openings held, from 0 to 100."""
        return 100 * int(self.held.sum()) / len(self.held)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the grade."""
        low, high = score_interval(self.held.astype(np.float64))
        return min(100 * low, self.grade), max(100 * high, self.grade)

    @property
    def illegal(self) -> int:
        """How many openings were lost by an illegal move."""
        return int(self._games.illegal.sum())

    @functools.cached_property
    def losses(self) -> list[Loss]:
        """The move that lost it, for each opening that was not held."""
        seats, losses = self.book.seats, []
        for opening in np.flatnonzero(~self.held).tolist():
            *before, last = self._games.moves[opening].tolist()
            record = self._games.record(opening, (self.agent, "perfect"), seats[opening])
            losses.append(Loss(opening, record.positions()[len(before)], last, record))
        return losses

    def compare(self, other: "Grade") -> Comparison:
        """This grade less another from the same book."""
        books = (self.book, instance("What a grade is compared with", other, Grade).book)
        if books[0].digest != books[1].digest:
            first, second = (
                f"the {book.title} book of {describe(book.game)} ({len(book):,} openings)"
                for book in books
            )
            raise InvalidArgumentError(
                f"Grades compare only on the same openings, but these are of {first} and {second}."
            )
        low, high = difference_interval(self.held.astype(np.float64), other.held.astype(np.float64))
        return Comparison(
            self.agent, other.agent, self.grade - other.grade, (100 * low, 100 * high)
        )

    def __repr__(self) -> str:
        return printable(f"{self.agent} at {describe(self.book.game)}: {self.summary()}")

    def _repr_html_(self) -> str:
        return as_html(grades_layout([self]))

    def summary(self) -> str:
        """The grade in a few words."""
        book, (low, high) = self.book, self.interval
        rounds = " of one round" if book.game.has_rounds else ""
        forfeits = f", {self.illegal} lost by illegal moves" if self.illegal else ""
        return (
            f"grade {self.grade:.1f} ({low:.1f} to {high:.1f}) on {len(book):,} {book.title} "
            f"openings{rounds} (overlap {book.overlap:.1%}){forfeits}"
        )

    def cells(self) -> tuple[str, ...]:
        """This grade as a row of a table under `HEADINGS`."""
        won = self.book.owed > 0
        return (
            self.agent,
            f"{self.grade:.1f}",
            "{:.1f} to {:.1f}".format(*self.interval),
            *(f"{self.held[group].sum()}/{group.sum()}" for group in (won, ~won)),
            str(self.illegal),
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`. `GameRecord.from_dict` reads each loss's record."""
        book = self.book
        return {
            "agent": self.agent,
            "game": book.game.name,
            "options": book.game.options,
            "scope": book.scope,
            **book.identity(),
            "seed": self.seed,
            "grade": self.grade,
            "interval": self.interval,
            "openings": len(book),
            "illegal": self.illegal,
            "held": self.held.tolist(),
            "losses": [
                {
                    "opening": loss.opening,
                    "position": loss.position.to_text(),
                    "action": loss.action,
                    "record": loss.record.to_dict(),
                }
                for loss in self.losses
            ],
        }


@free_of_charge
def grade(
    agent: AgentLike,
    game: Game | str,
    split: str = "test",
    seed: int = 0,
    *,
    book: str = "openings",
    limit: int | None = None,
    records: PathLike | None = None,
    progress: bool = True,
) -> Grade:
    """The share of won or drawn openings in which an agent gets that result against `perfect`.

    Args:
        agent: Anything that `make_agent` takes.
        game: The game or its name. A match is graded on one round.
        split: The part of the book: "test" to publish, "validation" to steer by.
        seed: Draws the agent's random choices. The openings and the opponent are fixed.
        book: "openings", which lie near the usual start, or "unseen", which training does not meet.
        limit: Grade only on the first so many openings, for a slow agent.
        records: A folder to save each lost opening in, as game-000123.json for opening 123.
        progress: Show a progress bar, in a terminal or a notebook.
    """
    player = make_agent(agent, as_game(game).single_round())
    seed, progress = whole_number("seed", seed, 0, MAX_SEED), flag("progress", progress)
    limit = MAX_BATCH if limit is None else whole_number("limit", limit, 1, MAX_BATCH)
    with no_empty_folders(records):
        folder = None if records is None else prepare_records_folder(records)
        openings = load_openings(game, split, book=book).first(limit)
        result = grade_on(openings, player, seed, progress=progress, for_report=True)
    if folder:
        for loss in result.losses:
            loss.record.save(folder / f"game-{loss.opening:06}.json")
    return result


@free_of_charge
def grade_on(
    book: Book, agent: AgentLike, seed: int = 0, *, progress: bool = True, for_report: bool = False
) -> Grade:
    """`grade` on a book that is at hand, or a part of one.

    `for_report`, it asks for the agent's opinions now, since the agent may go on learning.
    """
    player = make_agent(agent, book.game)
    result = Grade(str(player.name), book, seed, *book.play(player, seed, progress=progress))
    if not (for_report and hasattr(player, "policy")):
        return result
    own_turns = [
        position
        for loss in result.losses[:LOSSES_IN_A_REPORT]
        for position in loss.record.positions()[: len(loss.record.moves) + loss.record.forfeit]
        if position.player == loss.position.player
    ]
    return replace(result, _opinions=opinions(player, own_turns))


def comparisons(results: Sequence[Grade]) -> list[Comparison]:
    """Every pair of `results`, the higher grade less the lower."""
    ranked = sorted(results, key=lambda result: -result.grade)
    return [higher.compare(lower) for higher, lower in itertools.combinations(ranked, 2)]


def grades_layout(results: Sequence[Grade]) -> Layout:
    """Grades from one book, the baselines' beside them, and their paired differences."""
    book = results[0].book
    layout: Layout = [
        f"The grade at {game_title(book.game)}",
        f"{book.summary()}.",
        Table(Grade.HEADINGS, [result.cells() for result in results]),
        f"Baselines: {', '.join(f'{k} {v:.1f}' for k, v in book.baselines.items())} (seed 0)",
    ]
    if differences := comparisons(results):
        layout.append(Table(Comparison.HEADINGS, [found.cells() for found in differences]))
    return layout
