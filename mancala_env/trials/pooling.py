"""Finding results, and pooling the seeds that belong together."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from mancala_env.advice import worded
from mancala_env.checks import brief
from mancala_env.errors import FileError, InvalidArgumentError
from mancala_env.files import PathLike, as_path
from mancala_env.trials.methods import Method
from mancala_env.trials.result import RESULT_FILE, Result, checked_name, read_result

Places = PathLike | Iterable[PathLike]

_ABSENT = "left out"


class Found(NamedTuple):
    """A result, where it lies, and the name of the row that it belongs to."""

    name: str
    path: Path
    result: Result


def find_results(places: Places | Mapping[str, Places]) -> tuple[list[Found], list[Path]]:
    """The results beneath some folders, and the folders of seeds that have none.

    A result goes under its folder's label, or else under its own name.
    """
    found: list[Found] = []
    unfinished: list[Path] = []
    for label, place in _labelled(places):
        if not os.path.exists(place):
            raise FileError(f"Cannot look for results in {place}: there is no such folder.")
        folders = list(_folders_beneath(place, set()))
        files = [each / RESULT_FILE for each in folders if os.path.lexists(each / RESULT_FILE)]
        if folders and not files:
            raise FileError(
                f"There is no {RESULT_FILE} beneath {place}. One is written when a trial "
                f"finishes{worded('', ', and for each seed of `mancala train --seeds`')}."
            )
        for path in files or [place]:
            result = read_result(path)
            found.append(Found(label or result.name, path, result))
        seeds = (each for each in folders if re.fullmatch(r"seed-\d+", each.name))
        unfinished += [each for each in seeds if each / RESULT_FILE not in files]
    if not found:
        raise InvalidArgumentError("There is nothing to compare. Name a folder of results.")
    return found, list(dict.fromkeys(unfinished))


def pooled(found: Sequence[Found], book: str, split: str) -> list[Method]:
    """A method for each name among the results of one game. A copy counts once."""
    if odd := _first_odd(found, lambda result: openings_of(result, book, split)):
        raise InvalidArgumentError(
            f"Cannot compare {found[0].path} with {odd.path}: they were graded on different "
            f"{book} books, or under different rules. Compare them apart, or run the older again."
        )
    names = dict.fromkeys(one.name for one in found)
    return [
        Method(name, _seeds([one for one in found if one.name == name]), book, split)
        for name in names
    ]


def openings_of(result: Result, book: str, split: str) -> tuple[object, ...] | None:
    """What two results must share to be compared, or None if `result` lacks that book."""
    if getattr(result.books, book) is None:
        return None
    marks = result.books.marks(book, split)
    return result.game.rules_version, marks.book_version, marks.book_digest, len(marks.marks)


def _labelled(places: Any, label: str | None = None) -> Iterator[tuple[str | None, Path]]:
    if isinstance(places, Mapping) and label is None:
        for name, own in places.items():
            if not (listed := list(_labelled(own, checked_name(name)))):
                raise InvalidArgumentError(f"The label {brief(name)} has no folders.")
            yield from listed
    elif isinstance(places, Iterable) and not isinstance(places, str | bytes):
        yield from ((label, as_path(place)) for place in places)
    else:
        yield label, as_path(places)


def _folders_beneath(place: Path, seen: set[Path]) -> Iterator[Path]:
    """`place`, if it is a folder, and those inside it. Links are followed, once."""
    if os.path.isdir(place) and place.resolve() not in seen:
        seen.add(place.resolve())
        yield place
        try:
            inside = sorted(place.iterdir())
        except OSError as error:
            raise FileError(f"Cannot look for results in {place}: {error.strerror}.") from error
        for path in inside:
            yield from _folders_beneath(path, seen)


def _seeds(found: Sequence[Found]) -> tuple[Result, ...]:
    first = found[0]
    if odd := _first_odd(found, lambda result: result.budget_in_words):
        budgets = (first.result.budget_in_words, odd.result.budget_in_words)
        _refuse(first, odd, "their budgets differ ({} and {})".format(*budgets))
    if odd := _first_odd(found, lambda result: result.settings):
        _refuse(first, odd, _config_difference(first.result.settings, odd.result.settings))
    by_seed: dict[int, Found] = {}
    for one in found:
        kept = by_seed.setdefault(one.result.seed, one)
        if kept.result.identity != one.result.identity:
            _refuse(kept, one, f"both are seed {one.result.seed}, but their results differ")
    return tuple(by_seed[seed].result for seed in sorted(by_seed))


def _first_odd(found: Sequence[Found], key: Callable[[Result], object]) -> Found | None:
    return next((one for one in found if key(one.result) != key(found[0].result)), None)


def _config_difference(first: dict[str, Any], second: dict[str, Any], at: str = "config") -> str:
    key = next(k for k in first | second if (k in first) != (k in second) or first[k] != second[k])
    if isinstance(first.get(key), dict) and isinstance(second.get(key), dict):
        return _config_difference(first[key], second[key], f"{at}.{key}")
    values = (brief(config[key]) if key in config else _ABSENT for config in (first, second))
    return f"their {at}.{key} differs ({' and '.join(values)})"


def _refuse(first: Found, second: Found, cause: str) -> NoReturn:
    raise InvalidArgumentError(
        f"Cannot pool {first.path} and {second.path} as {brief(first.name)}: {cause}. "
        "Leave one out, or give them different names or labels."
    )
