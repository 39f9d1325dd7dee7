"""Fetches what the project needs on another system, or checks that every system can have it.

python .ci/wheels.py                              resolve each system's requirements
python .ci/wheels.py SYSTEM FOLDER [REQUIREMENT]  unpack one's wheels, with any NAME==VERSION,
                                                  and without any NAME==none

pip judges markers by the system that it runs on, so the requirements are walked here.
"""

import contextlib
import importlib.metadata
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
SYSTEMS = {
    "win_amd64": ("win32", "Windows", "AMD64"),
    "win_arm64": ("win32", "Windows", "ARM64"),
    "macosx_14_0_arm64": ("darwin", "Darwin", "arm64"),
    "macosx_13_0_arm64": ("darwin", "Darwin", "arm64"),
    "macosx_13_0_x86_64": ("darwin", "Darwin", "x86_64"),
    "manylinux_2_28_aarch64": ("linux", "Linux", "aarch64"),
}


def requirements(system, extras):
    """Each package that `system` needs, with its pin there or else its range."""
    keys = "sys_platform", "platform_system", "platform_machine"
    markers = dict(zip(keys, SYSTEMS[system], strict=True), extra="")
    markers["os_name"] = "nt" if system.startswith("win") else "posix"

    def wanted(lines):
        parsed = (Requirement(line) for line in lines if line and not line.startswith("#"))
        kept = (each for each in parsed if not each.marker or each.marker.evaluate(markers))
        return {canonicalize_name(each.name): str(each.specifier) for each in kept}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    optional = (line for extra in extras for line in project["optional-dependencies"][extra])
    found = wanted([*project["dependencies"], *optional])
    for name in (names := list(found)):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            names += wanted(importlib.metadata.requires(name) or ()).keys() - set(names)
    pins = wanted((ROOT / "constraints.txt").read_text().splitlines())
    return {name: pins.get(name, found.get(name, "")) for name in names}


def pip(system, python, folder, *words):
    """Have pip take wheels for `system`. Returns its exit status."""
    tags = [system, *(system.replace("_2_28", old) for old in ("_2_27", "_2_26", "_2_17", "2014"))]
    command = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--only-binary=:all:",
        "--quiet",
    ]
    command += ["--no-compile", "--python-version", python, "--target", folder, *words]
    return subprocess.run(
        [*command, *(f"--platform={tag}" for tag in tags)], check=False
    ).returncode


if sys.argv[1:]:
    system, folder, *changes = sys.argv[1:]
    needed = requirements(system, ()) | {c.split("==")[0]: c[c.index("==") :] for c in changes}
    sys.exit(pip(system, "3.11", folder, *(n + v for n, v in needed.items() if v != "==none")))
for system in SYSTEMS:
    with tempfile.TemporaryDirectory() as folder:
        words = (name + pin for name, pin in requirements(system, ("viz", "dev")).items())
        print(system, "fails" if pip(system, "3.13", folder, "--dry-run", *words) else "resolves")
