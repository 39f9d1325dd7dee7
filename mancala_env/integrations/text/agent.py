"""A language model as an agent, with a log of its replies so that none is paid for twice."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Set
from pathlib import Path

import numpy as np

from mancala_env.agents.base import Agent
from mancala_env.integrations.text.prompts import PROMPT_VERSION, prompt
from mancala_env.integrations.text.replies import parse
from mancala_env.migrations import REPLIES
from mancala_env.rules.game import GameLike
from mancala_env.support.arrays import Ints, PositionRows
from mancala_env.support.cache import digest
from mancala_env.support.checks import brief, whole_number
from mancala_env.support.errors import FileError, InvalidArgumentError
from mancala_env.support.files import PathLike, prepare_file, read_text, write_atomically
from mancala_env.support.settings import differing

Ask = Callable[[list[str]], Iterable[str | None]]

_MAX_LOG_BYTES = 4 << 30
_NO_MOVE = -1


def as_agent(
    ask: Ask,
    game: GameLike,
    name: str | None = None,
    log: PathLike | None = None,
    *,
    batch_size: int = 32,
) -> Agent:
    """An agent from `ask`, which maps a list of up to `batch_size` prompts to a list of replies.

    A reply with no legal move, or None, is an illegal move. With `log`, replies that are not empty
    are added to that file as they come, and their prompts are not asked again.
    A log serves one `name`, which must be given.
    """
    if not callable(ask):
        raise InvalidArgumentError(f"ask must be a function of some prompts, not {brief(ask)}.")
    if log is not None and name is None:
        raise InvalidArgumentError(
            "A log needs a name for the model, or another model could be given this one's replies."
        )
    name = str(getattr(ask, "__name__", type(ask).__name__) if name is None else name)
    return _TextAgent(game, ask, name, log, whole_number("batch_size", batch_size, 1, 10**6))


class _TextAgent(Agent):
    def __init__(
        self, game: GameLike, ask: Ask, name: str, log: PathLike | None, batch_size: int
    ) -> None:
        super().__init__(game)
        self.name, self._ask, self._batch_size = name, ask, batch_size
        self._log = None if log is None else _Log(prepare_file(log), name)

    def choose(self, states: PositionRows, rng: np.random.Generator) -> Ints:
        positions = self.game.to_positions(states)
        prompts = [prompt(self.game, position) for position in positions]
        replies = self._log.replies if self._log else {}
        new = [each for each in dict.fromkeys(prompts) if _key(each) not in replies]
        for start in range(0, len(new), self._batch_size):
            replies |= (found := self._asked(new[start : start + self._batch_size]))
            if self._log:
                self._log.save(found)
        actions = (
            parse(self.game, position, replies.get(_key(each)))
            for position, each in zip(positions, prompts, strict=True)
        )
        return np.array([_NO_MOVE if action is None else action for action in actions], np.int64)

    def _asked(self, prompts: list[str]) -> dict[str, str]:
        """The replies that are not empty, by the digests of their prompts."""
        answer = self._ask(list(prompts))
        in_order = np.iterable(answer) and not isinstance(answer, str | Mapping | Set)
        replies = list(answer) if in_order else []
        if len(replies) != len(prompts) or not all(isinstance(r, str | None) for r in replies):
            raise InvalidArgumentError(
                f"{self.name} must give a list with a string or None for each of its "
                f"{len(prompts)} prompts, not {brief(replies or answer)}."
            )
        pairs = zip(prompts, replies, strict=True)
        return {_key(each): reply for each, reply in pairs if reply and reply.strip()}


class _Log:
    """A file of one model's replies, a line each."""

    def __init__(self, path: Path, name: str) -> None:
        self._path = path
        self._head = REPLIES.header | {"name": name, "prompt_version": PROMPT_VERSION}
        self.replies = self._read() if path.exists() else {}
        self._is_whole = False
        self.save({})

    def save(self, new: dict[str, str]) -> None:
        """Add `new`. Where the file may end in half a line, all of it is written afresh."""
        was_whole, self._is_whole = self._is_whole, False
        rows = (
            {"prompt": key, "reply": reply}
            for key, reply in (new if was_whole else self.replies).items()
        )
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        if was_whole:
            try:
                with self._path.open("a", encoding="ascii") as file:
                    file.write(lines)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                raise FileError(f"Cannot add to the log {self._path}: {error.strerror}.") from error
        else:
            write_atomically(self._path, f"{json.dumps(self._head)}\n{lines}")
        self._is_whole = True

    def _read(self) -> dict[str, str]:
        rows, lines = [], read_text(self._path, "log", _MAX_LOG_BYTES).split("\n")
        try:
            for number, line in enumerate(lines, 1):
                try:
                    rows += [json.loads(line)] if line.strip() else []
                except (ValueError, RecursionError):
                    if number < len(lines) or not rows:  # A crash may have cut off the last line.
                        raise FileError(f"Line {number} is not JSON.") from None
            head, *rows = rows or [self._head]
            for key in differing(
                self._head, {key: REPLIES.read(head).get(key) for key in self._head}
            ):
                raise FileError(
                    f"Its {key} is {brief(head.get(key))}, not {brief(self._head[key])}, so its "
                    "replies are to other questions or from another model. Name a new file."
                )
            for row in rows:
                if not isinstance(row, dict) or {type(row.get(k)) for k in ("prompt", "reply")} != {
                    str
                }:
                    raise FileError(f"A line is no reply: {brief(row)}.")
        except FileError as error:
            raise FileError(f"Cannot use the log {self._path}. {error}") from None
        return {row["prompt"]: row["reply"] for row in rows}


def _key(text: str) -> str:
    return digest([text.encode()])
