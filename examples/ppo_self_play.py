"""PPO by self-play in plain torch, as a trial. One network plays both seats, from dealt starts.

./run python examples/ppo_self_play.py --game lam_waladach --seed 1   # a trial on the steps track
./run python examples/ppo_self_play.py --load runs/ppo.safetensors    # grade its weights on test
"""

from pathlib import Path

import torch
import typer
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn

import mancala_env as me

GAMES, HORIZON, WIDTH, MOVE_WIDTH = 1024, 8, 128, 16
LEARNING_RATE, LAMBDA, CLIP, ENTROPY, VALUE_WEIGHT = 0.01, 0.5, 0.2, 0.01, 1.0
REWARD_SCALE = 6  # A counter pays 1/48, which is small beside a new network's values.


class Network(nn.Module):
    """Observations [B, F] to a score for each of the mover's holes and then a value, [B, H + 1]."""

    def __init__(self, task):
        super().__init__()
        parts, self.holes = task.game.observation_slices(task.observation), task.game.holes_per_row
        self.board, self.previews = parts["holes"], parts.get("moves")
        if "hole_levels" in parts:
            self.board = slice(parts["hole_levels"].start, parts["on_own_side"].stop)
        self.trunk = nn.Linear(self.board.stop - self.board.start, WIDTH)
        self.for_moves, self.value = nn.Linear(WIDTH, self.holes * MOVE_WIDTH), nn.Linear(WIDTH, 1)
        # All moves share these two, so what one teaches about a preview serves the others.
        self.preview = nn.Parameter(0.2 * torch.randn(8, MOVE_WIDTH))
        self.score = nn.Parameter(0.1 * torch.randn(MOVE_WIDTH))

    def forward(self, seen):
        board = self.trunk(seen[:, self.board]).relu()
        moves = self.for_moves(board).view(-1, MOVE_WIDTH)
        if self.previews:
            previews = seen[:, self.previews][:, : 8 * self.holes].reshape(-1, 8)
            moves = moves.addmm(previews, self.preview)
        scores = (moves.relu() @ self.score).view(-1, self.holes)
        return torch.cat([scores, self.value(board)], dim=1)


class Optimiser:
    """Muon for the two large matrices, where it learns more from a step than Adam, and Adam."""

    def __init__(self, network):
        self.network, large = network, [network.trunk.weight, network.for_moves.weight]
        self.momenta = {weight: torch.zeros_like(weight) for weight in large}
        rest = [weight for weight in network.parameters() if weight not in self.momenta]
        self.adam = torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)

    def step(self, loss, rate):
        self.network.zero_grad()
        loss.backward()
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        for weight, momentum in self.momenta.items():
            update = momentum.lerp_(weight.grad, 0.1) / (momentum.norm() + 1e-7)
            for _ in range(5):  # Brings every singular value near to 1.
                gram = update @ update.T
                factor = gram.addmm(gram, gram, beta=-4.775, alpha=2.0315)
                update = update.addmm(factor, update, beta=3.4445)
            weight.data.sub_(update, alpha=0.4 * rate * max(weight.shape) ** 0.5)


def policy_and_value(network, seen, legal):
    """The log of each move's chance [B, H], and the mover's value [B]."""
    outputs = network(seen)
    return outputs[:, : legal.shape[1]].where(legal, -1e9).log_softmax(1), outputs[:, -1]


def observed(step, holes):
    """In a single round the mover has one row of `holes`, and any further actions are masked."""
    return torch.from_numpy(step.observation), torch.from_numpy(step.action_mask[:, :holes] == 1)


@torch.no_grad()
def play(network, envs, step):
    """HORIZON moves in every game. Returns the last step, and the arguments of `loss` for each."""
    moves, batches = [], []
    for _ in range(HORIZON):
        seen, legal = observed(step, network.holes)
        policy, value = policy_and_value(network, seen, legal)
        action, mover = policy.exp().multinomial(1), torch.from_numpy(step.player)
        step = envs.step(action[:, 0].numpy())
        reward = REWARD_SCALE * torch.from_numpy(step.rewards[:, 0]) * (1 - 2 * mover)
        chosen = (seen, legal, action, policy.gather(1, action))
        moves.append((chosen, value, reward, torch.from_numpy(step.discount)))

    # Values are the mover's. The discount is -1 where the turn passes, +1 after an extra move and
    # 0 at the end, so it gives the next value the right sign.
    advantage, next_value = 0, policy_and_value(network, *observed(step, network.holes))[1]
    for chosen, value, reward, discount in reversed(moves):
        target = reward + discount * (next_value + LAMBDA * advantage)
        advantage, next_value = target - value, value
        batches.append((*chosen, advantage, target))
    return step, batches


def loss(network, seen, legal, action, old, advantage, target):
    policy, value = policy_and_value(network, seen, legal)
    ratio = (policy.gather(1, action) - old)[:, 0].exp()
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
    entropy = -(policy.exp() * policy).sum(1)
    return (VALUE_WEIGHT * (value - target).square() - gain - ENTROPY * entropy).mean()


def train(trial):
    torch.manual_seed(trial.seed)
    envs = me.make_batch(trial.task, GAMES, seed=trial.seed)
    network, step = Network(trial.task), envs.reset()
    optimiser, agent = Optimiser(network), as_agent(network, trial.task)
    while not trial.spent:
        rate = LEARNING_RATE * (1 - trial.progress)
        step, batches = play(network, envs, step)
        for index in torch.randperm(HORIZON):  # A batch is one move from each game.
            optimiser.step(loss(network, *batches[index]), rate)
        trial.report(agent)
    trial.finish(agent)
    return network.state_dict()


def as_agent(network, task):
    @torch.no_grad()
    def ppo(seen, mask):
        legal = torch.from_numpy(mask[:, : network.holes] == 1)
        return policy_and_value(network, torch.from_numpy(seen), legal)[0].argmax(1).numpy()

    return me.as_agent(ppo, task, batched=True)


def load_agent(path):
    with safe_open(path, "pt") as saved:
        about = {key: int(v) if v.isdigit() else v for key, v in saved.metadata().items()}
    network = Network(task := me.Task(**about))
    network.load_state_dict(load_file(path))
    return as_agent(network, task)


def main(
    game: str = "french_wari",
    observation: str = "preview",
    steps: int = 2_000_000,
    seed: int = 0,
    out: Path = Path("runs/ppo.safetensors"),
    load: Path | None = None,
    holes_per_row: int | None = None,
):
    if load:
        print(me.grade(load_agent(load), split="test"))
        return
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Momenta decay into such numbers, which are very slow.
    name = "ppo" if observation == "preview" else f"ppo-{observation.replace('_', '-')}"
    config = {key.lower(): value for key, value in globals().items() if key.isupper()}
    about = {"game": game, "observation": observation}
    about |= {"holes_per_row": holes_per_row} if holes_per_row else {}
    task, results = me.Task(**about), out.parent / "results"
    with me.Trial(name, task, steps=steps, seed=seed, out=results, config=config) as trial:
        weights = train(trial)
    save_file(weights, out, metadata={key: str(value) for key, value in about.items()})


if __name__ == "__main__":
    typer.run(main)
