"""The learned agent's network: a residual MLP with a policy head and a value head."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mancala_env.agents.features import PATTERN_LEVELS, feature_size
from mancala_env.checks import whole_number
from mancala_env.rules.game import Game, round_rules

MAX_WIDTH, MAX_BLOCKS = 2048, 32

_WINDOWS, _WINDOW_HOLES = 4, 6


class Prediction(NamedTuple):
    """What the network says of B positions.

    Attributes:
        policy: Logits [B, A] over the mover's actions, illegal ones not masked.
        value: Logits [B, counters]. Column k is for the mover winning more than k of the counters
            that are still on the board. Columns past that number mean nothing.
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

    Besides the features, the first layer gets a learned vector for what each of four runs of up
    to six holes holds. Looking these up adds much memory and almost no arithmetic.

    Attributes:
        game: What it was built for.
        shape: The arguments `width`, `blocks` and `pattern_width`.
    """

    def __init__(self, game: Game, width: int, blocks: int, pattern_width: int) -> None:
        super().__init__()
        self.game, self._places = round_rules(game), _place_values(game.holes_per_row)
        self._patterns = PATTERN_LEVELS ** min(game.holes_per_row, _WINDOW_HOLES)
        self.shape = {
            "width": whole_number("width", width, 1, MAX_WIDTH),
            "blocks": whole_number("blocks", blocks, 0, MAX_BLOCKS),
            "pattern_width": whole_number("pattern_width", pattern_width, 0, MAX_WIDTH),
        }
        self.stem = nn.Linear(feature_size(game.rules), width)
        table = torch.zeros(_WINDOWS * self._patterns, min(pattern_width, width))
        self.patterns = nn.Parameter(table) if pattern_width else None
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(blocks)))
        # One product is quicker than two.
        self.heads = nn.Linear(width, game.counters + game.num_actions)

    def forward(self, features: Tensor) -> Prediction:
        """See `Prediction`."""
        stream = self.stem(features)
        if self.patterns is not None:
            looked_up = nn.functional.embedding_bag(
                self._pattern_rows(features), self.patterns, mode="sum"
            )
            stream[:, : looked_up.shape[1]] += looked_up
        out = self.heads(self.blocks(stream).relu_())
        return Prediction(out[:, self.game.counters :], out[:, : self.game.counters])

    def _pattern_rows(self, features: Tensor) -> Tensor:
        """Which row of the table each window of each position selects [B, windows]."""
        device, places = features.device, self._places
        with torch.autocast(
            device.type, enabled=False
        ):  # Row numbers need all of float32's digits.
            numbers = features[:, : len(places)].detach().float() @ places.to(device)
        first_rows = torch.arange(_WINDOWS, device=device) * self._patterns
        return numbers.long().clamp_(0, self._patterns - 1).add_(first_rows)


def _place_values(row: int) -> Tensor:
    """What turns the capped counts into each window's number in base 4 [holes, windows]."""
    places = torch.zeros(2 * row, _WINDOWS, device="cpu")
    for window in range(_WINDOWS):
        for place in range(min(row, _WINDOW_HOLES)):
            places[(window * row // 2 + place) % (2 * row), window] = PATTERN_LEVELS ** (place + 1)
    return places
