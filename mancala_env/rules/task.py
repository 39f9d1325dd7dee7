"""A game made ready for learning."""

import copy
import dataclasses
from typing import Any, Self

from mancala_env.rules.game import (
    Game,
    GameLike,
    HasGame,
    as_game,
    board_name,
    encoding_of,
    round_rules,
)
from mancala_env.rules.meter import Meter
from mancala_env.rules.observation import OBSERVATIONS
from mancala_env.support.checks import one_of
from mancala_env.support.errors import InvalidArgumentError

_CHOICES = {
    "observation": OBSERVATIONS,
    "start": ("usual", "dealt"),
    "reward": ("outcome", "dense"),
}
_PLAIN = {"observation": "counts", "start": "usual", "reward": "outcome"}
_FOR_LEARNING = {"observation": "preview", "start": "dealt", "reward": "dense"}


@dataclasses.dataclass(frozen=True, init=False)
class Task(HasGame):
    """One round of a game, by default from dealt starts, with dense rewards and the preview.

    It goes wherever a game does, and brings its settings. An argument that is given overrules them.
    The keywords are those of `make`, and the game's options.
    """

    game: Game
    observation: str
    start: str
    reward: str

    def __init__(
        self,
        game: GameLike,
        *,
        observation: str | None = None,
        start: str | None = None,
        reward: str | None = None,
        **options: Any,
    ) -> None:
        rules = as_game(game, **options)
        if rules.rules.rounds() not in (1, round_rules(rules.counted(None)).rules.rounds()):
            raise InvalidArgumentError(
                f"A task or a trial is one round, so it cannot take {rules!r}. Leave out "
                f"{', '.join(rules.rules.one_round())}."
            )
        given = {"observation": observation, "start": start, "reward": reward}
        settings = {
            name: setting(game, name, value, _FOR_LEARNING) for name, value in given.items()
        }
        vars(self).update(game=rules.single_round(), **settings)

    @property
    def name(self) -> str:
        """The game's, with any option that is not the usual one."""
        return board_name(self.game)

    @property
    def observation_size(self) -> int:
        """F, the size of this task's observation."""
        return encoding_of(self.game, self.observation).size

    def counted(self, meter: Meter | None) -> Self:
        """As `Game.counted`."""
        vars(twin := copy.copy(self))["game"] = self.game.counted(meter)
        return twin


def standard_tasks(observation: str = "preview") -> list[Task]:
    """The five tasks of the leaderboard: three with relays, and then two of a single lap."""
    five_holes = Game("french_wari", holes_per_row=5)
    games: list[GameLike] = ["french_wari", "lam_waladach", five_holes, "kalah", "bohnenspiel"]
    return [Task(game, observation=observation) for game in games]


def setting(game: GameLike, name: str, given: str | None, usual: dict[str, str] = _PLAIN) -> str:
    """The `given` observation, start or reward, checked. Without one, a task's or the `usual`."""
    if given is None:
        return str(getattr(game, name)) if isinstance(game, Task) else usual[name]
    return one_of(name, given, _CHOICES[name])
