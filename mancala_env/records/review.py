"""The solver's view of whole games: the best line, and what each move of a record cost."""

import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from mancala_env.agents.baselines import PerfectAgent
from mancala_env.drawing.text import name_move
from mancala_env.engine.storage import from_fields
from mancala_env.rules.game import Game, round_rules
from mancala_env.rules.position import Position, position_fields
from mancala_env.rules.trace import Trace
from mancala_env.solver.assumptions import why_unsolvable
from mancala_env.solver.match import match_result, round_values
from mancala_env.solver.solve import MAX_NODES, solve
from mancala_env.support.errors import SolverLimitError
from mancala_env.support.progress import progress_bar

QUICK_NODES = 3_000_000
"""A limit for when somebody is waiting: a few seconds at most."""

_RESULTS = {1: "a win", 0: "a draw", -1: "a loss"}


def best_line(game: Game, position: Position, max_nodes: int = MAX_NODES) -> list[Trace]:
    """Perfect play by both sides, from `position` to the end of its round."""
    perfect = PerfectAgent(game, seed=0, max_nodes=max_nodes)
    line = [game.trace(position, perfect.act(position))]
    while line[-1].round_counts is None:
        line.append(game.trace(line[-1].after, perfect.act(line[-1].after)))
    return line


def quick_margins(game: Game, position: Position) -> dict[int, int] | None:
    """What `solve` says, or None if it would be slow."""
    with contextlib.suppress(SolverLimitError):
        return solve(game, position, max_nodes=QUICK_NODES)
    return None


def obstacle(game: Game) -> str:
    """Why a position of `game` has no exact values, as it would follow "this position is"."""
    refused = why_unsolvable(round_rules(game))
    return "refused by the solver (check_game says why)" if refused else "too slow to solve"


def best_action(margins: Mapping[int, int]) -> int:
    """The first action with the highest margin."""
    return max(margins, key=margins.__getitem__)


@dataclass(frozen=True)
class Review:
    """The solver's verdict on a game. Moves are indexed from 0, and numbered from 1 in words.

    Attributes:
        game: The rules.
        positions: The start, then the position after each move.
        moves: The actions played.
        margins: What `solve` says, by the index of each position that it solved quickly.
        results: For each move judged, the whole game's result for its mover before and after it.
        forfeit: Whether the last position's mover lost by an illegal move.
    """

    game: Game
    positions: Sequence[Position]
    moves: Sequence[int]
    margins: Mapping[int, Mapping[int, int]]
    results: Mapping[int, tuple[int, int]]
    forfeit: bool

    @property
    def match(self) -> bool:
        """Whether the game has several rounds, so that margins and results differ in scope."""
        return self.game.rules.rounds() > 1

    def cost(self, index: int) -> int:
        """The mover's final counters that a move gave away; 0 if it was not judged."""
        best, played = self._worth(index)
        return (best - played) // 2

    def changes_result(self, index: int) -> bool:
        """Whether a move changed who wins the game, with perfect play from there."""
        return len(set(self.results.get(index, ()))) > 1

    def verdict(self, index: int) -> str:
        """What was wrong with a move that had a cost."""
        best, played = (f"{margin:+}" if margin else "0" for margin in self._worth(index))
        margin = (
            f"the margin of round {self.positions[index].round}" if self.match else "the margin"
        )
        return (
            f"Mistake, cost {self.cost(index)}: {margin} goes from {best} to {played}. "
            f"Best was {self._best(index)}."
        )

    @property
    def deciding(self) -> int | None:
        """The last move that changed the result, or the illegal one that ended the game."""
        if self.forfeit:
            return len(self.moves)
        return next(filter(self.changes_result, self._judged_ending()), None)

    def summary(self, names: Sequence[str], what: str = "") -> str:
        """Which move decided the game, or why none is named. `what` is what to call the game."""
        index, judged = self.deciding, self._judged_ending()
        goes_on = any(self.positions[-1].holes) and not self.forfeit
        what = what or ("the match" if self.match else "the game") + " so far" * goes_on
        if self.forfeit:
            loser, number = names[self.positions[-1].player], len(self.moves) + 1
            return f"Move {number} decided {what}: an illegal move by {loser} forfeited it."
        if index is not None:
            position, (before, after) = self.positions[index], self.results[index]
            return (
                f"Move {index + 1} decided {what}: {name_move(position, self.moves[index])} by "
                f"{names[position.player]} turned {_RESULTS[before]} into {_RESULTS[after]}. "
                f"Best was {self._best(index)}."
            )
        if not self.moves:
            return "No move has been made."
        if not judged:
            return f"No deciding move is known: the game is {obstacle(self.game)}."
        if len(judged) < len(self.moves):
            return (
                f"No move from {judged[-1] + 1} on changed the result. "
                "Earlier positions are too slow to solve."
            )
        result, mover = self.results[0][0], self.positions[0].player
        owed = f"a win for {names[mover if result > 0 else 1 - mover]}" if result else "a draw"
        return f"No move decided {what}: it was {owed} from the start, and stayed so."

    def _worth(self, index: int) -> tuple[int, int]:
        """The margins of the best move and of the one played."""
        margins = self.margins.get(index)
        return (max(margins.values()), margins[self.moves[index]]) if margins else (0, 0)

    def _best(self, index: int) -> str:
        return name_move(self.positions[index], best_action(self.margins[index]))

    def _judged_ending(self) -> list[int]:
        """The moves from the last backwards, as far as all are judged."""
        return list(itertools.takewhile(self.results.__contains__, range(len(self.moves))[::-1]))


def review_game(
    game: Game, positions: Sequence[Position], moves: Sequence[int], forfeit: bool = False
) -> Review:
    """Solve each round from its end backwards, as far as the solver is quick."""
    margins, results, given_up = {}, {}, set()
    result_of = _match_results(game)
    with progress_bar("Solving", len(positions)) as bar:
        for index in range(len(positions))[::-1]:
            bar.update()
            position = positions[index]
            if position.round in given_up or game.is_over(position):
                continue
            try:
                found = margins[index] = solve(game, position, max_nodes=QUICK_NODES)
                if index < len(moves):
                    best, played = max(found.values()), found[moves[index]]
                    results[index] = result_of(position, best), result_of(position, played)
            except SolverLimitError:
                given_up.add(position.round)
    return Review(game, positions, moves, margins, results, forfeit)


def _match_results(game: Game) -> Callable[[Position, int], int]:
    """The whole game's result for the mover, from their margin in the round."""
    value_of, known = round_values(game, QUICK_NODES), {}

    def result_of(position: Position, margin: int) -> int:
        key = (position.round, position.player, margin)
        if key not in known:
            state = from_fields(game.rules, position_fields(position))
            known[key] = match_result(game.rules, state, margin, value_of)
        return known[key]

    return result_of
