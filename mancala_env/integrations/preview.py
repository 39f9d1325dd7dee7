"""A small actor-critic that any torch library can train, from our plain observations.

A network learns relays slowly: one counter more changes where a move ends. So its first layer
plays each move with the rules, and the same few weights then score every move from what it did.
"""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mancala_env.agents.adapters import as_agent
from mancala_env.agents.base import Agent
from mancala_env.agents.features import feature_size, features
from mancala_env.arrays import Floats, Ints, Mask, Packed, PackedWord
from mancala_env.engine.board import Board, place
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import from_view
from mancala_env.engine.storage import FIELDS, store
from mancala_env.errors import InvalidArgumentError
from mancala_env.jit import compiled
from mancala_env.rules.description import PER_MOVE
from mancala_env.rules.game import Game, as_game

__all__ = ["PreviewNetwork", "masked", "preview_moves"]


def preview_moves(game: Game | str, observation: Tensor) -> Tensor:
    """What each of the observer's moves would do [..., A, 8], from observations [..., F].

    The columns: counters taken / 4; whether any; whether the round ends; whether the observer
    moves again; counters left on their side / 8, and on the other / 8; the most that the opponent
    could then take / 4, or that the observer could. Illegal moves are all zeros.
    """
    game = as_game(game)
    if observation.shape[-1:] != (game.observation_size,):
        raise InvalidArgumentError(
            f"Observations of {game.name} have {game.observation_size} numbers, "
            f"but these have shape {tuple(observation.shape)}."
        )
    rows = observation.detach().reshape(-1, game.observation_size).float().cpu().contiguous()
    described = np.empty((len(rows), feature_size(game.rules)), np.float32)
    own_holes = game.observation_slices().get("own_holes")
    owned = (
        rows[:, own_holes].sum(1).round()
        if own_holes
        else torch.full([len(rows)], float(game.holes_per_row))
    )
    features(game.rules, _decode(game.rules, rows.numpy(), owned.numpy()), described)
    moves = torch.from_numpy(described[:, -PER_MOVE * game.num_actions :]).to(observation.device)
    return moves.reshape(*observation.shape[:-1], game.num_actions, PER_MOVE)


def masked(logits: Tensor, action_mask: Any) -> Tensor:
    """`logits` [..., A] with illegal actions made impossible, yet finite for an empty mask."""
    return logits.masked_fill(torch.as_tensor(action_mask, device=logits.device) == 0, -1e9)


class PreviewNetwork(nn.Module):
    """Observations [..., F] to unmasked logits [..., A] and a value [...]."""

    def __init__(self, game: Game | str, width: int = 64) -> None:
        super().__init__()
        self.game = as_game(game)
        self.board = nn.Linear(2 * self.game.holes_per_row + 4, width)
        self.move = nn.Linear(PER_MOVE, width)
        self.hidden = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.score = nn.Linear(width, 1)
        self.value = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the value."""
        board = self.board(observation[..., : self.board.in_features]).unsqueeze(-2)
        moves = self.hidden(self.move(preview_moves(self.game, observation)) + board)
        return self.score(moves).squeeze(-1), self.value(moves.amax(-2)).squeeze(-1)

    def as_agent(self, name: str = "policy") -> Agent:
        """An agent that plays the highest legal logit of a frozen copy of this network."""
        return as_agent(_BestLogit(copy.deepcopy(self).cpu()), self.game, batched=True, name=name)


class _BestLogit:
    """A class rather than a closure, so that it can be pickled to a subprocess env."""

    def __init__(self, network: PreviewNetwork) -> None:
        self._network = network

    @torch.inference_mode()
    def __call__(self, observation: Floats, action_mask: Mask) -> Ints:
        logits, _ = self._network(torch.from_numpy(observation))
        return masked(logits, action_mask).argmax(-1).numpy()


@compiled
def _decode(rules: Rules, observations: Floats, holes_owned: Floats) -> Packed:
    """The positions [B, 8] seen. Libraries also probe with noise, which reads as an empty board."""
    packed, width = np.empty((len(observations), FIELDS), PackedWord), rules.width()
    for row, seen in enumerate(observations):
        counts = np.rint(seen[: 2 * width] * rules.counters())
        board, owned = Board(0, 0, width), holes_owned[row]
        if counts.min() >= 0 and counts.sum() <= rules.counters() and 0 < owned < 2 * width:
            for hole in range(2 * width):
                board = place(board, hole, int(counts[hole]))
        store(packed, row, from_view(board, int(owned) if 0 < owned < 2 * width else width))
    return packed
