"""The steps from each version of a run's state to the next. Its config has its own.

Format 1 has the learner's weights and moments as vectors, in the order in which the class made its
layers at the time. A user may have changed that since, so for their class the run's checkpoints,
which have names, must vouch for the order. `named` ends that step, once the network is built.
"""

import contextlib
import itertools
import json
import re
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from mancala_env.networks.checkpoint import read_weights
from mancala_env.networks.network import Network
from mancala_env.networks.weights import Tensors, misfit, named_tensors, plain, under
from mancala_env.support.advice import argument
from mancala_env.support.errors import FileError, TrainingError
from mancala_env.support.formats import Format, Stored
from mancala_training.learner import NETWORK, UNSAVED

FLAT = "flat."
# Between saves, a tensor of this size keeps its direction far better than chance would.
_TELLING_SIZE, _LEAST_COSINE = 16, 0.5


def _state_to_2(stored: Stored) -> Stored:
    """Set the flat learner apart. The first release kept no samples pending, either."""
    tensors = {re.sub(r"^learner\.", FLAT, name): t for name, t in stored["tensors"].items()}
    ranks = range(len(json.loads(stored["rngs"])))
    pending = {f"rank{rank}.pending_rounds": torch.zeros(0, dtype=torch.int64) for rank in ranks}
    return stored | {"tensors": pending | tensors}


STATE = Format("training state", "mancala-env training state", [_state_to_2])


def named(state: Tensors, network: nn.Module, checkpoints: Sequence[Path]) -> Tensors:
    """A learner's state from its flat one. `checkpoints` are the run's, the newest first."""
    tensors, saved = named_tensors(network), set(map(plain, network.state_dict()))
    fixed = {plain(name): tensor for name, tensor in under("fixed.", state).items()}
    values = {tensors[name]: {NETWORK: t} for name, t in fixed.items() if name in tensors}
    trained: Tensors = {plain(n): p for n, p in network.named_parameters() if p not in values}
    if sum(p.numel() for p in trained.values()) != len(state["weights"]):
        raise TrainingError(
            f"The run's {len(state['weights']):,} saved weights do not fit the network. Change "
            "the class back to resume, or start a new run."
        )
    if type(network) is not Network:
        trained = {n: trained[n] for n in _order(state["weights"], trained, checkpoints)}
    for kind, key in (NETWORK, "weights"), ("exp_avg.", "exp_avg"), ("exp_avg_sq.", "exp_avg_sq"):
        for name, piece in _cut(state[key], trained).items():
            values.setdefault(trained[name], {"step.": state["step"]})[kind] = piece
    return {
        (kind if name in saved or isinstance(tensor, nn.Parameter) else UNSAVED) + name: value
        for name, tensor in tensors.items()
        for kind, value in values.get(tensor, {}).items()
    }


def _cut(vector: Tensor, like: Tensors) -> Tensors:
    pieces = vector.split_with_sizes([tensor.numel() for tensor in like.values()])
    return {name: piece.view(like[name].shape) for name, piece in zip(like, pieces, strict=True)}


def _order(vector: Tensor, trained: Tensors, checkpoints: Sequence[Path]) -> list[str]:
    """The names of the weights in `vector`, from its start."""
    witnesses, cause = [], "no checkpoint is left to confirm it"
    for path in checkpoints:
        with contextlib.suppress(FileError):
            weights = {name: t.float() for name, t in read_weights(path).items() if name in trained}
            if faults := misfit(weights, trained):
                cause = f"the class does not fit {path}: {faults}"
            else:
                witnesses.append({name: weights[name] for name in trained})
                cause = "its earlier checkpoint suggests that this order has changed"
    for witness in witnesses:
        if order := _found_exactly(vector, witness):
            return order
    if witnesses and _resembles(_cut(vector, trained), witnesses[0]):
        return list(trained)
    raise TrainingError(
        "This run is from release 0.1.0, which saved weights in the order in which __init__ made "
        f"the layers, and {cause}. Nothing was changed. Put back the class and the checkpoints as "
        f"they were, or start a new run with {argument('init')}."
    )


def _found_exactly(vector: Tensor, witness: Tensors) -> list[str]:
    """The order in which the tensors of `witness` make up `vector`, or none if they do not."""
    order, left = [], {name: tensor.flatten() for name, tensor in witness.items()}
    while left:
        fitting = [name for name, flat in left.items() if flat.equal(vector[: len(flat)])]
        if not fitting:
            return []
        order.append(fitting[0])
        vector = vector[len(left.pop(fitting[0])) :]
    return order


def _resembles(now: Tensors, earlier: Tensors) -> bool:
    """Whether each tensor is like its `earlier` self, and no two would be more so if swapped."""
    pairs = [(now[name].flatten(), earlier[name].flatten()) for name in now]
    return all(
        torch.cosine_similarity(new, old, 0) > _LEAST_COSINE
        for new, old in pairs
        if len(old) >= _TELLING_SIZE and old.any()
    ) and all(
        (new - other_new) @ (old - other_old) >= 0
        for (new, old), (other_new, other_old) in itertools.combinations(pairs, 2)
        if len(new) == len(other_new)
    )
