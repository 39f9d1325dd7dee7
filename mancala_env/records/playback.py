"""A game as the viewer's data. The page holds no rules, so all that it shows is worked out here."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from mancala_env.agents.base import PackedAgent
from mancala_env.drawing import text
from mancala_env.records.opinions import Opinion, opinions, picks
from mancala_env.records.review import Review, obstacle
from mancala_env.render import page
from mancala_env.render.steps import Step, move_steps, opening_steps
from mancala_env.rules.game import Game, unusual_settings
from mancala_env.rules.position import Position
from mancala_env.rules.trace import Trace, TracedLap
from mancala_env.support.checks import printable

Data = dict[str, Any]

PERSON = "person"
"""What a record calls somebody who played by hand. The viewer puts their row at the bottom,
and that of `perfect` at the top."""


def playback(
    game: Game,
    start: Position,
    traces: Sequence[Trace],
    names: Sequence[str],
    forfeit: bool = False,
    tried: int | None = None,
) -> Data:
    """A game without judgement.

    `turns` has an entry for each position, with its legal `choices` and the `move` made there.
    `opening` has the steps that lead to the first, and `rounds` who owns the holes in each round.
    After a `forfeit`, the illegal action that was `tried` may be known.
    """
    names = text.display_names(names)
    positions = [start, *(trace.after for trace in traces)]
    turns = [_turn(game, position, names) for position in positions]
    turns[0]["note"] = text.origin(game, start, names)
    for index, trace in enumerate(traces):
        turns[index]["move"] = _move(game, trace, names)
        if trace.opening:
            turns[index + 1]["note"] = text.opening_note(trace.after.round, names)
            turns[index + 1]["forced"] = _forced(trace.opening, trace.after, names)
    if forfeit:
        turns[-1] |= {
            "over": True,
            "forfeit": text.illegal_move(game, positions[-1], tried),
            "status": text.forfeiture(positions[-1], names),
        }
    opened = start == game.initial() and game.opening()
    if opened:
        turns[0]["forced"] = _forced(opened, start, names)
    return {
        "names": names,
        "near": int(names[1] == PERSON or (names[0] == "perfect" != names[1])),
        "options": ", ".join(unusual_settings(game)),
        "letters": text.LETTERS[: len(start.holes)],
        "stores": game.has_stores,
        "match": game.rules.rounds() > 1,
        "rules": game.summary,
        "rounds": {
            number: {"heading": text.heading(game, position), "first": position.holes_of(0)}
            for number, position in {p.round: p for p in positions}.items()
        },
        "opening": list(map(_step, opening_steps(game, start, opened, names))) if opened else [],
        "turns": turns,
    }


def reviewed_playback(
    game: Game,
    review: Review,
    names: Sequence[str],
    agent: PackedAgent | None = None,
    tried: int | None = None,
) -> Data:
    """A game with its exact values, and what `agent` thinks of each position."""
    traces = list(map(game.trace, review.positions, review.moves))
    data = playback(game, review.positions[0], traces, names, review.forfeit, tried)
    add_review(data, review)
    if agent:
        unfinished = [position for position in review.positions if any(position.holes)]
        thoughts, actions = opinions(agent, unfinished), picks(agent, unfinished)
        for turn, position, action in zip(data["turns"], unfinished, actions, strict=False):
            add_opinion(turn, agent.name, action, thoughts[position])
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
    data["review"] = {
        "deciding": review.deciding,
        "summary": review.summary(data["names"]),
        "obstacle": obstacle(review.game),
    }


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


def add_opinion(turn: Data, name: str, pick: int, opinion: Opinion) -> None:
    """Tell a turn what the agent of that `name` thinks there, and the move that it would `pick`."""
    turn["agent"] = {"name": printable(name), "pick": pick}
    for choice in turn["choices"]:
        for key, figures in opinion.items():
            if math.isfinite(figure := figures[choice["action"]]):
                choice[key] = round(figure, 3)


def _turn(game: Game, position: Position, names: Sequence[str]) -> Data:
    own, legal = position.holes_of(position.player), game.legal_actions(position)
    return {
        **_board(position),
        "player": position.player if legal else None,
        "over": not legal,
        "status": text.status(position, names),
        "choices": [{"action": action, "hole": own[action]} for action in legal],
        "barred": text.barred(game, position),
    }


def _move(game: Game, trace: Trace, names: Sequence[str]) -> Data:
    return {
        "action": trace.action,
        "outline": text.outline(trace),
        "events": text.events(trace, names),
        "steps": list(map(_step, move_steps(game, trace, names))),
    }


def _forced(laps: Sequence[TracedLap], after: Position, names: Sequence[str]) -> Data:
    """An opening, as the list of moves shows it."""
    starter, taken = text.starter(after.round), sum(lap.captured for lap in laps)
    extra = [f"Extra move for {names[starter]}, after capturing {taken}."]
    outline = f"the opening of round {after.round}" + f", captures {taken}" * bool(taken)
    return {"player": starter, "outline": outline, "events": extra * (after.player == starter)}


def _step(step: Step) -> Data:
    sowing = {
        "caption": step.caption,
        "mover": step.mover,
        "lifted": step.lifted,
        "path": step.path,
    }
    between_moves = {"title": step.title, "changing": step.changing} if step.title else {}
    return sowing | between_moves | _board(step.after)


def _board(position: Position) -> Data:
    return {"holes": position.holes, "captured": position.captured, "round": position.round}
