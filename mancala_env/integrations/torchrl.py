"""TorchRL: the PettingZoo environment, wrapped with the settings that a turn-based game needs."""

import warnings
from typing import Any

import torch

from mancala_env.envs.aec import AGENTS, make
from mancala_env.rules.game import GameLike
from mancala_env.support.checks import require

__all__ = ["make_env", "random_policy"]

_PettingZooWrapper: Any = require("torchrl.envs", "torchrl").PettingZooWrapper
_Categorical: Any = require("torchrl.data", "torchrl").Categorical

_GROUP = "players"


class _LegalActions(_Categorical):  # type: ignore[misc]
    """An action spec whose copies follow its mask, until they are given one of their own.

    `TransformedEnv` and a collector's random policy each sample from a copy that they make once.
    """

    _original: "_LegalActions | None" = None

    @property
    def mask(self) -> Any:
        mask = self._mask if self._original is None else self._original.mask
        return None if mask is None else mask.to(self.device)

    @mask.setter
    def mask(self, mask: Any) -> None:
        self._mask, self._original = mask, None

    def clone(self) -> Any:
        return self._followed_by(super().clone())

    def to(self, dest: Any) -> Any:
        return self._followed_by(super().to(dest))

    def _followed_by(self, copy: "_LegalActions") -> "_LegalActions":
        if copy is not self:
            copy._original = self
        return copy


class _BothSeats(_PettingZooWrapper):  # type: ignore[misc]
    _has_warned = False

    def _make_group_specs(self, group_name: str, agent_names: list[str]) -> Any:
        observations, actions, *others = super()._make_group_specs(group_name, agent_names)
        plain = actions["action"]
        actions["action"] = _LegalActions(plain.n, plain.shape, plain.device, plain.dtype)
        return observations, actions, *others

    def _step(self, tensordict: Any) -> Any:
        after = super()._step(tensordict)
        if not self._has_warned and any(info["illegal"] for info in self._env.infos.values()):
            self._has_warned = True
            warnings.warn(
                f"The policy ignored {(_GROUP, 'action_mask')}, as TorchRL's random actions do in "
                "a SerialEnv or ParallelEnv. Pass mancala_env.integrations.torchrl.random_policy "
                f"as the policy, or for rollout() append ActionMask({(_GROUP, 'action')}, "
                f"{(_GROUP, 'action_mask')}). Give an actor's mask to MaskedCategorical.",
                stacklevel=2,
            )
        return after


def make_env(
    game: GameLike,
    *,
    device: torch.device | str | int | None = None,
    seed: int | None = None,
    return_state: bool = False,
    **settings: Any,
) -> Any:
    """Both seats as the group "players", with the arguments of `make`.

    `device`, `seed` and `return_state` are those of TorchRL's `PettingZooWrapper`.

    Every step has a row for each seat, and ("players", "mask") marks the one that moved. Compute
    advantages on all rows, since rewards also arrive on the other's turn, then drop the idle ones.
    """
    return _BothSeats(
        make(game, **settings),
        use_mask=True,
        categorical_actions=True,
        group_map={_GROUP: list(AGENTS)},
        device=device,
        seed=seed,
        return_state=return_state,
    )


def random_policy(tensordict: Any) -> Any:
    """Set a random legal action for each seat, in one environment or a batch of them."""
    mask = tensordict[_GROUP, "action_mask"]
    scores = torch.rand(mask.shape, device=mask.device).masked_fill(~mask, -1)
    return tensordict.set((_GROUP, "action"), scores.argmax(-1))
