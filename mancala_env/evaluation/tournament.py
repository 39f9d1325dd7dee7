"""A round robin over paired starts."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mancala_env.agents.baselines import RandomAgent
from mancala_env.agents.registry import AgentLike, game_for, listed, make_agent, make_agents
from mancala_env.evaluation.ratings import elo_ratings
from mancala_env.evaluation.starts import Starts
from mancala_env.records.record import prepare_records_folder
from mancala_env.render.layout import LaidOut, Layout, Table, short_repr
from mancala_env.rules.counting import free_of_charge
from mancala_env.rules.game import GameLike
from mancala_env.support.arrays import Doubles
from mancala_env.support.errors import InvalidArgumentError
from mancala_env.support.files import PathLike, no_empty_folders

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


@dataclass(frozen=True, repr=False)
class Tournament(LaidOut):
    """What `tournament` found. `standings` has the best first."""

    starts: Starts
    standings: list[Standing]

    def __repr__(self) -> str:
        ratings = ", ".join(f"{standing.agent} {standing.elo:.0f}" for standing in self.standings)
        return short_repr(f"Tournament at {self.starts.game.title}, Elo: {ratings}")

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
            self.starts.title,
            Table(("Agent", "Elo", "95% interval", "Lead over the next", *others), rows),
            *self.starts.notes(),
            *(
                f"{standing.agent} forfeited {standing.forfeits} games by illegal moves."
                for standing in self.standings
                if standing.forfeits
            ),
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        standings = [asdict(standing) for standing in self.standings]
        return {**self.starts.to_dict(), "standings": standings}


@free_of_charge
def tournament(
    agents: Iterable[AgentLike],
    game: GameLike | None = None,
    games: int | None = None,
    seed: int = 0,
    *,
    openings: str = "contested",
    split: str = "validation",
    book: str = "unseen",
    records: PathLike | None = None,
) -> Tournament:
    """Let every agent play every other, and rate them. `random` joins in as the anchor.

    The arguments are as in `evaluate`, but a pairing has 200 games by default.
    """
    named = game_for(agents := listed(agents), game)
    starts = Starts.of(named, games, 200, seed, openings, split, book)
    players = make_agents(agents, starts.game, named)
    if not any(type(player) is RandomAgent for player in players):
        players.append(make_agent("random", starts.game))
    if not 2 <= len(players) <= MAX_AGENTS:
        raise InvalidArgumentError(
            f"A tournament takes 2 to {MAX_AGENTS} agents, random included, not {len(players)}."
        )
    pairings = list(itertools.combinations(range(len(players)), 2))
    pairs = [(players[i], players[j]) for i, j in pairings]
    with no_empty_folders(records):
        folder = None if records is None else prepare_records_folder(records)
        matches = starts.play(pairs, folder, shown=True)

    scores = np.zeros((starts.games // 2, len(players), len(players)))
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
    return Tournament(starts, standings)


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
