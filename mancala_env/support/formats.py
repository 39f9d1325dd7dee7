"""What all stored files share: a kind, a version, steps that bring it up to date, and fields."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pydantic

from mancala_env.support.checks import brief, check_format, unknown_name
from mancala_env.support.errors import FileError

Stored = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Format:
    """One kind of file.

    Attributes:
        what: Its name in messages.
        kind: What the file calls itself, if it does.
        steps: From version 1 to 2, from 2 to 3, and so on.
        advice: For somebody who has given another kind of file.
    """

    what: str
    kind: str | None = None
    steps: Sequence[Callable[[Stored], Stored]] = ()
    advice: str = ""

    @property
    def version(self) -> int:
        """The one that this release writes."""
        return len(self.steps) + 1

    @property
    def header(self) -> Stored:
        """The keys that a file begins with."""
        return ({"kind": self.kind} if self.kind else {}) | {"format": self.version}

    def read(self, stored: object) -> Stored:
        """`stored` in today's form, if it is of this kind and of a version that we know."""
        if not isinstance(stored, dict) or (self.kind and stored.get("kind") != self.kind):
            raise FileError(f"It is not a {self.what} of mancala-env. {self.advice}".strip())
        check_format(f"{self.what} format", stored.get("format"), self.version)
        try:
            for step in self.steps[stored["format"] - 1 :]:
                stored = step(stored)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise FileError(f"A part of it is missing or damaged ({error}).") from None
        return stored | self.header


def keys_of(model: type[pydantic.BaseModel], prefix: str = "") -> Iterator[str]:
    """The keys of `model`, dotted where they lie in another model."""
    for name, field in model.model_fields.items():
        inner: Any = field.annotation
        has_keys = hasattr(inner, "model_fields")
        yield from keys_of(inner, f"{prefix}{name}.") if has_keys else [prefix + name]


def explained(error: pydantic.ValidationError, known: Iterable[str], what: str = "key") -> str:
    """A sentence for each of the first few faults, given the `known` keys."""
    known = list(known)
    return " ".join(dict.fromkeys(_explain(fault, known, what) for fault in error.errors()[:5]))


def _explain(fault: Any, known: list[str], what: str) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"The {what} {key!r} is missing."
    if fault["type"] in ("extra_forbidden", "invalid_key"):
        for misplaced in (name for name in known if name.endswith(f".{fault['loc'][-1]}")):
            return f"Unknown {what} {brief(key)}. Did you mean {misplaced!r}?"
        return unknown_name(what, key, known)
    rule = "Input should be a table" if fault["type"] == "model_type" else fault["msg"]
    rule = rule.replace("Input", "the value").removeprefix("Value error, ").rstrip(".")
    if fault["type"] == "value_error" and isinstance(fault["input"], dict):  # Of a whole table.
        return f"{key}: {rule}.".removeprefix(": ")
    return f"{key}: {rule.partition(' after validation')[0]}, not {brief(fault['input'])}."
