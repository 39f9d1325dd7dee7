"""Stable-Baselines3's MaskablePPO with its stock MlpPolicy, in self-play.

export MANCALA_EXTRAS=sb3
./run python examples/sb3_self_play.py --game lam_waladach           # train, grade and save
./run python examples/sb3_self_play.py --load runs/sb3.safetensors   # grade in a new process
"""

from pathlib import Path

import torch
import typer
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from sb3_contrib import MaskablePPO

import mancala_env as me
from mancala_env.integrations.sb3 import MancalaVecEnv

STEPS, GAMES = 300_000, 128
PPO = {"learning_rate": 2e-3, "n_steps": 16, "batch_size": 512, "n_epochs": 3, "device": "cpu"}
PPO |= {"gamma": 0.9, "gae_lambda": 0.5, "ent_coef": 0.01}


def new_network(task):
    return MaskablePPO("MlpPolicy", MancalaVecEnv(task, GAMES), **PPO).policy


def as_agent(network, task):
    def sb3(seen, mask):
        return network.predict(seen, action_masks=mask, deterministic=True)[0]

    return me.as_agent(sb3, task, batched=True)


def train(trial):
    envs = MancalaVecEnv(trial.task, GAMES)
    model = MaskablePPO("MlpPolicy", envs, seed=trial.seed, **PPO)
    agent = as_agent(model.policy, trial.task)
    envs.set_opponent(agent)
    while not trial.spent:
        model.learn(GAMES * PPO["n_steps"], reset_num_timesteps=False)
        trial.report(agent)
    return model.policy


def main(
    game: str = "french_wari",
    observation: str = "preview",
    steps: int = STEPS,
    seed: int = 0,
    out: Path = Path("runs/sb3.safetensors"),
    load: Path | None = None,
):
    if load:
        with safe_open(load, "pt") as saved:
            task = me.Task(**saved.metadata())
        network = new_network(task)
        network.load_state_dict(load_file(load))
        print(me.grade(as_agent(network, task)))
        return
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    task = me.Task(game, observation=observation)
    with me.Trial(out.stem, task, steps=steps, seed=seed, out=out.parent / "results") as trial:
        network = train(trial)
        trial.finish(as_agent(network, task))
    save_file(network.state_dict(), out, metadata={"game": game, "observation": observation})


if __name__ == "__main__":
    typer.run(main)
