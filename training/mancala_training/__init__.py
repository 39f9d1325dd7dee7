"""Self-play training for the games of `mancala_env`."""

import mancala_env.networks  # noqa: F401  It explains a missing torch.
from mancala_env import plot_runs
from mancala_training.config import Config
from mancala_training.loading import load_config
from mancala_training.result import TrainingResult
from mancala_training.run import train

__all__ = ["Config", "TrainingResult", "load_config", "plot_runs", "train"]
