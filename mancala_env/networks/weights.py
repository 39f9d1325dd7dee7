"""A network's tensors by name, as files hold them."""

import numbers
from collections.abc import Mapping

import numpy as np
import safetensors.torch
from torch import Tensor, nn

from mancala_env.support.checks import brief
from mancala_env.support.errors import InvalidArgumentError

Tensors = dict[str, Tensor]

_INSIDE_COMPILED = "_orig_mod"
_DATA = (Tensor, np.ndarray, numbers.Number, list)
_TORCHS_OWN = ("training", "_is_torch_compile")


def uncompiled(network: nn.Module) -> nn.Module:
    """`network`, or what it wraps if `torch.compile` made it."""
    return getattr(network, _INSIDE_COMPILED, network)


def plain(name: str) -> str:
    """What a part of a network is called when nothing in the network is compiled."""
    return ".".join(part for part in name.split(".") if part != _INSIDE_COMPILED)


def named_tensors(network: nn.Module) -> Tensors:
    """All parameters and buffers. One that two layers share comes under both names."""
    kinds = network.named_parameters, network.named_buffers
    return {plain(name): t for named in kinds for name, t in named(remove_duplicate=False)}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    """Those whose names begin with `prefix`, without it."""
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}


def as_stored(tensors: Mapping[str, Tensor]) -> Tensors:
    """Copies of `tensors` that have been through safetensors, under their plain names."""
    copies = {}
    for name, tensor in tensors.items():
        try:
            if not isinstance(tensor, Tensor) or nn.parameter.is_lazy(tensor):
                raise TypeError("it is extra state, or in a lazy layer that forward does not use")
            if name == "__metadata__":
                raise ValueError("safetensors keeps that name for itself")
            copy = tensor.detach().cpu().resolve_conj().contiguous()
            written = safetensors.torch.load(safetensors.torch.save({name: copy}))
            copies[plain(name)] = written[name].clone()
        except Exception as error:
            raise InvalidArgumentError(
                f"The network's {brief(name)} cannot be saved ({type(error).__name__}: {error}). "
                "Make it a dense tensor of an ordinary type and name, or remove it."
            ) from error
    return copies


def misfit(saved: Mapping[str, Tensor], wanted: Mapping[str, Tensor]) -> str:
    """Words for the first few names under which these differ in shape, or "" if none."""
    faults = [f"the network has no {brief(name)}" for name in saved if name not in wanted]
    for name, tensor in wanted.items():
        if name not in saved:
            faults.append(f"{brief(name)} is missing")
        elif (shape := list(saved[name].shape)) != list(tensor.shape):
            faults.append(f"{brief(name)} has the shape {shape}, not {list(tensor.shape)}")
    return "; ".join(faults[:4] + [f"and {len(faults) - 4} more"] * (len(faults) > 4))


def unlike(first: nn.Module, second: nn.Module) -> str:
    """Words for the layers and attributes in which `first` is seen to differ, to follow a verb."""
    ours, theirs = _held(first), _held(second)
    names = [brief(name) for name in ours if ours[name] != theirs.get(name)]
    return f" (they differ in {', '.join(names[:4])})" if names else ""


def _held(network: nn.Module) -> dict[str, str]:
    held = {}
    for prefix, module in network.named_modules():
        if module is uncompiled(module):
            held[plain(prefix)] = type(module).__name__
            for name, value in (vars(module) | module._buffers).items():
                if isinstance(value, _DATA) and name not in _TORCHS_OWN:
                    held[plain(f"{prefix}.{name}").lstrip(".")] = repr(value)
    return held
