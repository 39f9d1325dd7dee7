"""Training targets from finished searches: every position whose moves were all scored gives one.

"Can the mover win more than k counters?" is a game of its own for each k, so each chance is backed
up by its own minimax. The network thus learns the position for every score at once. A plain
maximum is too gloomy, since either of two doubtful moves may work: `second_chance` is the share of
the second-best move's independent chance that is added.
"""

from typing import NamedTuple

import numpy as np

from mancala_env.agents.tree import POLICY_TEMPERATURE, UNSCORED, Forest, Settings, children_of
from mancala_env.arrays import Floats, Ints, Packed, PackedWord
from mancala_env.engine.board import total
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, gain, is_over, side
from mancala_env.engine.storage import FIELDS, load, store
from mancala_env.jit import compiled, inlined


class Samples(NamedTuple):
    """Positions [N, 8], the chances [N, counters] to learn for them, and the policies [N, A]."""

    states: Packed
    chances: Floats
    policy: Floats

    def rows(self, which: Ints | slice) -> "Samples":
        """Some of these samples."""
        return Samples(self.states[which], self.chances[which], self.policy[which])


@inlined
def _all_moves_scored(rules: Rules, forest: Forest, index: int) -> bool:
    for child in children_of(forest, index):
        if forest.nodes[child]["score"] == UNSCORED and not is_over(
            load(rules, forest.packed, child)
        ):
            return False
    return bool(forest.nodes[index]["children"] > 0)


@inlined
def _offer_move(
    state: State, after: State, later: Floats, stall_chance: float, best: Floats, second: Floats
) -> float:
    """Enter one move's chances in `best` and `second`. Returns the counters it should win.

    `later` holds the chances of the player who moves in `after`.
    """
    taken, left = gain(state, after), total(after.board)
    kept_in_stall = total(side(after, state.player))
    stall_chance = stall_chance if after.quiet else 0.0
    best[:taken] = 1
    share = float(taken)
    for k in range(left):
        # The sign follows who moves next: the opponent's failures are the mover's successes.
        chance = later[k] if after.player == state.player else 1 - later[left - 1 - k]
        chance += stall_chance * ((kept_in_stall > k) - chance)
        second[taken + k] = max(second[taken + k], min(best[taken + k], chance))
        best[taken + k] = max(best[taken + k], chance)
        share += chance
    return share


@inlined
def _softmax(shares: Floats, out: Floats) -> None:
    top, mass = -np.inf, 0.0
    for share in shares:
        top = max(top, share)
    for action, share in enumerate(shares):
        out[action] = np.exp((share - top) / POLICY_TEMPERATURE) if share > -np.inf else 0
        mass += out[action]
    for action in range(len(out)):
        out[action] /= mass


@compiled
def _collect(
    rules: Rules, forest: Forest, settings: Settings, second_chance: float, out: Samples
) -> int:
    used = 0
    second = np.empty(rules.counters(), np.float32)
    shares = np.empty(out.policy.shape[1], np.float32)
    for tree in forest.trees:
        for index in range(tree["end"] - 1, tree["root"] - 1, -1):  # Children before parents.
            if not _all_moves_scored(rules, forest, index):
                continue
            state, best = load(rules, forest.packed, index), out.chances[used]
            best[:] = second[:] = 0
            shares[:] = -np.inf
            for child in children_of(forest, index):
                node = forest.nodes[child]
                after, later = (
                    load(rules, forest.packed, child),
                    forest.chances[max(node["score"], 0)],
                )
                shares[node["action"]] = _offer_move(
                    state, after, later, settings.stall_chance, best, second
                )
            for k in range(total(state.board)):
                best[k] += second_chance * (1 - best[k]) * second[k]
            if index != tree["root"]:
                for k in range(total(state.board)):
                    forest.chances[forest.nodes[index]["score"], k] = best[k]
            _softmax(shares, out.policy[used])
            store(out.states, used, state)
            used += 1
    return used


def collect(rules: Rules, forest: Forest, settings: Settings, second_chance: float) -> Samples:
    """The targets of a search on the margin with `all_moves`. Overwrites `forest.chances`."""
    room = len(forest.chances) + len(forest.trees)
    out = Samples(
        np.empty((room, FIELDS), PackedWord),
        np.empty((room, rules.counters()), np.float32),
        np.empty((room, forest.policy.shape[1]), np.float32),
    )
    return out.rows(slice(_collect(rules, forest, settings, second_chance, out)))
