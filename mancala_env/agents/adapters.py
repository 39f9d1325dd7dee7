"""Users' own policies and agents, made to look like the built-in ones."""

import importlib
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from mancala_env.agents.base import PackedAgent
from mancala_env.arrays import Ints, Packed
from mancala_env.checks import brief, flag, unknown_name
from mancala_env.errors import InvalidArgumentError, MancalaError
from mancala_env.rules import packing
from mancala_env.rules.game import Game, as_game, encoding_of


class PolicyAgent(PackedAgent):
    """Plays what a function of the observation and the action mask says."""

    def __init__(
        self,
        game: Game,
        policy: Callable[..., Any],
        *,
        batched: bool = False,
        observation: str = "counts",
        **common: Any,
    ) -> None:
        if not _takes_two_arguments(policy):
            raise InvalidArgumentError(
                f"A policy is a function of (observation, action_mask), not {brief(policy)}."
            )
        super().__init__(game, **common)
        self.name = str(getattr(policy, "__name__", type(policy).__name__))
        self._policy, self._batched = policy, flag("batched", batched)
        self._observation = encoding_of(game, observation).name

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        observations, masks = encoding_of(self.game, self._observation).encode(packed)
        if self._batched:
            return _checked(self, self._policy(observations, masks), len(packed))
        actions = [self._policy(*row) for row in zip(observations, masks, strict=True)]
        return _checked(self, actions, len(packed))


class WrappedAgent(PackedAgent):
    """Plays what some object's `choose(states, rng)` says."""

    def __init__(self, game: Game, inner: Any, **common: Any) -> None:
        super().__init__(game, **common)
        self.name = str(getattr(inner, "name", type(inner).__name__))
        self._inner = inner

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        rng = np.random.default_rng(int(np.bitwise_xor.reduce(streams.view(np.uint64))))
        return _checked(
            self, self._inner.choose(packing.unpack(self.game.rules, packed), rng), len(packed)
        )


def as_agent(
    policy: Callable[..., Any],
    game: Game | str,
    *,
    batched: bool = False,
    observation: str = "counts",
    name: str | None = None,
    seed: int | None = None,
    epsilon: float = 0.0,
) -> PackedAgent:
    """An agent from `policy(observation[F], action_mask[A]) -> action`.

    With `batched`, the policy takes arrays [B, F] and [B, A] and returns actions [B].
    `observation` is the kind that it was trained on. In an evaluation, an illegal action forfeits
    that game.
    """
    agent = PolicyAgent(
        as_game(game), policy, batched=batched, observation=observation, seed=seed, epsilon=epsilon
    )
    agent.name = agent.name if name is None else str(name)
    return agent


def import_policy(path: str) -> Any:
    """The object that "module.function" names. The current folder is searched first."""
    module_name, _, attribute = path.rpartition(".")
    if not module_name or not all(part.isidentifier() for part in path.split(".")):
        raise InvalidArgumentError(f"Write a policy as py:module.function, not py:{path[:100]}.")
    folder = os.getcwd()
    sys.path.insert(0, folder)
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(module_name)
    except Exception as error:
        raise InvalidArgumentError(
            f"Cannot import {module_name} for py:{path}: {type(error).__name__}: {error}"
        ) from error
    finally:
        sys.path.remove(folder)
    if not hasattr(module, attribute):
        public = [name for name, value in vars(module).items() if callable(value)]
        raise InvalidArgumentError(unknown_name(f"function in {module_name}", attribute, public))
    return getattr(module, attribute)


def _takes_two_arguments(policy: Any) -> bool:
    try:
        inspect.signature(policy).bind(None, None)
    except ValueError:  # Some compiled functions do not tell.
        return True
    except TypeError:
        return False
    return True


def _checked(agent: PackedAgent, actions: object, size: int) -> Ints:
    try:
        return packing.as_integers(actions, size)
    except MancalaError as error:
        raise type(error)(f"The agent {agent.name} gave a bad answer: {error}") from None
