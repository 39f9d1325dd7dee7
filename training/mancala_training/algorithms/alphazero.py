"""Gumbel AlphaZero (Danihelka et al. 2022), the standard method.

Each move is searched by sequential halving, with Gumbel noise at the root. The position is stored
with the policy that its completed Q-values give, and with its round's result once that is known.
"""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from mancala_env.engine import batched
from mancala_env.engine.random_play import new_streams
from mancala_env.engine.storage import CAPTURED, PLAYER, column
from mancala_env.jit import compiled
from mancala_env.networks.model import Model
from mancala_env.search import gumbel
from mancala_env.search.guided import PRIOR_WEIGHTS
from mancala_env.support.arrays import Bools, Floats, Ints, Packed
from mancala_training.algorithms.base import Algorithm
from mancala_training.replay import Samples
from mancala_training.sections import SelfPlayConfig, Share
from mancala_training.self_play import Rounds


class Settings(SelfPlayConfig):
    """The keys of `self_play`."""

    opening_moves: int = Field(ge=0, le=1000)
    """Each new round begins with up to this many random moves, which are not learned from."""
    bootstrap: Share
    """The share of a value target that each move takes from its search. 0 keeps the result."""
    prior_weight: float = Field(ge=PRIOR_WEIGHTS[0], le=PRIOR_WEIGHTS[1])
    """What the trained agent's search multiplies the policy's logits by."""


class AlphaZero(Algorithm[Settings]):
    """See the module."""

    settings_kind = Settings
    defaults = dict(
        self_play=dict(
            games=256,
            simulations=8,
            quiet_limit=20,
            even_split=0.75,
            dealt=0.5,
            opening_moves=10,
            bootstrap=0.5,
            prior_weight=0.2,
        ),
        learner=dict(
            batch_size=256,
            reuse=1.0,
            replay=False,
            optimiser="soap",
            learning_rate=0.015,
            policy_weight=0.3,
        ),
    )
    for_own_networks = dict(network=dict(input="preview"), learner=dict(learning_rate=0.005))

    def play(self, model: Model, rounds: Rounds) -> Samples:
        """Search and move. Returns every position of the rounds that this decides."""
        roots, everyone = rounds.packed, np.arange(len(rounds))
        noise = rounds.rng.gumbel(size=(len(rounds), self.spec.actions)).astype(np.float32)
        found = gumbel.search(rounds.rules, model.score, roots, self.settings.simulations, noise)
        # Values are player 0's until they are stored, so extra moves need no care.
        opinions = found.values[everyone, found.actions] * _signs(roots)
        pending = Samples.joined([rounds.pending, Samples(roots, opinions[:, None], found.policy)])
        origins = np.concatenate([rounds.pending_rounds, everyone])

        ended = rounds.play(found.actions)
        decided, results = _results(rounds)
        # A round that is dropped for too many quiet moves gets the search's opinion as its result.
        results, ended = np.where(decided, results, opinions), ended | decided

        known = ended[origins]
        samples = pending.rows(known)
        targets = returns(samples.values[:, 0], origins[known], results, self.settings.bootstrap)
        samples.values[:, 0] = targets * _signs(samples.packed)
        rounds.pending, rounds.pending_rounds = pending.rows(~known), origins[~known]
        rounds.restart(ended)
        model.simulator_calls += found.played + self._open_at_random(rounds, ended)
        return samples

    def value_loss(self, outputs: Tensor, batch: Samples) -> Tensor:
        """The squared error of the expected result."""
        return torch.nn.functional.mse_loss(
            outputs.tanh(), torch.from_numpy(batch.values).to(outputs)
        )

    def _open_at_random(self, rounds: Rounds, new: Bools) -> int:
        """Make random moves in the `new` rounds [G], but none that decides. Returns how many."""
        rows, played = np.flatnonzero(new), 0
        left = rounds.rng.integers(self.settings.opening_moves + 1, size=len(rows))
        while len(rows := rows[left > 0]):
            before, streams = rounds.packed[rows], new_streams(rounds.rng, len(rows))
            actions = batched.random_actions(rounds.rules, before, streams)
            after = batched.play(rounds.rules, before, actions)
            goes_on = 2 * column(after, CAPTURED).max(axis=1) < rounds.rules.counters()
            rounds.packed[rows[goes_on]] = after[goes_on]
            left, played = (left[left > 0] - 1) * goes_on, played + len(rows)
        return played


@compiled
def returns(opinions: Floats, origins: Ints, results: Floats, bootstrap: float) -> Floats:
    """The TD(1 - `bootstrap`) targets [N] for the searches' `opinions` [N], oldest first.

    `origins` [N] say which round each is from, and `results` [G] how each round ended.
    """
    targets, later = np.empty(len(opinions), np.float32), results.copy()
    for row in range(len(opinions) - 1, -1, -1):
        later[origins[row]] += bootstrap * (opinions[row] - later[origins[row]])
        targets[row] = later[origins[row]]
    return targets


def _signs(packed: Packed) -> Floats:
    """What turns player 0's values into the movers' [B], and back."""
    return (1 - 2 * column(packed, PLAYER)).astype(np.float32)


def _results(rounds: Rounds) -> tuple[Bools, Floats]:
    """Which rounds [G] are over or have a majority, and player 0's result [G] in those."""
    first, second = column(rounds.packed, CAPTURED).T
    majority = 2 * np.maximum(first, second) > rounds.rules.counters()
    return majority | batched.finished(rounds.packed), np.sign(first - second).astype(np.float32)
