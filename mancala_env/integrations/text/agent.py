"""A language model as an agent, with a log of its replies so that none is paid for twice."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from mancala_env.agents.base import Agent
from mancala_env.arrays import Ints, PositionRows
from mancala_env.cache import digest
from mancala_env.checks import brief, check_format, whole_number
from mancala_env.errors import FileError, InvalidArgumentError
from mancala_env.files import PathLike, prepare_file, read_text, write_atomically
from mancala_env.integrations.text.prompts import PROMPT_VERSION, prompt
from mancala_env.integrations.text.replies import parse
from mancala_env.rules.game import Game

LOG_FORMAT = 1

Ask = Callable[[list[str]], Iterable[str]]

_KIND, _MAX_LOG_BYTES = "mancala-env replies", 4 << 30
_NO_MOVE = -1


def as_agent(
    ask: Ask,
    game: Game | str,
    name: str | None = None,
    log: PathLike | None = None,
    *,
    batch_size: int = 32,
) -> Agent:
    """An agent from `ask`, which maps a list of up to `batch_size` prompts to a list of replies.

    A reply with no legal move is an illegal move. With `log`, replies are added to that file as
    they come, and a prompt that it already holds is not asked again. It serves one `name`.
    """
    if not callable(ask):
        raise InvalidArgumentError(f"ask must be a function of some prompts, not {brief(ask)}.")
    name = str(getattr(ask, "__name__", type(ask).__name__) if name is None else name)
    return _TextAgent(game, ask, name, log, whole_number("batch_size", batch_size, 1, 10**6))


class _TextAgent(Agent):
    def __init__(
        self, game: Game | str, ask: Ask, name: str, log: PathLike | None, batch_size: int
    ) -> None:
        super().__init__(game)
        self.name, self._ask, self._batch_size = name, ask, batch_size
        self._log = None if log is None else prepare_file(log)
        self._logged = _open_log(self._log, name) if self._log else {}

    def choose(self, states: PositionRows, rng: np.random.Generator) -> Ints:
        positions = self.game.to_positions(states)
        prompts = [prompt(self.game, position) for position in positions]
        replies = self._logged if self._log else {}
        new = [each for each in dict.fromkeys(prompts) if _key(each) not in replies]
        for start in range(0, len(new), self._batch_size):
            replies |= self._asked(new[start : start + self._batch_size])
        actions = (
            parse(self.game, position, replies[_key(each)])
            for position, each in zip(positions, prompts, strict=True)
        )
        return np.array([_NO_MOVE if action is None else action for action in actions], np.int64)

    def _asked(self, prompts: list[str]) -> dict[str, str]:
        answer = self._ask(list(prompts))
        replies = list(answer) if np.iterable(answer) and not isinstance(answer, str) else []
        if len(replies) != len(prompts) or not all(isinstance(reply, str) for reply in replies):
            raise InvalidArgumentError(
                f"{self.name} must give a list with a string for each of its {len(prompts)} "
                f"prompts, not {brief(replies or answer)}."
            )
        found = dict(zip(map(_key, prompts), replies, strict=True))
        if self._log:
            try:
                with self._log.open("a", encoding="ascii") as file:
                    file.writelines(_line(prompt=key, reply=reply) for key, reply in found.items())
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                raise FileError(f"Cannot add to the log {self._log}: {error.strerror}.") from error
        return found


def _key(text: str) -> str:
    return digest([text.encode()])


def _line(**fields: object) -> str:
    return json.dumps(fields) + "\n"


def _open_log(path: Path, name: str) -> dict[str, str]:
    """The replies so far, by the digest of their prompts. Leaves the file ready for more."""
    head = {"kind": _KIND, "format": LOG_FORMAT, "name": name, "prompt_version": PROMPT_VERSION}
    text = read_text(path, "log", _MAX_LOG_BYTES) if path.exists() else ""
    rows, lines = [], text.split("\n")
    for number, line in enumerate(lines, 1):
        try:
            rows += [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError):
            if number < len(lines) or not rows:  # A crash may have cut off the last line.
                raise FileError(f"Line {number} of the log {path} is not JSON.") from None
    first, *rows = rows or [head]
    if not isinstance(first, dict) or first.get("kind") != _KIND:
        raise FileError(f"{path} is not a log of replies. Name another file.")
    check_format("log", first.get("format"), LOG_FORMAT)
    for key in ("name", "prompt_version"):
        if first.get(key) != head[key]:
            raise FileError(
                f"The log {path} has the {key} {brief(first.get(key))}, not {brief(head[key])}. "
                "Name another file."
            )
    for row in rows:
        if not isinstance(row, dict) or {type(row.get(k)) for k in ("prompt", "reply")} != {str}:
            raise FileError(f"The log {path} has a line that is no reply: {brief(row)}.")
    write_atomically(path, "".join(_line(**row) for row in (first, *rows)))
    return {row["prompt"]: row["reply"] for row in rows}
