"""The count of the steps made through a trial's game, which its copies and variants share."""

import contextlib
import os
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from threading import Lock, get_ident
from typing import Any

from mancala_env.support.errors import TrainingError

_RUNNING: dict[str, "Meter"] = {}
_ENDED: set[str] = set()
_free: ContextVar[Counter["Meter"] | None] = ContextVar("free_steps", default=None)


class Meter:
    """Counts steps from any thread of this process, until `end`.

    Attributes:
        is_budget: Whether the trial's budget is in steps, so that none may go uncounted.
    """

    def __init__(self, *, is_budget: bool, on_first_step: Callable[[], None]) -> None:
        self.is_budget, self._on_first_step = is_budget, on_first_step
        self._token, self._lock = secrets.token_hex(16), Lock()
        # Each thread adds to a count of its own, since a lock would slow a small batch.
        self._counts: dict[int, int] = {}
        self._counting, self._started = True, False
        self._followed: list[Callable[[], int]] = []
        self._excused = 0
        _RUNNING[self._token] = self

    @property
    def steps(self) -> int:
        """The count."""
        return sum(self._counts.copy().values()) + self._followed_steps()

    @property
    def ended(self) -> bool:
        """Whether its game is a plain one again."""
        return self._token in _ENDED

    def count(self, steps: int) -> None:
        """Add `steps`. Raises in another process, where nobody would read the count."""
        if (free := _free.get()) is not None:
            free[self] += steps
        elif self._counting:
            try:
                self._counts[get_ident()] += steps
            except KeyError:
                self._count_new_thread(steps)
        elif steps and not self.ended:
            raise TrainingError(
                "This game is a copy of a trial's game from another process, so its steps cannot "
                "be counted. Step all games in the trial's own process: make_batch and the vector "
                "environments step many at once, and threads are fine. Outside a trial, take the "
                "plain game from load_game."
            )

    def follow(self, count: Callable[[], int]) -> None:
        """Add in a `count` that is kept where no Python runs. Its keeper calls `start`."""
        if not self._counting:
            self.count(1)  # This raises in another process.
        self._followed.append(count)

    def start(self) -> None:
        """Say that the steps have begun, unless they are free ones."""
        with self._lock:
            if self._counting and not self._started and _free.get() is None:
                self._started = True
                self._on_first_step()

    def end(self) -> None:
        """Stop counting."""
        _ENDED.add(self._token)
        _RUNNING.pop(self._token, None)
        self._counting, self._excused, self._followed = False, -self._followed_steps(), []

    def _count_new_thread(self, steps: int) -> None:
        if steps:
            self.start()
            self._counts[get_ident()] = steps

    def _followed_steps(self) -> int:
        return sum(count() for count in self._followed) - self._excused

    def __reduce__(self) -> tuple[Any, ...]:
        return _copy_of, (self._token, self.is_budget, self.ended)


@contextlib.contextmanager
def free_steps() -> Iterator[Counter[Meter]]:
    """Meanwhile this thread's steps go to the counter that is yielded, and not to their meters."""
    free: Counter[Meter] = Counter()
    followed = {meter: meter._followed_steps() for meter in _RUNNING.copy().values()}
    before = _free.set(free)
    try:
        yield free
    finally:
        _free.reset(before)
        for meter, earlier in followed.items():
            free[meter] += (since := meter._followed_steps() - earlier)
            meter._excused += since


def _copy_of(token: str, is_budget: bool, ended: bool) -> Meter | None:
    if ended or token in _ENDED:
        return None
    if token in _RUNNING:
        return _RUNNING[token]
    stranded = Meter.__new__(Meter)
    vars(stranded).update(_counts={}, is_budget=is_budget, _token=token, _counting=False)
    vars(stranded).update(_followed=[], _excused=0, _lock=Lock())
    return stranded


def _strand_all() -> None:
    while _RUNNING:
        _RUNNING.popitem()[1]._counting = False


if hasattr(os, "register_at_fork"):  # Windows does not fork.
    os.register_at_fork(after_in_child=_strand_all)
