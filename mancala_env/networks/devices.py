"""Where a network runs."""

import contextlib
import multiprocessing
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch

from mancala_env.support.checks import one_of
from mancala_env.support.errors import InvalidArgumentError

DEVICES = ("auto", "cpu", "cuda", "mps")

_COUNTING = threading.Lock()
_threads_at_rest: list[int] = []


class Hardware(NamedTuple):
    """Where a network computes, and in what type."""

    device: torch.device
    dtype: torch.dtype

    def __str__(self) -> str:
        return f"on {self.device} in {str(self.dtype).removeprefix('torch.')}"


def pick_device(
    name: str, worth_a_gpu: bool, index: int = 0, say: Callable[[str], object] = warnings.warn
) -> torch.device:
    """The device called `name`. `index` spreads ranks over GPUs.

    "auto" takes CUDA for a network that is `worth_a_gpu`, and has `say` tell of a card that fails.
    It never takes MPS, which compiles a graph for each of our hundreds of batch sizes.
    """
    name = one_of("device", name, DEVICES)
    if (name == "cuda" or (name == "auto" and worth_a_gpu)) and torch.cuda.is_available():
        card = torch.device("cuda", index % max(torch.cuda.device_count(), 1))
        if not (fault := _fault_of(card)):
            return card
        if name == "cuda":
            raise InvalidArgumentError(f"{fault} Or use the device 'cpu'.")
        say(f"The GPU is left idle. {fault}")
    elif name == "mps" and torch.backends.mps.is_available():
        return torch.device("mps")
    elif name in ("cuda", "mps"):
        raise InvalidArgumentError(f"torch finds no {name} device here. Use 'cpu' or 'auto'.")
    return torch.device("cpu")


def _fault_of(card: torch.device) -> str:
    """Why torch cannot compute on an NVIDIA `card`, or "". It lists even those it has dropped."""
    try:
        ones = torch.ones(2, 2, device=card)
        (ones @ ones).sum().item()
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        return (
            f"torch {torch.__version__} cannot compute on {card} ({cause}). If the card is old, "
            "install a build of torch that still supports it."
        )
    return ""


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether `device` multiplies bfloat16 in hardware. Emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return device.type == "cpu" and probe is not None and bool(probe())


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Have torch use `count` threads for this thread meanwhile."""
    with _COUNTING:
        # A new thread inherits the count last set anywhere, which may be that of another run.
        inherited = torch.get_num_threads()
        _threads_at_rest.append(_threads_at_rest[0] if _threads_at_rest else inherited)
        torch.set_num_threads(count)
    try:
        yield
    finally:
        with _COUNTING:
            torch.set_num_threads(_threads_at_rest.pop())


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
