"""The agent that plays by a trained network, with or without search."""

import contextlib
import dataclasses
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from mancala_env.agents import tree
from mancala_env.agents.base import MAX_SIMULATIONS, PackedAgent
from mancala_env.agents.checkpoint import Checkpoint, load_checkpoint
from mancala_env.agents.devices import one_thread_in_workers, pick_device
from mancala_env.agents.search import network_input, search
from mancala_env.arrays import Floats, Ints, Packed
from mancala_env.checks import whole_number
from mancala_env.engine.storage import ROUND, column
from mancala_env.errors import InvalidArgumentError
from mancala_env.files import FileKind, PathLike, as_path, prepare_file
from mancala_env.rules import packing
from mancala_env.rules.game import Game, describe, observe_packed, round_rules

DEFAULT_SIMULATIONS = 64

# The margin keeps a small say, so that the agent still makes progress when it is sure to win.
_OUTCOME_WEIGHT = 0.98
_EXPLORATION = 1.0
_MAX_TREES = 1024
_MAX_NODES = 4_000_000


class LearnedAgent(PackedAgent):
    """A network and a search that may score `simulations` positions with it for each move.

    Every legal move is always scored, so 0 is one-ply play with no tree. It plays the last round
    of a game to win it, and earlier rounds for counters. It draws no random numbers.

    Attributes:
        network: The torch module. Changes to it take effect at once.
        simulations: The budget for one move.
        checkpoint: Where the network came from: its config, seed and cost.
    """

    def __init__(
        self,
        game: Game,
        checkpoint: Checkpoint,
        *,
        simulations: int = DEFAULT_SIMULATIONS,
        device: str = "cpu",
        **common: Any,
    ) -> None:
        super().__init__(game, **common)
        self.simulations = whole_number("simulations", simulations, 0, MAX_SIMULATIONS)
        self.checkpoint = checkpoint
        self.network = checkpoint.network.to(pick_device(device))

    def features(self, states: ArrayLike) -> torch.Tensor:
        """The input [B, I] of `network` for unfinished `states` [B, S], on its device."""
        packed = packing.pack(self.game.rules, states)
        with self._running():
            return network_input(self.network, self.game.rules, packed)[0]

    def policy(self, states: ArrayLike) -> Floats:
        """The policy head's probabilities [B, A], without search. Illegal actions get 0."""
        mask = observe_packed(self.game, packing.pack(self.game.rules, states))[1]
        with self._running(), torch.inference_mode():
            logits = self.network(self.features(states)).policy.float().cpu()
            logits = logits.masked_fill(torch.from_numpy(mask == 0), -torch.inf)
            return np.asarray(logits.softmax(1))

    def action_values(self, states: ArrayLike) -> Floats:
        """The search's value [B, A] of each move, from -1 to 1; minus infinity if illegal.

        While the last round is open, this is mostly the chance of winning less that of losing.
        Otherwise it is the round's expected margin over all counters.
        """
        return self._values(packing.pack(self.game.rules, states))

    def save(self, path: PathLike) -> None:
        """Write `network`, as it is now, to a checkpoint file."""
        path = prepare_file(path, FileKind.CHECKPOINT)
        dataclasses.replace(self.checkpoint, network=self.network).save(path)

    def prepare(self) -> None:
        """Raise if the network does not fit the game, or if any weight is NaN or infinite."""
        with self._running():
            self._check_finite("weights", self.network.parameters())

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        actions: Ints = self._values(packed).argmax(axis=1)
        return actions

    def _values(self, packed: Packed) -> Floats:
        rules, num_actions = self.game.rules, self.game.num_actions
        budget = whole_number("simulations", self.simulations, 0, MAX_SIMULATIONS)
        settings = tree.Settings(budget, False, self.checkpoint.stall_chance, _EXPLORATION)
        last_round = column(packed, ROUND) == rules.rounds()
        weights = np.where(last_round, _OUTCOME_WEIGHT, 0).astype(np.float32)
        at_once = min(max(_MAX_NODES // tree.nodes_per_tree(budget, num_actions), 1), _MAX_TREES)
        values = np.empty((len(packed), num_actions), np.float32)
        for start in range(0, len(packed), at_once):
            rows = slice(start, start + at_once)
            forest = tree.new_forest(rules, len(packed[rows]), budget)
            with self._running():
                search(self.network, rules, forest, settings, packed[rows], weights[rows])
            values[rows] = tree.root_values(forest, settings)
        return values

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        """Check the network, which users may replace or train, and all that it says meanwhile."""
        network = self.network
        fits = getattr(network, "game", None) == round_rules(self.game)
        if not (fits and isinstance(network, torch.nn.Module)):
            raise InvalidArgumentError(
                f"The network of {self.name}, of type {type(network).__name__}, is not one for "
                f"{describe(self.game)}. To play another kind of module, wrap it with as_agent."
            )
        with (
            one_thread_in_workers(),
            network.register_forward_hook(lambda _, __, out: self._check_finite("outputs", out)),
        ):
            yield

    def _check_finite(self, what: str, tensors: Iterable[torch.Tensor]) -> None:
        # One bad number spoils a sum, which is several times quicker than testing each.
        if not all(math.isfinite(part.detach().sum(dtype=torch.float32)) for part in tensors):
            raise InvalidArgumentError(
                f"The network of {self.name} has NaN or infinite {what}, so it cannot play. "
                "Go back to its last good checkpoint."
            )


@one_thread_in_workers()
def load_agent(path: PathLike, game: Game, **options: Any) -> LearnedAgent:
    """The agent of a checkpoint file or run folder."""
    return LearnedAgent(game, load_checkpoint(as_path(path), game), **options)
