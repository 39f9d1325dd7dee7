"""What a network sees, the built-in one and a user's, checkpoints and devices."""

import importlib.util

from mancala_env.support.errors import MissingDependencyError

if not importlib.util.find_spec("torch"):
    raise MissingDependencyError(
        "Training and checkpoints need torch 2.6 or later, which is not installed. It has no build "
        "for Intel Macs or for Windows on Arm, where the environments, the solver and grades still "
        "work. Elsewhere, run: pip install torch"
    )
