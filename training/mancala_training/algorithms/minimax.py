"""Our own method: learn from a small minimax search at every move, for every score at once.

The network gives, for each k, the chance that the mover wins more than k of the counters on the
board. Each k is a game of its own, and is backed up by its own minimax. Every position whose moves
were all scored is stored, with those chances and a softmax of the counters that each move wins.
Targets do not depend on the move that is played, so most moves are random, for variety.
"""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from mancala_env.agents.base import with_random_moves
from mancala_env.engine.board import total
from mancala_env.engine.random_play import new_streams
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, gain, is_over, side
from mancala_env.engine.storage import CAPTURED, QUIET, column, load, store
from mancala_env.jit import compiled, inlined
from mancala_env.networks.model import Model, Spec
from mancala_env.search import minimax_tree
from mancala_env.search.guided import BREADTHS
from mancala_env.search.minimax import search
from mancala_env.search.minimax_tree import POLICY_TEMPERATURE, UNSCORED, Forest, children_of
from mancala_env.support.arrays import Floats, Ints, Packed
from mancala_training.algorithms.base import Algorithm
from mancala_training.replay import Samples
from mancala_training.sections import SelfPlayConfig, Share
from mancala_training.self_play import Rounds

_EXPLORATION = 0.1
_ENDING = 0.21


class Settings(SelfPlayConfig):
    """The keys of `self_play`."""

    random_moves: Share
    """The chance of playing a random move instead of the best one."""
    stall_chance: float = Field(ge=0, le=0.5)
    """Targets assume that each quiet move stalls the round with this chance."""
    drop_endings: Share = 0.0
    """The chance that a game is dropped after each move that leaves at most 21% of the counters."""
    second_chance: Share = 0.0
    """How far targets treat the two best moves' chances as independent. 0 is plain minimax."""
    breadth: float = Field(ge=BREADTHS[0], le=BREADTHS[1])
    """The trained agent explores this many times more at the root, and less below it."""


class Minimax(Algorithm[Settings]):
    """See the module."""

    settings_kind = Settings
    defaults = dict(
        self_play=dict(
            games=512,
            simulations=12,
            quiet_limit=12,
            even_split=0.75,
            dealt=0.5,
            random_moves=0.6,
            stall_chance=0.005,
            second_chance=0.3,
            breadth=2.0,
        ),
        learner=dict(
            batch_size=1024,
            reuse=1.0,
            replay=False,
            optimiser="soap",
            learning_rate=0.015,
            policy_weight=1.0,
        ),
    )
    for_own_networks = dict(learner=dict(batch_size=384, learning_rate=0.007))

    def __init__(self, spec: Spec, settings: Settings) -> None:
        super().__init__(spec, settings)
        budget = settings.simulations
        exploration = _EXPLORATION, _EXPLORATION
        self._search = minimax_tree.Settings(budget, True, settings.stall_chance, *exploration)
        self._forest = minimax_tree.new_forest(spec.game.rules, settings.games, budget)

    def play(self, model: Model, rounds: Rounds) -> Samples:
        """Search and move. Returns what the searches have to teach."""
        rules, settings, forest, size = rounds.rules, self.settings, self._forest, len(rounds)
        # The network does not see quiet, so its targets must not depend on it.
        roots = rounds.packed.copy()
        roots[:, QUIET] = 0
        for_margin = np.zeros(size, np.float32)
        values, played = search(rules, model.score, forest, self._search, roots, for_margin)
        model.simulator_calls += played
        room = Samples.empty(len(forest.chances) + size, self.spec)
        made = collect(rules, forest, settings.stall_chance, settings.second_chance, room)

        best, streams = values.argmax(axis=1), new_streams(rounds.rng, size)
        actions = with_random_moves(rules, rounds.packed, best, settings.random_moves, streams)
        ended = rounds.play(actions)
        ending = self._on_board(rounds.packed) <= _ENDING * self.spec.game.counters
        rounds.restart(ended | ending & (rounds.rng.random(size) < settings.drop_endings))
        return room.rows(slice(made))

    def value_loss(self, outputs: Tensor, batch: Samples) -> Tensor:
        """The cross-entropy, summed over each k that the board still allows."""
        possible = np.arange(self.spec.values) < self._on_board(batch.packed)[:, None]
        chances, weights = (
            torch.from_numpy(array).to(outputs) for array in (batch.values, possible)
        )
        loss = torch.nn.functional.binary_cross_entropy_with_logits
        return loss(outputs, chances, weights, reduction="sum") / len(outputs)

    def _on_board(self, packed: Packed) -> Ints:
        return np.asarray(self.spec.game.counters - column(packed, CAPTURED).sum(axis=1))


@compiled
def collect(
    rules: Rules, forest: Forest, stall_chance: float, second_chance: float, out: Samples
) -> int:
    """Write the targets of a search to `out`, and count them. Overwrites `forest.chances`."""
    used = 0
    second = np.empty(rules.counters(), np.float32)
    shares = np.empty(out.policy.shape[1], np.float32)
    for tree in forest.trees:
        for index in range(tree["end"] - 1, tree["root"] - 1, -1):  # Children before parents.
            if not _all_moves_scored(rules, forest, index):
                continue
            state, best = load(rules, forest.packed, index), out.values[used]
            best[:] = second[:] = 0
            shares[:] = -np.inf
            for child in children_of(forest, index):
                node = forest.nodes[child]
                after = load(rules, forest.packed, child)
                later = forest.chances[max(node["score"], 0)]
                shares[node["action"]] = _offer_move(
                    state, after, later, stall_chance, best, second
                )
            for k in range(total(state.board)):
                best[k] += second_chance * (1 - best[k]) * second[k]
            if index != tree["root"]:
                for k in range(total(state.board)):
                    forest.chances[forest.nodes[index]["score"], k] = best[k]
            _softmax(shares, out.policy[used])
            store(out.packed, used, state)
            used += 1
    return used


@inlined
def _all_moves_scored(rules: Rules, forest: Forest, index: int) -> bool:
    for child in children_of(forest, index):
        if forest.nodes[child]["score"] == UNSCORED and not is_over(
            load(rules, forest.packed, child)
        ):
            return False
    return bool(forest.nodes[index]["children"] > 0)


@inlined
def _offer_move(
    state: State, after: State, later: Floats, stall_chance: float, best: Floats, second: Floats
) -> float:
    """Enter one move's chances in `best` and `second`. Returns the counters it should win.

    `later` holds the chances of the player who moves in `after`.
    """
    taken, left = gain(state, after), total(after.board)
    kept_in_stall = total(side(after, state.player))
    stall_chance = stall_chance if after.quiet else 0.0
    best[:taken] = 1
    share = float(taken)
    for k in range(left):
        # The sign follows who moves next: the opponent's failures are the mover's successes.
        chance = later[k] if after.player == state.player else 1 - later[left - 1 - k]
        chance += stall_chance * ((kept_in_stall > k) - chance)
        second[taken + k] = max(second[taken + k], min(best[taken + k], chance))
        best[taken + k] = max(best[taken + k], chance)
        share += chance
    return share


@inlined
def _softmax(shares: Floats, out: Floats) -> None:
    top, mass = -np.inf, 0.0
    for share in shares:
        top = max(top, share)
    for action, share in enumerate(shares):
        out[action] = np.exp((share - top) / POLICY_TEMPERATURE) if share > -np.inf else 0
        mass += out[action]
    for action in range(len(out)):
        out[action] /= mass
