"""The result of a whole match, from the values of its rounds.

A player who takes as many counters as they can secures their share of each round, whatever the
other does. Following every share at least that large, round after round, gives a result that they
can force. If the results that the two can force agree, that is the value. So nothing is assumed:
if a larger share could do harm, the results would differ, and no answer is given.
"""

import functools
from collections.abc import Callable, Iterator

from mancala_env.engine.board import total
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, end_round, margin
from mancala_env.engine.storage import from_fields, to_packed
from mancala_env.rules.game import Game, GameLike, as_game
from mancala_env.rules.position import Position, position_fields
from mancala_env.solver.solve import MAX_NODES, node_limit, shared_solver, solve
from mancala_env.support.errors import SolverLimitError

RoundValue = Callable[[State], int]
"""The mover's final margin in a round, from its start."""


def solve_match(
    game: GameLike, position: Position, *, max_nodes: int = MAX_NODES
) -> dict[int, int]:
    """For each legal action, the mover's result of the whole game: +1, 0 or -1.

    In a game of one round this is the sign of `solve`. `max_nodes` limits the search of `position`,
    and that of each later round.
    """
    game = as_game(game)
    margins = solve(game, position, max_nodes=max_nodes)
    state = from_fields(game.rules, position_fields(position))
    value_of = round_values(game, max_nodes)
    results = {m: match_result(game.rules, state, m, value_of) for m in set(margins.values())}
    return {action: results[value] for action, value in margins.items()}


def round_values(game: Game, max_nodes: int = MAX_NODES) -> RoundValue:
    """Solves each start of a round when it is first asked for."""
    solver, limit = shared_solver(game), node_limit(max_nodes)
    return functools.cache(lambda start: int(solver.margins(to_packed([start]), limit).max()))


def match_result(rules: Rules, state: State, value: int, value_of: RoundValue) -> int:
    """The result for the mover of `state`, whose round is worth the margin `value` to them."""
    (end,) = match_ends(rules, state, value, value_of, (0, 1))
    for player in (0, 1):
        due = _result(end, player)
        # A loss needs no proof, which spares solving the rounds that only a generous winner allows.
        others = match_ends(rules, state, value, value_of, (player,)) if due >= 0 else ()
        if any(_result(other, player) < due for other in others):
            raise SolverLimitError(
                f"The values of its rounds do not settle this match of {rules.title}: player "
                f"{player} could do worse by getting more counters in a round."
            )
    return _result(end, state.player)


def match_ends(
    rules: Rules, state: State, value: int, value_of: RoundValue, keen: tuple[int, ...]
) -> Iterator[State]:
    """The ends that a match may come to, earliest first, if `keen` players take all they can.

    The round of `state` is worth the margin `value` to its mover.
    """
    values = {state: value}
    while values:
        following = set()
        for start, worth in values.items():
            secured = {start.player: worth, 1 - start.player: -worth}
            for share in range(total(start.board) + 1):
                ended = end_round(start, share)
                if all(margin(ended, player) >= secured[player] for player in keen):
                    if rules.has_next_round(ended):
                        following.add(rules.next_round(ended))
                    else:
                        yield ended
        values = {start: value_of(start) for start in following}


def _result(end: State, player: int) -> int:
    return (margin(end, player) > 0) - (margin(end, player) < 0)
