"""From the options that a user gives to a game's `Rules`."""

import functools
import typing
from collections.abc import Mapping
from typing import Any

import numpy as np

from mancala_env.checks import brief, one_of, unknown_name, whole_number
from mancala_env.engine.rules import USUAL_WIDTH, Option, Rules
from mancala_env.errors import InvalidArgumentError
from mancala_env.jit import inlined

BOARD_OPTIONS = ("holes_per_row", "counters_per_hole")

_hints = functools.cache(functools.partial(typing.get_type_hints, include_extras=True))


def options_of(kind: Any) -> dict[str, Option]:
    """The options of a game's class, by name."""
    return {name: _hints(kind)[name].__metadata__[0] for name in kind._fields}


def check_options(kind: type[Rules], given: Mapping[str, Any]) -> dict[str, Any]:
    """A value for every option, in its usual spelling."""
    options = options_of(kind)
    for name in given.keys() - options.keys():
        raise InvalidArgumentError(unknown_name(f"{kind.name} option", name, options))
    return {name: _checked(name, o, given.get(name, o.default)) for name, o in options.items()}


def make_rules(kind: type[Rules], checked: Mapping[str, Any]) -> Rules:
    """The rules under the options that `check_options` returned."""
    fields = [
        checked[name] if isinstance(option.values, range) else option.values.index(checked[name])
        for name, option in options_of(kind).items()
    ]
    usual = checked.get("holes_per_row") == USUAL_WIDTH
    return _usual_rules(kind, *fields) if usual else kind(*fields)


def _checked(name: str, option: Option, value: object) -> Any:
    if isinstance(option.values, range):
        return whole_number(name, value, option.values[0], option.values[-1])
    if isinstance(option.default, str):
        return one_of(name, value, map(str, option.values))
    if not isinstance(value, bool | np.bool_):
        raise InvalidArgumentError(f"{name} must be true or false, not {brief(value)}.")
    return bool(value)


def _usual_rules(kind: Any, *fields: int) -> Rules:
    return _usual(kind)(*fields)


@functools.cache
def _usual(kind: Any) -> type[Rules]:
    """`kind` with its width known at compile time, for speed. Other widths share their code."""
    # Pickle and its users, such as process pools, cannot find this class by its name.
    methods = {"width": _usual_width, "__reduce__": lambda rules: (_usual_rules, (kind, *rules))}
    return type(f"Usual{kind.__name__}", (kind,), methods)


@inlined
def _usual_width(_: Rules) -> int:
    return USUAL_WIDTH
