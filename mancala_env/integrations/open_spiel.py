"""OpenSpiel: every game as a `pyspiel.Game`, and its bots and policies as our agents.

Importing this registers "python_french_wari" and the like, for every game that is known by then.
"""

from typing import Any

import numpy as np

from mancala_env.agents.base import Agent, PackedAgent
from mancala_env.engine.random_play import streams_from
from mancala_env.engine.state import STALL
from mancala_env.envs.terms import Terms
from mancala_env.rules import packing
from mancala_env.rules.game import Game, GameLike
from mancala_env.rules.options import options_of
from mancala_env.rules.position import Position
from mancala_env.rules.registry import game_names
from mancala_env.support.arrays import Ints, Packed
from mancala_env.support.checks import brief, require
from mancala_env.support.errors import InvalidArgumentError, InvalidPositionError

__all__ = ["as_agent", "load_game"]

_spiel: Any = require("pyspiel", "open-spiel")

_SETTINGS = {"observation": "counts", "start": "usual"}
_LONGEST = 2**30
_PARAMETERS: dict[str, Any] = {}  # Of each name, as it was last registered.


def load_game(
    game: GameLike, *, observation: str | None = None, start: str | None = None, **options: Any
) -> Any:
    """A `pyspiel.Game`. The arguments are as in `make`, and a deal is a chance node a counter.

    Its `new_initial_state` also takes a `Position`, or the text of one, to start from.
    """
    terms = Terms(game, start, observation, "outcome", "raise", options)
    _register(terms.game)
    return _Game(terms)


def as_agent(player: Any, game: GameLike, *, observation: str | None = None) -> Agent:
    """An agent from a bot or a policy, or from a list with one for each seat.

    It is shown each position as a new state, and a bot is restarted there. A policy's moves are
    sampled. One that tries no moves counts as playing from `observation`, as the steps track asks.
    """
    players = list(player) if isinstance(player, list | tuple) else [player, player]
    if len(players) != 2 or not all(map(_can_play, players)):
        raise InvalidArgumentError(
            f"Give a pyspiel.Bot, a policy, or one for each seat, not {brief(player)}. For an "
            "rl_agent, use open_spiel.python.rl_agent_policy.JointRLAgentPolicy."
        )
    if any(isinstance(each, _spiel.MCTSBot) for each in players):
        raise InvalidArgumentError(
            "pyspiel.MCTSBot crashes on games that are written in Python. Use "
            "open_spiel.python.algorithms.mcts.MCTSBot."
        )
    return _Agent(load_game(game, observation=observation), players)


def _can_play(player: Any) -> bool:
    return isinstance(player, _spiel.Bot) or hasattr(player, "action_probabilities")


def _game_type(game: Game, *, dealt: bool = False) -> Any:
    kinds = _spiel.GameType
    defaults = {name: option.default for name, option in options_of(type(game.rules)).items()}
    return kinds(
        short_name=f"python_{game.name}",
        long_name=game.title,
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC
        if dealt
        else kinds.ChanceMode.DETERMINISTIC,
        information=kinds.Information.PERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=2,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_SETTINGS | defaults,
    )


class _Game(_spiel.Game):  # type: ignore[misc]
    def __init__(self, terms: Terms) -> None:
        game = terms.game
        # Each capture takes at least one counter, and comes before the stall.
        longest = game.rules.rounds() * game.counters * STALL
        if longest > _LONGEST:
            raise InvalidArgumentError(
                "OpenSpiel cannot count a game this long. Allow fewer rounds."
            )
        info = _spiel.GameInfo(
            num_distinct_actions=game.num_actions,
            max_chance_outcomes=2 * game.holes_per_row * terms.dealt,
            num_players=2,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=longest,
        )
        settings = {
            "observation": terms.encoding.name,
            "start": "dealt" if terms.dealt else "usual",
        }
        super().__init__(_game_type(game, dealt=terms.dealt), info, settings | game.options)
        self.terms = terms

    def __reduce__(self) -> Any:
        """Not by name, which would lose a user's class and a trial's count."""
        return _Game, (self.terms,)

    def new_initial_state(self, position: Position | str | None = None) -> "_State":
        game = self.terms.game
        if isinstance(position, str):
            position = Position.from_text(position, game)
        return _State(self, position or (None if self.terms.dealt else game.initial()))

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        return _Observer(self.terms, recalls=bool(getattr(iig_obs_type, "perfect_recall", False)))


class _State(_spiel.State):  # type: ignore[misc]
    """OpenSpiel clones and serialises a state by its attributes, so they are few and plain."""

    def __init__(self, game: _Game, position: Position | None) -> None:
        super().__init__(game)
        self._dealing = (0,) * 2 * game.terms.game.holes_per_row
        self._meter = game.terms.game.meter  # A copied state loads its game by name, uncounted.
        self._arrive(position)

    def __deepcopy__(self, _memo: object) -> Any:
        return self.clone()

    def current_player(self) -> Any:
        if self.position is None:
            return _spiel.PlayerId.CHANCE
        return self.position.player if self._legal else _spiel.PlayerId.TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(hole, 1 / len(self._dealing)) for hole in range(len(self._dealing))]

    def is_terminal(self) -> bool:
        return self.position is not None and not self._legal

    def returns(self) -> list[float]:
        first, second = self.position.captured if self.position and not self._legal else (0, 0)
        return [float(np.sign(first - second)), float(np.sign(second - first))]

    def __str__(self) -> str:
        return self.position.to_text() if self.position else f"dealing {self._dealing}"

    def _legal_actions(self, player: int) -> list[int]:
        return list(self._legal)

    def _action_to_string(self, player: int, action: int) -> str:
        return f"{'deal into' if player == _spiel.PlayerId.CHANCE else 'sow'} {action}"

    def _apply_action(self, action: int) -> None:
        game = self.get_game().terms.game
        if self.position:
            self._arrive(game.counted(self._meter).play(self.position, action))
            return
        holes = list(self._dealing)
        holes[packing.as_action(action, len(holes))] += 1
        self._dealing = tuple(holes)
        if sum(holes) == game.counters:
            try:
                self._arrive(Position(self._dealing, (0, 0), 0))
            except InvalidPositionError:  # The game could not go on from there.
                self._dealing = (0,) * len(holes)

    def _arrive(self, position: Position | None) -> None:
        self._legal = tuple(self.get_game().terms.game.legal_actions(position) if position else ())
        self.position = position


class _Observer:
    def __init__(self, terms: Terms, *, recalls: bool) -> None:
        self._terms = terms
        self.tensor = None if recalls else np.zeros(terms.encoding.size, np.float32)
        self.dict = {} if recalls else {"observation": self.tensor}

    def set_from(self, state: _State, player: int) -> None:
        if self.tensor is None:
            return
        self.tensor[:] = 0
        if state.position:
            packed = np.array([packing.fields_of(self._terms.game.rules, state.position)])
            self._terms.encoding.fill(packed, np.array([player]), self.tensor[None])

    def string_from(self, state: _State, player: int) -> str:
        """Even with perfect recall. The past tells nothing more, and an agent is not shown it."""
        return str(state)


class _Agent(PackedAgent):
    def __init__(self, game: _Game, players: list[Any]) -> None:
        super().__init__(game.terms.game)
        self.name, self._spiel_game, self._players = type(players[0]).__name__, game, players
        if not any(isinstance(player, _spiel.Bot) for player in players):
            self.observation = game.terms.encoding.name

    def _decide(self, packed: Packed, streams: Ints) -> Ints:
        positions = self.game.to_positions(packing.unpack(self.game.rules, packed))
        streams[:] = streams_from(streams)
        return np.array(list(map(self._move, positions, streams.tolist())), np.int64)

    def _move(self, position: Position, seed: int) -> int:
        state, player = self._spiel_game.new_initial_state(position), self._players[position.player]
        if isinstance(player, _spiel.Bot):
            if type(player).restart_at is _spiel.Bot.restart_at:  # OpenSpiel's own only raises.
                player.restart()
            else:
                player.restart_at(state)
            return int(player.step(state))
        try:
            chances = player.action_probabilities(state)
        except (KeyError, _spiel.SpielError):
            chances = {}
        weights = np.array(list(chances.values()), np.float64)
        if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
            raise InvalidArgumentError(
                f"The policy {self.name} gives {brief(chances) if chances else 'nothing'} in "
                f"position '{position.to_text()}', where it must give probabilities. A table has "
                "them only for the positions that its own game can reach."
            )
        return int(np.random.default_rng(seed).choice(list(chances), p=weights / weights.sum()))


def _register(game: Game) -> None:
    """OpenSpiel frees its factories after Python has gone, which is safe only for a class."""
    if _PARAMETERS.get(game.name) != (found := _game_type(game).parameter_specification):
        factory = type("Factory", (), {"__new__": lambda _, given: load_game(game.name, **given)})
        _PARAMETERS[game.name] = found
        _spiel.register_game(_game_type(game), factory)


for _name in game_names():
    _register(Game(_name))
