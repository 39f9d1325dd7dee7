"""Each recipe trains for a few updates. These need the RL libraries, so `./run test` skips them.

MANCALA_EXTRAS=sb3,torchrl,tianshou,rllib ./run test tests/recipes/test_recipes.py
"""

import runpy

import pytest
import torch

import mancala_env as me
from mancala_env.integrations.preview import PreviewNetwork
from support import ROOT


@pytest.mark.parametrize(
    "recipe", ["ppo_self_play", "sb3_self_play", "torchrl_ppo", "tianshou_dqn", "rllib_ppo"]
)
def test_weights_change_and_no_move_is_illegal(game, recipe):
    torch.manual_seed(0)
    network = PreviewNetwork(game)
    before = [parameter.clone() for parameter in network.parameters()]
    # Every recipe makes its environments with illegal="raise".
    runpy.run_path(ROOT / f"examples/{recipe}.py")["train"](network, 2048, 0)
    changed = [not torch.equal(*pair) for pair in zip(before, network.parameters(), strict=True)]
    assert changed[0]
    assert sum(changed) >= len(changed) - 1  # A bias shared by all logits has no gradient.
    assert me.evaluate(network.as_agent(), game, "random", games=20).matches[0].forfeits == 0
