"""A small actor-critic on the "counts" observation, whose first layer plays each move.

That layer runs the rules outside torch, so it can be neither traced nor fed scaled observations.
Prefer `observation="preview"`, which gives the same help to any network.
"""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from mancala_env.agents.adapters import as_agent
from mancala_env.agents.base import Agent
from mancala_env.arrays import Floats, Ints, Mask, Packed, PackedWord
from mancala_env.checks import brief, instance, whole_number
from mancala_env.engine.board import Board, place
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import from_view
from mancala_env.engine.storage import FIELDS, store
from mancala_env.errors import InvalidArgumentError
from mancala_env.jit import compiled
from mancala_env.networks.features import feature_size, features
from mancala_env.rules.description import PER_MOVE
from mancala_env.rules.game import Game, as_game

__all__ = ["PreviewNetwork", "masked", "preview_moves"]

_MAX_WIDTH = 65_536
_REMEDY = "make the environment with observation='preview' and use an ordinary network"
_CANNOT_TRACE = (
    "PreviewNetwork and preview_moves run the rules outside torch, so they cannot be traced, "
    "exported or run under vmap. Call them directly (TorchRL's GAE needs deactivate_vmap=True), "
    f"or {_REMEDY}."
)


def preview_moves(game: Game | str, observation: Tensor) -> Tensor:
    """What each of the observer's moves would do [..., A, 8], from observations [..., F].

    The columns: counters taken / 4; whether any; whether the round ends; whether the observer
    moves again; counters left on their side / 8, and on the other / 8; the most that the opponent
    could then take / 4, or that the observer could. Illegal moves are all zeros.
    """
    game = as_game(game)
    rows = _checked_rows(game, observation)
    described = np.empty((len(rows), feature_size(game.rules)), np.float32)
    own_holes = game.observation_slices().get("own_holes")
    owned = (
        rows[:, own_holes].sum(1).round()
        if own_holes
        else np.full(len(rows), game.holes_per_row, np.float32)
    )
    features(game.rules, _decode(game.rules, rows, owned), described)
    moves = torch.from_numpy(described[:, -PER_MOVE * game.num_actions :]).to(observation.device)
    return moves.reshape(*observation.shape[:-1], game.num_actions, PER_MOVE)


def masked(logits: Tensor, action_mask: Any) -> Tensor:
    """`logits` [..., A] with illegal actions made impossible, yet finite for an empty mask."""
    # Half of float16's range, so that a softmax can still subtract the largest logit.
    lowest = -3e4 if instance("logits", logits, Tensor).dtype == torch.float16 else -1e9
    try:
        illegal = torch.as_tensor(action_mask, device=logits.device) == 0
        return logits.masked_fill(illegal, lowest)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidArgumentError(
            f"action_mask must be an array that fits logits of shape {tuple(logits.shape)}, "
            f"not {brief(action_mask)}: {error}"
        ) from error


class PreviewNetwork(nn.Module):
    """Observations [..., F] to unmasked logits [..., A] and a value [...]."""

    def __init__(self, game: Game | str, width: int = 64) -> None:
        super().__init__()
        self.game, width = as_game(game), whole_number("width", width, 1, _MAX_WIDTH)
        self.board = nn.Linear(2 * self.game.holes_per_row + 4, width)
        self.move = nn.Linear(PER_MOVE, width)
        self.hidden = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.score = nn.Linear(width, 1)
        self.value = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the value."""
        previews = preview_moves(self.game, observation).to(observation.dtype)
        board = self.board(observation[..., : self.board.in_features]).unsqueeze(-2)
        moves = self.hidden(self.move(previews) + board)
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


def _checked_rows(game: Game, observation: Tensor) -> Floats:
    """The values [B, F] of `observation` [..., F], which must be as the environment gave them."""
    if _is_traced(observation):
        raise InvalidArgumentError(_CANNOT_TRACE)
    if instance("observation", observation, Tensor).shape[-1:] != (game.observation_size,):
        raise InvalidArgumentError(
            f"The 'counts' observations of {game.name} have {game.observation_size} numbers, "
            f"but these have shape {tuple(observation.shape)}."
        )
    flat = observation.detach().reshape(-1, game.observation_size).float().cpu().contiguous()
    try:
        rows: Floats = flat.numpy()
    except RuntimeError as error:  # A tensor inside vmap has no values to read.
        raise InvalidArgumentError(_CANNOT_TRACE) from error
    outside = rows[~((rows >= 0) & (rows <= 1))]
    if len(outside):
        raise InvalidArgumentError(
            f"Observations lie between 0 and 1, but these hold {outside[0]:g}, so no position can "
            "be read from them. Remove whatever rescales them (for VecNormalize, pass "
            f"norm_obs=False), or {_REMEDY}."
        )
    return rows


def _is_traced(observation: object) -> bool:
    """Whether torch is recording a graph, which would keep these previews as constants."""
    is_exporting = getattr(torch.compiler, "is_exporting", lambda: False)  # From torch 2.7.
    return bool(
        is_exporting()
        or torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
        or isinstance(observation, torch.fx.Proxy)
        or get_proxy_mode()
    )


@compiled
def _decode(rules: Rules, observations: Floats, holes_owned: Floats) -> Packed:
    """The positions [B, 8] seen. Libraries also probe with noise, which reads as an empty board."""
    packed, width = np.empty((len(observations), FIELDS), PackedWord), rules.width()
    for row, seen in enumerate(observations):
        counts = np.rint(seen[: 2 * width] * rules.counters())
        board, owned = Board(0, 0, width), holes_owned[row]
        if counts.sum() <= rules.counters() and 0 < owned < 2 * width:
            for hole in range(2 * width):
                board = place(board, hole, int(counts[hole]))
        store(packed, row, from_view(board, int(owned) if 0 < owned < 2 * width else width))
    return packed
