"""Users' own policies and agents, made to look like the built-in ones."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mancala_env.agents.base import PackedAgent
from mancala_env.engine.random_play import streams_from
from mancala_env.engine.storage import ROUND
from mancala_env.rules import packing
from mancala_env.rules.game import Game, GameLike, encoding_of, first_position
from mancala_env.rules.task import setting
from mancala_env.support.arrays import Doubles, Ints, Mask, Packed
from mancala_env.support.checks import brief, flag, one_of
from mancala_env.support.errors import InvalidArgumentError, MancalaError

_SUM_TOLERANCE = 0.005  # A softmax in bfloat16 misses one by up to 0.004.


class PolicyAgent(PackedAgent):
    """Plays what a function of the observation and the action mask says.

    Attributes:
        made_for: The game whose observations it is shown, whatever options it plays under.
        transfer: Whether it may play a match although it was made for one round.
    """

    observation: str

    def __init__(
        self,
        game: GameLike,
        policy: Callable[..., Any],
        *,
        batched: bool = False,
        observation: str | None = None,
        transfer: bool = False,
        **common: Any,
    ) -> None:
        if not _takes_two_arguments(policy):
            raise InvalidArgumentError(
                f"A policy is a function of (observation, action_mask), not {brief(policy)}."
            )
        super().__init__(game, **common)
        self.name = str(getattr(policy, "__name__", type(policy).__name__))
        self._policy, self._batched = policy, flag("batched", batched)
        self.observation = setting(game, "observation", observation)
        self.made_for, self.transfer = self.game.counted(None), flag("transfer", transfer)

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        advice = ' A policy that gives probabilities needs returns="probabilities".'
        return _checked(self, self._ask(packed)[0], len(packed), advice)

    def _ask(self, packed: Packed) -> tuple[Any, Mask]:
        """The policy's answers, unchecked, and the masks [B, A]. It may write on its own copy."""
        seen = packed.copy()
        seen[:, ROUND] = seen[:, ROUND].clip(max=self.made_for.rules.rounds())
        observations, masks = encoding_of(self.made_for, self.observation).encode(seen)
        if self._batched:
            return self._policy(observations, masks.copy()), masks
        rows = zip(observations, masks.copy(), strict=True)
        return [_copied(self._policy(*row)) for row in rows], masks


class SamplingAgent(PolicyAgent):
    """Draws its move from the probabilities that a function of observation and mask gives."""

    def policy(self, states: ArrayLike) -> Doubles:
        """`chances` for unfinished `states` [B, S]."""
        return self.chances(packing.pack(self.game.rules, states))

    def chances(self, packed: Packed) -> Doubles:
        """The chance [B, A] that it plays each move, `epsilon` included."""
        weights, masks = self._weights(packed)
        at_random = masks / masks.sum(axis=1, keepdims=True)
        return np.asarray((1 - self.epsilon) * weights + self.epsilon * at_random)

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        totals = self._weights(packed)[0].cumsum(axis=1)
        streams[:] = streams_from(streams)
        luck = (streams >> 10) / 2**53
        return np.asarray((totals / totals[:, -1:] <= luck[:, None]).sum(axis=1))

    def _weights(self, packed: Packed) -> tuple[Doubles, Mask]:
        """The policy's probabilities [B, A], checked, and the masks [B, A]."""
        answers, masks = self._ask(packed)
        try:
            weights = np.array(_copied(answers) if self._batched else answers, np.float64)
        except (TypeError, ValueError):
            raise self._refusal(f"Expected rows of probabilities, not {brief(answers)}.") from None
        if weights.shape != masks.shape:
            given, wanted = (array.shape[not self._batched :] for array in (weights, masks))
            raise self._refusal(f"Expected probabilities of shape {wanted}, not {given}.")
        faults = {
            "include NaN or infinity": ~np.isfinite(weights).all(axis=1),
            "include a negative number, as logits would": (weights < 0).any(axis=1),
            "put weight on an illegal move": ((weights > 0) & (masks == 0)).any(axis=1),
            "do not sum to one": abs(np.nan_to_num(weights).clip(0, 2).sum(1) - 1) > _SUM_TOLERANCE,
        }
        for fault, rows in faults.items():
            if rows.any():
                shown = ", ".join(f"{weight:.3g}" for weight in weights[rows][0])
                raise self._refusal(
                    f"Its probabilities {fault}: [{shown}] for the mask {masks[rows][0].tolist()}, "
                    f"in position '{first_position(self.game, packed[rows]).to_text()}'."
                )
        return weights / weights.sum(axis=1, keepdims=True), masks

    def _refusal(self, cause: str) -> InvalidArgumentError:
        return InvalidArgumentError(f"The agent {self.name} gave a bad answer: {cause}")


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
    game: GameLike,
    *,
    batched: bool = False,
    observation: str | None = None,
    returns: str = "actions",
    name: str | None = None,
    seed: int | None = None,
    epsilon: float = 0.0,
    transfer: bool = False,
) -> PackedAgent:
    """An agent from `policy(observation[F], action_mask[A]) -> action`.

    With `batched`, the policy takes arrays [B, F] and [B, A] and returns actions [B].
    `observation` is the kind that it was trained on: a task's, or by default "counts". In an
    evaluation, an illegal action forfeits that game.

    With `returns="probabilities"` it returns those [A] or [B, A] instead: games draw
    from them with their own seed, and exact measures take the expectation.

    It always sees the observations of `game`, so name the one that it was trained on. If that is
    one round, it plays a match only with `transfer`, and is then shown each round as its own.
    """
    options = {"batched": batched, "observation": observation, "seed": seed, "epsilon": epsilon}
    agent = policy_agent(game, policy, returns=returns, transfer=transfer, **options)
    agent.name = agent.name if name is None else str(name)
    return agent


def policy_agent(
    game: GameLike, policy: Callable[..., Any], *, returns: object = "actions", **options: Any
) -> PolicyAgent:
    """The kind of agent that fits what `policy` returns."""
    kinds = {"actions": PolicyAgent, "probabilities": SamplingAgent}
    return kinds[one_of("returns", returns, kinds)](game, policy, **options)


def _takes_two_arguments(policy: Any) -> bool:
    try:
        inspect.signature(policy).bind(None, None)
    except ValueError:  # Some compiled functions do not tell.
        return True
    except TypeError:
        return False
    return True


def _copied(answer: Any) -> Any:
    """`answer` as it is now, since a policy may refill it for the next position.

    Any tensor gives a list, whatever its device, type or gradient.
    """
    if hasattr(answer, "tolist"):
        return answer.tolist()
    if isinstance(answer, Sequence) and not isinstance(answer, str | bytes):
        return [_copied(part) for part in answer]
    return np.asarray(answer).tolist() if hasattr(answer, "__array__") else answer


def _checked(agent: PackedAgent, actions: object, size: int, on_shape: str = "") -> Ints:
    """A copy of `actions` [size], which the agent may refill."""
    try:
        return packing.as_integers(actions, size).copy()
    except MancalaError as error:
        advice = on_shape if isinstance(error, InvalidArgumentError) else ""
        raise type(error)(f"The agent {agent.name} gave a bad answer: {error}{advice}") from None
