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


def test_the_sb3_adapter_reports_ends_masks_and_seeds(wari):
    from mancala_env.integrations.sb3 import MancalaVecEnv

    envs = MancalaVecEnv(wari, 8)
    envs.seed(3)
    first = envs.reset()
    endings = 0
    for _ in range(40):
        _, _, ended, infos = envs.step(envs.env_method("action_masks").argmax(axis=1))
        assert ["terminal_observation" in info for info in infos] == ended.tolist()
        endings += ended.sum()
    assert endings >= 8
    envs.seed(3)
    assert (envs.reset() == first).all()


def test_the_rllib_adapter_pays_both_seats_in_full(lam):
    from mancala_env.integrations.rllib import MancalaMultiAgentEnv

    env = MancalaMultiAgentEnv({"game": lam, "reward": "dense"})
    seen, _ = env.reset()
    totals, ends, position = {"player_0": 0, "player_1": 0}, {"__all__": False}, lam.initial()
    while not ends["__all__"]:
        actions = {agent: view["action_mask"].argmax() for agent, view in seen.items()}
        position = lam.play(position, *actions.values())
        seen, rewards, ends, _, _ = env.step(actions)
        totals = {agent: total + rewards.get(agent, 0) for agent, total in totals.items()}
    margin = (position.captured[0] - position.captured[1]) / 48
    assert totals == pytest.approx({"player_0": margin, "player_1": -margin})
