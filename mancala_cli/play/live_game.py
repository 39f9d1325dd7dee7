"""A session as the browser sees it: requests return at once, and slow work is done apart."""

import functools
import secrets
import threading
import traceback
from collections.abc import Callable
from typing import Any

import mancala_env as me
from mancala_cli.play.abandon import while_wanted
from mancala_cli.play.session import Hint, Session, find_hint
from mancala_env.records import playback
from mancala_env.records.review import Review, review_game


class LiveGame:
    """Any thread may call `state` and `command`. One thread runs `work`.

    Each change to what a page shows makes a new version, and a command names the version that its
    page showed. They count up from a random number, so that no other server's will do.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._changed = threading.Condition()
        self._closed = False
        self._first_version = self._version = secrets.randbits(48)
        # The versions made by the last change to the game, and by the person's last.
        self._moved_at = self._commanded_at = self._version
        self._task: str | None = None
        self._hint: Hint | None = None
        self._review: Review | None = None
        self._trouble: str | None = None
        with self._changed:
            self._change(lambda: None)

    def has_news(self, version: int | None, patience: float) -> bool:
        """Whether `version` is outdated, after up to `patience` seconds if work is going on."""
        with self._changed:
            self._changed.wait_for(lambda: version != self._version or not self._task, patience)
            return version != self._version

    def state(self) -> playback.Data:
        """All that the page shows."""
        with self._changed:
            session = self._session
            game = playback.playback(
                session.game,
                session.start,
                session.played,
                session.names,
                session.forfeit,
                session.illegal_reply,
            )
            turn = game["turns"][-1]
            if session.persons_turn:
                playback.add_previews(turn, session.game, session.position)
            if self._review:
                playback.add_review(game, self._review)
            if self._hint:
                playback.add_margins(turn, self._hint.margins)
                turn["hint"] = {"action": self._hint.action, "words": self._hint.words}
            return {
                "game": game | {"near": session.seat},
                "server": self._first_version,
                "version": self._version,
                "commandedAt": self._commanded_at,
                "yourTurn": session.persons_turn,
                "canUndo": session.can_undo,
                "over": session.over,
                "task": self._task,
                "trouble": self._trouble,
            }

    def record(self) -> me.GameRecord:
        """The game so far."""
        with self._changed:
            return self._session.record()

    def command(self, name: str, version: object, argument: Any = None) -> None:
        """Do what a page asks, if it shows this `version` of the game."""
        with self._changed:
            session = self._session
            # The opponent's moves may overtake an undo or a new game without changing its sense.
            oldest = self._commanded_at if name in ("undo", "new") else self._moved_at
            if version not in range(oldest, self._version + 1):
                raise me.InvalidArgumentError("The game has moved on. This is how it stands.")
            if name == "move":
                self._change(lambda: session.play(argument))
            elif name == "undo":
                self._change(session.undo)
            elif name == "new":
                self._change(lambda: session.restart(argument))
            elif (name == "hint" and session.persons_turn) or (name == "review" and session.over):
                self._task = name
                self._announce()
                return
            else:
                raise me.InvalidArgumentError("That cannot be done now.")
            self._commanded_at = self._version

    def work(self) -> None:
        """Think for the opponent, and run the solver, until `close`."""
        while not self._closed:
            with self._changed:
                # A wait without a limit would not hear Ctrl-C on Windows.
                if not self._changed.wait_for(lambda: self._task or self._closed, 0.5):
                    continue
                compute = functools.partial(self._compute, self._task, self._session.record())
                wanted = functools.partial(self._is_current, self._version)
            try:
                result = while_wanted(compute, wanted)
            except Exception as error:  # A user's agent may raise anything. The game outlives it.
                if not isinstance(error, me.MancalaError):
                    traceback.print_exc()
                result = error
            with self._changed:
                if wanted():
                    self._accept(result)

    def close(self) -> None:
        """Let `work` return."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _is_current(self, version: int) -> bool:
        return version == self._version and not self._closed

    def _compute(self, task: str | None, record: me.GameRecord) -> object:
        positions = record.positions()
        if task == "reply":
            return self._session.opponent.act(positions[-1])
        if task == "hint":
            return find_hint(record.game, positions[-1])
        if task == "review":
            return review_game(record.game, positions, record.moves, record.forfeit)
        return None

    def _accept(self, result: object) -> None:
        self._task = None
        if isinstance(result, int):
            self._change(lambda: self._session.reply(result))
        elif isinstance(result, Hint):
            self._hint = result
        elif isinstance(result, Review):
            self._review = result
        elif isinstance(result, Exception):
            self._trouble = f"{type(result).__name__}: {result} Undo, or start a new game."
        self._announce()

    def _change(self, change: Callable[[], None]) -> None:
        trouble = None
        try:
            change()
        except me.FileError as error:  # The move stands, and the page can still save the record.
            trouble = str(error)
        self._hint, self._review, self._trouble = None, None, trouble
        self._task = None if self._session.over or self._session.persons_turn else "reply"
        self._announce()
        self._moved_at = self._version

    def _announce(self) -> None:
        self._version += 1
        self._changed.notify_all()
