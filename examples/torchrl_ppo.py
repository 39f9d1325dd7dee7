"""TorchRL's PPO with its stock MLP, collector and GAE, on one seat of the vector environment.

export MANCALA_EXTRAS=torchrl
./run python examples/torchrl_ppo.py --game lam_waladach               # train, save and grade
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

STEPS, OPENING_MOVES = 245_760, 8
GAMES, FRAMES, BATCH, EPOCHS, LAYERS = 256, 4096, 512, 3, [64, 64]


def new_envs(game, observation):
    rules = me.load_game(game).single_round()
    envs = gymnasium.make_vec(
        f"mancala/{rules.title.replace(' ', '')}-v0",
        GAMES,
        autoreset_mode="disabled",  # TorchRL restarts finished games itself.
        opponent=["random", "greedy"],
        opening_moves=OPENING_MOVES,
        observation=observation,
        reward="dense",
        illegal="raise",
        **rules.options,
    )
    mask = Composite(action_mask=Binary(shape=(GAMES, rules.num_actions)), shape=[GAMES])
    envs = GymWrapper(envs, categorical_action_encoding=True)
    envs.set_info_dict_reader(default_info_dict_reader(["action_mask"], mask))
    return envs.append_transform(DTypeCastTransform(torch.int8, torch.bool, ["action_mask"]))


def train(game, observation, steps, seed):
    torch.manual_seed(seed)
    envs = new_envs(game, observation)
    envs.set_seed(seed)
    inputs = envs.observation_spec["observation"].shape[-1]
    network = MLP(inputs, envs.action_spec.n, num_cells=LAYERS)
    actor = ProbabilisticActor(
        TensorDictModule(network, ["observation"], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(inputs, 1, num_cells=LAYERS), ["observation"])
    advantages = GAE(gamma=0.9, lmbda=0.5, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.01, normalize_advantage=True)
    optimiser = torch.optim.Adam(ppo.parameters(), 2e-3)
    sizes = {"frames_per_batch": FRAMES, "total_frames": steps}
    for frames in Collector(envs, actor, auto_register_policy_transforms=True, **sizes):
        with torch.no_grad():
            rows = advantages(frames).reshape(-1)
        for _ in range(EPOCHS):
            for chosen in torch.randperm(len(rows)).split(BATCH):
                losses = ppo(rows[chosen]).select("loss_objective", "loss_critic", "loss_entropy")
                optimiser.zero_grad()
                losses.sum(reduce=True).backward()
                optimiser.step()
    return network.state_dict()


def as_agent(weights, game, observation):
    game = me.load_game(game).single_round()
    network = MLP(out_features=game.num_actions, num_cells=LAYERS)  # The weights give the inputs.
    network.load_state_dict(weights)

    @torch.no_grad()
    def torchrl_ppo(seen, mask):
        return MaskedCategorical(network(torch.from_numpy(seen)), mask=torch.tensor(mask == 1)).mode

    return me.as_agent(torchrl_ppo, game, batched=True, observation=observation)


def main(
    game: str = "french_wari",
    observation: str = "preview",
    steps: int = STEPS,
    seed: int = 0,
    out: Path = Path("runs/torchrl.safetensors"),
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
