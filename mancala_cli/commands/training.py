"""Training agents, and drawing their runs."""

from typing import Annotated

import typer
from typer import Argument, Option

OwnGame = Annotated[
    str | None,
    Option("--game", metavar="py:MODULE.CLASS", help="The game of a run, if it is your own."),
]


def train(
    source: Annotated[str, Argument(metavar="GAME|CONFIG.toml", help="A game, or a config file.")],
    game: OwnGame = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="The run folder. By default a new one in runs/.")
    ] = None,
    minutes: Annotated[float | None, Option(metavar="M", help="The budget in minutes.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="The budget in self-play moves.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds the weights and games.")] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A config key, such as network.width=256."),
    ] = None,
    init: Annotated[
        str | None, Option(metavar="CHECKPOINT", help="Start from these weights.")
    ] = None,
    transfer: Annotated[
        bool, Option("--transfer", help="Let --init be of another game of the same sizes.")
    ] = False,
    workers: Annotated[int | None, Option(metavar="N", help="Processes to train with.")] = None,
    device: Annotated[str | None, Option(metavar="NAME", help="auto, cpu, cuda or mps.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last save, if any.")] = False,
    seeds: Annotated[
        str | None,
        Option(metavar="0-4", help="Train each of these seeds under --out, and write its result."),
    ] = None,
    jobs: Annotated[int | None, Option(metavar="N", help="With --seeds: how many at once.")] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="With --seeds: the results' name.")
    ] = None,
    simulations: Annotated[
        int | None, Option(metavar="N", help="With --seeds: the search in grading. Default: 32.")
    ] = None,
    quiet: Annotated[bool, Option("--quiet", help="Print only the result.")] = False,
) -> None:
    """Train an agent by self-play, then evaluate it."""
    import mancala_training
    from mancala_cli import parsing
    from mancala_cli.train import show_result, show_seeds
    from mancala_env import InvalidArgumentError
    from mancala_env.progress import silence

    flags = {"out": out, "minutes": minutes, "steps": steps, "seed": seed, "init": init}
    flags |= {"workers": workers, "device": device, "resume": resume or None, "game": game}
    flags |= {"transfer": transfer or None}
    changes = parsing.settings(settings) | {k: v for k, v in flags.items() if v is not None}
    if seeds is not None:
        if "seed" in changes:
            raise InvalidArgumentError("Give --seed or --seeds, not both.")
        config = mancala_training.load_config(source, changes)
        with silence(quiet):
            show_seeds(config, seeds, 1 if jobs is None else jobs, name, simulations)
        return
    if (jobs, name, simulations) != (None, None, None):
        raise InvalidArgumentError(
            "--jobs, --name and --simulations go with --seeds, as in --seeds 0."
        )
    result = mancala_training.train(source, changes=changes, progress=not quiet)
    if result is None:
        return
    if not result.finished:
        raise typer.Exit(1)
    with silence(quiet):
        show_result(result)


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
    from mancala_cli.plot import plot_runs
    from mancala_env import load_game

    if game is not None:
        load_game(game)
    plot_runs(runs, out, x, y)
