"""Quality against environment steps for the plain PPO recipe and our trainer, over five seeds.

./run python benchmarks/learning_curves.py     (writes docs/images/learning_curves.png)
"""

import runpy
import tempfile

import numpy as np
import torch
from matplotlib.figure import Figure

import mancala_env as me
from common import GAMES, ROOT
from mancala_env.integrations.preview import PreviewNetwork
from mancala_training import load_config, train

STEPS, SEEDS = 163_840, range(5)


def ppo(game, seed):
    def report(steps):
        exact = me.evaluate(network.as_agent(), game, [], exact=True, split="validation").exact
        curve.append((steps, exact.overall.keeps_outcome))

    torch.manual_seed(seed)
    network, curve = PreviewNetwork(game), []
    runpy.run_path(ROOT / "examples/ppo_self_play.py")["train"](network, STEPS, seed, report)
    return curve


def trainer(game, seed):
    with tempfile.TemporaryDirectory() as folder:
        result = train(load_config(game, {"report.games": 2}, steps=STEPS, seed=seed, out=folder))
    print(f"{game}: {result.metrics[-1]['simulator_calls'] / STEPS:.0f} simulator calls a step")
    return [(row["env_steps"], row["keeps_outcome"]) for row in result.metrics]


def main():
    torch.set_num_threads(1)
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    for axes, game in zip(figure.subplots(1, 2), GAMES, strict=True):
        for label, learn, line in (("mancala train", trainer, "-"), ("plain PPO", ppo, "--")):
            curves = np.array([learn(game, seed) for seed in SEEDS])
            steps, shares = curves[0, :, 0] / 1000, 100 * curves[:, :, 1]
            axes.plot(steps, shares.mean(axis=0), line, label=label)
            axes.fill_between(steps, shares.min(axis=0), shares.max(axis=0), alpha=0.25)
            print(game, label, shares[:, -1].round(1))
        axes.set(title=me.load_game(game).title, xlabel="environment steps (thousands)")
        axes.set(ylabel="keeps the outcome, validation suite (%)")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right", frameon=False)
    figure.savefig(ROOT / "docs/images/learning_curves.png", dpi=90)


if __name__ == "__main__":
    main()
