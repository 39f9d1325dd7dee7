"""Stock MaskablePPO on French Wari's "preview", with and without VecNormalize, and exported.

MANCALA_EXTRAS=sb3 ./run python benchmarks/stock_ppo.py
"""

import runpy

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

import mancala_env as me
from common import ROOT, keeps_outcome, print_table
from mancala_env.integrations.preview import masked

GAME, SEEDS = "french_wari", range(3)
RECIPE = runpy.run_path(ROOT / "examples/sb3_self_play.py")


def train(normalise, seed):
    """The model, and what turns observations into its inputs."""
    envs = RECIPE["new_envs"](GAME, "preview")
    envs.set_opponent(["random", "greedy"])
    if normalise:
        envs = VecNormalize(envs, gamma=RECIPE["PPO"]["gamma"])
    model = MaskablePPO("MlpPolicy", envs, seed=seed, device="cpu", **RECIPE["PPO"])
    return model.learn(RECIPE["STEPS"]), envs.normalize_obs if normalise else np.asarray


def exported(policy):
    """Inputs [B, F] to logits [B, A]. The example has no position in it, to show any freezing."""
    actor = torch.nn.Sequential(policy.mlp_extractor.policy_net, policy.action_net)
    example = torch.zeros(2, *policy.observation_space.shape)
    program = torch.export.export(actor, (example,), dynamic_shapes=[{0: torch.export.Dim("B")}])
    return program.module()


def measure(normalise, seed):
    model, inputs = train(normalise, seed)

    def moves(seen, mask):
        return model.predict(inputs(seen), action_masks=mask, deterministic=True)[0]

    agent = me.as_agent(moves, GAME, batched=True, observation="preview")
    suites = [
        me.evaluate(agent, GAME, [], exact=True, split=split).exact.overall.keeps_outcome
        for split in ("validation", "test")
    ]
    seen, mask = agent.game.observe(me.load_suite(GAME).states, "preview")
    logits = exported(model.policy)(torch.from_numpy(inputs(seen)))
    same = masked(logits, mask).argmax(-1).numpy() == moves(seen, mask)
    shares = (f"{share:.1%}" for share in (*suites, keeps_outcome(agent, GAME)))
    return f"{model.num_timesteps:,}", *shares, f"{same.sum():,} of {len(same):,}"


def main():
    torch.set_num_threads(1)
    shares = ["validation suite", "test suite", "reference positions"]
    print_table(
        ["`VecNormalize`", "seed", "steps", *shares, "same move after export"],
        (
            (label, seed, *measure(normalise, seed))
            for label, normalise in (("without", False), ("with", True))
            for seed in SEEDS
        ),
    )


if __name__ == "__main__":
    main()
