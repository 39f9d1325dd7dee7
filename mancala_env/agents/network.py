"""The learned agent's network: a residual MLP with a policy head and a value head."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mancala_env.agents.features import PATTERN_LEVELS, feature_size
from mancala_env.checks import whole_number
from mancala_env.rules.board import COUNTERS, HOLES, ROW

MAX_WIDTH, MAX_BLOCKS = 2048, 32

_WINDOW_STARTS = (0, 3, 6, 9)
_PATTERNS = PATTERN_LEVELS**ROW


class Prediction(NamedTuple):
    """What the network says of B positions.

    Attributes:
        policy: Logits [B, A] over the mover's actions, illegal ones not masked.
        value: Logits [B, 48]. Column k is for the mover winning more than k of the counters that
            are still on the board. Columns past that number mean nothing.
    """

    policy: Tensor
    value: Tensor


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, stream: Tensor) -> Tensor:
        change: Tensor = self.down(self.up(stream).relu_())
        return change.add_(stream)


class Network(nn.Module):
    """Maps `agent.features(states)` [B, I] to a `Prediction`.

    Besides the features, the first layer gets a learned vector for what each of four runs of six
    holes holds. Looking these up adds much memory to a small network and almost no arithmetic.

    Attributes:
        shape: The arguments `width`, `blocks` and `pattern_width`.
    """

    def __init__(self, num_actions: int, width: int, blocks: int, pattern_width: int) -> None:
        super().__init__()
        self.num_actions = num_actions
        self.shape = {
            "width": whole_number("width", width, 1, MAX_WIDTH),
            "blocks": whole_number("blocks", blocks, 0, MAX_BLOCKS),
            "pattern_width": whole_number("pattern_width", pattern_width, 0, MAX_WIDTH),
        }
        self.stem = nn.Linear(feature_size(num_actions), width)
        table = torch.zeros(len(_WINDOW_STARTS) * _PATTERNS, min(pattern_width, width))
        self.patterns = nn.Parameter(table) if pattern_width else None
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(blocks)))
        self.heads = nn.Linear(width, COUNTERS + num_actions)  # One product is quicker than two.

    def forward(self, features: Tensor) -> Prediction:
        """See `Prediction`."""
        stream = self.stem(features)
        if self.patterns is not None:
            looked_up = nn.functional.embedding_bag(
                _pattern_rows(features), self.patterns, mode="sum"
            )
            stream[:, : looked_up.shape[1]] += looked_up
        out = self.heads(self.blocks(stream).relu_())
        return Prediction(out[:, COUNTERS:], out[:, :COUNTERS])


def _place_values() -> Tensor:
    """What turns the 12 capped counts into each window's number in base 4 [12, windows]."""
    places = torch.zeros(HOLES, len(_WINDOW_STARTS))
    for window, start in enumerate(_WINDOW_STARTS):
        for place in range(ROW):
            places[(start + place) % HOLES, window] = PATTERN_LEVELS ** (place + 1)
    return places


_PLACE_VALUES = _place_values()
_FIRST_ROWS = torch.arange(len(_WINDOW_STARTS)) * _PATTERNS


def _pattern_rows(features: Tensor) -> Tensor:
    """Which row of the table each window of each position selects [B, windows]."""
    device = features.device
    with torch.autocast(device.type, enabled=False):  # Row numbers need all of float32's digits.
        numbers = features[:, :HOLES].detach().float() @ _PLACE_VALUES.to(device)
    return numbers.long().clamp_(0, _PATTERNS - 1).add_(_FIRST_ROWS.to(device))
