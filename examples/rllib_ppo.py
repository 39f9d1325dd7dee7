"""RLlib's PPO in self-play, with one policy for both seats: its default network, masked.

export MANCALA_EXTRAS=rllib
./run python examples/rllib_ppo.py --game lam_waladach             # train, grade and save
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

STEPS, NETWORK = 30_720, {"fcnet_hiddens": [64, 64], "vf_share_layers": False}
PPO = {"lr": 2e-3, "train_batch_size_per_learner": 2048, "minibatch_size": 256, "num_epochs": 4}
PPO |= {
    "gamma": 0.9,
    "lambda_": 0.5,
    "clip_param": 0.2,
    "use_kl_loss": False,
    "entropy_coeff": 0.01,
}


def new_network(task):
    """This starts no Ray cluster."""
    env = MancalaMultiAgentEnv({"game": task})
    return ActionMaskingTorchRLModule(
        observation_space=env.get_observation_space("player_0"),
        action_space=env.get_action_space("player_0"),
        model_config=NETWORK,
    )


def as_agent(network, task):
    def rllib(seen, mask):
        view = {"observations": torch.from_numpy(seen), "action_mask": torch.tensor(mask).float()}
        return network.forward_inference({"obs": view})["action_dist_inputs"].argmax(-1)

    return me.as_agent(rllib, task, batched=True)


def train(trial):
    module = RLModuleSpec(ActionMaskingTorchRLModule, model_config=NETWORK)
    config = (
        PPOConfig()
        .environment(MancalaMultiAgentEnv, env_config={"game": trial.task})
        .environment(disable_env_checking=True)  # RLlib's check would play an illegal move.
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16)  # Steps count only in here.
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs={"shared": module}))
        .training(**PPO)
        .debugging(seed=trial.seed)
    )
    with ray.init(num_cpus=1, include_dashboard=False):
        algorithm = config.build_algo()
        network = algorithm.get_module("shared")
        while not trial.spent:
            algorithm.train()
            trial.report(as_agent(network, trial.task))
        algorithm.stop()
    return network


def main(
    game: str = "french_wari",
    observation: str = "preview",
    steps: int = STEPS,
    seed: int = 0,
    out: Path = Path("runs/rllib.safetensors"),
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
