"""TorchRL's PPO on the PettingZoo environment. One network plays both seats.

MANCALA_EXTRAS=torchrl ./run python examples/torchrl_ppo.py --game lam_waladach
"""

import torch
import typer
from tensordict.nn import TensorDictModule
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value.functional import generalized_advantage_estimate

import mancala_env as me
from mancala_env.integrations.preview import PreviewNetwork
from mancala_env.integrations.torchrl import make_env

FRAMES, BATCH, EPOCHS = 1024, 256, 4
OBSERVATION = ("observation", "observation")


def train(network, steps, seed):
    env = make_env(network.game.single_round(), reward="dense", illegal="raise")
    env.set_seed(seed)
    heads = TensorDictModule(network, [OBSERVATION], ["logits", "value"])
    actor = ProbabilisticActor(
        heads,
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(lambda o: network(o)[1][..., None], [OBSERVATION], ["state_value"])
    # Every game starts alike, so without a large entropy bonus self-play settles into a few lines.
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.1, normalize_advantage=True, functional=False)
    optimiser = torch.optim.Adam(network.parameters(), 2e-3)
    act = TensorDictModule(lambda players: {"players": actor(players)}, ["players"], ["players"])

    for _ in range(0, steps, FRAMES):
        with torch.no_grad():
            rollout = env.rollout(FRAMES, act, break_when_any_done=False)
            # A trajectory for each seat [2, FRAMES], with the steps in which it only watched.
            now, after = (
                critic(side["players"].permute(1, 0)) for side in (rollout, rollout["next"])
            )
            now["advantage"], now["value_target"] = generalized_advantage_estimate(
                0.99, 0.6, now["state_value"], after["state_value"], after["reward"], after["done"]
            )
        rows = now.reshape(-1)
        for _ in range(EPOCHS):
            for chosen in torch.randperm(len(rows)).split(2 * BATCH):
                batch = rows[chosen]
                # The critic must value both seats' views, but only the mover's action counted.
                losses = ppo(batch[batch["mask"]])
                value_loss = (critic(batch)["state_value"] - batch["value_target"]).square().mean()
                optimiser.zero_grad()
                (losses["loss_objective"] + losses["loss_entropy"] + 10 * value_loss).backward()
                optimiser.step()


def main(game: str = "french_wari", steps: int = 30_000, seed: int = 0):
    torch.manual_seed(seed)
    network = PreviewNetwork(game)
    train(network, steps, seed)
    print(me.evaluate(network.as_agent("TorchRL PPO"), game, exact=True))


if __name__ == "__main__":
    typer.run(main)
