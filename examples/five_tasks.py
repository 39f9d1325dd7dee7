"""Q-learning by self-play on the five standard tasks, set beside the leaderboard."""

import torch
from torch import nn

import mancala_env as me
from mancala_env.integrations.preview import masked


def train(trial):
    torch.manual_seed(trial.seed)
    task, envs = trial.task, me.make_batch(trial.task, 512, seed=trial.seed)
    first, last = nn.Linear(task.observation_size, 128), nn.Linear(128, task.game.num_actions)
    network, step = nn.Sequential(first, nn.ReLU(), last), envs.reset()
    optimiser = torch.optim.Adam(network.parameters())

    def values(seen, mask):
        return masked(network(torch.from_numpy(seen)), mask)

    agent = me.as_agent(lambda seen, mask: values(seen, mask).argmax(1), task, batched=True)
    while not trial.spent:
        now, sign = values(step.observation, step.action_mask), 1 - 2 * step.player
        action = (20 * now.detach()).softmax(1).multinomial(1)
        step = envs.step(action[:, 0].numpy())
        best = values(step.observation, step.action_mask).detach().amax(1).numpy()
        target = 6 * sign * step.rewards[:, 0] + 0.8 * step.discount * best  # Signed for the mover.
        optimiser.zero_grad()
        (now.gather(1, action)[:, 0] - torch.from_numpy(target)).square().mean().backward()
        optimiser.param_groups[0]["lr"] = 0.01 * (1 - trial.progress)
        optimiser.step()
    trial.finish(agent)


torch.set_num_threads(1)
for task in me.standard_tasks():
    for seed in range(3):
        with me.Trial("q-learning", task, track="steps", seed=seed) as trial:
            train(trial)
print(me.compare("results"))
