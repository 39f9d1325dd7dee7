"""Tianshou's DQN on one seat. Its multi-agent DQN would bootstrap across seats with the wrong sign.

MANCALA_EXTRAS=tianshou ./run python examples/tianshou_dqn.py --game lam_waladach
"""

import numpy as np
import torch
import typer
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams

import mancala_env as me
from mancala_env.integrations.preview import PreviewNetwork
from mancala_env.integrations.tianshou import make_env

GAMES = 32


class QValues(torch.nn.Module):
    """The position's value plus each move's score, as in a duelling network."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, observation, state=None, info=None):
        scores, value = self.network(torch.as_tensor(observation))
        return (value.unsqueeze(-1) + scores) / 4, state


def train(network, steps, seed):
    np.random.seed(seed)  # noqa: NPY002 - Tianshou explores with NumPy's global generator.
    game = network.game.single_round()
    settings = {"opponent": ["random", "greedy"], "reward": "dense", "illegal": "raise"}
    envs = DummyVectorEnv([lambda: make_env(game, **settings)] * GAMES)
    envs.seed(seed)
    policy = DiscreteQLearningPolicy(
        model=QValues(network), action_space=envs.action_space[0], eps_training=0.3
    )
    dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=0.9, target_update_freq=200)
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


def main(game: str = "french_wari", steps: int = 60_000, seed: int = 0):
    torch.manual_seed(seed)
    network = PreviewNetwork(game)
    train(network, steps, seed)
    print(me.evaluate(network.as_agent("DQN"), game, exact=True))


if __name__ == "__main__":
    typer.run(main)
