"""Where the games of a match start from."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from mancala_env.advice import argument
from mancala_env.arrays import Packed
from mancala_env.checks import one_of
from mancala_env.errors import InvalidArgumentError
from mancala_env.evaluation import arena
from mancala_env.rules.game import Game, describe
from mancala_env.solved.book import BOOKS, Book, load_openings
from mancala_env.solved.make_book import OPENINGS
from mancala_env.solved.sets import SPLITS


@dataclass(frozen=True)
class Protocol:
    """Protocol 1 plays from random openings, and protocol 2 one round from a `split` of `book`."""

    split: str | None = None
    book: str = field(default=OPENINGS.name, repr=False)

    @classmethod
    def of(cls, openings: str, split: str, book: str, *, graded: bool = False) -> Self:
        """The protocol that these arguments of `evaluate` ask for. All are checked, used or not."""
        split, book = one_of("split", split, SPLITS), one_of("book", book, BOOKS)
        if one_of("openings", openings, ("random", "contested")) == "contested":
            return cls(split, book)
        if book != OPENINGS.name and not graded:
            raise InvalidArgumentError(
                f"Random openings come from no book, so the {book} book would go unused. Add "
                f"{argument('openings', 'contested')}."
            )
        return cls()

    @property
    def version(self) -> int:
        """1 or 2."""
        return 2 if self.split else 1

    def played(self, game: Game) -> Game:
        """`game` as this protocol plays it."""
        return game.single_round() if self.split else game

    def draw(self, game: Game, count: int, rng: np.random.Generator) -> Packed:
        """`count` distinct openings [count, 8]."""
        if (book := self._book(game)) is None:
            return arena.draw_openings(game, count, rng)
        if count > len(book):
            raise InvalidArgumentError(
                f"The {book.title} book of {describe(game)} has {len(book):,} openings, so games "
                f"can be at most {2 * len(book)}, not {2 * count}."
            )
        return book.packed[rng.permutation(len(book))[:count]]

    def caveat(self, game: Game) -> str:
        """Why a score of 100% is out of reach."""
        if book := self._book(game):
            return (
                f"Protocol 2: one round from both seats of contested openings ({book.label}). "
                "Nobody can score over 50% against perfect play."
            )
        return (
            "Protocol 1: many random openings are already lost for one seat, and both seats are "
            "played, so even perfect play scores under 100%."
        )

    def to_dict(self, game: Game, seed: int) -> dict[str, Any]:
        """What two results must share to be comparable."""
        shared = {"game": game.name, "options": game.options, "seed": seed}
        book = self._book(game)
        return {"protocol": self.version, **(book.identity() if book else {}), **shared}

    def _book(self, game: Game) -> Book | None:
        return load_openings(game, self.split, book=self.book) if self.split else None


RANDOM_OPENINGS = Protocol()
