"""PPO by self-play in plain torch, on `make_batch`. One two-layer network plays both seats.

./run python examples/ppo_self_play.py --game lam_waladach           # train, save and grade
./run python examples/ppo_self_play.py --load runs/ppo.safetensors   # grade in a new process
"""

from pathlib import Path

import torch
import typer
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn
from torch.distributions import Categorical

import mancala_env as me

STEPS, OPENING_MOVES = 500_000, 8
GAMES, HORIZON, BATCH, EPOCHS = 256, 16, 512, 2
WIDTH, LEARNING_RATE, LAMBDA, CLIP, ENTROPY = 64, 3e-3, 0.5, 0.2, 0.01
REWARD_SCALE = 4  # A counter pays 1/48, which is small beside a new network's values.


def new_network(game, observation):
    """Observations [B, F] to a logit for each action and then the value, [B, A + 1]."""
    inputs = game.observe(game.to_states([game.initial()]), observation)[0].shape[1]
    layers = nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
    return nn.Sequential(*layers, nn.Linear(WIDTH, game.num_actions + 1))


def policy_and_value(network, seen, mask):
    outputs = network(torch.as_tensor(seen))
    logits = outputs[:, :-1].masked_fill(torch.as_tensor(mask) == 0, -torch.inf)
    return Categorical(logits=logits), outputs[:, -1]


@torch.no_grad()
def play(network, envs, step):
    """HORIZON moves in every game. Returns the last step, and the moves with their advantages."""
    moves = []
    for _ in range(HORIZON):
        seen, mask = torch.from_numpy(step.observation), torch.from_numpy(step.action_mask)
        policy, value = policy_and_value(network, seen, mask)
        action, mover = policy.sample(), step.player
        step = envs.step(action)
        reward = REWARD_SCALE * torch.from_numpy(step.rewards[range(GAMES), mover])
        discount = torch.from_numpy(step.discount)
        moves.append((seen, mask, action, policy.log_prob(action), value, reward, discount))

    # Values are the mover's. The discount is -1 where the turn passes, +1 after an extra move and
    # 0 at the end, so it gives the next value the right sign.
    *kept, values, rewards, discounts = map(torch.stack, zip(*moves, strict=True))
    advantages, advantage = torch.empty_like(values), 0
    _, next_value = policy_and_value(network, step.observation, step.action_mask)
    for t in reversed(range(HORIZON)):
        advantage = rewards[t] + discounts[t] * (next_value + LAMBDA * advantage) - values[t]
        advantages[t], next_value = advantage, values[t]
    return step, [column.flatten(0, 1) for column in (*kept, advantages, advantages + values)]


def train(game, observation, steps, seed):
    torch.manual_seed(seed)
    game = me.load_game(game).single_round()
    settings = {"observation": observation, "reward": "dense", "illegal": "raise"}
    envs = me.make_batch(game, GAMES, seed=seed, opening_moves=OPENING_MOVES, **settings)
    network, step = new_network(game, observation), envs.reset()
    optimiser = torch.optim.Adam(network.parameters())
    for done in range(0, steps, GAMES * HORIZON):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        step, columns = play(network, envs, step)
        for _ in range(EPOCHS):
            for rows in torch.randperm(GAMES * HORIZON).split(BATCH):
                seen, mask, action, old, advantage, target = (c[rows] for c in columns)
                policy, value = policy_and_value(network, seen, mask)
                ratio = (policy.log_prob(action) - old).exp()
                advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
                gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
                loss = (value - target).square() - gain - ENTROPY * policy.entropy()
                optimiser.zero_grad()
                loss.mean().backward()
                optimiser.step()
    return network.state_dict()


def as_agent(weights, game, observation):
    game = me.load_game(game).single_round()
    network = new_network(game, observation).requires_grad_(False)
    network.load_state_dict(weights)

    def ppo(seen, mask):
        return policy_and_value(network, seen, mask)[0].mode

    return me.as_agent(ppo, game, batched=True, observation=observation)


def main(
    game: str = "french_wari",
    observation: str = "preview",
    steps: int = STEPS,
    seed: int = 0,
    out: Path = Path("runs/ppo.safetensors"),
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
