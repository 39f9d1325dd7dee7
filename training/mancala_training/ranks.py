"""The processes that share a run, on `torch.distributed`. Rank 0 alone touches the run folder."""

import contextlib
import datetime
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import cloudpickle
import psutil
import torch
from torch import distributed

from mancala_env.support.advice import argument, resuming
from mancala_env.support.checks import brief
from mancala_env.support.errors import MancalaError, TrainingError
from mancala_env.support.importing import searching

Item = TypeVar("Item")

# A dead process is noticed at once. This is for a frozen one, or a machine gone from the network.
_PATIENCE = datetime.timedelta(minutes=5)
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 0.5
_EXIT_SECONDS = 2
_ONE_GROUP = threading.RLock()  # torch has one for the process, so runs in threads take turns.
_INTERFACE = "GLOO_SOCKET_IFNAME"
_INTERFACE_ADVICE = (
    f"On each machine, set {_INTERFACE} to the network interface that reaches the others, such as "
    "eth0. Without it Gloo takes the hostname's address, which is often 127.0.1.1."
)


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
        # A user's class may be in their script, which cloudpickle sends, or in a file beside it.
        parcels = [(sys.path, cloudpickle.dumps(item)) for item in (items or ())[1:]]
        with _contact():
            distributed.scatter_object_list(received, [None, *parcels] if items else None)
        if items:
            return items[0]
        folders, parcel = received[0]
        with searching([os.getcwd(), *(folder for folder in folders if folder not in sys.path)]):
            return cast(Item, cloudpickle.loads(parcel))

    @contextlib.contextmanager
    def keeping_in_touch(self) -> Iterator[None]:
        """For work of any length, with no exchange in it. All ranks enter, and leave together.

        A thread gives signs of life meanwhile, so that a busy rank is not taken for a frozen one.
        If the work fails on one rank, the others raise an error that says why.
        """
        if self.size == 1:
            yield
            return
        done, failure = threading.Event(), ""

        def talk() -> None:
            news: list[Any] = [None] * self.size
            while None in news:
                mine = failure if done.wait(_SECONDS_BETWEEN_SIGNS_OF_LIFE) else None
                with _contact():
                    distributed.all_gather_object(news, mine)
                for bad_news in filter(None, news):
                    raise TrainingError(bad_news)

        with ThreadPoolExecutor(1) as thread:
            talking = thread.submit(talk)
            try:
                yield
            except BaseException as error:
                cause = error if isinstance(error, MancalaError) else repr(error)
                failure = f"Rank {self.rank} has failed. {cause}"
                raise
            finally:
                done.set()
            talking.result()


def torchrun_rank() -> int | None:
    """This process's rank if torchrun started it as one of several."""
    if not {"RANK", "WORLD_SIZE"} <= os.environ.keys():
        return None
    size = _variable("WORLD_SIZE", range(1, 2**20))
    rank = _variable("RANK", range(size))
    return rank if size > 1 else None


@contextlib.contextmanager
def join_torchrun() -> Iterator[Ranks]:
    """Meet the other ranks that torchrun started. Without any, this process is alone."""
    if torchrun_rank() is None:
        yield Ranks()
        return
    size = os.environ["WORLD_SIZE"]
    if missing := [name for name in ("MASTER_ADDR", "MASTER_PORT") if not os.environ.get(name)]:
        raise TrainingError(
            f"WORLD_SIZE asks for {size} ranks, but without {' and '.join(missing)} they cannot "
            "meet. Start them with torchrun, or unset RANK and WORLD_SIZE."
        )
    # Said beforehand, since a wrong address can show as nothing but a long wait.
    if _INTERFACE not in os.environ and os.environ.get("LOCAL_WORLD_SIZE", size) != size:
        print(_INTERFACE_ADVICE, file=sys.stderr)
    with _group(_variable("LOCAL_RANK", range(int(size))), _INTERFACE_ADVICE) as ranks:
        yield ranks


@contextlib.contextmanager
def start_workers(size: int) -> Iterator[Ranks]:
    """Become rank 0 of `size` on this machine."""
    with (
        _ONE_GROUP,
        tempfile.TemporaryDirectory() as place,
        _workers(place, size),
        join_local(place, 0, size) as ranks,
    ):
        yield ranks


@contextlib.contextmanager
def join_local(place: str, rank: int, size: int) -> Iterator[Ranks]:
    """Meet the other ranks through files in `place`, and talk over the loopback interface only."""
    # Not a file:// address, in which torch misreads a space or any other escaped character.
    store = distributed.FileStore(os.path.join(place, "store"), size)  # type: ignore[attr-defined]
    Path(place, f"ready-{rank}").touch()
    before = os.environ.get(_INTERFACE)
    addresses = {
        own.address: name for name, found in psutil.net_if_addrs().items() for own in found
    }
    os.environ[_INTERFACE] = addresses.get("127.0.0.1", "lo")  # Each system has a name of its own.
    try:
        advice = f"Try {argument('workers', 1)}."
        with _group(rank, advice, store=store, rank=rank, world_size=size) as ranks:
            yield ranks
    finally:
        del os.environ[_INTERFACE]
        if before is not None:
            os.environ[_INTERFACE] = before


def _variable(name: str, allowed: range) -> int:
    text = os.environ.get(name, "0")
    with contextlib.suppress(ValueError):
        if int(text) in allowed:
            return int(text)
    raise TrainingError(
        f"The variable {name} must be a whole number from {allowed[0]} to {allowed[-1]:,}, not "
        f"{brief(text)}. Leave it to torchrun, or unset RANK and WORLD_SIZE."
    )


@contextlib.contextmanager
def _group(local_rank: int, advice: str, **meeting: Any) -> Iterator[Ranks]:
    try:
        with _patient_threads():
            distributed.init_process_group("gloo", timeout=_PATIENCE, **meeting)
    except (RuntimeError, ValueError) as error:
        # torch has counted the failed group, and would wait for the next run's under another name.
        distributed.distributed_c10d._world.group_count = 0
        raise TrainingError(f"The ranks could not meet ({_cause(error)}). {advice}") from error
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
    on_windows = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    apart: dict[str, Any] = {"start_new_session": True, "creationflags": on_windows}
    children = [
        subprocess.Popen([*command, str(rank)], stdin=subprocess.PIPE, **apart)
        for rank in range(1, size)
    ]
    try:
        while len(list(Path(place).glob("ready-*"))) < len(children):
            if any(child.poll() is not None for child in children):
                raise TrainingError(f"A rank died as it started. Try the same {resuming()}.")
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
        cause, what = _cause(error), "An exchange between the ranks has failed"
        if re.search("by peer|broken pipe", cause, re.IGNORECASE):
            what = "Another rank has died"
        elif re.search("timed out", cause, re.IGNORECASE):
            what = "Another rank has stopped answering"
        raise TrainingError(
            f"{what}, so the run ends here ({cause}). "
            f"The same {resuming()} goes on from the last checkpoint."
        ) from error


def _cause(error: Exception) -> str:
    """torch's own words, without the places in its C++ source."""
    return re.sub(r"\[[^\]]*\.(cc|cpp|h):\d+\] *", "", str(error).partition("\n")[0]).strip(". ")
