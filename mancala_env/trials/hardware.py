"""What a result says of the machine that made it."""

import contextlib
import platform
import re
import subprocess
import sys
from pathlib import Path


def processor_name() -> str:
    """The processor's model, as closely as this system tells it."""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "darwin":
            command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.check_output(command, text=True).strip()
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        found = dict(re.findall(r"^(.+?)\s*: (.*)$", first, re.MULTILINE))
        # Clouds give many generations of processor one name, which these numbers tell apart.
        keys = ("cpu family", "model", "CPU implementer", "CPU part")
        numbers = [f"{key} {found[key]}" for key in keys if key in found]
        return ", ".join([found.get("model name", platform.machine()), *numbers])
    return platform.processor() or platform.machine()


def accelerator_in_use() -> str | None:
    """The GPU that torch or JAX has used in this process, if any. It imports neither."""
    if torch := sys.modules.get("torch"):
        if torch.cuda.is_initialized():
            return str(torch.cuda.get_device_name()) if torch.cuda.is_available() else "CUDA"
        if torch.backends.mps.is_available() and torch.mps.current_allocated_memory():
            return "Apple MPS"
    if (jax := sys.modules.get("jax")) and jax.default_backend() != "cpu":
        return str(jax.devices()[0].device_kind)
    return None
