"""How far an agent is from perfect play, on the suite of critical positions."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from mancala_env.agents.adapters import SamplingAgent
from mancala_env.agents.base import PackedAgent
from mancala_env.answers.sets import Suite
from mancala_env.engine import batched
from mancala_env.engine.random_play import new_streams
from mancala_env.engine.storage import CAPTURED, OWNED, PLAYER, column
from mancala_env.evaluation.intervals import cost_interval, score_interval
from mancala_env.render.layout import Table
from mancala_env.rules.position import Position
from mancala_env.support.arrays import Bools, Doubles, Ints, Packed

_PHASE_COUNTERS = 4
_WORST_KEPT = 12


@dataclass(frozen=True)
class Accuracy:
    """An agent's moves in a group of positions.

    Attributes:
        positions: How many there are.
        keeps_outcome: The share of moves after which a won round is still won, a drawn one drawn.
        optimal: The share of moves that give nothing away.
        counters_lost: How many of their own final counters a move costs the mover, on average.
            The margin falls by twice that.
        intervals: The 95% interval of each of those three, by its name.
    """

    positions: int
    keeps_outcome: float
    optimal: float
    counters_lost: float
    intervals: dict[str, tuple[float, float]] = field(hash=False)

    def cells(self) -> tuple[str, ...]:
        """These figures as a row of a table."""
        kept, optimal, lost = self.intervals.values()
        return (
            str(self.positions),
            f"{self.keeps_outcome:.1%} ({100 * kept[0]:.1f}-{100 * kept[1]:.1f})",
            f"{self.optimal:.1%} ({100 * optimal[0]:.1f}-{100 * optimal[1]:.1f})",
            f"{self.counters_lost:.2f} ({lost[0]:.2f}-{lost[1]:.2f})",
        )


@dataclass(frozen=True)
class PositionResult:
    """The move in one position of the suite.

    For a policy that gives probabilities, `action` is its likeliest and the rest are expectations.
    """

    action: int
    keeps_outcome: float
    optimal: float
    counters_lost: float


@dataclass(frozen=True)
class Mistake:
    """A move that gave counters away. Margins are the mover's, under perfect play from there."""

    position: Position
    played: int
    played_margin: int
    best: int
    best_margin: int


@dataclass(frozen=True)
class ExactResult:
    """An agent's moves on one part of the suite.

    Attributes:
        suite_version: The version of the suite.
        split: "validation" or "test".
        overall: Over all positions.
        by_counters: By the counters left on the board, under keys such as "5-8".
        by_holes: By how many holes the mover owns.
        illegal: How many moves were illegal. Each counts as giving away the whole board.
        worst: The costliest moves that threw the outcome away.
        per_position: Each position's result, in the suite's order.
        scope: "round" where the figures are of one round of a match, and otherwise "game".
    """

    suite_version: int
    split: str
    overall: Accuracy
    by_counters: dict[str, Accuracy] = field(repr=False)
    by_holes: dict[str, Accuracy] = field(repr=False)
    illegal: int
    worst: list[Mistake] = field(repr=False)
    per_position: list[PositionResult] = field(repr=False)
    scope: str

    def table(self) -> Table:
        """The figures for all positions, and by the counters on the board."""
        groups = {"all": self.overall} | self.by_counters
        rows = [(name, *group.cells()) for name, group in groups.items()]
        return Table(
            ("Counters on board", "Positions", "Keeps outcome", "Optimal", "Counters lost"), rows
        )

    def summary(self) -> str:
        """Which positions these are, and how they are judged."""
        judged = ", each judged on its round and not the match" if self.scope == "round" else ""
        return (
            f"Critical positions{judged}: {self.split} suite, version {self.suite_version}, "
            "with 95% intervals"
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with the overall figures at the top level."""
        fields = asdict(self)
        return {**fields.pop("overall"), **fields}


def measure(agent: PackedAgent, suite: Suite, rng: np.random.Generator) -> ExactResult:
    """Ask `agent` for a move in every position of `suite`."""
    states, rows = suite.states, np.arange(len(suite))
    game, packed = suite.game, suite.packed
    captured, movers, owned = (column(packed, field) for field in (CAPTURED, PLAYER, OWNED))
    actions, chances = _moves(agent, packed, rng)
    # The last column stands for any illegal move.
    nothing_more = 2 * captured[rows, movers] - game.counters
    margins = np.column_stack([suite.margins, nothing_more])
    legal = np.column_stack([suite.margins > -np.inf, np.zeros(len(suite), np.bool_)])
    best = suite.margins.max(axis=1)
    costs = np.where(margins > -np.inf, (best[:, None] - margins) / 2, 0)
    blunders = costs[:, :-1].max(axis=1)
    throws = ~legal | (np.sign(margins) != np.sign(best)[:, None])
    thrown, inexact, lost = (
        (chances * x).sum(axis=1) for x in (throws, ~legal | (costs > 0), costs)
    )
    kept, optimal = np.maximum(1 - thrown, 0), np.maximum(1 - inexact, 0)

    def accuracy(group: Bools) -> Accuracy:
        intervals = {
            "keeps_outcome": score_interval(kept[group]),
            "optimal": score_interval(optimal[group]),
            "counters_lost": cost_interval(lost[group], float(blunders[group].mean())),
        }
        means = (kept[group].mean(), optimal[group].mean(), lost[group].mean(dtype=np.float32))
        return Accuracy(
            int(group.sum()), float(means[0]), float(means[1]), float(means[2]), intervals
        )

    def mistake(row: int) -> Mistake:
        move = int((chances[row] * throws[row] * (1 + costs[row])).argmax())
        return Mistake(
            Position.from_row(states[row].tolist(), game),
            move if legal[row, move] else int(actions[row]),
            int(margins[row, move]),
            int(suite.margins[row].argmax()),
            int(best[row]),
        )

    phase = -((captured.sum(axis=1) - game.counters) // _PHASE_COUNTERS) * _PHASE_COUNTERS
    own = np.where(movers == 0, owned, 2 * game.holes_per_row - owned)
    by_cost = np.argsort(-(chances * throws * costs).sum(axis=1), kind="stable")
    each = (values.tolist() for values in (actions, kept, optimal, lost))
    return ExactResult(
        suite_version=suite.version,
        split=suite.split,
        overall=accuracy(np.ones(len(suite), np.bool_)),
        by_counters={
            f"{n - _PHASE_COUNTERS + 1}-{n}": accuracy(phase == n) for n in np.unique(phase)
        },
        by_holes={str(n): accuracy(own == n) for n in np.unique(own)},
        illegal=int(chances[:, -1].sum()),
        worst=list(map(mistake, by_cost[thrown[by_cost] > 0][:_WORST_KEPT])),
        per_position=list(map(PositionResult, *each)),
        scope=suite.scope,
    )


def _moves(agent: PackedAgent, packed: Packed, rng: np.random.Generator) -> tuple[Ints, Doubles]:
    """The agent's action [B], and its chance [B, A + 1] of each legal move and an illegal one."""
    if isinstance(agent, SamplingAgent):
        chances = agent.chances(packed)
        return chances.argmax(axis=1), np.pad(chances, ((0, 0), (0, 1)))
    actions = agent.choose_packed(packed, new_streams(rng, len(packed)))
    legal = batched.playable(agent.game.rules, packed, actions)
    return actions, np.eye(agent.game.num_actions + 1)[np.where(legal, actions, -1)]
