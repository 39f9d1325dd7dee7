"""OpenSpiel's own DQN in self-play, as a trial.

python examples/open_spiel_dqn.py lam_waladach --steps 200000
"""

import numpy as np
import torch
import typer
from open_spiel.python import rl_environment
from open_spiel.python.pytorch.dqn import DQN

import mancala_env as me
from mancala_env.integrations import open_spiel


def main(game: str, steps: int = 200_000, seed: int = 0, out: str = "results"):
    torch.set_num_threads(1)
    np.random.seed(seed)  # noqa: NPY002  OpenSpiel explores with NumPy's global generator.
    with me.Trial("open-spiel-dqn", game, steps=steps, seed=seed, out=out) as trial:
        spiel_game = open_spiel.load_game(trial.task)
        env = rl_environment.Environment(spiel_game)
        env.seed(seed)
        sizes = (spiel_game.observation_tensor_size(), spiel_game.num_distinct_actions())
        settings = {"optimizer_str": "adam", "learning_rate": 1e-3, "discount_factor": 0.95}
        settings |= {"epsilon_decay_duration": steps // 2, "seed": seed}
        players = [DQN(seat, *sizes, **settings) for seat in (0, 1)]

        def policy(observation, mask):
            # An observation is from its mover's seat, so one of the two can play both.
            return players[0].act_epsilon_greedy(observation, np.flatnonzero(mask), 0)[0]

        agent, seen = me.as_agent(policy, trial.task), env.reset()
        while not trial.spent:
            seen = env.step([players[seen.current_player()].step(seen).action])
            if seen.last():
                for player in players:
                    player.step(seen)
                seen = env.reset()
                trial.report(agent)
        trial.finish(agent)


if __name__ == "__main__":
    typer.run(main)
