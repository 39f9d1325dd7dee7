"""A round robin over paired openings."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mancala_env.agents.baselines import RandomAgent
from mancala_env.agents.registry import AgentLike, make_agent, make_agents
from mancala_env.arrays import Doubles
from mancala_env.errors import InvalidArgumentError
from mancala_env.evaluation.evaluate import play_matches
from mancala_env.evaluation.protocol import RANDOM_OPENINGS, Protocol
from mancala_env.evaluation.ratings import elo_ratings
from mancala_env.files import PathLike, no_empty_folders
from mancala_env.records.record import prepare_records_folder
from mancala_env.render.tables import Layout, Table, as_html, game_title, short_repr
from mancala_env.rules.game import Game, as_game, free_of_charge

MAX_AGENTS = 200


@dataclass(frozen=True)
class Standing:
    """One agent's row of the table.

    Attributes:
        agent: Its name.
        elo: Its rating, with `random` at 0.
        interval: The 95% interval of that rating.
        scores: Its score against each other agent, by name.
        forfeits: How many games it lost by an illegal move.
        lead: Its rating less that of the next agent down. None for the last.
        lead_interval: The 95% interval of that difference. If it includes zero, they are tied.
    """

    agent: str
    elo: float
    interval: tuple[float, float]
    scores: dict[str, float]
    forfeits: int
    lead: float | None = None
    lead_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Tournament:
    """What `tournament` found. `games` is for each pairing, and `standings` has the best first."""

    game: Game
    seed: int
    games: int
    standings: list[Standing]
    protocol: Protocol = RANDOM_OPENINGS

    def __repr__(self) -> str:
        ratings = ", ".join(f"{standing.agent} {standing.elo:.0f}" for standing in self.standings)
        return short_repr(f"Tournament at {self.game.title}, Elo: {ratings}")

    def _repr_html_(self) -> str:
        return as_html(self.layout())

    def layout(self) -> Layout:
        """The ratings and the cross table."""
        names = [standing.agent for standing in self.standings]
        rows = [
            (
                f"{place} {standing.agent}",
                f"{standing.elo:.0f}",
                "{:.0f} to {:.0f}".format(*standing.interval),
                _lead_cell(standing),
                *(f"{standing.scores[n]:.1%}" if n in standing.scores else "-" for n in names),
            )
            for place, standing in enumerate(self.standings, 1)
        ]
        others = (f"v {n + 1}" for n in range(len(names)))
        return [
            f"{game_title(self.game)}, {self.games} games a pairing, seed {self.seed}",
            Table(("Agent", "Elo", "95% interval", "Lead over the next", *others), rows),
            self.protocol.caveat(self.game),
            *(
                f"{standing.agent} forfeited {standing.forfeits} games by illegal moves."
                for standing in self.standings
                if standing.forfeits
            ),
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        standings = [asdict(standing) for standing in self.standings]
        shared = self.protocol.to_dict(self.game, self.seed)
        return {**shared, "games": self.games, "standings": standings}


@free_of_charge
def tournament(
    agents: Iterable[AgentLike],
    game: Game | str,
    games: int = 200,
    seed: int = 0,
    *,
    openings: str = "random",
    split: str = "test",
    book: str = "openings",
    records: PathLike | None = None,
) -> Tournament:
    """Let every agent play every other, and rate them. `random` joins in as the anchor.

    The arguments are as in `evaluate`.
    """
    protocol = Protocol.of(openings, split, book)
    game = protocol.played(as_game(game))
    players = make_agents(agents, game)
    if not any(type(player) is RandomAgent for player in players):
        players.append(make_agent("random", game))
    if not 2 <= len(players) <= MAX_AGENTS:
        raise InvalidArgumentError(
            f"A tournament takes 2 to {MAX_AGENTS} agents, random included, not {len(players)}."
        )
    pairings = list(itertools.combinations(range(len(players)), 2))
    pairs = [(players[i], players[j]) for i, j in pairings]
    with no_empty_folders(records):
        folder = None if records is None else prepare_records_folder(records)
        matches = play_matches(game, pairs, games, seed, folder, protocol)

    scores = np.zeros((games // 2, len(players), len(players)))
    forfeits = np.zeros(len(players), np.int64)
    for (first, second), match in zip(pairings, matches, strict=True):
        scores[:, first, second] = match.scores.reshape(-1, 2).sum(axis=1)
        scores[:, second, first] = 2 - scores[:, first, second]
        forfeits[[first, second]] += match.forfeited.sum(axis=0)
    elo, half_width = elo_ratings(scores, [type(player) for player in players].index(RandomAgent))

    names, shares = _distinct([str(player.name) for player in players]), scores.mean(axis=0) / 2
    order = np.argsort(-elo, kind="stable")
    leads = {i: _lead(scores, i, below) for i, below in itertools.pairwise(order)}
    standings = [
        Standing(
            names[i],
            float(elo[i]),
            (float(elo[i] - half_width[i]), float(elo[i] + half_width[i])),
            {names[j]: float(shares[i, j]) for j in order if j != i},
            int(forfeits[i]),
            *leads.get(i, (None, None)),
        )
        for i in order
    ]
    return Tournament(game, int(seed), int(games), standings, protocol)


def _lead(scores: Doubles, agent: int, below: int) -> tuple[float, tuple[float, float]]:
    """The difference of two ratings and its interval: the one's rating with the other as anchor."""
    lead, half_width = (float(values[agent]) for values in elo_ratings(scores, below))
    return lead, (lead - half_width, lead + half_width)


def _lead_cell(standing: Standing) -> str:
    if standing.lead_interval is None:
        return "-"
    low, high = standing.lead_interval
    return f"{standing.lead:.0f} ({low:.0f} to {high:.0f}){' tie' * (low <= 0)}"


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return numbered
