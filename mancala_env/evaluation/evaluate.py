"""One agent against a list of opponents, and against perfect play."""

import itertools
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from mancala_env.agents.registry import AgentLike, game_for, listed, make_agent, make_agents
from mancala_env.answers.book import find_book
from mancala_env.answers.suite import load_suite
from mancala_env.evaluation.arena import Games
from mancala_env.evaluation.exact import ExactResult, measure
from mancala_env.evaluation.exploit import Exploitability, search_for_reply
from mancala_env.evaluation.grade import Grade, grade_on
from mancala_env.evaluation.intervals import score_interval
from mancala_env.evaluation.starts import Starts
from mancala_env.records.record import prepare_records_folder
from mancala_env.render.layout import LaidOut, Layout, Table, short_repr
from mancala_env.rules.counting import free_of_charge
from mancala_env.rules.game import Game, GameLike
from mancala_env.support.arrays import Doubles
from mancala_env.support.checks import flag
from mancala_env.support.files import PathLike, no_empty_folders

OPPONENTS = ("random", "greedy", "alphabeta")
_HEADINGS = ("Opponent", "Won", "Drawn", "Lost", "Score", "95% interval", "As 0", "As 1")


@dataclass(frozen=True)
class Tally:
    """Games from one agent's side. `score` counts a draw as half a win."""

    games: int
    wins: int
    draws: int
    losses: int
    score: float

    @classmethod
    def of(cls, scores: Doubles) -> Self:
        """The tally of games with these `scores` [G]."""
        wins, draws, losses = (int((scores == score).sum()) for score in (1, 0.5, 0))
        return cls(len(scores), wins, draws, losses, float(scores.mean()))


@dataclass(frozen=True)
class GameResult:
    """One game: its start's number, the agent's seat and score, and both sides' counters."""

    opening: int
    seat: int
    score: float
    counters: tuple[int, int]
    moves: int
    forfeit: bool


@dataclass(frozen=True)
class MatchResult:
    """All games against one opponent.

    Attributes:
        opponent: Its name.
        total: Over all games.
        interval: The 95% interval of the score.
        by_seat: The games as player 0, and those as player 1.
        forfeits: How many games the agent lost by an illegal move.
        opponent_forfeits: How many the opponent did.
        per_game: Each game.
    """

    opponent: str
    total: Tally
    interval: tuple[float, float]
    by_seat: tuple[Tally, Tally]
    forfeits: int
    opponent_forfeits: int
    per_game: list[GameResult] = field(repr=False)

    @classmethod
    def of(cls, games: Games) -> Self:
        """The result of `games` for their first agent."""
        scores, forfeited = games.scores, games.forfeited
        columns = (scores, games.counters, games.played.lengths, games.played.illegal)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return cls(
            opponent=str(games.names[1]),
            total=Tally.of(scores),
            interval=score_interval(scores.reshape(-1, 2).mean(axis=1)),
            by_seat=(Tally.of(scores[::2]), Tally.of(scores[1::2])),
            forfeits=int(forfeited[:, 0].sum()),
            opponent_forfeits=int(forfeited[:, 1].sum()),
            per_game=[
                GameResult(index // 2, index % 2, score, tuple(counters), moves, forfeit)
                for index, (score, counters, moves, forfeit) in enumerate(rows)
            ],
        )

    @property
    def score(self) -> float:
        """Wins and half the draws, as a share of the games."""
        return self.total.score

    def cells(self) -> tuple[str, ...]:
        """This match as a row of a table."""
        total, (low, high) = self.total, self.interval
        return (
            self.opponent,
            *map(str, (total.wins, total.draws, total.losses)),
            f"{total.score:.1%}",
            f"{100 * low:.1f}-{high:.1%}",
            *(f"{seat.score:.0%}" for seat in self.by_seat),
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with the totals at the top level."""
        fields = asdict(self)
        return {"opponent": fields.pop("opponent"), **fields.pop("total"), **fields}


@dataclass(frozen=True, repr=False)
class Evaluation(LaidOut):
    """What `evaluate` found: the grade, a match for each opponent, and whatever else was asked."""

    agent: str
    starts: Starts
    grade: Grade | None
    matches: list[MatchResult]
    exact: ExactResult | None
    exploitability: Exploitability | None

    @property
    def game(self) -> Game:
        """As the matches played it."""
        return self.starts.game

    @property
    def seed(self) -> int:
        """As it was given."""
        return self.starts.seed

    def __repr__(self) -> str:
        figures = [f"grade {self.grade.grade:.1f}"] if self.grade else []
        figures += [f"{match.score:.1%} against {match.opponent}" for match in self.matches]
        return short_repr(f"Evaluation of {self.agent} at {self.game.title}: {', '.join(figures)}")

    def layout(self) -> Layout:
        """The grade, the matches, and whatever else was measured."""
        layout = self.grade.layout() if self.grade else []
        if rows := [match.cells() for match in self.matches]:
            title = f"{self.agent} at {self.starts.title}"
            layout += ["", title, Table(_HEADINGS, rows), *self.starts.notes()]
        for match in self.matches:
            sides = (self.agent, match.forfeits), (match.opponent, match.opponent_forfeits)
            layout += [
                f"{name} forfeited {count} games against {other} by illegal moves."
                for (name, count), (other, _) in itertools.permutations(sides)
                if count
            ]
        if exact := self.exact:
            layout += ["", exact.summary(), exact.table()]
            layout += [f"{exact.illegal} of these moves were illegal."] * bool(exact.illegal)
        if found := self.exploitability:
            layout += ["", found.summary()]
            if found.record:
                layout.append(f"The game's actions: {' '.join(map(str, found.record.moves))}")
        return layout

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        return {
            "agent": self.agent,
            **self.starts.to_dict(),
            "grade": self.grade and self.grade.to_dict(),
            "matches": [match.to_dict() for match in self.matches],
            "exact": self.exact and self.exact.to_dict(),
            "exploitability": self.exploitability and self.exploitability.to_dict(),
        }


@free_of_charge
def evaluate(
    agent: AgentLike,
    game: GameLike | None = None,
    against: AgentLike | Iterable[AgentLike] = OPPONENTS,
    games: int | None = None,
    seed: int = 0,
    exact: bool = False,
    *,
    openings: str = "contested",
    split: str = "validation",
    book: str = "unseen",
    grade: bool = True,
    exploit: bool = False,
    records: PathLike | None = None,
    progress: bool = True,
) -> Evaluation:
    """Grade an agent, and play it against others. The same seed gives the same result.

    Args:
        agent: Anything that `make_agent` takes.
        game: The game or its name, by default the agent's own.
        against: The opponents.
        games: Games against each: both seats of half as many starts. By default 1,000, or as many
            as a small book allows.
        seed: Draws the starts and both sides' random choices.
        exact: Also measure the agent's moves on the suite of solved positions.
        openings: "contested" for one round from the book, or "random" for whole games after six
            random moves. A board that has no book gets those.
        split: The part of the suite and the book: "validation" to steer by, "test" to publish.
        book: "unseen" or "openings", for contested starts and for the grade.
        grade: Grade the agent, if the board has a book.
        exploit: Also run `exploitability`. Where the start is drawn, its verdict is "drawn".
        records: A folder to save every game in.
        progress: Show a progress bar, in a terminal or a notebook.
    """
    named, grade, exact = game_for([agent], game), flag("grade", grade), flag("exact", exact)
    exploit, progress = flag("exploit", exploit), flag("progress", progress)
    starts = Starts.of(named, games, 1000, seed, openings, split, book)
    player, *opponents = make_agents([agent, *listed(against)], starts.game, named)
    in_one_round = make_agent(player, starts.game.single_round())
    with no_empty_folders(records):
        folder = None if records is None else prepare_records_folder(records)
        suite = load_suite(named, split) if exact else None
        graded_on = (starts.book or find_book(starts.game, split, book)) if grade else None
        # Before the games, since it refuses a policy that samples.
        best_reply = search_for_reply(player, named) if exploit else None
        matches = starts.play([(player, opponent) for opponent in opponents], folder, progress)
    return Evaluation(
        str(player.name),
        starts,
        grade_on(graded_on, in_one_round, starts.seed, progress=progress) if graded_on else None,
        [MatchResult.of(match) for match in matches],
        measure(in_one_round, suite, np.random.default_rng(starts.seed)) if suite else None,
        best_reply,
    )
