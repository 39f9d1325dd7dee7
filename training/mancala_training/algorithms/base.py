"""What the trainer asks of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

import torch
from torch import Tensor

from mancala_env.networks.model import Model, Spec
from mancala_training.replay import Samples
from mancala_training.sections import SelfPlayConfig
from mancala_training.self_play import Rounds

Settings = TypeVar("Settings", bound=SelfPlayConfig)


class Algorithm(ABC, Generic[Settings]):
    """Whatever must outlive a move goes in the `Rounds`, so that a run resumes exactly.

    Attributes:
        settings_kind: Its keys under `self_play`.
        defaults: Its `self_play` and `learner`, for every game.
        for_own_networks: What differs from those if the network is the user's.
    """

    settings_kind: ClassVar[type[SelfPlayConfig]]
    defaults: ClassVar[Mapping[str, Any]]
    for_own_networks: ClassVar[Mapping[str, Any]]

    def __init__(self, spec: Spec, settings: Settings) -> None:
        self.spec, self.settings = spec, settings

    @abstractmethod
    def play(self, model: Model, rounds: Rounds) -> Samples:
        """Make one move in every round, and restart those that end. Returns what to store."""

    @abstractmethod
    def value_loss(self, outputs: Tensor, batch: Samples) -> Tensor:
        """The mean loss of the network's value outputs [B, V]."""

    def policy_loss(self, logits: Tensor, batch: Samples) -> Tensor:
        """The mean loss of its policy logits [B, A]."""
        return torch.nn.functional.cross_entropy(logits, torch.from_numpy(batch.policy).to(logits))

    @staticmethod
    def bytes_per_round(spec: Spec, settings: SelfPlayConfig) -> int:
        """About what the search for one round's move takes, with the samples that it makes."""
        return (settings.simulations + spec.actions) * (112 * spec.actions + 8 * spec.values + 128)
