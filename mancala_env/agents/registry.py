"""Agents by name: "greedy", "alphabeta:depth=6", a checkpoint, a run folder or "py:module.name"."""

import contextlib
import copy
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import numpy as np

from mancala_env.agents import baselines
from mancala_env.agents.adapters import PolicyAgent, WrappedAgent, policy_agent
from mancala_env.agents.base import Agent, PackedAgent
from mancala_env.rules.counting import refuse_in_trial
from mancala_env.rules.game import Game, GameLike, as_game, describe, round_rules, round_settings
from mancala_env.support.advice import argument, game_options, worded
from mancala_env.support.checks import (
    brief,
    flag,
    normal_name,
    optional_seed,
    probability,
    unknown_name,
)
from mancala_env.support.errors import InvalidArgumentError
from mancala_env.support.files import PathLike, as_path, shipped_folder
from mancala_env.support.importing import import_named
from mancala_env.support.settings import parse_setting

AgentLike = Agent | PathLike

_BASELINES: dict[str, tuple[type[PackedAgent], tuple[str, ...]]] = {
    "random": (baselines.RandomAgent, ()),
    "greedy": (baselines.GreedyAgent, ()),
    "alphabeta": (baselines.AlphaBetaAgent, ("depth",)),
    "mcts": (baselines.MctsAgent, ("simulations",)),
    "perfect": (baselines.PerfectAgent, ("max_nodes",)),
}
_NAMES = (*_BASELINES, "pretrained")
_COMMON = ("epsilon", "seed")
# Options follow a colon or comma and hold no path separator, so "C:\run" and "a:b" stay paths.
_LAST_OPTION = re.compile(r"[:,]\s*([\w -]{1,40}=[^=:,/\\]{0,100})\Z")


def make_agent(agent: AgentLike, game: GameLike, /, **options: Any) -> PackedAgent:
    """An agent for `game`.

    Args:
        agent: "random", "greedy", "alphabeta", "mcts", "perfect", "pretrained", a checkpoint file,
            a run folder, "py:module.function", or an object with `choose`. Options may follow a
            colon, as in "alphabeta:depth=6,epsilon=0.1".
        game: The game or its name.
        **options: `seed` and `epsilon` for any agent; `depth` for alphabeta; `simulations` for
            mcts and learned agents; `device`, the class or name of your own `network`, and
            `transfer` from another game of the same sizes, for learned agents; `max_nodes` for
            perfect; `batched`, `observation` and `returns` for a function. These win over those in
            the string.
    """
    return _make(agent, as_game(game), game, options)


def make_agents(
    agents: AgentLike | Iterable[AgentLike], game: Game, named: GameLike | None = None
) -> list[PackedAgent]:
    """`make_agent` for one agent or for each of several.

    `named` is the game or task as the user gave it, which a function is made for.
    """
    return [_make(agent, game, named or game, {}) for agent in listed(agents)]


def listed(agents: AgentLike | Iterable[AgentLike]) -> list[AgentLike]:
    """One agent or several, as a list."""
    several: Any = [agents]
    if not isinstance(agents, str | bytes | os.PathLike):
        with contextlib.suppress(TypeError):
            several = iter(cast(Any, agents))
    return list(several)


def game_for(agents: Iterable[AgentLike], game: GameLike | None) -> GameLike:
    """`game` if it is given, or else that of the first agent object or checkpoint."""
    if game is not None:
        return game
    for agent in agents:
        if isinstance(own := getattr(agent, "game", None), Game):
            return own.counted(None)
        if isinstance(agent, str | os.PathLike):
            target = split_options(agent)[0] if isinstance(agent, str) else agent
            is_name = isinstance(target, str) and _spelled(target) in ("", *_NAMES)
            if not is_name and os.path.exists(path := as_path(target)):
                from mancala_env.networks.checkpoint import trained_game

                return trained_game(path)
    raise InvalidArgumentError(
        f"Name the game, as in {argument('game', 'french_wari')}. It can be left out only for a "
        "checkpoint or a run folder, and no agent here is one that exists."
    )


def checkpoint_path(name: str, game: Game, transfer: bool = False) -> Path:
    """The path that `name` gives, or the shipped checkpoint of `game` if it is "pretrained".

    A game that has none can `transfer` from French Wari, whose board most others share.
    """
    if _spelled(name) == "pretrained":
        path = shipped_folder("checkpoints") / f"{game.name}.safetensors"
        if transfer:
            return path if path.exists() else path.with_stem("french_wari")
        if round_settings(game) or not path.exists():
            training = worded(
                "mancala_training.train(game)",
                " --set options.".join([f"mancala train {game.name}", *round_settings(game)]),
            )
            raise InvalidArgumentError(
                f"There is no pretrained agent for {describe(game)}. Train one with: {training}, "
                "and then name its run folder. Or take another agent, such as alphabeta. "
                "With transfer, French Wari's plays any game of its sizes."
            )
        return path
    return as_path(name)


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """What "name:key=value,key=value" names, and its options as numbers, booleans or text."""
    options: dict[str, Any] = {}
    while not os.path.exists(as_path(text)) and (match := _LAST_OPTION.search(text)):
        name, value = parse_setting(match[1])
        if name in options:
            raise InvalidArgumentError(f"The agent option {name!r} is given twice.")
        text, options[name] = text[: match.start()], value
    return text, options


def _spelled(name: str) -> str:
    return normal_name(name).replace("_", "")


def _make(agent: object, game: Game, named: GameLike, options: dict[str, Any]) -> PackedAgent:
    if isinstance(agent, str | os.PathLike):
        made = _from_name(agent, game, named, options)
    else:
        made = _from_object(agent, game, options)
    if made.knows_answers or made.searches:
        refuse_in_trial(made.game, f"The agent {made.name}", only_on_steps=not made.knows_answers)
    return made


def _from_name(
    agent: PathLike, game: Game, named: GameLike, options: dict[str, Any]
) -> PackedAgent:
    if isinstance(agent, str):
        target, written = split_options(agent)
        made = _from_text(target, game, named, written | options)
    else:  # A path object is a path, even to a folder called "greedy".
        made, written = _from_path(as_path(agent), game, options), {}
    text = os.fspath(agent)
    shown = [
        f"{name}={getattr(value, '__name__', value)}"
        for name, value in options.items()
        if name != "seed" and value is not None
    ]
    made.name = text + ("," if written else ":") + ",".join(shown) if shown else text
    return made


def _from_text(target: str, game: Game, named: GameLike, options: dict[str, Any]) -> PackedAgent:
    name = _spelled(target)
    if name in _BASELINES:
        kind, allowed = _BASELINES[name]
        return kind(game, **_known(name, options, allowed))
    if target.startswith("py:"):
        found = import_named(target.removeprefix("py:").strip(), "function")
        if hasattr(found, "choose"):
            return make_agent(found(game) if isinstance(found, type) else found, game, **options)
        known = _known("policy", options, ["batched", "observation", "returns"])
        return _from_object(policy_agent(named, found, **known), game, {})

    path = checkpoint_path(target, game, flag("transfer", options.get("transfer")))
    if not (target and os.path.exists(path)):
        raise InvalidArgumentError(
            f"{unknown_name('agent', target, _NAMES)} "
            "An agent can also be a checkpoint file or run folder, but none has that path. "
            "Options go after a colon, as in alphabeta:depth=6."
        )
    return _from_path(path, game, options)


def _from_path(path: Path, game: Game, options: dict[str, Any]) -> PackedAgent:
    import mancala_env.networks  # noqa: F401  It explains a missing torch.
    from mancala_env.agents.learned import load_agent

    known = _known("learned agent", options, ["simulations", "device", "network", "transfer"])
    agent = load_agent(path, game, **known)
    agent.knows_answers = path.resolve().parent == shipped_folder("checkpoints").resolve()
    return agent


def _from_object(agent: object, game: Game, options: dict[str, Any]) -> PackedAgent:
    # NumPy's arrays and numbers have a method called choose too.
    wrong_kind = isinstance(agent, type | np.ndarray | np.generic)
    if wrong_kind or not callable(getattr(agent, "choose", None)):
        raise InvalidArgumentError(
            f"{brief(agent)} is not an agent. Give a name, a path or an object with a choose "
            "method. For a function of observation and mask, use as_agent(function, game)."
        )
    own_game = getattr(agent, "game", game)
    if isinstance(own_game, Game) and round_rules(own_game) != round_rules(game):
        advice = " To transfer its network, name its file." if hasattr(agent, "checkpoint") else ""
        raise InvalidArgumentError(
            f"That agent plays {describe(own_game)}, not {describe(game)}.{advice}"
        )
    _known("agent", options, ["transfer"] * isinstance(agent, PolicyAgent))
    if not isinstance(agent, PackedAgent):
        return WrappedAgent(game, agent, **options)
    if agent.game == game and agent.game.meter is game.meter and not options:
        return agent
    changed = copy.copy(agent)
    changed.game = game
    changed.epsilon = probability("epsilon", options.get("epsilon", agent.epsilon))
    if isinstance(changed, PolicyAgent):
        changed.transfer = flag("transfer", options.get("transfer", changed.transfer))
        if changed.made_for.rules.rounds() == 1 < game.rules.rounds() and not changed.transfer:
            raise InvalidArgumentError(
                f"The agent {changed.name} was made for one round, and this is a match, in which "
                f"holes change hands. Play one round ({game_options(**game.rules.one_round())}), "
                "or give as_agent transfer=True if the policy can play with any number of holes."
            )
    if "seed" in options:
        changed.rng = np.random.default_rng(optional_seed(options["seed"]))
    return changed


def _known(what: str, options: dict[str, Any], allowed: Iterable[str]) -> dict[str, Any]:
    known = [*allowed, *_COMMON]
    for name in options:
        if name not in known:
            raise InvalidArgumentError(unknown_name(f"{what} option", name, known))
    return options
