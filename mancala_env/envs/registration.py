"""Our entries in PettingZoo's and Gymnasium's registries."""

from typing import Any

import gymnasium
import pettingzoo

from mancala_env.games import GAMES
from mancala_env.rules.task import Task


def register() -> None:
    """Add "mancala/french_wari-v0", "mancala/FrenchWari-v0", their tasks' and their like."""
    for name, kind in GAMES.items():
        task = Task(name)
        _register(name, kind.version, {"game": name})
        # Plain values, so that a spec can be saved as JSON.
        settings = vars(task) | {"game": name, **task.game.rules.one_round()}
        _register(f"{name}_task", kind.version, settings)


def _register(name: str, version: int, settings: dict[str, Any]) -> None:
    aec = "mancala_env.envs.aec:MancalaEnv"
    pettingzoo.register("aec", f"mancala/{name}-v{version}", entry_point=aec, kwargs=settings)
    gymnasium.register(
        f"mancala/{name.title().replace('_', '')}-v{version}",
        entry_point="mancala_env.envs.gym_env:MancalaGymEnv",
        vector_entry_point="mancala_env.envs.vector_env:MancalaVectorEnv",
        kwargs=settings,
        # These two wrappers would hide action_masks(), and the environment checks itself.
        order_enforce=False,
        disable_env_checker=True,
    )
