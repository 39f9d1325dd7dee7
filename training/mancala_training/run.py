"""A training run from start to finish."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch

from mancala_env.agents.checkpoint import LATEST, load_checkpoint
from mancala_env.agents.devices import pick_device
from mancala_env.agents.network import Network
from mancala_env.agents.registry import checkpoint_path
from mancala_env.errors import TrainingError
from mancala_training.config import Config, ConfigLike, load_config
from mancala_training.monitor import Metrics
from mancala_training.ranks import Ranks, start_ranks, torchrun_rank
from mancala_training.reporter import Callback, Reporter, reporting
from mancala_training.run_folder import RunFolder, differences, open_run_folder
from mancala_training.signals import postponed_signals
from mancala_training.snapshot import Snapshot
from mancala_training.trainer import Trainer

_Orders = tuple[Config, Network, Snapshot | None]


@dataclass(frozen=True)
class TrainingResult:
    """Where a run ended. It is also a path, so `make_agent(result, game)` loads its agent.

    Attributes:
        folder: The run folder.
        config: The resolved config.
        metrics: The lines of `metrics.jsonl`.
        finished: Whether the budget was spent, rather than the run being stopped.
    """

    folder: Path
    config: Config
    metrics: list[Metrics]
    finished: bool

    @property
    def checkpoint(self) -> Path:
        """The newest checkpoint."""
        return self.folder / LATEST

    def __fspath__(self) -> str:
        return str(self.folder)


def train(config: ConfigLike, callback: Callback | None = None) -> TrainingResult | None:
    """Train by self-play. Ctrl-C and SIGTERM save the run before they take effect.

    Args:
        config: A `Config`, or anything that `load_config` takes.
        callback: Called with each report's metrics, once that report is saved. If it returns
            False, the run saves and stops.

    Returns:
        The result. Under torchrun, ranks other than 0 get None.
    """
    config = load_config(config)
    pick_device(config.device)
    if torchrun_rank():
        with start_ranks(config.workers) as ranks:
            follow(ranks)
        return None

    # A new run reads its first network now, so that a bad `init` leaves no folder behind.
    network = None if config.resume else _first_network(config)
    with postponed_signals() as signals, open_run_folder(config) as folder:
        config, network, resumed = _orders(config, network, folder)
        with reporting(config, folder, resumed, callback) as reporter:
            with start_ranks(config.workers) as ranks, _threads(config.threads):
                shares = resumed.for_ranks(ranks.size) if resumed else [None] * ranks.size
                orders = ranks.scatter([(config, network, share) for share in shares])
                finished = _learn(orders, ranks, signals, reporter)
            if not finished:
                reporter.say("Stopped and saved. The same command with --resume goes on.")
    return TrainingResult(folder.path, config, reporter.metrics, finished)


def follow(ranks: Ranks) -> None:
    """Train as a rank other than 0, on the orders that rank 0 sends."""
    with postponed_signals() as signals:
        orders: _Orders = ranks.scatter(None)
        with _threads(orders[0].threads):
            _learn(orders, ranks, signals, None)


def _learn(orders: _Orders, ranks: Ranks, signals: list[int], reporter: Reporter | None) -> bool:
    """The loop that all ranks run in step. Returns whether the budget was spent."""
    config, network, resumed = orders
    trainer, times = Trainer(config, network, ranks, resumed), config.report.times
    if reporter:
        reporter.begin(trainer)
    stopping, reported_at = False, trainer.totals.seconds
    while trainer.progress < 1 and not stopping:
        reports_due = int(trainer.progress * times)
        stopping = trainer.iterate(bool(signals or (reporter and reporter.wants_to_stop)))
        overdue = trainer.totals.seconds - reported_at >= config.report.max_seconds
        if stopping or overdue or int(trainer.progress * times) > reports_due:
            snapshot, reported_at = trainer.snapshot(), trainer.totals.seconds
            if reporter:
                reporter.report(trainer, snapshot, last=stopping or trainer.progress >= 1)
            del snapshot
        if reporter:
            reporter.show_progress(trainer)
    return trainer.progress >= 1


def _orders(config: Config, network: Network | None, folder: RunFolder) -> _Orders:
    """The resolved config, the first network and the state to resume, with the config recorded."""
    recorded, resumed = folder.stored_config(), folder.load_state()
    # The state's own config decides, since people may have edited the file.
    stored = resumed.config if resumed else recorded
    if stored and (changes := differences(config, stored)):
        raise TrainingError(
            f"The run in {folder.path} has another config: {'; '.join(changes)}. Change that back "
            f"to resume it, as in: mancala train {folder.path} --resume"
        )
    if recorded and _keeps_its_budget(config, recorded):
        config = config.updated({"minutes": recorded.minutes, "steps": recorded.steps})
    if resumed:
        config = config.updated({"init": resumed.config.init, "network": resumed.config.network})
        network = _first_network(config.updated({"init": None}))
    elif network is None:
        network = _first_network(config)
    config = config.updated({"network": network.shape})
    if not resumed or resumed.totals.share_of_budget(config) < 1:
        folder.write_config(config)
    return config, network, resumed


def _keeps_its_budget(config: Config, recorded: Config) -> bool:
    """Whether `config` has only the default budget, which must not cut a longer run short."""
    default = Config(game=config.game).minutes
    return config.minutes == default and (recorded.minutes or math.inf) > (default or 0)


def _first_network(config: Config) -> Network:
    game = config.rules()
    if config.init:
        return load_checkpoint(checkpoint_path(config.init, game), game).network
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        return Network(game.num_actions, **config.network.model_dump())


@contextlib.contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
