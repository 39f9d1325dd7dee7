"""Which moves can be made. Masks, searches, previews and the solver all ask here."""

from mancala_env.engine.board import Board, at_least, count, first_holes, is_empty, lift
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, holes_owned, seen_by
from mancala_env.jit import inlined


@inlined
def _filled_holes(state: State) -> Board:
    """A board with a counter at each action whose hole is the mover's and is not empty."""
    filled = at_least(seen_by(state, state.player), 1)
    own = first_holes(filled.width, holes_owned(state, state.player))
    return Board(filled.low & own.low, filled.high & own.high, filled.width)


@inlined
def legal_actions(rules: Rules, state: State) -> Board:
    """A board with a counter at each legal action."""
    legal = _filled_holes(state)
    for action in range(rules.actions()):  # The compiler drops this for a game that allows all.
        if not rules.allows(state, action):
            legal = lift(legal, action)[0]
    return legal


@inlined
def is_legal(rules: Rules, state: State, action: int) -> bool:
    """Whether `action`, any integer, is one of the `legal_actions`."""
    in_range = (action >= 0) & (action < rules.actions())
    action *= in_range
    return in_range & (count(_filled_holes(state), action) > 0) & bool(rules.allows(state, action))


@inlined
def has_move(rules: Rules, state: State) -> bool:
    """Whether the mover of `state` has a hole with counters that `rules` allows."""
    return not is_empty(legal_actions(rules, state))
