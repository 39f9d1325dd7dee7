"""RLlib's PPO on both seats, with one shared policy.

MANCALA_EXTRAS=rllib ./run python examples/rllib_ppo.py --game lam_waladach
"""

import ray
import torch
import typer
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import MultiRLModuleSpec, RLModuleSpec

import mancala_env as me
from mancala_env.integrations.preview import PreviewNetwork
from mancala_env.integrations.rllib import MancalaMultiAgentEnv, PreviewModule

STEPS_PER_ITERATION = 2048


def train(network, steps, seed):
    game = network.game.single_round()
    env = {"game": game.name, **game.options, "reward": "dense", "illegal": "raise"}
    module = RLModuleSpec(PreviewModule, model_config={"game": game.name})
    config = (
        PPOConfig()
        # RLlib's own check of the environment ignores the mask, and would play an illegal move.
        .environment(MancalaMultiAgentEnv, env_config=env, disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs={"shared": module}))
        .training(
            lr=2e-3,
            lambda_=0.6,
            train_batch_size_per_learner=STEPS_PER_ITERATION,
            minibatch_size=256,
            num_epochs=4,
            clip_param=0.2,
            use_kl_loss=False,
            entropy_coeff=0.01,
            vf_loss_coeff=10,
        )
        .debugging(seed=seed)
    )
    ray.init(num_cpus=1, include_dashboard=False)
    try:
        algorithm = config.build_algo()
        weights = {f"network.{name}": w.numpy() for name, w in network.state_dict().items()}
        algorithm.set_weights({"shared": weights})
        for _ in range(0, steps, STEPS_PER_ITERATION):
            algorithm.train()
        network.load_state_dict(algorithm.get_module("shared").network.state_dict())
        algorithm.stop()
    finally:
        ray.shutdown()


def main(game: str = "french_wari", steps: int = 50_000, seed: int = 0):
    torch.manual_seed(seed)
    network = PreviewNetwork(game)
    train(network, steps, seed)
    print(me.evaluate(network.as_agent("RLlib PPO"), game, exact=True))


if __name__ == "__main__":
    typer.run(main)
