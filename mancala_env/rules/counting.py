"""What a trial's game allows: which moves are free, and who may not use it."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from mancala_env.rules.game import Game
from mancala_env.rules.meter import free_steps
from mancala_env.rules.task import Task
from mancala_env.support.errors import InvalidArgumentError

P = ParamSpec("P")
T = TypeVar("T")


def free_of_charge(function: Callable[P, T]) -> Callable[P, T]:
    """`function` gets each game or task uncounted, and the moves that agents try in it are free."""

    def plain(argument: Any) -> Any:
        return argument.counted(None) if isinstance(argument, Game | Task) else argument

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> T:
        with free_steps():
            return function(*map(plain, args), **{k: plain(v) for k, v in kwargs.items()})

    return call


def refuse_in_trial(game: Game, who: str, *, only_on_steps: bool = False) -> None:
    """Raise if `game` is a trial's, which `who` would teach the answers or play uncounted."""
    if game.meter and not game.meter.ended and (game.meter.is_budget or not only_on_steps):
        cause = (
            "under a budget of steps the moves of its search could not be counted"
            if only_on_steps
            else "a trial must learn without the answers"
        )
        raise InvalidArgumentError(
            f"{who} refuses a trial's game, since {cause}. For anything but training, take the "
            f"plain game: {game!r}."
        )
