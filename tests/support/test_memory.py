"""A job that cannot have its memory says how much it needs."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import mancala_env as me
from mancala_env.support.memory import explained_memory, require_memory


@pytest.mark.parametrize("needed", [10**15, 10**30])
def test_more_than_any_machine_has_is_refused(needed):
    with pytest.raises(me.MancalaError, match=r"^A big job needs about 1,000,000.* GB of memory"):
        require_memory(needed, "a big job")


@pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc.")
def test_a_cap_on_the_address_space_counts():
    """In a new process, since this one may have room that earlier tests have freed."""
    code = """if True:
        import pathlib, resource
        import psutil
        from mancala_env.support.memory import require_memory

        used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (used + 10**8, hard))
        require_memory(5 * 10**7, "This")
        require_memory(2 * 10**8, "This")
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "NotEnoughMemoryError: This needs about 200 MB" in done.stderr


@pytest.mark.parametrize("allocate", [np.empty, torch.empty])
def test_a_failed_allocation_is_explained_once(allocate):
    with (
        pytest.raises(me.MancalaError, match=r"^Inner needs about 2\.5 GB") as caught,
        explained_memory(1, "outer"),
        explained_memory(2_500_000_000, "inner"),
    ):
        allocate(2**55)
    assert isinstance(caught.value, MemoryError)


def test_other_errors_pass():
    with pytest.raises(RuntimeError, match="shapes"), explained_memory(1, "This"):
        torch.ones(1, 2) @ torch.ones(1, 2)
