"""Our entries in PettingZoo's and Gymnasium's registries."""

import gymnasium
import pettingzoo

from mancala_env.games import GAMES


def register() -> None:
    """Add "mancala/french_wari-v0", "mancala/FrenchWari-v0" and their like."""
    for name, kind in GAMES.items():
        pettingzoo.register(
            "aec",
            f"mancala/{name}-v{kind.version}",
            entry_point="mancala_env.envs.aec:MancalaEnv",
            kwargs={"game": name},
        )
        gymnasium.register(
            f"mancala/{kind.title.replace(' ', '')}-v{kind.version}",
            entry_point="mancala_env.envs.gym_env:MancalaGymEnv",
            vector_entry_point="mancala_env.envs.vector_env:MancalaVectorEnv",
            kwargs={"game": name},
            # These two wrappers would hide action_masks(), and the environment checks itself.
            order_enforce=False,
            disable_env_checker=True,
        )
