"""The grade: in how many won or drawn positions an agent gets that result against perfect play."""

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mancala_env.agents.base import PackedAgent
from mancala_env.agents.registry import AgentLike, game_for, make_agents
from mancala_env.answers.book import NO_UNSEEN_BOOK, Book, load_openings
from mancala_env.drawing.text import display_names
from mancala_env.evaluation.difference import Difference, differences_layout
from mancala_env.evaluation.intervals import Interval, difference_interval, grade_interval
from mancala_env.records.opinions import Opinion, has_opinions, opinions
from mancala_env.records.playout import Playout
from mancala_env.records.record import GameRecord, prepare_records_folder
from mancala_env.render.layout import LaidOut, Layout, Table
from mancala_env.rules.counting import free_of_charge
from mancala_env.rules.game import GameLike, as_game, describe, round_title
from mancala_env.rules.position import Position
from mancala_env.support.arrays import Bools
from mancala_env.support.checks import MAX_BATCH, MAX_SEED, flag, instance, printable, whole_number
from mancala_env.support.errors import InvalidArgumentError
from mancala_env.support.files import PathLike, no_empty_folders

LOSSES_IN_A_REPORT = 24


@dataclass(frozen=True)
class Loss:
    """How a test position was lost.

    Attributes:
        opening: Its index in the book.
        position: Where the agent was still owed its result.
        action: What it played there.
        record: The game from its start. It ends with that move, or is a forfeit if illegal.
    """

    opening: int
    position: Position
    action: int
    record: GameRecord = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Grade(LaidOut):
    """What `grade` found: how the agent of that name did on `book`, with that `seed`."""

    agent: str
    book: Book
    seed: int
    _held: Bools
    _games: Playout
    _opinions: Mapping[Position, Opinion] | None = None

    @property
    def held(self) -> Bools:
        """Whether the agent won each position of the book [N], or at least drew a drawn one."""
        return self._held

    @property
    def grade(self) -> float:
        """The share of the positions held, from 0 to 100."""
        return 100 * int(self.held.sum()) / len(self.held)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the grade."""
        return grade_interval(self.held)

    @property
    def illegal(self) -> int:
        """How many positions were lost by an illegal move."""
        return int(self._games.illegal.sum())

    @functools.cached_property
    def losses(self) -> list[Loss]:
        """The move that lost it, for each position that was not held."""
        seats, losses = self.book.seats, []
        for opening in np.flatnonzero(~self.held).tolist():
            *before, last = self._games.moves[opening].tolist()
            record = self._games.record(opening, (self.agent, "perfect"), seats[opening])
            losses.append(Loss(opening, record.positions()[len(before)], last, record))
        return losses

    def compare(self, other: "Grade") -> Difference:
        """This grade less another from the same book."""
        books = (self.book, instance("What a grade is compared with", other, Grade).book)
        if books[0].digest != books[1].digest:
            first, second = (f"{describe(book.game)}, {book}" for book in books)
            raise InvalidArgumentError(
                f"Grades compare only on the same positions, but these are of {first} and {second}."
            )
        low, high = difference_interval(self.held.astype(np.float64), other.held.astype(np.float64))
        return Difference(
            self.agent, other.agent, self.grade - other.grade, (100 * low, 100 * high)
        )

    def __repr__(self) -> str:
        figures = "{:.1f} ({:.1f} to {:.1f})".format(self.grade, *self.interval)
        return printable(
            f"{self.agent} at {describe(self.book.game)}: grade {figures} on {self.book}"
        )

    def layout(self) -> Layout:
        """The grade, beside the baselines'."""
        return grades_layout([self])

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
    game: GameLike | None = None,
    split: str = "validation",
    seed: int = 0,
    *,
    book: str = "unseen",
    limit: int | None = None,
    records: PathLike | None = None,
    progress: bool = True,
) -> Grade:
    """The share of won or drawn positions in which an agent gets that result against `perfect`.

    Args:
        agent: Anything that `make_agent` takes.
        game: The game or its name, by default the agent's own. A match is graded on one round.
        split: The part of the book: "validation" to steer by, "test" to publish.
        seed: Draws the agent's random choices. The positions and the opponent are fixed.
        book: "unseen", which training does not meet, or "openings", near the usual start.
        limit: Grade only on the first so many positions, for a slow agent.
        records: A folder to save each lost game in, as game-000123.json for position 123.
        progress: Show a progress bar, in a terminal or a notebook.
    """
    game = as_game(named := game_for([agent], game))
    (player,) = make_agents([agent], game.single_round(), named)
    seed, progress = whole_number("seed", seed, 0, MAX_SEED), flag("progress", progress)
    limit = MAX_BATCH if limit is None else whole_number("limit", limit, 1, MAX_BATCH)
    with no_empty_folders(records):
        folder = None if records is None else prepare_records_folder(records)
        positions = load_openings(game, split, book=book).first(limit)
        result = grade_on(positions, player, seed, progress=progress)
    if folder:
        for loss in result.losses:
            loss.record.save(folder / f"game-{loss.opening:06}.json")
    return result


def grade_on(book: Book, player: PackedAgent, seed: int, *, progress: bool) -> Grade:
    """`grade` on a book that is at hand. It asks for opinions now, as the agent may learn on."""
    result = Grade(str(player.name), book, seed, *book.play(player, seed, progress=progress))
    own_turns = [
        position
        for loss in (result.losses[:LOSSES_IN_A_REPORT] if has_opinions(player) else ())
        for position in loss.record.positions()[: len(loss.record.moves) + loss.record.forfeit]
        if position.player == loss.position.player
    ]
    return replace(result, _opinions=opinions(player, own_turns))


def told_apart(results: Sequence[Grade]) -> list[Grade]:
    """`results`, with a number after each name that several share."""
    names = display_names([result.agent for result in results])
    return [r if r.agent == n else replace(r, agent=n) for r, n in zip(results, names, strict=True)]


def differences(results: Sequence[Grade]) -> list[Difference]:
    """Every pair of `results`, the higher grade less the lower."""
    ranked = sorted(told_apart(results), key=lambda result: -result.grade)
    return [higher.compare(lower) for higher, lower in itertools.combinations(ranked, 2)]


def grades_layout(results: Sequence[Grade]) -> Layout:
    """Grades from one book, the baselines' beside them, and their paired differences."""
    results = told_apart(results)
    return [
        *ladder_layout(results[0].book, [(g.agent, g.grade, g.interval) for g in results]),
        *(f"{g.agent} lost {g.illegal} positions by illegal moves." for g in results if g.illegal),
        *differences_layout(differences(results)),
    ]


def ladder_layout(book: Book, grades: Iterable[tuple[str, float, Interval]]) -> Layout:
    """The one table of agents' names, grades and intervals on `book`, and then the baselines'."""
    rows = [
        (name, f"{grade:.1f}", "{:.1f} to {:.1f}".format(*ends)) for name, grade, ends in grades
    ]
    named = {name for name, *_ in rows}
    rows += [(n, f"{g:.1f}", "") for n, g in reversed(book.yardsticks.items()) if n not in named]
    return [
        f"The grade at {round_title(book.game)}, on {book}. Perfect play gets 100.",
        *[NO_UNSEEN_BOOK] * book.stands_in,
        Table(("Agent", "Grade", "95% interval"), rows),
    ]
