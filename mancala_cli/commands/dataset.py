"""`mancala dataset`."""

from typing import Annotated

from typer import Option

from mancala_cli.options import GameName, GameOptions, Seed, game_with


def dataset(
    game: GameName,
    size: Annotated[int, Option(metavar="N", help="How many positions.")],
    out: Annotated[str, Option(metavar="FILE.npz", help="The file to write.")],
    settings: GameOptions = None,
    seed: Seed = 0,
) -> None:
    """Write solved positions for supervised learning, none of them in a suite or a book."""
    import mancala_env as me
    from mancala_cli import output
    from mancala_env.support.files import FileKind, no_empty_folders, prepare_file

    with no_empty_folders(out):
        rules, path = game_with(game, settings), prepare_file(out, FileKind.NPZ)
        me.make_dataset(rules, size, seed).save(path)
    scope = " in the round, not the match" if rules.has_rounds else ""
    output.note(f"Wrote {path}: {size:,} positions, with each move's margin{scope}.")
