"""Random numbers for networks, such that threads neither spoil each other's nor the caller's."""

import contextlib
import os
import random
import secrets
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_TURN = threading.RLock()
if hasattr(os, "register_at_fork"):  # A child would wait for ever for a thread that it has not.
    os.register_at_fork(
        before=_TURN.acquire, after_in_parent=_TURN.release, after_in_child=_TURN.release
    )


@contextlib.contextmanager
def seeded(seed: int | None, device: torch.device | None = None) -> Iterator[None]:
    """Seed the global generators meanwhile, for a user's network to draw from. None is any seed.

    A process has only one set of them, so its threads take turns in here.
    """
    seed = secrets.randbits(32) if seed is None else seed
    with _TURN, contextlib.ExitStack() as afterwards:
        afterwards.callback(random.setstate, random.getstate())
        afterwards.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        afterwards.callback(torch.set_rng_state, torch.get_rng_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        torch.default_generator.manual_seed(seed)
        if device is not None and device.type != "cpu":
            gpus = getattr(torch, device.type)
            afterwards.callback(gpus.set_rng_state, gpus.get_rng_state(device), device)
            with gpus.device(device) if device.type == "cuda" else contextlib.nullcontext():
                gpus.manual_seed(seed)
        yield


class OwnGenerator(torch.overrides.TorchFunctionMode):
    """Has the built-in network draw its first weights from a generator that nothing else uses."""

    def __init__(self, seed: int) -> None:
        self._generator = torch.Generator().manual_seed(seed)

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function in (
            nn.init.kaiming_uniform_,
            nn.init.uniform_,
            Tensor.uniform_,
            Tensor.normal_,
        ):
            kwargs["generator"] = self._generator
        return function(*args, **kwargs)
