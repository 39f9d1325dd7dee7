"""One agent against a list of opponents, and against perfect play."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from mancala_env.agents.base import PackedAgent
from mancala_env.agents.registry import AgentLike, make_agent, make_agents
from mancala_env.arrays import Doubles
from mancala_env.checks import MAX_SEED, flag, printable, whole_number
from mancala_env.evaluation import arena
from mancala_env.evaluation.arena import Games
from mancala_env.evaluation.exact import ExactResult, measure
from mancala_env.evaluation.exploit import Exploitability, search_for_reply
from mancala_env.evaluation.grade import Grade, grade_on, grades_layout
from mancala_env.evaluation.intervals import score_interval
from mancala_env.evaluation.protocol import RANDOM_OPENINGS, Protocol
from mancala_env.files import PathLike, no_empty_folders
from mancala_env.progress import progress_bar
from mancala_env.records.record import prepare_records_folder, save_records
from mancala_env.render.tables import Layout, Row, Table, as_html, game_title, short_repr
from mancala_env.rules.game import Game, as_game, free_of_charge
from mancala_env.solved.book import load_openings
from mancala_env.solved.suite import load_suite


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
    """One game: its opening's number, the agent's seat and score, and both sides' counters."""

    opening: int
    seat: int
    score: float
    counters: tuple[int, int]
    moves: int
    forfeit: bool


@dataclass(frozen=True)
class MatchResult(Row):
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

    HEADINGS: ClassVar = (
        "Opponent",
        "Won",
        "Drawn",
        "Lost",
        "Score",
        "95% interval",
        "As 0",
        "As 1",
        "Illegal",
    )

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
        """This match as a row of a table under `HEADINGS`."""
        total, (low, high) = self.total, self.interval
        return (
            self.opponent,
            *map(str, (total.wins, total.draws, total.losses)),
            f"{total.score:.1%}",
            f"{100 * low:.1f}-{high:.1%}",
            *(f"{seat.score:.0%}" for seat in self.by_seat),
            str(self.forfeits),
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with the totals at the top level."""
        fields = asdict(self)
        return {"opponent": fields.pop("opponent"), **fields.pop("total"), **fields}


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found: a match for each opponent, and whatever else was asked for."""

    agent: str
    game: Game
    seed: int
    matches: list[MatchResult]
    exact: ExactResult | None = None
    exploitability: Exploitability | None = None
    grade: Grade | None = None
    protocol: Protocol = RANDOM_OPENINGS

    def __str__(self) -> str:
        lines = [f"{self.agent} at {self.game.title}"]
        if self.grade:
            lines.append(f"  {self.grade.summary()}")
        for match in self.matches:
            low, high = match.interval
            forfeits = f", {match.forfeits} games forfeited" if match.forfeits else ""
            lines.append(
                f"  against {match.opponent}: {match.score:.1%} ({low:.1%} to {high:.1%}){forfeits}"
            )
        if self.matches:
            lines.append(f"  {self.protocol.caveat(self.game)}")
        if self.exact:
            _, kept, optimal, lost = self.exact.overall.cells()
            lines.append(f"  keeps {self._outcome} {kept}, optimal {optimal}, counters lost {lost}")
        if self.exploitability:
            lines.append(f"  {self.exploitability.summary()}")
        return "\n".join(map(printable, lines))

    def __repr__(self) -> str:
        figures = [f"grade {self.grade.grade:.1f}"] if self.grade else []
        if self.exact:
            figures.append(f"keeps {self._outcome} {self.exact.overall.keeps_outcome:.1%}")
        figures += [f"{match.score:.1%} against {match.opponent}" for match in self.matches]
        return short_repr(f"Evaluation of {self.agent} at {self.game.title}: {', '.join(figures)}")

    def _repr_html_(self) -> str:
        return as_html(self.layout())

    @property
    def _outcome(self) -> str:
        return "the round's outcome" if self.game.has_rounds else "the outcome"

    def layout(self) -> Layout:
        """The matches, and whatever else was measured, as lines and tables."""
        layout = [*grades_layout([self.grade]), ""] if self.grade else []
        layout.append(f"{self.agent} at {game_title(self.game)}, seed {self.seed}")
        if rows := [match.cells() for match in self.matches]:
            layout += [Table(MatchResult.HEADINGS, rows), self.protocol.caveat(self.game)]
        layout += [
            f"{match.opponent} forfeited {match.opponent_forfeits} games by illegal moves."
            for match in self.matches
            if match.opponent_forfeits
        ]
        if exact := self.exact:
            layout += ["", exact.summary(), exact.table()]
            if exact.illegal:
                layout.append(f"{exact.illegal} of these moves were illegal.")
        if found := self.exploitability:
            layout += ["", found.summary()]
            if found.record:
                layout.append(f"The game's actions: {' '.join(map(str, found.record.moves))}")
        return layout

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        return {
            **self.protocol.to_dict(self.game, self.seed),
            "agent": self.agent,
            "matches": [match.to_dict() for match in self.matches],
            "exact": self.exact and self.exact.to_dict(),
            "exploitability": self.exploitability and self.exploitability.to_dict(),
            "grade": self.grade and self.grade.to_dict(),
        }


@free_of_charge
def evaluate(
    agent: AgentLike,
    game: Game | str,
    against: AgentLike | Iterable[AgentLike] = ("random", "greedy"),
    games: int = 1000,
    seed: int = 0,
    exact: bool = False,
    *,
    openings: str = "random",
    split: str = "test",
    book: str = "openings",
    grade: bool = False,
    exploit: bool = False,
    records: PathLike | None = None,
    progress: bool = True,
) -> Evaluation:
    """Judge an agent. The same seed gives the same result.

    Args:
        agent: Anything that `make_agent` takes.
        game: The game or its name.
        against: The opponents.
        games: Games against each opponent: half as many openings, each played from both seats.
        seed: Draws the openings and both sides' random choices.
        exact: Also measure the agent's moves on the suite of solved positions.
        openings: "random" for protocol 1, or "contested" for protocol 2: one round from the book.
        split: The part of the suite and the book: "test" to publish, "validation" to steer by.
        book: "openings" or "unseen", for contested openings and for the grade.
        grade: Also grade the agent.
        exploit: Also run `exploitability`. Where the start is drawn, its verdict is "drawn".
        records: A folder to save every game in.
        progress: Show a progress bar, in a terminal or a notebook.
    """
    protocol = Protocol.of(openings, split, book, graded=flag("grade", grade))
    game = protocol.played(as_game(game))
    player, opponents = make_agent(agent, game), make_agents(against, game)
    exploit, progress = flag("exploit", exploit), flag("progress", progress)
    exact, seed = flag("exact", exact), whole_number("seed", seed, 0, MAX_SEED)
    arena.pairs_in(games)
    with no_empty_folders(records):
        folder = None if records is None else prepare_records_folder(records)
        suite = load_suite(game, split) if exact else None
        graded_on = load_openings(game, split, book=book) if grade else None
        # Before the games, since it refuses a policy that samples.
        best_reply = search_for_reply(player, game) if exploit else None
        pairings = [(player, opponent) for opponent in opponents]
        matches = play_matches(game, pairings, games, seed, folder, protocol, progress=progress)
    return Evaluation(
        str(player.name),
        game,
        seed,
        [MatchResult.of(match) for match in matches],
        None if suite is None else measure(player, suite, np.random.default_rng(seed)),
        best_reply,
        None
        if graded_on is None
        else grade_on(graded_on, player, seed, progress=progress, for_report=True),
        protocol,
    )


def play_matches(
    game: Game,
    pairings: Sequence[tuple[PackedAgent, PackedAgent]],
    games: int,
    seed: int,
    folder: Path | None,
    protocol: Protocol = RANDOM_OPENINGS,
    *,
    progress: bool = True,
) -> list[Games]:
    """Play every pairing over the same openings. All that can go wrong is checked first."""
    pairs, seed = arena.pairs_in(games), whole_number("seed", seed, 0, MAX_SEED)
    # A book's openings are solved, even where the start of the game is beyond the solver.
    if not protocol.split:
        for agent in {agent for pairing in pairings for agent in pairing}:
            agent.prepare()
    if not pairings:
        return []
    openings = protocol.draw(game, pairs, np.random.default_rng([seed, 0]))
    matches = []
    with progress_bar(shown=progress) as bar:
        task = bar.add_task("", total=games * len(pairings))
        for agents in pairings:
            bar.update(task, description=printable(f"{agents[0].name} against {agents[1].name}"))
            rng, advance = np.random.default_rng([seed, 1]), functools.partial(bar.advance, task)
            matches.append(
                arena.play_pairs(
                    game, agents, openings, rng, keep_moves=bool(folder), advance=advance
                )
            )
    if folder:
        save_records(folder, (record for match in matches for record in match.records()))
    return matches
