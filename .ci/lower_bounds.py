"""Prints the oldest versions that pyproject.toml allows, as requirements for pip.

torch is left out: an old build is a download of gigabytes.
"""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
for line in project["dependencies"] + project["optional-dependencies"]["viz"]:
    requirement = Requirement(line)
    (oldest,) = (bound.version for bound in requirement.specifier if bound.operator == ">=")
    if requirement.name != "torch" and (not requirement.marker or requirement.marker.evaluate()):
        print(f"{requirement.name}=={oldest}")
