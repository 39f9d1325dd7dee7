"""Where the games of an evaluation or a tournament start, and the playing of all their pairings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from mancala_env.agents.base import PackedAgent
from mancala_env.answers.book import BOOKS, NO_UNSEEN_BOOK, Book, find_book
from mancala_env.answers.sets import SPLITS
from mancala_env.evaluation import arena
from mancala_env.records.record import save_records
from mancala_env.rules.game import Game, GameLike, as_game, describe, round_title
from mancala_env.support.advice import argument
from mancala_env.support.checks import MAX_SEED, one_of, whole_number
from mancala_env.support.errors import InvalidArgumentError
from mancala_env.support.progress import progress_bar


@dataclass(frozen=True)
class Starts:
    """Contested starts, which are one round from the positions of `book`, or else random ones.

    Attributes:
        game: As it is played.
        games: How many each pairing plays: both seats of half as many starts.
        seed: Draws the starts and both sides' random choices.
        lacks_a_book: Whether contested starts were wanted, but the board has none.
    """

    game: Game
    games: int
    seed: int
    book: Book | None
    lacks_a_book: bool

    @classmethod
    def of(
        cls,
        named: GameLike,
        games: int | None,
        usual: int,
        seed: int,
        kind: str,
        split: str,
        book: str,
    ) -> Self:
        """From the arguments of `evaluate`. No `games` means `usual`, if the book has enough."""
        game, split, book = (
            as_game(named),
            one_of("split", split, SPLITS),
            one_of("book", book, BOOKS),
        )
        contested = one_of("openings", kind, ("contested", "random")) == "contested"
        pairs = arena.pairs_in(usual if games is None else games)
        seed = whole_number("seed", seed, 0, MAX_SEED)
        if (found := find_book(game, split, book) if contested else None) is None:
            return cls(game, 2 * pairs, seed, None, contested)
        if games is not None and pairs > len(found):
            raise InvalidArgumentError(
                f"{describe(game)} has {found}, so games can be at most {2 * len(found)}, not "
                f"{games}. For more, use {argument('openings', 'random')}."
            )
        return cls(found.game, 2 * min(pairs, len(found)), seed, found, False)

    def play(
        self, pairings: Sequence[tuple[PackedAgent, PackedAgent]], folder: Path | None, shown: bool
    ) -> list[arena.Games]:
        """Play every pairing from the same starts, and save the games in `folder`."""
        pairs, rng = self.games // 2, np.random.default_rng([self.seed, 0])
        if self.book:  # Its positions are solved, even where the game's start is beyond the solver.
            starts = self.book.packed[rng.permutation(len(self.book))[:pairs]]
        elif pairings:
            for agent in {agent for pairing in pairings for agent in pairing}:
                agent.prepare()
            starts = arena.draw_openings(self.game, pairs, rng)
        with progress_bar("Playing", self.games * len(pairings), shown=shown) as bar:
            matches = [
                arena.play_pairs(self.game, agents, starts, self.seed, bool(folder), bar.update)
                for agents in pairings
            ]
        if folder:
            save_records(folder, (record for match in matches for record in match.records()))
        return matches

    @property
    def scope(self) -> str:
        """What one game was: a "match", a "round" of one, or a "game" that has no rounds."""
        rounds = self.game.rules.rounds()
        return "match" if rounds > 1 else "round" if self.game.has_rounds else "game"

    @property
    def title(self) -> str:
        """What was played."""
        whole = f"{self.game.title} (whole matches, of up to {self.game.rules.rounds()} rounds)"
        played = whole if self.scope == "match" else round_title(self.game)
        kind = "contested" if self.book else "random"
        return f"{played}: {self.games:,} games a pairing from {kind} starts, seed {self.seed}."

    def notes(self) -> list[str]:
        """How to read the scores."""
        if book := self.book:
            return [
                f"Each start is one of {book}, played from both seats. A draw counts as half, and "
                "nobody can score over 50% against perfect play.",
                *[NO_UNSEEN_BOOK] * book.stands_in,
            ]
        return [
            *["This board has no book of contested starts."] * self.lacks_a_book,
            "Most random starts are already lost for one seat, and both seats are played, so "
            "these scores hardly tell good agents apart. A draw counts as half.",
        ]

    def to_dict(self) -> dict[str, Any]:
        """What two results must share to be comparable."""
        return {
            "starts": "contested" if self.book else "random",
            **(self.book.identity() if self.book else {}),
            "game": self.game.name,
            "options": self.game.options,
            "scope": self.scope,
            "games": self.games,
            "seed": self.seed,
        }
