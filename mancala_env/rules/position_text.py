"""Positions as people type them."""

import itertools
import re
from typing import Any

from mancala_env.engine.rules import USUAL_WIDTH, WIDTHS
from mancala_env.support.checks import brief, unknown_name
from mancala_env.support.errors import InvalidPositionError

_NAMES = ("holes", "captured", "player", "quiet", "owned", "round")
_WORD = re.compile(r"""([^\s,;/|()\[\]{}=:"']+)""")
_MARKS = set(";/|()[]{}")


def read_fields(text: str, holes: int | None) -> dict[str, Any]:
    """The arguments of a `Position`, which must have that many `holes` if they are known."""
    if not isinstance(text, str):
        raise InvalidPositionError(f"A position's text must be a string, not {brief(text)}.")
    fields: dict[str, Any] = {}
    sections = _sections(text)
    for named, groups in sections:
        if named in fields:
            raise _bad(f"The position gives {named} twice.")
        name: str | None = named
        if named == "holes":
            groups = _with_holes_first(groups, holes, "captured" in dict(sections))
        while groups:
            if name is None:
                raise _bad("The position has too many numbers.")
            fields[name], groups = _take(name, groups)
            name = next((other for other in _NAMES if other not in fields), None)
        if named not in fields:
            raise _bad(f"The position lacks a number for {named}.")
    for name in _NAMES[:3]:
        if name not in fields:
            raise _bad(f"The position lacks a number for {name}.")
    return fields


def _sections(text: str) -> list[tuple[str, list[list[int]]]]:
    """Each field that `text` names, or begins with, and the groups of numbers up to the next."""
    # A score is printed as 20-20.
    gaps_and_words = _WORD.split(re.sub(r"(?<=[0-9])[-\u2013](?=[0-9])", " ", text.lower()))
    sections: list[tuple[str, list[tuple[str, int]]]] = []
    for gap, word in zip(gaps_and_words[::2], gaps_and_words[1::2], strict=False):
        if word in _NAMES:
            sections.append((word, []))
        elif re.fullmatch(r"[-+]?[0-9]{1,9}", word):
            sections = sections or [("holes", [])]
            sections[-1][1].append((gap, int(word)))
        elif word != "position":
            raise _bad(unknown_name("field", word, _NAMES))
    return [(name, _groups(numbers)) for name, numbers in sections]


def _groups(numbers: list[tuple[str, int]]) -> list[list[int]]:
    """Split numbers, each with the gap before it, wherever the gap marks a group."""
    kinds = ["/" if _MARKS & set(gap) else "," if "," in gap else " " for gap, _ in numbers][1:]
    marks = [at for at, kind in enumerate(kinds, 1) if kind == "/"]
    if len(marks) == len(kinds):
        marks = []
    elif not marks:
        # Commas among spaces, or the reverse, are marks if they set two numbers apart.
        marks = [at for at, kind in enumerate(kinds, 1) if kind != kinds[0]]
        marks = marks if len(marks) > 1 and marks[1] - marks[0] == 2 else []
    bounds = itertools.pairwise([0, *marks, len(numbers)])
    return [[number for _, number in numbers[start:end]] for start, end in bounds if start < end]


def _with_holes_first(groups: list[list[int]], holes: int | None, alone: bool) -> list[list[int]]:
    """`groups` with just the holes in the first. Unless `alone`, other numbers follow them."""
    if len(groups) > 1 and len(groups[0]) == len(groups[1]) and len(groups[0]) in WIDTHS:
        groups = [groups[0] + groups[1], *groups[2:]]
    expected = holes or 2 * USUAL_WIDTH
    if len(groups) == 1 and len(groups[0]) >= expected + 2 and not alone:
        return [groups[0][:expected], groups[0][expected:]]
    if groups and (len(groups[0]) != holes if holes else len(groups[0]) / 2 not in WIDTHS):
        if len(groups) == 1 and len(groups[0]) < expected:
            raise _bad("The position lacks a number for holes.")
        raise _bad(f"The position has {len(groups[0])} numbers for its {expected} holes.")
    return groups


def _take(name: str, groups: list[list[int]]) -> tuple[Any, list[list[int]]]:
    """The value of a field from the front of `groups`, and the groups that are left."""
    first, *rest = groups
    if name == "holes":
        return first, rest
    size = 1
    if name == "captured":
        size = 2
        if len(first) == 1 and rest and len(rest[0]) == 1:
            first, rest = first + rest[0], rest[1:]
        if len(first) < size or (len(first) > size and rest):
            raise _bad(f"captured must be 2 numbers, not {len(first)}.")
    left = [first[size:], *rest] if first[size:] else rest
    return first[:size] if size > 1 else first[0], left


def _bad(cause: str) -> InvalidPositionError:
    return InvalidPositionError(
        f"{cause} Give the holes, both players' captured counters and the player to move, then "
        "quiet, owned and round if needed, as in '4 4 4 4 4 4 4 4 4 4 4 4 / 0 0 / 0'."
    )
