"""A game as the viewer's data. The page holds no rules, so all that it shows is worked out here."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mancala_env.agents.adapters import SamplingAgent
from mancala_env.agents.base import PackedAgent
from mancala_env.checks import printable
from mancala_env.records.review import Review
from mancala_env.render import page, text
from mancala_env.render.steps import Step, move_steps, opening_steps
from mancala_env.rules.game import Game
from mancala_env.rules.position import Position
from mancala_env.rules.trace import Trace

Data = dict[str, Any]


def playback(
    game: Game,
    start: Position,
    traces: Sequence[Trace],
    names: Sequence[str],
    forfeit: bool = False,
) -> Data:
    """A game without judgement.

    `turns` has an entry for each position, with its legal `choices` and the `move` made there.
    `opening` has the steps that lead to the first, and `rounds` who owns the holes in each round.
    """
    names = [printable(name) for name in names]
    positions = [start, *(trace.after for trace in traces)]
    turns = [_turn(game, position, names) for position in positions]
    for turn, trace in zip(turns, traces, strict=False):
        turn["move"] = _move(game, trace, names)
    if forfeit:
        turns[-1] |= {
            "player": None,
            "choices": [],
            "status": text.forfeiture(positions[-1], names),
        }
    opened = start == game.initial() and game.opening()
    return {
        "names": names,
        "letters": text.LETTERS[: len(start.holes)],
        "stores": game.has_stores,
        "match": game.has_rounds,
        "rules": game.summary,
        "rounds": {
            number: {"heading": text.heading(game, position), "first": position.holes_of(0)}
            for number, position in {p.round: p for p in positions}.items()
        },
        "opening": list(map(_step, opening_steps(game, start, opened))) if opened else [],
        "turns": turns,
    }


def reviewed_playback(
    game: Game, review: Review, names: Sequence[str], agent: PackedAgent | None = None
) -> Data:
    """A game with its exact values, and what `agent` thinks of each position."""
    traces = list(map(game.trace, review.positions, review.moves))
    data = playback(game, review.positions[0], traces, names, review.forfeit)
    add_review(data, review)
    if agent:
        _add_opinions(data, agent, review.positions)
    return data


def replay_page(data: Data) -> str:
    """A playback as a page that needs no other file."""
    title = " against ".join(data["names"])
    return page.document(title, page.viewer({"games": [data]}, "alone"))


def add_review(data: Data, review: Review) -> None:
    """Give every turn of a playback its exact values, and mark the mistakes.

    A turn's `value` is player 0's final margin.
    """
    for index, (turn, position) in enumerate(zip(data["turns"], review.positions, strict=True)):
        add_margins(turn, margins := review.margins.get(index))
        if margins:
            turn["value"] = max(margins.values()) * (-1 if position.player else 1)
        elif not any(position.holes):
            turn["value"] = position.captured[0] - position.captured[1]
        if "move" in turn and review.cost(index):
            turn["move"]["mistake"] = {
                "cost": review.cost(index),
                "turning": review.changes_result(index),
                "verdict": review.verdict(index),
            }
    data["review"] = {"deciding": review.deciding, "summary": review.summary(data["names"])}


def add_margins(turn: Data, margins: Mapping[int, int] | None) -> None:
    """Give a turn's choices their exact values. None says that the solver gave up."""
    turn["solved"] = margins is not None
    if margins:
        for choice in turn["choices"]:
            choice["margin"] = margins[choice["action"]]


def add_previews(turn: Data, game: Game, position: Position) -> None:
    """Tell each of a turn's choices where it would end."""
    for choice in turn["choices"]:
        trace = game.trace(position, choice["action"])
        again = ", moves again" if trace.extra_move else ""
        choice["preview"] = {
            "landing": trace.laps[-1].landing,
            "words": text.outline(trace) + again,
        }


def _add_opinions(data: Data, agent: PackedAgent, positions: Sequence[Position]) -> None:
    """Add the move that `agent` picks in every turn, and its policy and values if it has them."""
    data["agent"] = printable(agent.name)
    open_turns = [turn for turn in data["turns"] if turn["choices"]]
    if not open_turns:
        return
    states = agent.game.to_states(positions[: len(open_turns)])
    figures = {
        key: getattr(agent, method)(states)
        for key, method in (("policy", "policy"), ("estimate", "action_values"))
        if hasattr(agent, method)
    }
    if isinstance(agent, SamplingAgent):
        picks = figures["policy"].argmax(axis=1)
    else:
        picks = agent.choose(states, np.random.default_rng(0))
    for row, turn in enumerate(open_turns):
        turn["pick"] = int(picks[row])
        for choice in turn["choices"]:
            for key, values in figures.items():
                if np.isfinite(value := values[row, choice["action"]]):
                    choice[key] = round(float(value), 3)


def _turn(game: Game, position: Position, names: Sequence[str]) -> Data:
    own, legal = position.holes_of(position.player), game.legal_actions(position)
    return {
        **_board(position),
        "player": position.player if legal else None,
        "status": text.status(position, names),
        "choices": [{"action": action, "hole": own[action]} for action in legal],
    }


def _move(game: Game, trace: Trace, names: Sequence[str]) -> Data:
    return {
        "action": trace.action,
        "outline": text.outline(trace),
        "events": text.events(trace, names),
        "steps": list(map(_step, move_steps(game, trace, names))),
    }


def _step(step: Step) -> Data:
    sowing = {
        "caption": step.caption,
        "mover": step.mover,
        "lifted": step.lifted,
        "path": step.path,
    }
    return sowing | _board(step.after)


def _board(position: Position) -> Data:
    return {"holes": position.holes, "captured": position.captured, "round": position.round}
