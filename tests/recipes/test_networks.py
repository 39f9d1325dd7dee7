"""Exporting a stock network. `./run test` skips these.

MANCALA_EXTRAS=sb3,torchrl,tianshou,rllib ./run test tests/recipes/test_networks.py
"""

import torch

import mancala_env as me
from mancala_env.integrations.preview import masked


def test_sb3_plays_the_same_moves_after_export(game):
    from sb3_contrib import MaskablePPO

    from mancala_env.integrations.sb3 import MancalaVecEnv

    envs = MancalaVecEnv(game, 32, observation="preview", illegal="raise")
    policy = MaskablePPO("MlpPolicy", envs, n_steps=8, seed=0, device="cpu").learn(256).policy
    step = me.make_batch(game, 500, seed=0, opening_moves=8, observation="preview").reset()
    seen = torch.from_numpy(step.observation)
    actor = torch.nn.Sequential(policy.mlp_extractor.policy_net, policy.action_net)
    exported = torch.export.export(actor, (torch.zeros_like(seen),)).module()
    moves, _ = policy.predict(step.observation, action_masks=step.action_mask, deterministic=True)
    assert masked(exported(seen), step.action_mask).argmax(-1).tolist() == moves.tolist()
