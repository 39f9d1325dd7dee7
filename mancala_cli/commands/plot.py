"""`mancala plot`."""

from typing import Annotated

from typer import Argument, Option

from mancala_cli.options import OwnGame


def plot(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Folders of runs or trials.")],
    out: Annotated[str, Option(metavar="FILE", help="The picture: a .png, .pdf or .svg.")],
    x: Annotated[
        str,
        Option("--x", metavar="COST", help="seconds, env_steps, simulator_calls or network_evals."),
    ] = "seconds",
    y: Annotated[
        str | None, Option("--y", metavar="METRIC", help="Another metric, such as value_loss.")
    ] = None,
    game: OwnGame = None,
) -> None:
    """Draw the grade of runs against their cost. Runs that differ only in seed share a line."""
    import mancala_env as me
    from mancala_cli import output
    from mancala_env.render.figures import prepare_picture, save_figure
    from mancala_env.support.settings import differing
    from mancala_env.trials.pooling import as_typed, by_board, by_settings
    from mancala_env.trials.runs import find_runs

    if game is not None:
        me.load_game(game)
    figure, path = me.plot_runs(runs, x, y), prepare_picture(out)
    save_figure(figure, path)
    for own in by_board(find_runs(runs)):  # In words, what the labels leave out.
        output.say(str(own[0].entry.game))
        for label, line in by_settings(own).items():
            output.say(f"  {label}: {' '.join(str(run.path) for run in line)}")
            keys = differing(*(run.entry.settings for run in own if run.name == line[0].name))
            pairs = as_typed(line[0].entry.settings, keys)
            if more := [pair for pair in pairs if pair not in label.split(", ")]:
                output.say(f"    also {', '.join(more)}")
    output.note(f"Wrote {path}")
