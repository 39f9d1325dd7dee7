"""TorchRL: the PettingZoo environment, wrapped with the settings that a turn-based game needs."""

from typing import Any

from mancala_env.checks import require
from mancala_env.envs.aec import AGENTS, make
from mancala_env.rules.game import Game

__all__ = ["make_env"]

_envs = require("torchrl.envs", "torchrl")


def make_env(game: Game | str, **settings: Any) -> Any:
    """Both seats as the group "players", with the arguments of `make`.

    Every step has a row for each seat, and ("players", "mask") marks the one that moved. Compute
    advantages on all rows, since rewards also arrive on the other's turn, then drop the idle ones.
    """
    return _envs.PettingZooWrapper(
        make(game, **settings),
        use_mask=True,
        categorical_actions=True,
        group_map={"players": list(AGENTS)},
    )
