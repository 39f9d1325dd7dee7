"""Tianshou's DQN with its stock Net, on one seat.

export MANCALA_EXTRAS=tianshou
./run python examples/tianshou_dqn.py --game lam_waladach                # train, save and grade
./run python examples/tianshou_dqn.py --load runs/tianshou.safetensors   # grade in a new process
"""

from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer
from gymnasium.wrappers import TransformReward
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import mancala_env as me
from mancala_env.integrations.tianshou import make_env

STEPS, OPENING_MOVES = 60_000, 8
GAMES, LAYERS = 32, [64, 64]
REWARD_SCALE = 12  # A counter pays 1/48, which is small beside a new network's values.


def new_env(game, observation):
    return make_env(
        me.load_game(game).single_round(),
        opponent=["random", "greedy"],
        opening_moves=OPENING_MOVES,
        observation=observation,
        reward="dense",
        illegal="raise",
    )


def new_policy(env):
    inputs, actions = env.observation_space["obs"].shape, env.action_space
    network = Net(state_shape=inputs, action_shape=actions.n, hidden_sizes=LAYERS)
    return DiscreteQLearningPolicy(model=network, action_space=actions, eps_training=0.3)


def train(game, observation, steps, seed):
    torch.manual_seed(seed)
    np.random.seed(seed)  # noqa: NPY002 - Tianshou explores with NumPy's global generator.
    scaled = partial(TransformReward, func=lambda reward: REWARD_SCALE * reward)
    envs = DummyVectorEnv([lambda: scaled(new_env(game, observation))] * GAMES)
    envs.seed(seed)
    policy = new_policy(new_env(game, observation))
    dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=0.7, target_update_freq=200)
    collector = Collector(dqn, envs, VectorReplayBuffer(50_000, GAMES), exploration_noise=True)
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=8 * GAMES,
            update_step_num_gradient_steps_per_sample=1 / 32,
            batch_size=256,
            show_progress=False,
            verbose=False,
        )
    )
    return policy.state_dict()


def as_agent(weights, game, observation):
    env = new_env(game, observation)
    policy = new_policy(env).requires_grad_(False)
    policy.load_state_dict(weights)

    def dqn(seen, mask):
        return policy(Batch(obs={"obs": seen, "mask": mask}, info={})).act

    return me.as_agent(dqn, env.game, batched=True, observation=observation)


def main(
    game: str = "french_wari",
    observation: str = "preview",
    steps: int = STEPS,
    seed: int = 0,
    out: Path = Path("runs/tianshou.safetensors"),
    load: Path | None = None,
):
    if load is None:
        out.parent.mkdir(parents=True, exist_ok=True)
        task = {"game": game, "observation": observation}
        save_file(train(**task, steps=steps, seed=seed), out, metadata=task)
    with safe_open(load or out, "pt") as saved:
        agent = as_agent(load_file(load or out), **saved.metadata())
    print(me.grade(agent, agent.game))


if __name__ == "__main__":
    typer.run(main)
