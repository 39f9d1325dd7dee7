"""The PettingZoo environment."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from mancala_env.engine import batched
from mancala_env.engine.legality import is_legal
from mancala_env.engine.move import play
from mancala_env.engine.random_play import MAX_OPENING_MOVES
from mancala_env.engine.rules import Rules
from mancala_env.engine.storage import PLAYER, load, store
from mancala_env.envs.referee import verdict_on
from mancala_env.envs.resets import reset_options
from mancala_env.envs.terms import Terms
from mancala_env.jit import compiled
from mancala_env.render.view import FRAMES_PER_SECOND, RENDER_MODES, Frame, View
from mancala_env.rules import packing
from mancala_env.rules.game import Game, GameLike, encoding_of, first_position, initial_packed
from mancala_env.rules.observation import encode_row
from mancala_env.rules.position import Position
from mancala_env.support.arrays import Floats, Ints, Mask, Packed
from mancala_env.support.checks import optional_seed, unknown_name, whole_number
from mancala_env.support.errors import IllegalActionError, InvalidArgumentError, ResetNeededError

AGENTS = ("player_0", "player_1")
_SEATS = {agent: seat for seat, agent in enumerate(AGENTS)}
_FLOAT, _BYTE = np.dtype(np.float32), np.dtype(np.int8)

Observation = dict[str, Any]


class MancalaEnv(AECEnv[str, Observation, Any]):  # type: ignore[misc]
    """Both seats of one game, a move a step. After an extra move the same agent is selected again.

    It checks its own use and comes without wrappers, which would cost more than the game itself.
    The agents are "player_0" and "player_1".

    Args:
        game: A game, its name, or a `Task`, which brings its own start, observation and reward.
        render_mode: None, "ansi", "rgb_array" or "human".
        start: "usual" (the default), or "dealt" to drop every counter into a random hole.
        opening_moves: How many random moves follow. The seed of `reset` draws them, and the deal.
        observation: "counts" (the default), "one_hot", or "preview", which shows each move's gain.
        reward: "outcome" (the default) pays +1, -1 or 0 at the end. "dense" pays as the game goes.
        illegal: A masked action either loses the game ("forfeit") or is an error ("raise").
        max_cycles: Truncate a game after twice this many moves.
        **options: The game's options.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "render_modes": list(RENDER_MODES),
        "render_fps": FRAMES_PER_SECOND,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        game: GameLike,
        *,
        render_mode: str | None = None,
        start: str | None = None,
        opening_moves: int = 0,
        observation: str | None = None,
        reward: str | None = None,
        illegal: str = "forfeit",
        max_cycles: int | None = None,
        **options: Any,
    ) -> None:
        self._terms = Terms(game, start, observation, reward, illegal, options)
        self._opening_moves = whole_number("opening_moves", opening_moves, 0, MAX_OPENING_MOVES)
        self._most_moves = (
            0 if max_cycles is None else 2 * whole_number("max_cycles", max_cycles, 1, 2**62)
        )
        self._streams: Ints | None = None
        self._view = View(self.game, render_mode)
        self.render_mode = self._view.mode
        name = f"{self.game.name}_v{self.game.rules.version}"
        self.metadata = {**self.metadata, "name": name}  # type: ignore[misc]
        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []
        self.observation_spaces = {agent: self._new_observation_space() for agent in AGENTS}
        self.action_spaces = {agent: spaces.Discrete(self.game.num_actions) for agent in AGENTS}
        self.state_space = spaces.Box(0, 1, (self.game.observation_size,), np.float32)
        self._packed: Packed | None = None

    @property
    def game(self) -> Game:
        """The rules."""
        return self._terms.game

    @property
    def position(self) -> Position:
        """The current position."""
        return first_position(self.game, self._started())

    def observation_space(self, agent: str) -> spaces.Space[Observation]:
        """A dict of "observation", float32 [F], and "action_mask", int8 [A]."""
        return self.observation_spaces[AGENTS[_seat(agent)]]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Action `a` is the agent's `a`-th hole in sowing order."""
        return self.action_spaces[AGENTS[_seat(agent)]]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game, from `options["position"]` if given. `seed` draws random starts afresh."""
        seed, start = optional_seed(seed), self._terms.start(reset_options(options).get("position"))
        drawn = self._opening_moves or self._terms.dealt
        if drawn and (seed is not None or self._streams is None):
            self._streams = self._terms.new_streams(seed, 1)
        self._packed = self._opening() if start is None else start
        self._paid, self._over, self._moves = 0.0, False, 0
        self.agents = list(AGENTS)
        self.agent_selection = AGENTS[self._packed[0, PLAYER]]
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self.infos = {agent: {"illegal": False} for agent in AGENTS}
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Observation:
        """New arrays, from the seat of `agent`. Only the agent to move has ones in its mask."""
        game, encoding, packed = self._terms.game, self._terms.encoding, self._started()
        observation, mask = np.empty(encoding.size, _FLOAT), np.empty(game.num_actions, _BYTE)
        _observe(game.rules, packed, _seat(agent), observation, mask)
        if encoding.size > game.observation_size:
            encoding.complete(packed, np.array([_seat(agent)]), observation[None])
        if self._over:
            mask[:] = 0
        return {"observation": observation, "action_mask": mask}

    def state(self) -> Floats:
        """The whole position [F], for a central critic: the "counts" that player 0 would see."""
        seen, _ = encoding_of(self.game, "counts").encode(self._started(), np.zeros(1, np.int64))
        return np.asarray(seen[0])

    def last(self, observe: bool = True) -> Any:
        """The selected agent's observation, reward since its last move, ends and info."""
        if not self.agents:
            raise self._reset_needed()
        agent = self.agent_selection
        seen, reward = self.observe(agent) if observe else None, self._cumulative_rewards[agent]
        return seen, reward, self.terminations[agent], self.truncations[agent], self.infos[agent]

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Yield the selected agent until both have left the game."""
        self._started()
        return super().agent_iter(max_iter)

    def step(self, action: Any) -> None:
        """Play the selected agent's move. Once the game is over, each agent steps with None."""
        if not self.agents:
            raise self._reset_needed()
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:  # A wrapper may have set either.
            if action is not None:
                raise IllegalActionError("The game is over: step with None, or call reset().")
            self._was_dead_step(None)
            return
        game, packed = self._terms.game, self._started()
        if type(action) is not int or not 0 <= action < game.num_actions:
            action = packing.as_action(action, game.num_actions)
        player, total, over, illegal = _step(game.rules, self._terms.dense, packed, action)
        if illegal:
            if self._terms.raises:
                packing.check_legal(game.rules, packed, np.array([action]))
            self._terms.warn_of_forfeit()
            self.infos = {agent: {"illegal": agent == mover} for agent in AGENTS}
        if game.meter:
            game.meter.count(1)

        reward, self._paid = total - self._paid, total
        self.rewards = {"player_0": reward, "player_1": 0.0 - reward}
        unclaimed = self._cumulative_rewards
        unclaimed[mover] = 0.0
        unclaimed["player_0"] += reward
        unclaimed["player_1"] -= reward
        self.agent_selection = AGENTS[player]
        self._moves += 1
        if over:
            self._over = True
            self.terminations = dict.fromkeys(AGENTS, True)
        elif self._moves == self._most_moves:
            self.truncations = dict.fromkeys(AGENTS, True)
        if self.render_mode == "human":
            self.render()

    def render(self) -> Frame:
        """Text for "ansi", pixels [H, W, 3] for "rgb_array", a window for "human"."""
        return self._view.render(self.position)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._view.close()

    def _new_observation_space(self) -> spaces.Dict:
        mask = spaces.Box(0, 1, (self.game.num_actions,), np.int8)
        return spaces.Dict({"observation": self._terms.new_box(), "action_mask": mask})

    def _opening(self) -> Packed:
        if self._streams is None:
            return initial_packed(self.game)
        return batched.random_openings(
            self.game.rules, self._terms.dealt, self._opening_moves, self._streams
        )

    def _started(self) -> Packed:
        if self._packed is None:
            raise self._reset_needed()
        return self._packed

    def _reset_needed(self) -> ResetNeededError:
        cause = "No game has started" if self._packed is None else "The game is over"
        return ResetNeededError(f"{cause}. Call reset() first.")


make = MancalaEnv


def _seat(agent: str) -> int:
    try:
        return _SEATS[agent]
    except (KeyError, TypeError):
        raise InvalidArgumentError(unknown_name("agent", agent, AGENTS)) from None


@compiled
def _step(rules: Rules, dense: bool, packed: Packed, action: int) -> tuple[int, float, bool, bool]:
    """Play in place. Returns who is next, the game's worth, if it is over and if by a forfeit."""
    state = load(rules, packed, 0)
    illegal = not is_legal(rules, state, action)
    after = state if illegal else play(rules, state, action)
    store(packed, 0, after)
    over, worth = verdict_on(rules, dense, after, illegal)
    return 1 - state.player if over else after.player, worth, over, illegal


@compiled
def _observe(rules: Rules, packed: Packed, seat: int, observation: Floats, mask: Mask) -> None:
    encode_row(rules, load(rules, packed, 0), seat, observation, mask, 0)
