"""Stable-Baselines3's MaskablePPO with its stock MlpPolicy, against its earlier selves.

export MANCALA_EXTRAS=sb3
./run python examples/sb3_self_play.py --game lam_waladach           # train, save and grade
./run python examples/sb3_self_play.py --load runs/sb3.safetensors   # grade in a new process
"""

from pathlib import Path

import typer
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from sb3_contrib import MaskablePPO
from sb3_contrib.ppo_mask import MlpPolicy

import mancala_env as me
from mancala_env.integrations.sb3 import MancalaVecEnv

STEPS, OPENING_MOVES = 245_760, 8
GAMES, STEPS_PER_VERSION, POOL = 128, 32_768, 3
PPO = {
    "learning_rate": 2e-3,
    "n_steps": 16,
    "batch_size": 512,
    "n_epochs": 3,
    "gamma": 0.9,
    "gae_lambda": 0.5,
    "ent_coef": 0.01,
}


def new_envs(game, observation, whole_match=False):
    game = me.load_game(game) if whole_match else me.load_game(game).single_round()
    settings = {"observation": observation, "reward": "dense", "illegal": "raise"}
    return MancalaVecEnv(game, GAMES, opening_moves=OPENING_MOVES, **settings)


def train(game, observation, steps, seed, whole_match=False):
    envs = new_envs(game, observation, whole_match)
    model, versions = MaskablePPO(MlpPolicy, envs, seed=seed, device="cpu", **PPO), []
    while model.num_timesteps < steps:
        model.learn(min(STEPS_PER_VERSION, steps - model.num_timesteps), reset_num_timesteps=False)
        versions.append(as_agent(model.policy.state_dict(), game, observation, whole_match))
        envs.set_opponent(["random", *versions[-POOL:]])
    return model.policy.state_dict()


def as_agent(weights, game, observation, whole_match=False):
    envs = new_envs(game, observation, whole_match)
    policy = MlpPolicy(envs.observation_space, envs.action_space, lr_schedule=lambda _: 0)
    policy.load_state_dict(weights)

    def maskable_ppo(seen, mask):
        return policy.predict(seen, action_masks=mask, deterministic=True)[0]

    return me.as_agent(maskable_ppo, envs.env.game, batched=True, observation=observation)


def main(
    game: str = "french_wari",
    observation: str = "preview",
    steps: int = STEPS,
    seed: int = 0,
    whole_match: bool = False,
    out: Path = Path("runs/sb3.safetensors"),
    load: Path | None = None,
):
    if load is None:
        out.parent.mkdir(parents=True, exist_ok=True)
        task = {"game": game, "observation": observation}
        if whole_match:
            task["whole_match"] = "yes"  # Metadata holds only text.
        save_file(train(**task, steps=steps, seed=seed), out, metadata=task)
    with safe_open(load or out, "pt") as saved:
        agent = as_agent(load_file(load or out), **saved.metadata())
    print(me.grade(agent, agent.game))


if __name__ == "__main__":
    typer.run(main)
