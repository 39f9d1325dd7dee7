"""About how much memory one rank of a run needs."""

import contextlib

import torch

from mancala_env.networks.weights import Tensors
from mancala_env.support.memory import explained_memory, require_memory
from mancala_training import soap
from mancala_training.algorithms import ALGORITHMS
from mancala_training.config import Config
from mancala_training.replay import Samples

# The first network, the weights, their working copy, two gradients and two moments.
_COPIES_OF_WEIGHTS = 7
_COPIES_FOR_SOAP = 4  # Each side's covariance and axes.
# A save holds the samples in order, then twice more as the file's bytes.
_COPIES_IN_A_SAVE = 3
# A short run never fills a large buffer. Even one slow core makes this many samples.
_SAMPLES_PER_MINUTE = 300_000


def check_memory(config: Config, device: torch.device, network: Tensors, workers: int = 1) -> None:
    """Raise unless this machine has room for `workers` ranks, with their networks on `device`."""
    require_memory(*_need(config, network if device.type == "cpu" else None), processes=workers)


def check_memory_to_save(config: Config, samples: int) -> None:
    """Raise unless there is room to save a buffer that holds `samples`."""
    needed = _COPIES_IN_A_SAVE * samples * _bytes_per_sample(config)
    require_memory(needed, f"Saving {samples:,} positions of learner.buffer_size")


def explaining_memory(
    config: Config, network: Tensors | None
) -> contextlib.AbstractContextManager[None]:
    """Say what the run needs if an allocation fails in here."""
    return explained_memory(*_need(config, network))


def _bytes_per_sample(config: Config) -> int:
    return sum(array.nbytes for array in Samples.empty(1, config.spec()))


def _need(config: Config, network: Tensors | None) -> tuple[int, str]:
    """The bytes, and words for them that name the setting which costs most."""
    spec, sample = config.spec(), _bytes_per_sample(config)
    learner, play = config.learner, config.self_play
    made = config.steps or int(_SAMPLES_PER_MINUTE * (config.minutes or 0))
    kept = learner.buffer_size * learner.replay
    parts = {
        "learner.buffer_size": sample * (kept + _COPIES_IN_A_SAVE * min(made, kept)),
        "self_play.games": play.games * ALGORITHMS[config.algorithm].bytes_per_round(spec, play),
        "learner.batch_size": learner.batch_size * (sample + 4 * spec.inputs + 16 * spec.values),
    }
    if network is not None:
        weights = network.values()
        key = "network.module" if config.network.module else "network.width"
        parts[key] = _COPIES_OF_WEIGHTS * sum(weight.nbytes for weight in weights)
        if learner.optimiser == "soap":
            parts[key] += _COPIES_FOR_SOAP * sum(w.nbytes for w in filter(soap.suits, weights))
        # A layer has about one activation for each of its biases.
        activations = sum(weight.nbytes for weight in weights if weight.ndim == 1)
        parts["learner.batch_size"] += learner.batch_size * activations
    return sum(parts.values()), f"This run, mostly for its {max(parts, key=parts.__getitem__)},"
