"""Any network as searches and learners see it: positions in, and two outputs back."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from mancala_env.engine.batched import random_openings
from mancala_env.engine.storage import PLAYER, QUIET, column
from mancala_env.networks.devices import Hardware
from mancala_env.networks.features import add_lead, features, features_and_tree
from mancala_env.networks.weights import unlike
from mancala_env.rules.game import Game, encoding_of
from mancala_env.support.arrays import Floats, Packed
from mancala_env.support.checks import brief
from mancala_env.support.errors import InvalidArgumentError

# On a CPU torch compiles a bfloat16 product afresh for each new shape, so we use few shapes.
_BFLOAT16_ROWS = 64
_ROWS_COMPARED, _ROUNDING = 32, 1e-4
# `to` would make complex tensors real.
_CASTS = {
    torch.float64: "double",
    torch.float32: "float",
    torch.half: "half",
    torch.bfloat16: "bfloat16",
}
_SCORE = ("captured", "quiet", "lead_level")


@dataclasses.dataclass(frozen=True)
class Spec:
    """What a network is built for: `forward` maps [B, inputs] to [B, actions] and [B, values].

    Attributes:
        input: "features", or the name of an observation.
        sees_score: Whether the input has the score, and an observation `quiet` too, or zeros there.
        tree: How many of the inputs, at the end, are the tree for the built-in network's lookahead.
        reach: How far that tree goes beyond each move and reply.
    """

    game: Game
    inputs: int
    actions: int
    values: int
    input: str
    sees_score: bool
    tree: int = 0
    reach: int = 0

    def sizes(self) -> list[int]:
        """The inputs, actions and values. A network fits any game in which they are the same."""
        return [self.inputs, self.actions, self.values]


class Model:
    """A network, with what turns positions into its input.

    Attributes:
        network_evals: The positions that `score` has been given.
        simulator_calls: The moves played for inputs. Searches add their own.
    """

    def __init__(self, spec: Spec, network: nn.Module) -> None:
        self.spec, self.network = spec, network
        self.network_evals = self.simulator_calls = 0
        # Inputs are float32 unless the whole network is of another type.
        usual = (weight for weight in network.parameters() if weight.dtype == torch.float32)
        other = (weight for weight in network.parameters() if weight.is_floating_point())
        self._like = next(itertools.chain(usual, other), torch.zeros(0))

    def inputs(self, packed: Packed, multiple: int = 1) -> Tensor:
        """The input [B, I] for unfinished rows [B, 8]. Rows of zeros bring B up to a `multiple`."""
        spec, size = self.spec, len(packed)
        inputs = np.empty((-(-size // multiple) * multiple, spec.inputs), np.float32)
        inputs[size:] = 0
        if spec.tree:
            rules, tree = spec.game.rules, spec.inputs - spec.tree
            self.simulator_calls += features_and_tree(
                rules, packed, inputs[:size], tree, spec.reach
            )
        elif spec.input == "features":
            self.simulator_calls += features(spec.game.rules, packed, inputs[:size])
        else:
            encoding = encoding_of(spec.game, spec.input)
            if not spec.sees_score:  # Previews would give `quiet` away, by showing the stall.
                packed = packed.copy()
                packed[:, QUIET] = 0
            self.simulator_calls += encoding.fill(packed, column(packed, PLAYER), inputs[:size])[1]
            # Networks learn single rounds, so the rest of a match would only confuse them.
            hidden = spec.game.rules.match_fields.keys() - {"own_holes"}
            for name in hidden.union(() if spec.sees_score else _SCORE) & encoding.slices.keys():
                inputs[:, encoding.slices[name]] = 0
        if spec.input == "features" and spec.sees_score:
            add_lead(spec.game.rules, packed, inputs[:size, : spec.inputs - spec.tree])
        return torch.from_numpy(inputs).to(self._like)

    def score(self, packed: Packed) -> tuple[Floats, Floats]:
        """Policy logits [B, A] and value outputs [B, V], for a search."""
        multiple = _BFLOAT16_ROWS if self._like.dtype == torch.bfloat16 else 1
        policy, values = self.network(self.inputs(packed, multiple))
        self.network_evals += len(packed)
        policy, values = (out.cpu().float().numpy()[: len(packed)] for out in (policy, values))
        # One bad number spoils a sum, which is several times quicker than testing each.
        if not math.isfinite(policy.sum() + values.sum()):
            raise NotFiniteError("outputs")
        return policy, values

    @contextlib.contextmanager
    def searching(self) -> Iterator[None]:
        """Run the network in eval mode meanwhile, so that no row depends on the others."""
        modes = [(module, module.training) for module in self.network.modules()]
        try:
            if any(training for _, training in modes):
                self.network.eval()
            with torch.no_grad():
                yield
        finally:
            for module, training in modes:  # Parents first, and by `train`, which users override.
                if module.training != training:
                    module.train(training)

    def sample_inputs(self, rows: int = 5) -> Tensor:
        """The input [rows, I] of some unlike positions."""
        return self.inputs(sample_positions(self.spec.game, rows))

    def check(self) -> None:
        """Raise unless the network gives finite outputs of the right shapes, row by row."""
        inputs, name = self.sample_inputs(), type(self.network).__name__
        together, alone = self.outputs(inputs), self.outputs(inputs[-1:])
        if not together.double().square().sum() < torch.finfo(torch.float32).max:
            raise InvalidArgumentError(
                f"{name} gives NaN, infinite or huge outputs. Do not mask illegal actions: the "
                "search does."
            )
        if not torch.allclose(together[-1:], alone, rtol=0.02, atol=0.01):
            raise InvalidArgumentError(
                f"In eval mode {name} scores a position differently alone and in a batch. Its "
                "forward must not mix rows, nor draw random numbers unless self.training."
            )

    def check_copy(self, saved: nn.Module) -> None:
        """Raise unless `saved` computes what the network does. It moves to its device and type."""
        like, inputs = self._like, self.sample_inputs(_ROWS_COMPARED)
        if Model(self.spec, saved.to(like.device))._like.dtype != like.dtype:
            getattr(saved, _CASTS[like.dtype])()
        if not alike(self.outputs(inputs), Model(self.spec, saved).outputs(inputs)):
            raise InvalidArgumentError(
                f"{type(self.network).__name__} plays differently once saved and loaded"
                f"{unlike(self.network, saved)}, so a part of it is not in its state_dict(). Make "
                "every layer in __init__, keep lists of them in an nn.ModuleList, and keep "
                "whatever is random, or changed by training, in persistent buffers."
            )

    def outputs(self, inputs: Tensor) -> Tensor:
        """Both outputs side by side [B, A + V], in eval mode, or an error that says why not."""
        spec, rows = self.spec, len(inputs)
        where = (
            ""
            if inputs.is_cpu and inputs.itemsize == 4
            else f" {Hardware(inputs.device, inputs.dtype)}"
        )
        wanted = (
            f"The forward of {type(self.network).__name__} must map float32 [B, {spec.inputs}] to "
            f"two tensors: policy logits [B, {spec.actions}] and values [B, {spec.values}]. "
            f"With B = {rows}{where} it"
        )
        try:
            with self.searching():
                outputs = self.network(inputs.clone())
        except Exception as error:
            raise InvalidArgumentError(
                f"{wanted} raised {type(error).__name__}: {error}"
            ) from error
        parts = outputs if isinstance(outputs, tuple | list) else [outputs]
        shapes = [list(part.shape) if isinstance(part, Tensor) else brief(part) for part in parts]
        if shapes != [[rows, spec.actions], [rows, spec.values]]:
            raise InvalidArgumentError(f"{wanted} gave {' and '.join(map(str, shapes))}.")
        return torch.cat(list(parts), dim=1).cpu()


def alike(first: Tensor, second: Tensor) -> bool:
    """Whether two outputs differ by no more than rounding."""
    slack = max(_ROUNDING, torch.finfo(first.dtype).eps if first.is_floating_point() else 0)
    return torch.allclose(first.double(), second.double(), slack, slack, equal_nan=True)


def sample_positions(game: Game, count: int) -> Packed:
    """Some unlike positions [count, 8], always the same."""
    return random_openings(game.rules, False, 6, np.arange(count))


class NotFiniteError(InvalidArgumentError):
    """A network has diverged."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"The network has NaN or infinite {what}, so it cannot play. "
            "Go back to its last good checkpoint."
        )
