"""`mancala solve`."""

from typing import Annotated

from typer import Option

from mancala_cli.options import GameName, GameOptions, game_with


def solve(
    game: GameName,
    position: Annotated[
        str | None,
        Option(metavar="TEXT", help="'holes / 2 captured / player'. By default the start."),
    ] = None,
    settings: GameOptions = None,
    max_nodes: Annotated[
        int | None, Option(metavar="N", help="Give up after searching this many positions.")
    ] = None,
) -> None:
    """Print the exact value of each move, the best line, and who wins a whole match."""
    import mancala_env as me
    from mancala_cli import output
    from mancala_env.drawing.text import name_move
    from mancala_env.records.review import best_line
    from mancala_env.solver.solve import MAX_NODES

    rules, limit = game_with(game, settings), MAX_NODES if max_nodes is None else max_nodes
    start = rules.initial() if position is None else me.Position.from_text(position, rules)
    margins, line = me.solve(rules, start, max_nodes=limit), best_line(rules, start, limit)
    output.show_board(rules, start)
    output.say("")
    if rules.has_rounds:
        output.say(f"Round {start.round} alone, if both take all the counters they can:", "")
    output.show_margins(start, margins)
    moves = " ".join(name_move(trace.before, trace.action) for trace in line)
    first, second = line[-1].round_counts or (0, 0)
    ending = f"It ends the round with player 0 on {first} and player 1 on {second}."
    output.say("", f"Best line: {moves}", ending)
    if not rules.has_rounds:
        return
    try:
        results = me.solve_match(rules, start, max_nodes=limit)
    except me.SolverLimitError as error:
        output.note(f"The match is not solved. {error}")
        return
    options = ", ".join(f"{name}={value}" for name, value in rules.options.items())
    best = max(results.values())
    verdict = f"player {start.player ^ (best < 0)} wins" if best else "a draw"
    output.say("", f"The whole match ({options}), with perfect play: {verdict}.")
    for result, verb in {1: "Wins", 0: "Draws", -1: "Loses"}.items():
        if named := [name_move(start, a) for a, found in results.items() if found == result]:
            output.say(f"{verb} the match for player {start.player}: {' '.join(named)}")
