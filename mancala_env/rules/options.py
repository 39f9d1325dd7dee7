"""From the options that a user gives to a game's `Rules`."""

import functools
import typing
from collections.abc import Mapping
from typing import Any

import numpy as np

from mancala_env.engine.rules import COUNTERS_PER_HOLE, USUAL_WIDTH, WIDTHS, Option, Rules
from mancala_env.jit import inlined
from mancala_env.support.checks import brief, normal_name, one_of, unknown_name, whole_number
from mancala_env.support.errors import InvalidArgumentError, RulesError

BOARD_OPTIONS = ("holes_per_row", "counters_per_hole")

# Environments take these beside a game's options, so such an option would never reach the game.
_TAKEN_NAMES = {
    *("game", "size", "seed", "start", "opening_moves", "observation", "reward", "illegal"),
    *("threads", "opponent", "seat", "render_mode", "num_envs", "max_cycles"),
}

_hints = functools.cache(functools.partial(typing.get_type_hints, include_extras=True))


def options_of(kind: Any) -> dict[str, Option]:
    """The options of a game's class, by name."""
    return {name: _hints(kind)[name].__metadata__[0] for name in kind._fields}


def check_declared(kind: Any) -> None:
    """Raise unless a user's class declares each of its options as the engine needs."""
    for name in kind._fields:
        option, *_ = getattr(_hints(kind)[name], "__metadata__", [None])
        if not (isinstance(option, Option) and option.default in option.values):
            raise RulesError(
                f"The option {name} of {kind.__name__} needs its values and a default among them, "
                f"as in `{name}: Annotated[int, Option(range(1, 5), 2)]`."
            )
        if name in _TAKEN_NAMES or hasattr(Rules, name):
            raise RulesError(f"{kind.__name__} cannot call an option {name!r}: that name is taken.")
        if not isinstance(option.values, range) and not isinstance(option.default, str | bool):
            raise RulesError(f"The numbers of the option {name} must be given as a range.")
    for board_option, method in zip(BOARD_OPTIONS, ("width", "counters"), strict=True):
        if board_option not in kind._fields and getattr(kind, method) is getattr(Rules, method):
            raise RulesError(
                f"{kind.__name__} needs the option {board_option}, or a method {method}."
            )


def check_options(kind: type[Rules], given: Mapping[str, Any]) -> dict[str, Any]:
    """A value for every option, in its usual spelling."""
    options = options_of(kind)
    for name in given.keys() - options.keys():
        raise InvalidArgumentError(unknown_name(f"{kind.name} option", name, options))
    return {name: _checked(name, o, given.get(name, o.default)) for name, o in options.items()}


def make_rules(kind: type[Rules], checked: Mapping[str, Any]) -> Rules:
    """The rules under the options that `check_options` returned."""
    fields = [
        option.values.index(checked[name]) if isinstance(option.default, str) else checked[name]
        for name, option in options_of(kind).items()
    ]
    rules = kind(*fields)
    width, counters = rules.width(), rules.counters()
    if width not in WIDTHS or counters / (2 * width) not in COUNTERS_PER_HOLE:
        raise RulesError(
            f"A board has {WIDTHS[0]} to {WIDTHS[-1]} holes a row and {COUNTERS_PER_HOLE[0]} to "
            f"{COUNTERS_PER_HOLE[-1]} counters for each hole, but {kind.name} asks for {width} "
            f"holes a row and {counters} counters."
        )
    return _as_usual(rules) if checked.get("holes_per_row") == width == USUAL_WIDTH else rules


def _checked(name: str, option: Option, value: object) -> Any:
    if isinstance(option.default, str):
        spelled = {normal_name(str(choice)): choice for choice in option.values}
        return spelled[one_of(name, value, spelled)]
    if not isinstance(option.default, bool):
        ends = option.values[0], option.values[-1]
        if (
            number := whole_number(name, value, int(min(ends)), int(max(ends)))
        ) not in option.values:
            raise InvalidArgumentError(f"{name} must be in {option.values}, not {number}.")
        return number
    if not isinstance(value, bool | np.bool_):
        raise InvalidArgumentError(f"{name} must be true or false, not {brief(value)}.")
    return bool(value)


def _as_usual(rules: Any) -> Rules:
    kind: Any = type(rules)
    return _usual(kind)(*rules)


@functools.cache
def _usual(kind: Any) -> type[Rules]:
    """`kind` with its width known at compile time, for speed. Other widths share their code."""
    # Pickle and its users, such as process pools, cannot find this class by its name.
    methods = {"width": _usual_width, "__reduce__": lambda rules: (_as_usual, (kind(*rules),))}
    return type(f"Usual{kind.__name__}", (kind,), methods)


@inlined
def _usual_width(_: Rules) -> int:
    return USUAL_WIDTH
