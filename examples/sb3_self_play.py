"""Stable-Baselines3's MaskablePPO on the native vector environment, against its earlier selves.

MANCALA_EXTRAS=sb3 ./run python examples/sb3_self_play.py --game lam_waladach --whole-match
"""

import torch
import typer
from sb3_contrib import MaskablePPO

import mancala_env as me
from mancala_env.integrations.preview import PreviewNetwork
from mancala_env.integrations.sb3 import MancalaVecEnv, PreviewPolicy

GAMES, HORIZON, STEPS_PER_VERSION, POOL = 256, 16, 32_768, 3


def train(network, steps, seed, whole_match=False):
    game = network.game if whole_match else network.game.single_round()
    envs = MancalaVecEnv(game, GAMES, opening_moves=2, reward="dense", illegal="raise")
    model = MaskablePPO(
        PreviewPolicy,
        envs,
        policy_kwargs={"game": game.name},
        learning_rate=2e-3,
        n_steps=HORIZON,
        batch_size=512,
        n_epochs=3,
        gae_lambda=0.8,
        ent_coef=0.01,
        seed=seed,
    )
    model.policy.network.load_state_dict(network.state_dict())
    versions = []
    while model.num_timesteps < steps:
        model.learn(min(STEPS_PER_VERSION, steps - model.num_timesteps), reset_num_timesteps=False)
        versions.append(model.policy.network.as_agent())
        envs.set_opponent(["random", *versions[-POOL:]])
    network.load_state_dict(model.policy.network.state_dict())


def main(game: str = "french_wari", steps: int = 300_000, seed: int = 0, whole_match: bool = False):
    torch.manual_seed(seed)
    network = PreviewNetwork(game)
    train(network, steps, seed, whole_match)
    print(me.evaluate(network.as_agent("MaskablePPO"), game, exact=True))


if __name__ == "__main__":
    typer.run(main)
