"""The built-in network: a residual MLP with a policy head and a value head."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mancala_env.jit.lanes import LANES
from mancala_env.networks.features import PATTERN_LEVELS
from mancala_env.networks.lookahead import Lookahead
from mancala_env.networks.model import Spec
from mancala_env.networks.tree import WINDOWS
from mancala_env.support.checks import whole_number
from mancala_env.support.errors import InvalidArgumentError

MAX_WIDTH, MAX_BLOCKS, MAX_LOOKAHEAD = 2048, 32, 256

_WINDOW_HOLES = 6


class Prediction(NamedTuple):
    """What the network says of B positions.

    Attributes:
        policy: Logits [B, A] over the mover's actions, illegal ones not masked.
        value: Outputs [B, V], which mean what the algorithm makes of them.
    """

    policy: Tensor
    value: Tensor


class Block(nn.Module):
    """Two layers whose output is added to their input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, stream: Tensor) -> Tensor:
        """From [B, width] to the same."""
        change: Tensor = self.down(self.up(stream).relu_())
        return change.add_(stream)


class Network(nn.Module):
    """Maps any input [B, I] to a `Prediction`.

    Besides that input, the first layer gets a learned vector for what each of four runs of up
    to six holes holds. Looking these up adds much memory and almost no arithmetic. If the input
    ends in a tree, a `Lookahead` adds to the first layer and to the policy. `few_rows.py` repeats
    all this, so change both together.

    Attributes:
        values: How many value outputs it has.
        unit: Every input begins with the holes' counts, over this.
        places: What turns the capped counts into each window's number [holes, windows].
        weight_shapes: Of its parameters, as it was built.
    """

    def __init__(
        self,
        spec: Spec,
        width: int,
        blocks: int,
        pattern_width: int,
        lookahead: int = 0,
        reach: int = 0,
        stretch: float = 1.0,
    ) -> None:
        super().__init__()
        del reach, stretch  # They shape the input's tree, which may be of any size.
        width = whole_number("width", width, 1, MAX_WIDTH)
        blocks = whole_number("blocks", blocks, 0, MAX_BLOCKS)
        pattern_width = whole_number("pattern_width", pattern_width, 0, MAX_WIDTH)
        if whole_number("lookahead", lookahead, 0, MAX_LOOKAHEAD) % LANES:
            raise InvalidArgumentError(f"lookahead must be a multiple of {LANES}, not {lookahead}.")
        game, self.num_actions, self.values = spec.game, spec.actions, spec.values
        self._capped = spec.input == "features"
        self.unit = PATTERN_LEVELS if self._capped else game.counters
        self.places = _place_values(game.holes_per_row)
        self._patterns = PATTERN_LEVELS ** min(game.holes_per_row, _WINDOW_HOLES)
        self._first_rows = torch.arange(WINDOWS, device="cpu") * self._patterns
        self._before_tree = spec.inputs - spec.tree
        self.stem = nn.Linear(self._before_tree, width)
        table = torch.zeros(WINDOWS * self._patterns, min(pattern_width, width))
        self.patterns = nn.Parameter(table) if pattern_width else None
        self.blocks = nn.Sequential(*(Block(width) for _ in range(blocks)))
        # One product is quicker than two.
        self.heads = nn.Linear(width, spec.values + spec.actions)
        self.lookahead = None
        if spec.tree:
            self.lookahead = Lookahead(spec, self._patterns, lookahead)
            self.outlook = nn.Linear(lookahead, width, bias=False)
        self.weight_shapes = [weight.shape for weight in self.parameters()]

    def forward(self, features: Tensor) -> Prediction:
        """See `Prediction`."""
        stream = self.stem(features[:, : self._before_tree])
        if self.lookahead is not None:
            best, logits = self.lookahead(features[:, self._before_tree :])
            stream += self.outlook(best)
        if self.patterns is not None:
            looked_up = nn.functional.embedding_bag(
                self._pattern_rows(features), self.patterns, mode="sum"
            )
            stream[:, : looked_up.shape[1]] += looked_up
        out = self.heads(self.blocks(stream).relu_())
        policy, values = out[:, self.values :], out[:, : self.values]
        return Prediction(policy if self.lookahead is None else policy + logits, values)

    def _pattern_rows(self, features: Tensor) -> Tensor:
        """Which row of the table each window of each position selects [B, windows]."""
        device, places = features.device, self.places
        counts = features[:, : len(places)].detach().float() * self.unit
        if not self._capped:
            counts = counts.round_().clamp_(max=PATTERN_LEVELS - 1)
        with torch.autocast(device.type, enabled=False):  # Rows need all of float32's digits.
            numbers = counts @ places.to(device)
        return numbers.long().clamp_(0, self._patterns - 1).add_(self._first_rows.to(device))


def _place_values(row: int) -> Tensor:
    places = torch.zeros(2 * row, WINDOWS, device="cpu")
    for window in range(WINDOWS):
        for place in range(min(row, _WINDOW_HOLES)):
            places[(window * row // 2 + place) % (2 * row), window] = PATTERN_LEVELS**place
    return places
