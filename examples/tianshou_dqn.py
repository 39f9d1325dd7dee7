"""Tianshou's DQN with its stock Net, in self-play.

export MANCALA_EXTRAS=tianshou
./run python examples/tianshou_dqn.py --game lam_waladach                # train, grade and save
./run python examples/tianshou_dqn.py --load runs/tianshou.safetensors   # grade in a new process
"""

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
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

import mancala_env as me
from mancala_env.integrations.preview import masked
from mancala_env.integrations.tianshou import make_env

STEPS, GAMES, BATCH = 70_000, 32, 256
REWARD_SCALE = 12  # A counter pays 1/48, which is small beside a new network's values.


def new_network(task):
    sizes = {"state_shape": task.observation_size, "action_shape": task.game.num_actions}
    return DiscreteQLearningPolicy(
        model=Net(**sizes, hidden_sizes=[64, 64]),
        action_space=make_env(task).action_space,
        eps_training=0.3,
    )


def as_agent(network, task):
    @torch.no_grad()
    def tianshou(seen, mask):
        return masked(network.model(seen)[0], mask).argmax(1)

    return me.as_agent(tianshou, task, batched=True)


def train(trial):
    np.random.seed(trial.seed)  # noqa: NPY002 - Tianshou explores with NumPy's global generator.
    agent = as_agent(network := new_network(trial.task), trial.task)

    def new_env():
        return TransformReward(make_env(trial.task, opponent=agent), lambda r: REWARD_SCALE * r)

    envs, buffer = DummyVectorEnv([new_env] * GAMES), VectorReplayBuffer(50_000, GAMES)
    envs.seed(trial.seed)
    dqn = DQN(policy=network, optim=AdamOptimizerFactory(), gamma=0.7, target_update_freq=200)
    collector = Collector(dqn, envs, buffer, exploration_noise=True)
    collector.reset()
    with policy_within_training_step(network):
        while not trial.spent:
            collector.collect(n_step=8 * GAMES)
            for _ in range(8):
                dqn.update(buffer, BATCH)
            trial.report(agent)
    return network


def main(
    game: str = "french_wari",
    observation: str = "preview",
    steps: int = STEPS,
    seed: int = 0,
    out: Path = Path("runs/tianshou.safetensors"),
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
