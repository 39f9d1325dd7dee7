"""RLlib's PPO on both seats, with one shared policy: its default network under its own masking.

export MANCALA_EXTRAS=rllib
./run python examples/rllib_ppo.py --game lam_waladach             # train, save and grade
./run python examples/rllib_ppo.py --load runs/rllib.safetensors   # grade in a new process
"""

from pathlib import Path

import ray
import torch
import typer
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import MultiRLModuleSpec, RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import mancala_env as me
from mancala_env.integrations.rllib import MancalaMultiAgentEnv

STEPS, OPENING_MOVES = 61_440, 8
STEPS_PER_ITERATION = 2048
NETWORK = {"fcnet_hiddens": [64, 64], "vf_share_layers": False}


def env_config(game, observation):
    return {
        "game": me.load_game(game).single_round(),
        "opening_moves": OPENING_MOVES,
        "observation": observation,
        "reward": "dense",
        "illegal": "raise",
    }


def train(game, observation, steps, seed):
    module = RLModuleSpec(ActionMaskingTorchRLModule, model_config=NETWORK)
    config = (
        PPOConfig()
        .environment(MancalaMultiAgentEnv, env_config=env_config(game, observation))
        .environment(disable_env_checking=True)  # RLlib's check would play an illegal move.
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs={"shared": module}))
        .training(
            lr=2e-3,
            gamma=0.9,
            lambda_=0.5,
            train_batch_size_per_learner=STEPS_PER_ITERATION,
            minibatch_size=256,
            num_epochs=4,
            clip_param=0.2,
            use_kl_loss=False,
            entropy_coeff=0.01,
        )
        .debugging(seed=seed)
    )
    with ray.init(num_cpus=1, include_dashboard=False):
        algorithm = config.build_algo()
        for _ in range(0, steps, STEPS_PER_ITERATION):
            algorithm.train()
        weights = algorithm.get_module("shared").state_dict()
        algorithm.stop()
    return weights


def as_agent(weights, game, observation):
    """This starts no Ray cluster."""
    env = MancalaMultiAgentEnv(env_config(game, observation))
    module = ActionMaskingTorchRLModule(
        observation_space=env.get_observation_space("player_0"),
        action_space=env.get_action_space("player_0"),
        model_config=NETWORK,
    )
    module.load_state_dict(weights)

    def rllib_ppo(seen, mask):
        view = {"observations": torch.from_numpy(seen), "action_mask": torch.tensor(mask).float()}
        return module.forward_inference({"obs": view})["action_dist_inputs"].argmax(-1)

    return me.as_agent(rllib_ppo, env.game, batched=True, observation=observation)


def main(
    game: str = "french_wari",
    observation: str = "preview",
    steps: int = STEPS,
    seed: int = 0,
    out: Path = Path("runs/rllib.safetensors"),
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
