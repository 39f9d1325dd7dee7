"""About how much memory one rank of a run needs."""

import contextlib

import torch

from mancala_env.agents import tree
from mancala_env.agents.features import feature_size
from mancala_env.agents.network import Network
from mancala_env.memory import explained_memory, require_memory
from mancala_training.config import Config
from mancala_training.replay import ReplayBuffer

# The first network, the weights, their working copy, two gradients and two moments.
_COPIES_OF_WEIGHTS = 7
# A save holds the samples in order, then twice more as the file's bytes.
_COPIES_IN_A_SAVE = 3
# A short run never fills a large buffer. Even one slow core makes this many samples.
_SAMPLES_PER_MINUTE = 300_000


def check_memory(config: Config, device: torch.device, workers: int = 1) -> None:
    """Raise unless this machine has room for `workers` ranks, with their networks on `device`."""
    require_memory(*_need(config, device.type == "cpu"), processes=workers)


def check_memory_to_save(config: Config, samples: int) -> None:
    """Raise unless there is room to save a buffer that holds `samples`."""
    needed = _COPIES_IN_A_SAVE * samples * ReplayBuffer.bytes_per_sample(config.rules())
    require_memory(needed, f"Saving {samples:,} positions of learner.buffer_size")


def explaining_memory(config: Config) -> contextlib.AbstractContextManager[None]:
    """Say what the run needs if an allocation fails in here."""
    return explained_memory(*_need(config, with_network=True))


def _need(config: Config, with_network: bool) -> tuple[int, str]:
    """The bytes, and words for them that name the setting which costs most."""
    game, learner, play = config.rules(), config.learner, config.self_play
    sample = ReplayBuffer.bytes_per_sample(game)
    made = config.steps or int(_SAMPLES_PER_MINUTE * (config.minutes or 0))
    saved = _COPIES_IN_A_SAVE * min(made, learner.buffer_size)
    one_tree = sum(array.nbytes for array in tree.new_forest(game.rules, 1, play.simulations))
    parts = {
        "learner.buffer_size": sample * (learner.buffer_size + saved),
        "self_play.games": play.games * (one_tree + sample * (play.simulations + game.num_actions)),
        "learner.batch_size": learner.batch_size * (sample + 4 * feature_size(game.rules)),
    }
    if with_network:
        with torch.device("meta"):
            network = Network(game, **config.network.model_dump())
        parts["network.width"] = _COPIES_OF_WEIGHTS * sum(p.nbytes for p in network.parameters())
        activations = config.network.width * (2 * config.network.blocks + 2) + 4 * game.counters
        parts["learner.batch_size"] += learner.batch_size * activations * 4
    return sum(parts.values()), f"This run, mostly for its {max(parts, key=parts.__getitem__)},"
