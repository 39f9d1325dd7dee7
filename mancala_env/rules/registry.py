"""Games by name: ours, and those that a user has registered in this process."""

import difflib
import functools
import re
import secrets
import sys
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from mancala_env.engine.rules import Rules
from mancala_env.games import GAMES
from mancala_env.jit.fingerprint import fingerprint, members_of
from mancala_env.jit.freezing import freeze, names_used
from mancala_env.rules.options import check_declared
from mancala_env.support.advice import worded
from mancala_env.support.checks import brief, normal_name, unknown_name
from mancala_env.support.errors import InvalidArgumentError, RulesError
from mancala_env.support.importing import import_named, searching

Kind = TypeVar("Kind", bound=type[Rules])

_PREFIX = "py:"

_USERS: dict[str, Any] = {}
_PICKLED: dict[str, type[Rules]] = {}


def register_game(kind: Kind) -> Kind:
    """Make a class of rules known by its `name`, in place of any that had it. Returns the class."""
    if any(kind is ours for ours in GAMES.values()):
        return kind
    if not (isinstance(kind, type) and issubclass(kind, Rules) and hasattr(kind, "_fields")):
        raise RulesError(
            "A game is a class that derives from a NamedTuple of its options and from "
            f"mancala_env.sowing.Rules, and {brief(kind)} is not."
        )
    _check_spelling(kind)
    texts = [n for n in ("name", "title", "summary") if not isinstance(getattr(kind, n, 0), str)]
    methods = [n for n in ("lap", "next_turn") if getattr(kind, n) is getattr(Rules, n)]
    if texts or methods:
        raise RulesError(f"The game {kind.__name__} must define {', '.join(texts + methods)}.")
    name = normal_name(kind.name)
    if name in GAMES:
        raise RulesError(f"The name {name!r} is one of our games'. Give {kind.__name__} another.")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):  # It goes into the names of files.
        raise RulesError(
            f"A game's name is up to 40 letters, digits and underscores, not {brief(kind.name)}."
        )
    check_declared(kind)
    _USERS[name] = kind
    return kind


def game_names() -> list[str]:
    """The name of every game that is known now."""
    return [*GAMES, *_USERS]


def imported(name: str) -> str:
    """`name`, or for "py:module.Class" that game's name, once it is imported and registered."""
    if isinstance(name, str) and name.strip().startswith(_PREFIX):
        path = name.strip().removeprefix(_PREFIX).strip()
        return normal_name(register_game(import_named(path, "class")).name)
    return name


def find_game(name: object) -> type[Rules]:
    """The rules registered under `name`, as they read now. This imports nothing."""
    key = normal_name(name) if isinstance(name, str) else ""
    if key in GAMES:
        return GAMES[key]
    if key in _USERS:
        return _as_it_is(_USERS[key], fingerprint(_USERS[key]))
    raise InvalidArgumentError(
        f"{unknown_name('game', name, game_names())} A game of your own must first be named by "
        f"its class, since a file imports nothing: pass {_PREFIX}MODULE.CLASS as the game "
        f"{worded('(to load_game), or call register_game', '(--game)')}."
    )


def is_ours(rules: Rules) -> bool:
    """Whether `rules` are those of a game that comes with the package."""
    return rules.name in GAMES


def _check_spelling(kind: Any) -> None:
    """Raise if something that nothing uses is named almost as one that `kind` leaves undefined."""
    own = members_of(kind)
    known = {name for name in (*vars(Rules), *Rules.__annotations__) if name[0] != "_"}
    undefined = [name for name in known if own.get(name) is vars(Rules).get(name)]
    for name in sorted(own.keys() - known - names_used(kind) - set(kind._fields)):
        for meant in difflib.get_close_matches(normal_name(name), undefined, 1, 0.75):
            if name[0] != "_":
                raise RulesError(
                    f"{kind.__name__} defines {name}, which nothing uses. Did you mean {meant}? If "
                    "not, begin its name with an underscore."
                )


@functools.cache
def _as_it_is(kind: type[Rules], _fingerprint: str) -> type[Rules]:
    """A class for each state of `kind` and its helpers, so that no cache can mix two up."""
    frozen, token = freeze(kind, Rules), secrets.token_hex(16)
    parcel = functools.cache(lambda: (token, _import_folder(kind), cloudpickle.dumps(kind)))
    frozen.name = normal_name(kind.name)
    frozen.__reduce__ = lambda rules: (_unpickled, (*parcel(), *rules))
    return _PICKLED.setdefault(token, frozen)


def _unpickled(token: str, folder: str, pickled_class: bytes, *fields: int) -> Rules:
    """In another process this registers the game, unless its name is taken."""
    if token not in _PICKLED:
        with searching([folder]):
            kind = cloudpickle.loads(pickled_class)
        _USERS.setdefault(normal_name(kind.name), kind)
        _PICKLED[token] = _as_it_is(kind, fingerprint(kind))
    return _PICKLED[token](*fields)


def _import_folder(kind: Any) -> str:
    """Where the module of `kind` was found, which another process may not look in."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if not file:
        return ""
    path = Path(file).absolute()
    return str(path.parents[kind.__module__.count(".") + (path.stem == "__init__")])
