"""Exact values."""

from typing import Annotated

from typer import Option

from mancala_cli.commands.options import (
    GameName,
    GameOptions,
    Seed,
)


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
    from mancala_cli import parsing
    from mancala_cli.solution import show_solution
    from mancala_env.solver.solve import MAX_NODES

    rules, limit = parsing.game(game, settings), MAX_NODES if max_nodes is None else max_nodes
    start = rules.initial() if position is None else me.Position.from_text(position, rules)
    show_solution(rules, start, limit)


def dataset(
    game: GameName,
    size: Annotated[int, Option(metavar="N", help="How many positions.")],
    out: Annotated[str, Option(metavar="FILE.npz", help="The file to write.")],
    settings: GameOptions = None,
    seed: Seed = 0,
) -> None:
    """Write solved positions for supervised learning, none of them in a suite or a book."""
    import mancala_env as me
    from mancala_cli import parsing, tables
    from mancala_env.files import FileKind, no_empty_folders, prepare_file

    with no_empty_folders(out):
        rules, path = parsing.game(game, settings), prepare_file(out, FileKind.NPZ)
        me.make_dataset(rules, size, seed).save(path)
    scope = " in the round, not the match" if rules.has_rounds else ""
    tables.note(f"Wrote {path}: {size:,} positions, with each move's margin{scope}.")
