"""Which runs are seeds of one method, and what that method is called."""

import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

from mancala_env.rules.task import standard_tasks
from mancala_env.support.advice import worded
from mancala_env.support.checks import brief
from mancala_env.support.errors import InvalidArgumentError
from mancala_env.support.settings import differing, in_words
from mancala_env.trials.methods import Method
from mancala_env.trials.result import Board
from mancala_env.trials.runs import Run

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

# Each of these brings other keys and defaults with it, so it is the first to be named.
_LEADING = ("algorithm", "network.module", "network.input")
_NAMED_IN_FULL = 3


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """`items` under their keys, in their order."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_board(runs: Iterable[Run]) -> list[list[Run]]:
    """The runs of each game, and of each of its boards. The standard tasks come first."""
    boards = grouped(runs, lambda run: run.entry.game.key)
    order = dict.fromkeys(
        [*(Board.of(task.game).key for task in standard_tasks()), *sorted(boards)]
    )
    return [boards[key] for key in order if key in boards]


def by_settings(runs: Iterable[Run]) -> dict[str, list[Run]]:
    """The runs of one name or label, set apart by enough of the settings in which they differ."""
    lines = {}
    for name, own in grouped(runs, lambda run: run.name).items():
        variants = grouped(
            own, lambda run: run.label or json.dumps(run.entry.settings, sort_keys=True)
        )
        settings = [group[0].entry.settings for group in variants.values()]
        keys = _enough_to_tell(settings)
        for each, group in zip(settings, variants.values(), strict=True):
            lines[", ".join([name, *as_typed(each, keys)])] = group
    return lines


def as_typed(settings: Mapping[str, Any], keys: Iterable[str]) -> list[str]:
    """Some `keys` of `settings`, as `--set` takes them."""
    values = {key: settings[key] for key in keys if key in settings}
    return [
        f"{k}={v if isinstance(v, str) else json.dumps(v).removesuffix('.0')}"
        for k, v in values.items()
    ]


def pooled(runs: Sequence[Run], book: str, split: str) -> list[Method]:
    """The methods among the runs of one board. A copy of a seed counts once.

    Runs that the user has named must be alike. The others are set apart, by their settings or
    else by their folders.
    """
    groups = grouped((run for run in runs if not run.is_unnamed), lambda run: run.name)
    for name, own in by_settings(run for run in runs if run.is_unnamed).items():
        finished = [run for run in own if run.is_finished]
        distinct = {(run.entry.seed, run.marks(book, split)[1].marks) for run in finished}
        clash = name in groups or len(distinct) > len({seed for seed, _ in distinct})
        groups |= grouped(own, _place) if clash else {name: own}
    return [_method(name, own, book, split) for name, own in groups.items()]


def _method(name: str, runs: Sequence[Run], book: str, split: str) -> Method:
    finished, by_seed = [run for run in runs if run.is_finished], dict[int, Run]()
    for run in finished:
        first, kept = finished[0], by_seed.setdefault(run.entry.seed, run)
        if len(budgets := dict.fromkeys(each.result.budget_in_words for each in (first, run))) > 1:
            _refuse(first, run, f"their budgets differ ({' and '.join(budgets)})")
        settings = first.entry.settings, run.entry.settings
        if not run.label and (keys := differing(*settings)):
            label = worded('compare({"label": folders})', "compare LABEL=FOLDER")
            cause = f"their configs differ ({in_words(keys, *settings)[0]})"
            _refuse(first, run, cause, f" To pool them all the same, use {label}.")
        if kept.marks(book, split)[1].marks != run.marks(book, split)[1].marks:
            _refuse(kept, run, f"both are seed {run.entry.seed}, but their results differ")
    missing = {run.entry.seed for run in runs} - by_seed.keys()
    return Method(name, tuple(by_seed[s] for s in sorted(by_seed)), sorted(missing), book, split)


def _place(run: Run) -> str:
    return str(run.path.parent if run.path.name == f"seed-{run.entry.seed}" else run.path)


def _enough_to_tell(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys that differ or, of many, each that tells more apart than those before it."""

    def told_apart(by: list[str]) -> int:
        return len({tuple(as_typed(each, by)) for each in settings})

    keys = sorted(differing(*settings), key=lambda key: key not in _LEADING)
    if len(keys) <= _NAMED_IN_FULL:
        return keys
    return [key for n, key in enumerate(keys) if told_apart(keys[: n + 1]) > told_apart(keys[:n])]


def _refuse(first: Run, second: Run, cause: str, more: str = "") -> NoReturn:
    raise InvalidArgumentError(
        f"Cannot pool {first.path} and {second.path} as {brief(first.name)}: {cause}. "
        f"Leave one out, or give them different names or labels.{more}"
    )
