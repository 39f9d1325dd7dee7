"""TorchRL's PPO with its stock MLP, collector and GAE, in self-play on the vector environment.

export MANCALA_EXTRAS=torchrl
./run python examples/torchrl_ppo.py --game lam_waladach               # train, grade and save
./run python examples/torchrl_ppo.py --load runs/torchrl.safetensors   # grade in a new process
"""

from pathlib import Path

import gymnasium
import torch
import typer
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.data import Binary, Composite
from torchrl.envs import DTypeCastTransform, GymWrapper, default_info_dict_reader
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import mancala_env as me
from mancala_env.integrations.preview import masked

STEPS, GAMES, FRAMES, BATCH, EPOCHS, LAYERS = 300_000, 128, 2048, 512, 3, [64, 64]


def new_network(task):
    return MLP(task.observation_size, task.game.num_actions, num_cells=LAYERS)


def as_agent(network, task):
    @torch.no_grad()
    def torchrl(seen, mask):
        return masked(network(torch.from_numpy(seen)), mask).argmax(1)

    return me.as_agent(torchrl, task, batched=True)


def new_envs(task, opponent):
    # TorchRL restarts finished games itself. Any of our ids will do, since `game` overrules it.
    settings = {"game": task, "opponent": opponent, "autoreset_mode": "disabled"}
    envs = gymnasium.make_vec("mancala/FrenchWari-v0", GAMES, **settings)
    mask = Composite(action_mask=Binary(shape=(GAMES, task.game.num_actions)), shape=[GAMES])
    envs = GymWrapper(envs, categorical_action_encoding=True)
    envs.set_info_dict_reader(default_info_dict_reader(["action_mask"], mask))
    return envs.append_transform(DTypeCastTransform(torch.int8, torch.bool, ["action_mask"]))


def train(trial):
    network = new_network(trial.task)
    envs = new_envs(trial.task, agent := as_agent(network, trial.task))
    envs.set_seed(trial.seed)
    actor = ProbabilisticActor(
        TensorDictModule(network, ["observation"], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(trial.task.observation_size, 1, num_cells=LAYERS), ["observation"])
    advantages = GAE(gamma=0.9, lmbda=0.5, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.01, normalize_advantage=True)
    optimiser = torch.optim.Adam(ppo.parameters(), 2e-3)
    frames = iter(
        Collector(envs, actor, frames_per_batch=FRAMES, auto_register_policy_transforms=True)
    )
    while not trial.spent:
        with torch.no_grad():
            rows = advantages(next(frames)).reshape(-1)
        for chosen in torch.cat([torch.randperm(FRAMES) for _ in range(EPOCHS)]).split(BATCH):
            losses = ppo(rows[chosen]).select("loss_objective", "loss_critic", "loss_entropy")
            optimiser.zero_grad()
            losses.sum(reduce=True).backward()
            optimiser.step()
        trial.report(agent)
    return network


def main(
    game: str = "french_wari",
    observation: str = "preview",
    steps: int = STEPS,
    seed: int = 0,
    out: Path = Path("runs/torchrl.safetensors"),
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
