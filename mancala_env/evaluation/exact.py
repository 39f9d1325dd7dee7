"""How far an agent is from perfect play, on the suite of critical positions."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from mancala_env.agents.base import PackedAgent
from mancala_env.agents.registry import make_agent
from mancala_env.arrays import Bools, Floats
from mancala_env.engine import batched
from mancala_env.engine.random_play import new_streams
from mancala_env.engine.storage import CAPTURED, OWNED, PLAYER, column
from mancala_env.evaluation.suite import Suite
from mancala_env.rules import packing
from mancala_env.rules.position import Position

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
    """

    HEADINGS: ClassVar = ("Positions", "Keeps outcome", "Optimal", "Counters lost")

    positions: int
    keeps_outcome: float
    optimal: float
    counters_lost: float

    def cells(self) -> tuple[str, ...]:
        """These figures as a row of a table under `HEADINGS`."""
        shares = (f"{self.keeps_outcome:.1%}", f"{self.optimal:.1%}")
        return (str(self.positions), *shares, f"{self.counters_lost:.2f}")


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
    """

    suite_version: int
    split: str
    overall: Accuracy
    by_counters: dict[str, Accuracy]
    by_holes: dict[str, Accuracy]
    illegal: int
    worst: list[Mistake]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with the overall figures at the top level."""
        fields = asdict(self)
        return {**fields.pop("overall"), **fields}


def measure(agent: PackedAgent, suite: Suite, rng: np.random.Generator) -> ExactResult:
    """Ask `agent` for a move in every position of `suite`."""
    states, rows = suite.states, np.arange(len(suite))
    game, packed = suite.game, packing.pack(suite.game.rules, states)
    captured, movers, owned = (column(packed, field) for field in (CAPTURED, PLAYER, OWNED))
    actions = make_agent(agent, suite.game).choose_packed(packed, new_streams(rng, len(suite)))
    legal = batched.playable(game.rules, packed, actions)
    nothing_more = 2 * captured[rows, movers] - game.counters
    played = np.where(legal, suite.margins[rows, np.where(legal, actions, 0)], nothing_more)
    best = suite.margins.max(axis=1)
    kept = legal & (np.sign(played) == np.sign(best))
    lost: Floats = ((best - played) / 2).astype(np.float32)

    def accuracy(group: Bools) -> Accuracy:
        optimal = (legal & (lost == 0))[group]
        shares = (float(values.mean()) for values in (kept[group], optimal, lost[group]))
        return Accuracy(int(group.sum()), *shares)

    phase = -((captured.sum(axis=1) - game.counters) // _PHASE_COUNTERS) * _PHASE_COUNTERS
    own = np.where(movers == 0, owned, 2 * game.holes_per_row - owned)
    worst = [row for row in np.argsort(-lost, kind="stable") if not kept[row]][:_WORST_KEPT]
    return ExactResult(
        suite_version=suite.version,
        split=suite.split,
        overall=accuracy(np.ones(len(suite), np.bool_)),
        by_counters={
            f"{n - _PHASE_COUNTERS + 1}-{n}": accuracy(phase == n) for n in np.unique(phase)
        },
        by_holes={str(n): accuracy(own == n) for n in np.unique(own)},
        illegal=int((~legal).sum()),
        worst=[
            Mistake(
                Position.from_row(states[row].tolist(), game),
                int(actions[row]),
                int(played[row]),
                int(suite.margins[row].argmax()),
                int(best[row]),
            )
            for row in worst
        ],
    )
