"""What an agent thinks of positions: its policy, and its search's value of each move."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mancala_env.agents.adapters import SamplingAgent
from mancala_env.agents.base import PackedAgent
from mancala_env.agents.registry import make_agent
from mancala_env.rules.position import Position

Opinion = dict[str, list[float]]
"""A figure for each action, under "policy" and "estimate", as far as the agent has those."""


def has_opinions(agent: PackedAgent) -> bool:
    """Whether `opinions` has anything to ask it."""
    return hasattr(agent, "policy") or hasattr(agent, "action_values")


def opinions(agent: PackedAgent, positions: Sequence[Position]) -> dict[Position, Opinion]:
    """What `agent` thinks of each of the unfinished `positions`.

    An estimate is always of the round's result, from -1 to 1. A search values counters instead in
    a match's earlier rounds, and once a player has a majority.
    """
    game, figures = agent.game, {}
    if positions and hasattr(agent, "policy"):
        figures["policy"] = agent.policy(game.to_states(positions))
    in_one_round: Any = make_agent(agent, game.single_round())
    has_values = hasattr(in_one_round, "action_values") and getattr(agent, "values_moves", True)
    if positions and has_values:
        states = game.to_states(replace(position, round=1) for position in positions)
        figures["estimate"] = in_one_round.action_values(states)
        for values, position in zip(figures["estimate"], positions, strict=True):
            if 2 * (most := max(position.captured)) > game.counters:
                values[:] = 1 if position.captured[position.player] == most else -1
    return {
        position: {key: values[row].tolist() for key, values in figures.items()}
        for row, position in enumerate(positions)
    }


def picks(agent: PackedAgent, positions: Sequence[Position]) -> list[int]:
    """The move of `agent` in each of the unfinished `positions`: its likeliest, if it samples."""
    states = agent.game.to_states(positions)
    if positions and isinstance(agent, SamplingAgent):
        return list(map(int, agent.policy(states).argmax(axis=1)))
    return list(map(int, agent.choose(states, np.random.default_rng(0))))
