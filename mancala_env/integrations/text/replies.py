"""The move that a reply gives, and what it is worth."""

import dataclasses
import functools
import re
from collections.abc import Iterator

import numpy as np

from mancala_env.checks import instance
from mancala_env.rules.game import Game, as_game, pack_position, refuse_in_trial
from mancala_env.rules.position import Position
from mancala_env.solver.solve import shared_solver

# A template may open the block itself, and a reply that is cut off never closes it.
_THINKING = re.compile(r"(?s)\A.*</think(?:ing)?>|<think(?:ing)?>.*")
_MARKUP = re.compile(r"\\(?:text|math)\w*|\\[()\[\], ]|[*_`$#>{}]")
_BOX = re.compile(r"\\?boxed\s*\{((?:[^{}]|\{[^{}]*\})*)\}|<answer>([^<]*)</answer>")
_NAMED = r"[\s:=(\[\"'“‘]*((?:hole|pit|move|letter|option)\b[\s:(\[\"'“‘]*)?([a-z])\b(?!['’-]\w)"  # noqa: RUF001
_VERB = r"(?:play|choose|pick|select|sow(?: from)?|go with|going with|go for)"
_CUE = re.compile(
    rf"\b(?:(?:answer|choice|(?:my|best|final|winning|chosen) move)(?: here)?(?: is| will be|\s*:)"
    rf"|(?m:^)\s*(?:move\s*:|{_VERB})"
    rf"|(?P<act>(?:i|we|let)(?:['’](?:ll|d|m|s)| will| shall| would| should| am)?"  # noqa: RUF001
    rf"(?: going to| actually| now| therefore| instead)? {_VERB})){_NAMED}"
)
# "a" and "I" are also words. They are moves only where no noun or verb can follow.
_AFTER_A_MOVE = re.compile(
    r"[ \t]*(?:[^\w\s]|\n|\Z)| (?:because|since|as|to|and|which|so|for|here|now|instead|after)\b"
)
_UNDECIDED = re.compile(r"[\"'”’)\]]*(?:\s*\?|,? or\b|\s*(?:/|,| and )\s*[a-z]\s*(?:[.,]|\Z))")  # noqa: RUF001
_SUPPOSED = re.compile(r"\b(?:if|unless|when|whether|suppos\w+|assum\w+|opponent['’]s|their)\b")  # noqa: RUF001
_LATER = re.compile(r"\b(?:next|later|then|afterwards|after that)\b")


def parse(game: Game | str, position: Position, reply: str) -> int | None:
    """The action that `reply` settles on, or None if that is not one legal move.

    The last answer stands, boxed or in words. Thinking, and moves only supposed, are no answers.
    """
    game = as_game(game)
    legal, text = game.legal_actions(position), instance("A reply", reply, str).lower()
    letter = [None, *_answers(_THINKING.sub("", text))][-1]
    action = None if letter is None else ord(letter) - ord("a")
    return action if action in legal else None


def reward(game: Game | str, position: Position, reply: str) -> float:
    """1 if the move keeps the mover's result of the round, 0 if it loses it, -1 for no move."""
    game = as_game(game)
    refuse_in_trial(game, "The solver")
    pack_position(game, position)
    if (action := parse(game, position, reply)) is None:
        return -1.0
    game, position = game.single_round(), dataclasses.replace(position, round=1)
    return float(_result(game, game.play(position, action)) == _result(game, position))


@functools.lru_cache(maxsize=4096)
def _result(game: Game, position: Position) -> int:
    """Player 0's, with perfect play. Its sign alone is far cheaper to solve than a margin."""
    if game.is_over(position):
        return int(np.sign(position.captured[0] - position.captured[1]))
    (margin,), _ = shared_solver(game).best(pack_position(game, position), 0, 2)
    return int(np.sign(margin)) * (1 - 2 * position.player)


def _answers(text: str) -> Iterator[str | None]:
    """The letter of each answer in turn, or None for one that is not a single letter."""
    start = 0
    for box in _BOX.finditer(text):
        yield from _in_words(text[start : box.start()], first=not start)
        yield _alone(box[1] or box[2] or "")
        start = box.end()
    yield from _in_words(text[start:], first=not start)
    if letter := _alone(text[start:].strip().rpartition("\n")[2]):
        yield letter


def _in_words(text: str, *, first: bool) -> Iterator[str | None]:
    text = _MARKUP.sub("", re.sub(r"[*_`$]([ai])[*_`$]", r"'\1'", text))
    for cue in _CUE.finditer(text):
        *_, as_hole, letter = cue.groups()
        sentence = re.split(r"[.!?;\n]", text[max(cue.start() - 200, 0) : cue.start()])[-1]
        is_word = letter in "ai" and not (as_hole or _AFTER_A_MOVE.match(text, cue.end()))
        planned = cue["act"] and not first and _LATER.search(sentence)
        if not (is_word or planned or _SUPPOSED.search(sentence)):
            yield None if _UNDECIDED.match(text, cue.end()) else letter
            first = False


def _alone(text: str) -> str | None:
    found = re.fullmatch(rf"{_NAMED}[\s.!)\]\"'”’]*", _MARKUP.sub("", text))  # noqa: RUF001
    return found and found[2]
