"""Where a network runs."""

import contextlib
import multiprocessing
from collections.abc import Iterator

import torch

from mancala_env.checks import one_of
from mancala_env.errors import InvalidArgumentError

DEVICES = ("auto", "cpu", "cuda", "mps")

# Before it, Apple's GPU has no embedding_bag. torch's version compares by number, not as text.
_FIRST_TORCH_FOR_MPS = "2.10"


def pick_device(name: str, index: int = 0) -> torch.device:
    """The device called `name`. "auto" prefers a GPU. `index` spreads ranks over GPUs."""
    name = one_of("device", name, DEVICES)
    present = {
        "cpu": True,
        "cuda": name != "cpu" and torch.cuda.is_available(),
        "mps": name != "cpu" and torch.backends.mps.is_available(),
    }
    if name == "auto":
        present["mps"] &= torch.__version__ >= _FIRST_TORCH_FOR_MPS
        name = next(kind for kind in ("cuda", "mps", "cpu") if present[kind])
    if not present[name]:
        raise InvalidArgumentError(f"torch finds no {name} device here. Use 'cpu' or 'auto'.")
    if name == "cuda":
        return torch.device(name, index % torch.cuda.device_count())
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether `device` multiplies bfloat16 in hardware. Emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return device.type == "cpu" and probe is not None and bool(probe())


@contextlib.contextmanager
def one_thread_in_workers() -> Iterator[None]:
    """Keep torch to one thread meanwhile, in a subprocess env. After a fork its pool would hang."""
    threads = torch.get_num_threads()
    if threads == 1 or multiprocessing.parent_process() is None:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
