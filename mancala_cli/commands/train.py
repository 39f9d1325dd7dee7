"""`mancala train`. All that it prints is of validation, so it is safe to tune by."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from mancala_cli.options import OwnGame, settings_of

if TYPE_CHECKING:
    from mancala_training import TrainingResult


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
        str | None, Option("--name", metavar="NAME", help="What compare calls the method.")
    ] = None,
    simulations: Annotated[
        int | None, Option(metavar="N", help="The search in grading. Default: 32.")
    ] = None,
    quiet: Annotated[bool, Option("--quiet", help="Print only the result.")] = False,
) -> None:
    """Train an agent by self-play, then grade it."""
    import mancala_training
    from mancala_cli import output
    from mancala_env import InvalidArgumentError
    from mancala_env.support.progress import silence
    from mancala_env.trials.trial import summary
    from mancala_training.seeds import parse_seeds, train_seeds

    flags = {"out": out, "minutes": minutes, "steps": steps, "seed": seed, "init": init}
    flags |= {"workers": workers, "device": device, "resume": resume or None, "game": game}
    flags |= {"transfer": transfer or None, "name": name, "report.simulations": simulations}
    changes = settings_of(settings) | {k: v for k, v in flags.items() if v is not None}
    if seeds is not None:
        if "seed" in changes:
            raise InvalidArgumentError("Give --seed or --seeds, not both.")
        config = mancala_training.load_config(source, changes)
        with silence(quiet):
            results = train_seeds(config, parse_seeds(seeds), 1 if jobs is None else jobs)
        output.say(*(f"{each.name}, seed {each.seed}: {summary(each)}" for each in results))
        output.say("", f"For the table: {output.as_typed(['mancala', 'compare', str(config.out)])}")
    elif jobs is not None:
        raise InvalidArgumentError("--jobs goes with --seeds, as in --seeds 0-4.")
    elif result := mancala_training.train(source, changes=changes, progress=not quiet):
        if not result.finished:
            raise typer.Exit(1)
        print(result)
        if "grade" in result.metrics[-1]:
            output.say("", f"When you have finished tuning: {_grading_on_test(result)}")


def _grading_on_test(result: "TrainingResult") -> str:
    from mancala_cli import output
    from mancala_env.agents.base import SIMULATIONS
    from mancala_env.networks.design import name_of
    from mancala_env.rules.game import round_settings
    from mancala_training.config import importable_name

    game, module = result.config.load_game(), result.config.network.module
    simulations = result.config.report.simulations
    options = [f"simulations={simulations}"] * (simulations != SIMULATIONS)
    options += [f"network={name_of(module)}"] if module else []
    words = ["mancala", "grade", f"{result.folder}:{','.join(options)}".rstrip(":")]
    if importable_name(game) != game.name:
        words += ["--game", importable_name(game)]
        words += [word for setting in round_settings(game) for word in ("--set", setting)]
    return output.as_typed([*words, "--split", "test"])
