"""Self-play training for the games of `mancala_env`."""

from mancala_training.config import Config
from mancala_training.loading import load_config
from mancala_training.plot import plot_runs
from mancala_training.run import TrainingResult, train

__all__ = ["Config", "TrainingResult", "load_config", "plot_runs", "train"]
