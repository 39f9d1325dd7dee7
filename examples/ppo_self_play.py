"""PPO by self-play in plain torch, on `make_batch`. One network plays both seats.

./run python examples/ppo_self_play.py --game lam_waladach
"""

import torch
import typer
from torch.distributions import Categorical

import mancala_env as me
from mancala_env.integrations.preview import PreviewNetwork, masked

GAMES, HORIZON, BATCH, EPOCHS = 256, 32, 1024, 2
LAMBDA, CLIP, ENTROPY = 0.7, 0.2, 0.01
REWARD_SCALE = 4  # A counter pays 1/48, which is small beside a new network's values.


@torch.no_grad()
def play(network, envs, step):
    """HORIZON moves in every game. Returns the last step, and the moves with their advantages."""
    moves = []
    for _ in range(HORIZON):
        observation, mask = torch.from_numpy(step.observation), torch.from_numpy(step.action_mask)
        logits, value = network(observation)
        policy, mover = Categorical(logits=masked(logits, mask)), step.player
        action = policy.sample()
        step = envs.step(action)
        reward = REWARD_SCALE * torch.from_numpy(step.rewards[range(GAMES), mover])
        discount = torch.from_numpy(step.discount)
        moves.append((observation, mask, action, policy.log_prob(action), value, reward, discount))

    # Values are the mover's. The discount is -1 where the turn passes, +1 after an extra move and
    # 0 at the end, so it gives the next value the right sign.
    *kept, values, rewards, discounts = map(torch.stack, zip(*moves, strict=True))
    advantages = torch.empty_like(values)
    next_value, advantage = network(torch.from_numpy(step.observation))[1], 0
    for t in reversed(range(HORIZON)):
        advantage = rewards[t] + discounts[t] * (next_value + LAMBDA * advantage) - values[t]
        advantages[t], next_value = advantage, values[t]
    return step, [column.flatten(0, 1) for column in (*kept, advantages, advantages + values)]


def train(network, steps, seed, report=None):
    game = network.game.single_round()
    envs = me.make_batch(game, GAMES, seed=seed, opening_moves=2, reward="dense", illegal="raise")
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    step = envs.reset()
    for done in range(0, steps, GAMES * HORIZON):
        optimiser.param_groups[0]["lr"] = 3e-3 * (1 - done / steps)
        step, columns = play(network, envs, step)
        for _ in range(EPOCHS):
            for rows in torch.randperm(GAMES * HORIZON).split(BATCH):
                observation, mask, action, old, advantage, target = (c[rows] for c in columns)
                logits, value = network(observation)
                policy = Categorical(logits=masked(logits, mask))
                ratio = (policy.log_prob(action) - old).exp()
                advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
                gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
                loss = (value - target).square() - gain - ENTROPY * policy.entropy()
                optimiser.zero_grad()
                loss.mean().backward()
                optimiser.step()
        if report:
            report(done + GAMES * HORIZON)


def main(game: str = "french_wari", steps: int = 500_000, seed: int = 0):
    torch.manual_seed(seed)
    network = PreviewNetwork(game)
    train(network, steps, seed)
    print(me.evaluate(network.as_agent("PPO"), game, exact=True))


if __name__ == "__main__":
    typer.run(main)
