"""What `mancala train` prints at its end. All of it is on validation, so it is safe to tune by."""

import shlex

import mancala_env as me
from mancala_cli import tables
from mancala_env.evaluation.grade import grade_on, grades_layout
from mancala_env.networks.design import name_of
from mancala_env.rules.game import round_settings
from mancala_env.trials.trial import summary
from mancala_training import Config, TrainingResult
from mancala_training.config import importable_name
from mancala_training.monitor import monitored_books
from mancala_training.seeds import parse_seeds, train_seeds

_OPPONENTS = ("random", "greedy", "alphabeta:depth=6")


def show_result(result: TrainingResult) -> None:
    """Print the run's grades and some matches, and the command that grades it on test."""
    config, books = result.config, monitored_books(result.config)
    game, module = config.rules(), config.network.module
    # No search keeps this short: a match can run to thousands of moves.
    name = f"{result.folder}:simulations=0" + (f",network={name_of(module)}" if module else "")
    agent = me.make_agent(result, game, simulations=0, network=module)
    tables.say(f"Checkpoint: {result.checkpoint}", "")
    for book in books:
        tables.show_layout([*grades_layout([grade_on(book, agent)]), ""])
    tables.show_layout(me.evaluate(agent, game, _OPPONENTS, config.report.games).layout())
    if books:
        command = ["mancala", "grade", name, "--game", importable_name(game)]
        command += [word for setting in round_settings(game) for word in ("--set", setting)]
        command += ["--book", books[0].name]
        tables.say("", "When you have finished tuning, grade it on test:", shlex.join(command))


def show_seeds(
    config: Config, seeds: str, jobs: int, name: str | None, simulations: int | None
) -> None:
    """Train the seeds, and print each one's grades and the command that compares them."""
    for result in train_seeds(config, parse_seeds(seeds), jobs, name, simulations):
        tables.say(f"{result.name}, seed {result.seed}: {summary(result)}")
    tables.say("", f"For the table: mancala compare {shlex.quote(str(config.out))}")
