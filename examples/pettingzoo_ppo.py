"""PPO by self-play on the PettingZoo AEC environment, in plain torch.

Each player learns from its own moves alone, and from what `last()` says that it has earned since
the one before. So no value ever changes sign, and moving twice in a row needs no special case.

./run python examples/pettingzoo_ppo.py --game lam_waladach                 # train, grade and save
./run python examples/pettingzoo_ppo.py --load runs/pettingzoo.safetensors  # grade in a new process
"""

from pathlib import Path

import torch
import typer
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn

import mancala_env as me
from mancala_env.integrations.preview import masked

STEPS, MOVES, BATCH, EPOCHS = 200_000, 2048, 256, 3
LEARNING_RATE, GAMMA, LAMBDA, CLIP, ENTROPY = 2e-3, 0.9, 0.5, 0.2, 0.01
REWARD_SCALE = 6  # A counter pays 1/48, which is small beside a new network's values.


def new_network(task):
    """Observations [..., F] to each action's logit and then the mover's value, [..., A + 1]."""
    outputs = task.game.num_actions + 1
    return nn.Sequential(nn.Linear(task.observation_size, 128), nn.ReLU(), nn.Linear(128, outputs))


def policy_and_value(network, seen, mask):
    outputs = network(torch.as_tensor(seen))
    return masked(outputs[..., :-1], mask).log_softmax(-1), outputs[..., -1]


def as_agent(network, task):
    @torch.no_grad()
    def ppo(seen, mask):
        return policy_and_value(network, seen, mask)[0].argmax(1)

    return me.as_agent(ppo, task, batched=True)


@torch.no_grad()
def play(network, env):
    """One game. Yields the arguments of `loss` for each move."""
    env.reset()
    moves, rewards = ({player: [] for player in env.agents} for _ in range(2))
    for player in env.agent_iter():
        view, reward, terminated, truncated, _ = env.last()
        rewards[player].append(REWARD_SCALE * reward)
        if terminated or truncated:
            env.step(None)
            continue
        seen, mask = view["observation"], view["action_mask"]
        policy, value = policy_and_value(network, seen, mask)
        action = policy.exp().multinomial(1).item()
        moves[player].append((seen, mask, action, policy[action].item(), value.item()))
        env.step(action)
    for player, own in moves.items():
        advantage = next_value = 0.0
        # A move's reward comes at the player's next turn, so the first belongs to no move.
        for (*chosen, value), reward in zip(own[::-1], rewards[player][:0:-1], strict=True):
            target = reward + GAMMA * (next_value + LAMBDA * advantage)
            advantage, next_value = target - value, value
            yield *chosen, advantage, target


def loss(network, seen, mask, action, old, advantage, target):
    policy, value = policy_and_value(network, seen, mask)
    ratio = (policy.gather(1, action[:, None])[:, 0] - old).exp()
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
    entropy = -(policy.exp() * policy).sum(1)
    return ((value - target).square() - gain - ENTROPY * entropy).mean()


def train(trial):
    env, network = me.make(trial.task), new_network(trial.task)
    env.reset(seed=trial.seed)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    while not trial.spent:
        moves = []
        while len(moves) < MOVES:
            moves += play(network, env)
        columns = torch.utils.data.default_collate(moves)
        for rows in torch.cat([torch.randperm(MOVES) for _ in range(EPOCHS)]).split(BATCH):
            optimiser.zero_grad()
            loss(network, *(column[rows] for column in columns)).backward()
            optimiser.step()
        trial.report(as_agent(network, trial.task))
    return network


def main(
    game: str = "french_wari",
    observation: str = "preview",
    steps: int = STEPS,
    seed: int = 0,
    out: Path = Path("runs/pettingzoo.safetensors"),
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
