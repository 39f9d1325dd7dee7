"""The move that a reply gives, and what it is worth."""

import dataclasses
import functools
import re

import numpy as np

from mancala_env.rules.counting import refuse_in_trial
from mancala_env.rules.game import Game, GameLike, as_game, pack_position
from mancala_env.rules.position import Position
from mancala_env.solver.solve import shared_solver
from mancala_env.support.checks import instance

_OPENS = r"<think(?:ing)?>|\[think\]|<\|channel\|>(?!final)"
_CLOSES = r"</think(?:ing)?>|\[/think\]|<\|channel\|>final.*?<\|message\|>|assistantfinal"
_THOUGHT = re.compile(rf"(?si)(?:{_OPENS}).*?(?:{_CLOSES})")
# A chat template may open the block itself, so that the reply has only its end.
_BEGUN_IN_THOUGHT = re.compile(rf"(?si)\A.*(?:{_CLOSES})")
# With its special tokens left out, gpt-oss runs the channel's name into the first word.
_BARE_CHANNEL = re.compile(r"\A\s*analysis(?=[^\s:,.;])")
_MARKUP = re.compile(r"\\(?:text|math)\w*|\\[()\[\],;! ]|[*_`${}]|<\|\w+\|>")
_BOX = re.compile(
    r"(?si)\\?boxed\s*\{(?:((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\})?|<answer>(?:(.*?)</answer>)?"
)
_LETTER = re.compile(r"(?i)(?:answer\s*:)?\s*\(?([a-z])\)?\.?")
_LABELLED = re.compile(r"(?si)\(?([a-z])\s*[-:.=()\u2013\u2014](.*)")
_ANOTHER_MOVE = re.compile(r"(?i)\A\W*[a-z]\W*\Z|\bor\b|\?|\b[a-z]\s*[:)]")


def parse(game: GameLike, position: Position, reply: str | None) -> int | None:
    """The action that `reply` gives, or None if that is not one legal move.

    The answer is the last box or answer tag outside thinking, in which a label may follow the
    letter. Without one, it is a last line that is only a letter, perhaps after "Answer:".
    """
    legal = as_game(game).legal_actions(position)
    letter = _answer("" if reply is None else instance("A reply", reply, str))
    action = None if letter is None else ord(letter.lower()) - ord("a")
    return action if action in legal else None


def reward(game: GameLike, position: Position, reply: str | None) -> float:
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


def _answer(reply: str) -> str | None:
    text = _THOUGHT.sub("\n", _BARE_CHANNEL.sub("<think>", reply))
    if re.search(_OPENS, text, re.IGNORECASE):  # It was cut off in mid-thought.
        return None
    text = _BEGUN_IN_THOUGHT.sub("", text)
    if not (boxes := _BOX.findall(text)):
        found = _LETTER.fullmatch(_MARKUP.sub("", text).strip().rpartition("\n")[2].strip())
        return found and found[1]
    inside = _MARKUP.sub("", re.sub(r"\\?boxed", "", "".join(boxes[-1]))).strip()
    labelled = _LABELLED.fullmatch(inside)
    found = (
        labelled
        if labelled and not _ANOTHER_MOVE.search(labelled[2])
        else _LETTER.fullmatch(inside)
    )
    return found and found[1]
