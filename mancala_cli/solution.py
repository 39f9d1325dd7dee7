"""What `mancala solve` prints: the values of a round, and the results of the match."""

from mancala_cli import tables
from mancala_env import Game, Position, SolverLimitError, solve, solve_match
from mancala_env.records.review import best_line
from mancala_env.render.text import name_move

_RESULTS = {1: "Wins", 0: "Draws", -1: "Loses"}


def show_solution(game: Game, position: Position, max_nodes: int) -> None:
    """Print the board, each move's value, the best line and, for a match, each move's result."""
    margins, line = solve(game, position, max_nodes=max_nodes), best_line(game, position, max_nodes)
    tables.show_board(game, position)
    tables.say("")
    if game.has_rounds:
        tables.say(f"Round {position.round} alone, if both take all the counters they can:", "")
    tables.show_margins(position, margins)
    moves = " ".join(name_move(trace.before, trace.action) for trace in line)
    first, second = line[-1].round_counts or (0, 0)
    tables.say(
        "",
        f"Best line: {moves}",
        f"It ends the round with player 0 on {first} and player 1 on {second}.",
    )
    if game.has_rounds:
        _show_match(game, position, max_nodes)


def _show_match(game: Game, position: Position, max_nodes: int) -> None:
    try:
        results = solve_match(game, position, max_nodes=max_nodes)
    except SolverLimitError as error:
        tables.note(f"The match is not solved. {error}")
        return
    options = ", ".join(f"{name}={value}" for name, value in game.options.items())
    best = max(results.values())
    verdict = f"player {position.player ^ (best < 0)} wins" if best else "a draw"
    tables.say("", f"The whole match ({options}), with perfect play: {verdict}.")
    for result, verb in _RESULTS.items():
        if moves := [name_move(position, a) for a, found in results.items() if found == result]:
            tables.say(f"{verb} the match for player {position.player}: {' '.join(moves)}")
