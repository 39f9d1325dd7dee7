"""A training run from start to finish."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from mancala_env.agents.registry import checkpoint_path
from mancala_env.networks.checkpoint import load_checkpoint
from mancala_env.networks.devices import torch_threads
from mancala_env.networks.weights import Tensors, as_stored
from mancala_env.search.guided import SEARCHES
from mancala_env.support.advice import argument, resuming, worded
from mancala_env.support.checks import brief, flag
from mancala_env.support.errors import InvalidArgumentError, TrainingError
from mancala_env.support.progress import say, silence
from mancala_training import migrations
from mancala_training.config import Config, merged
from mancala_training.footprint import check_memory, explaining_memory
from mancala_training.loading import ConfigLike, load_config
from mancala_training.ranks import Ranks, join_torchrun, start_workers
from mancala_training.reporter import Callback, Reporter
from mancala_training.result import TrainingResult
from mancala_training.run_folder import RunFolder, differences, open_run_folder
from mancala_training.sections import name_the_module
from mancala_training.self_play import can_be_dealt
from mancala_training.signals import postponed_signals
from mancala_training.snapshot import Snapshot
from mancala_training.trainer import Orders, Trainer, hardware_for
from mancala_training.vetting import vet


def train(
    config: ConfigLike,
    callback: Callback | None = None,
    *,
    changes: Mapping[str, Any] | None = None,
    progress: bool = True,
    **more: Any,
) -> TrainingResult | None:
    """Train by self-play. Ctrl-C and SIGTERM save the run before they take effect.

    Args:
        config: A `Config`, or anything that `load_config` takes.
        callback: Called with each report's metrics, once that report is saved. If it returns
            False, the run saves and stops.
        changes: As for `load_config`. Only rank 0 reads `config`, so other machines need no copy.
        progress: Print each report, and show a bar in a terminal or a notebook. False is quiet.
        **more: Changes as keywords, as in `train("french_wari", minutes=1, resume=True)`.

    Returns:
        The result. Under torchrun, ranks other than 0 get None.
    """
    if callback is not None and not callable(callback):
        raise InvalidArgumentError(f"callback must be a function or None, not {brief(callback)}.")
    with silence(not flag("progress", progress)):
        return run(functools.partial(load_config, config, changes, **more), callback)


def run(
    read_config: Callable[[], Config],
    callback: Callback | None = None,
    *,
    stands_alone: bool = False,
) -> TrainingResult | None:
    """`train`, with a config that only rank 0 reads. See `Reporter.finish` for `stands_alone`."""
    with join_torchrun() as ranks, contextlib.ExitStack() as stack:
        if ranks.rank:
            with ranks.keeping_in_touch():
                pass  # Rank 0 is reading the run.
            follow(ranks)
            return None

        with ranks.keeping_in_touch():
            asked = read_config()
            if ranks.size > 1 and asked.workers > 1:
                raise TrainingError(
                    f"torchrun starts the ranks itself. Leave out {argument('workers')}."
                )
            # A new run is checked before it has a folder.
            first = None if asked.resume else _prepare(asked, ranks)
            signals = stack.enter_context(postponed_signals())
            folder = stack.enter_context(open_run_folder(asked))
            orders = _orders(asked, first, folder, ranks)
            config, _, weights, resumed = orders
            reporter = stack.enter_context(Reporter(config, folder, resumed, callback))
            if asked.init and asked.init != config.init:
                say(f"The run goes on from its own weights, not from {asked.init}.")
            if resumed and not asked.out and (kept := differences(asked.to_dict(), config)):
                say(f"It keeps its own settings, not today's defaults: {'; '.join(kept)}.")
        if ranks.size == 1 and config.workers > 1:
            ranks = stack.enter_context(start_workers(config.workers))
        with explaining_memory(config, weights):
            shares = resumed.for_ranks(ranks.size) if resumed else [None] * ranks.size
            orders = ranks.scatter([orders._replace(resumed=share) for share in shares])
        if not (finished := _learn(orders, ranks, signals, reporter)):
            say(f"Stopped and saved. The same {resuming()} goes on.")
    if finished:  # Only now, so that Ctrl-C need not wait for it.
        with torch_threads(1):
            reporter.finish(stands_alone=stands_alone)
    return TrainingResult(folder.path, config, reporter.metrics, finished)


def follow(ranks: Ranks) -> None:
    """Train as a rank other than 0, on the orders that rank 0 sends."""
    with postponed_signals() as signals:
        _learn(ranks.scatter(None), ranks, signals, None)


def _learn(orders: Orders, ranks: Ranks, signals: list[int], reporter: Reporter | None) -> bool:
    """The loop that all ranks run in step. Returns whether the budget was spent."""
    config = orders.config
    with torch_threads(config.threads), explaining_memory(config, orders.weights):
        with ranks.keeping_in_touch():
            trainer, times = Trainer(orders, ranks), config.report.times
            if reporter:
                say(" ".join([f"It computes {trainer.hardware}.", *trainer.notes]))
                if orders.resumed:
                    reporter.mend(trainer, orders.resumed)
        stopping, reported_at = False, trainer.totals.seconds
        while trainer.progress < 1 and not stopping:
            reports_due = int(trainer.progress * times)
            stopping = trainer.iterate(bool(signals or (reporter and reporter.wants_to_stop)))
            overdue = trainer.totals.seconds - reported_at >= config.report.max_seconds
            if stopping or overdue or int(trainer.progress * times) > reports_due:
                snapshot, reported_at = trainer.snapshot(), trainer.totals.seconds
                with ranks.keeping_in_touch():
                    if reporter:
                        reporter.report(trainer, snapshot, last=stopping or trainer.progress >= 1)
                del snapshot
            if reporter:
                reporter.show_progress(trainer)
    return trainer.progress >= 1


def _orders(asked: Config, first: Orders | None, folder: RunFolder, ranks: Ranks) -> Orders:
    """The resolved config, the first weights and the state to resume, with the config recorded."""
    recorded, resumed = folder.recorded_config(), folder.load_state()
    config = asked
    # The state's own config decides what must stay, since people may have edited the file.
    if stored := resumed.config if resumed else recorded:
        given = merged(recorded.given() if recorded else {}, asked.given())
        if changes := differences(given, stored):
            path = str(folder.path)
            way = worded(f"train({path!r}, resume=True)", f"mancala train {path} --resume")
            raise TrainingError(
                f"The run in {path} has another config: {'; '.join(changes)}. Change that "
                f"back to resume it, as in: {way}"
            )
        config = stored.updated(given)
    orders = first or _prepare(config, ranks, resumed, folder.checkpoints())
    if not resumed or resumed.totals.share_of_budget(config) < 1:
        if resumed:
            folder.retire_result(resumed)
        folder.write_config(orders.config, asked)
    elif not recorded:
        folder.write_config(resumed.config, asked)
    return orders


def _prepare(
    config: Config, ranks: Ranks, resumed: Snapshot | None = None, checkpoints: Sequence[Path] = ()
) -> Orders:
    """Make the first weights, once this machine is known to have what the run needs."""
    game, given = config.load_game(), None
    if resumed:
        shape = resumed.config.network.model_dump(exclude={"module"})
        config = config.updated({"init": resumed.config.init, "network": shape})
    elif config.init:
        config, given = _from_checkpoint(config, config.init)
    elif config.transfer:
        raise TrainingError(
            f"transfer needs a checkpoint to start from. Name one with {argument('init')}."
        )
    if "dealt" not in config.self_play.model_fields_set and not can_be_dealt(game):
        config = config.updated({"self_play.dealt": 0.0})
    settings = config.self_play.model_dump(include=set(SEARCHES[config.algorithm].settings))
    design = replace(config.network.design(config.algorithm), settings=settings)
    hardware = hardware_for(config, design, ranks)
    workers = config.workers if ranks.size == 1 else 1
    if not design.module:
        with torch.device("meta"):  # The built-in network can be weighed before it is made.
            weighed = design.build(game).state_dict()
        check_memory(config, hardware.device, weighed, workers)
    with torch_threads(config.threads), explaining_memory(config, None):
        network = design.load(game, given) if given else design.build(game, config.seed)
        weights = as_stored(network.state_dict())
        check_memory(config, hardware.device, weights, workers)
        if resumed and resumed.flat:
            resumed.learner = migrations.named(resumed.flat, network, checkpoints)
        orders = Orders(config, design, weights, resumed)
        if design.module:
            vet(orders, hardware)
    return orders


def _from_checkpoint(config: Config, init: str) -> tuple[Config, Tensors]:
    """The weights that `init` names, and `config` with their network's shape and input.

    The arguments that a user gives for their own class win over those in the checkpoint.
    """
    game, asked = config.load_game(), config.network
    kind = asked.design(config.algorithm).kind if asked.module else None
    path = checkpoint_path(init, game, transfer := bool(config.transfer))
    checkpoint = load_checkpoint(path, game, kind, name_the_module(), transfer=transfer)
    design = checkpoint.design
    given_input = asked.input if "input" in asked.model_fields_set else design.input
    if (design.algorithm, design.input) != (config.algorithm, given_input):
        raise TrainingError(
            f"The network of {init} is for algorithm={design.algorithm} with "
            f"network.input={design.input}. Set those, or leave out {argument('init')}."
        )
    shape: dict[str, Any] = design.arguments
    if design.module:
        shape = {"arguments": design.arguments | asked.arguments}
    config = config.updated({"network": shape | {"input": design.input}})
    return config, checkpoint.network.state_dict()
