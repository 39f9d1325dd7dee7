"""The agent that plays by a trained network, with or without search."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from mancala_env.agents.base import MAX_SIMULATIONS, SIMULATIONS, SimulatingAgent
from mancala_env.networks.checkpoint import Checkpoint, load_checkpoint
from mancala_env.networks.design import NetworkLike
from mancala_env.networks.devices import DEVICES, one_thread_in_workers, pick_device
from mancala_env.networks.few_rows import FEW, for_few_rows
from mancala_env.networks.model import Model, NotFiniteError
from mancala_env.rules import packing
from mancala_env.rules.game import Game, observe_packed
from mancala_env.search.guided import SEARCHES
from mancala_env.support.arrays import Floats, Ints, Packed
from mancala_env.support.checks import flag, instance, one_of, whole_number
from mancala_env.support.files import FileKind, PathLike, prepare_file

_MAX_TREES = 1024
_MAX_MOVES_IN_TREES = 4_000_000


class LearnedAgent(SimulatingAgent):
    """A network, and its algorithm's search, which may score `simulations` positions for a move.

    With 0, minimax scores each legal move and AlphaZero asks its policy head. Neither draws random
    numbers.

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
        simulations: int = SIMULATIONS,
        device: str = "cpu",
        **common: Any,
    ) -> None:
        super().__init__(game, **common)
        self.simulations = whole_number("simulations", simulations, 0, MAX_SIMULATIONS)
        self.checkpoint = checkpoint
        device = one_of("device", device, DEVICES)
        large = device == "auto" and checkpoint.design.is_worth_a_gpu(game)
        self.network = checkpoint.network.to(pick_device(device, large))
        self._known_to_fit = self.network

    def features(self, states: ArrayLike) -> torch.Tensor:
        """The input [B, I] of `network` for unfinished `states` [B, S], on its device."""
        packed = packing.pack(self.game.rules, states)
        with self._running() as model:
            return model.inputs(packed)

    def policy(self, states: ArrayLike) -> Floats:
        """The policy head's probabilities [B, A], without search. Illegal actions get 0."""
        packed = packing.pack(self.game.rules, states)
        illegal = torch.from_numpy(observe_packed(self.game, packed)[1] == 0)
        with self._running() as model:
            logits = torch.from_numpy(model.score(packed)[0])
        return np.asarray(logits.masked_fill(illegal, -torch.inf).softmax(1))

    def action_values(self, states: ArrayLike) -> Floats:
        """The search's value [B, A] of each move, from -1 to 1; minus infinity if illegal.

        This is mostly the chance of winning the round less that of losing it. For minimax, unless
        the last round is open, it is the round's expected margin over all counters.
        """
        return self._search(packing.pack(self.game.rules, states))[0]

    @property
    def values_moves(self) -> bool:
        """Whether `action_values` tells moves apart. Without search, AlphaZero has one value."""
        return self.simulations > 1 or self.checkpoint.design.algorithm != "alphazero"

    def save(self, path: PathLike) -> None:
        """Write `network`, as it is now, to a checkpoint file."""
        path = prepare_file(path, FileKind.CHECKPOINT)
        dataclasses.replace(self.checkpoint, network=self.network).save(path)

    def prepare(self) -> None:
        """Raise if the network does not fit the game, or if any weight is NaN or infinite."""
        with self._running():
            if not all(weight.isfinite().all() for weight in self.network.parameters()):
                raise NotFiniteError("weights")

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        return self._search(packed)[1]

    def _search(self, packed: Packed) -> tuple[Floats, Ints]:
        budget = whole_number("simulations", self.simulations, 0, MAX_SIMULATIONS)
        design, rules, moves = self.checkpoint.design, self.game.rules, self.game.num_actions
        decide = functools.partial(SEARCHES[design.algorithm].decide, **design.settings)
        at_once = min(max(_MAX_MOVES_IN_TREES // ((budget + moves) * moves), 1), _MAX_TREES)
        values = np.empty((len(packed), moves), np.float32)
        actions = np.empty(len(packed), np.int64)
        with self._running() as model:
            if len(packed) <= FEW < budget:
                model.network = for_few_rows(model.network)
            for start in range(0, len(packed), at_once):
                rows = slice(start, start + at_once)
                values[rows], actions[rows] = decide(rules, model.score, packed[rows], budget)
        return values, actions

    @contextlib.contextmanager
    def _running(self) -> Iterator[Model]:
        """The network, ready to play. Users may have replaced it, or left it in train mode."""
        network = instance("An agent's network", self.network, torch.nn.Module)
        model = Model(self.checkpoint.design.spec(self.game), network)
        with one_thread_in_workers(), model.searching():
            if network is not self._known_to_fit:
                model.check()
                self._known_to_fit = network
            yield model


@one_thread_in_workers()
def load_agent(
    path: PathLike,
    game: Game,
    network: NetworkLike | None = None,
    transfer: bool = False,
    **options: Any,
) -> LearnedAgent:
    """The agent of a checkpoint file or run folder, which may be of the user's own `network`."""
    checkpoint = load_checkpoint(path, game, network, transfer=flag("transfer", transfer))
    return LearnedAgent(game, checkpoint, **options)
