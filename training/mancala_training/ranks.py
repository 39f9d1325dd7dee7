"""The processes that share a run, on `torch.distributed`. Rank 0 alone touches the run folder."""

import contextlib
import datetime
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import torch
from torch import distributed

from mancala_env.errors import TrainingError

Item = TypeVar("Item")

# A dead process is noticed at once. This is for a frozen one, or a machine gone from the network.
_PATIENCE = datetime.timedelta(minutes=5)
_EXIT_SECONDS = 10


@dataclass(frozen=True)
class Ranks:
    """This process's place in a run. With one rank, nothing is sent."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0

    def add_up(self, tensor: torch.Tensor) -> torch.Tensor:
        """Replace `tensor` with its sum over all ranks, and return it."""
        if self.size > 1:
            on_cpu = tensor.cpu()
            with _contact():
                distributed.all_reduce(on_cpu)
            tensor.copy_(on_cpu)
        return tensor

    def average(self, tensor: torch.Tensor) -> None:
        """Replace `tensor` with its mean over all ranks."""
        self.add_up(tensor).div_(self.size)

    def gather(self, item: Item) -> list[Item]:
        """Every rank's `item` on rank 0, and an empty list elsewhere."""
        if self.size == 1:
            return [item]
        items = [item] * self.size if self.rank == 0 else None
        with _contact():
            distributed.gather_object(item, items)
        return items or []

    def scatter(self, items: Sequence[Item] | None) -> Item:
        """This rank's one of rank 0's `items`. The other ranks pass None."""
        if self.size == 1 and items:
            return items[0]
        received: list[Any] = [None]
        with _contact():
            distributed.scatter_object_list(received, list(items) if items else None)
        return cast(Item, received[0])


def torchrun_rank() -> int | None:
    """This process's rank if torchrun started it."""
    return int(os.environ["RANK"]) if {"RANK", "WORLD_SIZE"} <= os.environ.keys() else None


@contextlib.contextmanager
def start_ranks(workers: int) -> Iterator[Ranks]:
    """Join torchrun's ranks, or become rank 0 of `workers` on this machine."""
    if torchrun_rank() is not None:
        if workers > 1:
            raise TrainingError("torchrun starts the ranks itself. Leave out --workers.")
        with _group(int(os.environ.get("LOCAL_RANK", "0"))) as ranks:
            yield ranks
    elif workers == 1:
        yield Ranks()
    else:
        with (
            tempfile.TemporaryDirectory() as place,
            _workers(place, workers),
            join_local(place, 0, workers) as ranks,
        ):
            yield ranks


@contextlib.contextmanager
def join_local(place: str, rank: int, size: int) -> Iterator[Ranks]:
    """Meet the other ranks through files in `place`, and talk over the loopback interface only."""
    Path(place, f"ready-{rank}").touch()
    meeting = {"init_method": Path(place, "store").as_uri(), "rank": rank, "world_size": size}
    before = os.environ.get("GLOO_SOCKET_IFNAME")
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    try:
        with _group(rank, **meeting) as ranks:
            yield ranks
    finally:
        del os.environ["GLOO_SOCKET_IFNAME"]
        if before is not None:
            os.environ["GLOO_SOCKET_IFNAME"] = before


@contextlib.contextmanager
def _group(local_rank: int, **meeting: Any) -> Iterator[Ranks]:
    with _contact(), _patient_threads():
        distributed.init_process_group("gloo", timeout=_PATIENCE, **meeting)
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size(), local_rank)
    finally:
        distributed.destroy_process_group()


@contextlib.contextmanager
def _patient_threads() -> Iterator[None]:
    """Have threads that start in here wait their turn when they wake, where Linux allows it.

    With every core busy, Gloo's threads otherwise interrupt each other, and exchanges take longer.
    """
    changed = False
    with contextlib.suppress(OSError):
        if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            changed = True
    try:
        yield
    finally:
        if changed:
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


@contextlib.contextmanager
def _workers(place: str, size: int) -> Iterator[None]:
    """Run ranks 1 and up. In their own sessions Ctrl-C misses them, and rank 0 decides."""
    command = [sys.executable, "-P", "-m", "mancala_training.worker", place, str(size)]
    children = [
        subprocess.Popen([*command, str(rank)], stdin=subprocess.PIPE, start_new_session=True)
        for rank in range(1, size)
    ]
    try:
        while len(list(Path(place).glob("ready-*"))) < len(children):
            if any(child.poll() is not None for child in children):
                raise TrainingError("A rank died as it started. Try again with --resume.")
            time.sleep(0.05)
        yield
    finally:
        for child in children:
            try:
                child.communicate(timeout=_EXIT_SECONDS)  # Closing its input tells it to leave.
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()


@contextlib.contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise TrainingError(
            "Another rank has died or stopped answering, so the run ends here. "
            "The same command with --resume goes on from the last checkpoint."
        ) from error
