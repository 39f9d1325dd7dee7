"""Positions from random play, and how their boards are told apart."""

from collections.abc import Iterator

import numpy as np

from mancala_env.engine import batched
from mancala_env.engine.random_play import new_streams
from mancala_env.engine.state import first_hole
from mancala_env.engine.storage import CAPTURED, OWNED, PLAYER, column
from mancala_env.rules import packing
from mancala_env.rules.game import Game
from mancala_env.support.arrays import Bools, Ints, Packed


def random_move(game: Game, packed: Packed, rng: np.random.Generator) -> Packed:
    """Unfinished rows [B, 8], each a random move later."""
    actions = batched.random_actions(game.rules, packed, new_streams(rng, len(packed)))
    return batched.play(game.rules, packed, actions)


def random_play(game: Game, packed: Packed, rng: np.random.Generator) -> Iterator[Packed]:
    """`packed`, and then the games that are unfinished after each random move."""
    while len(packed):
        yield packed
        packed = random_move(game, packed, rng)
        packed = packed[~batched.finished(packed)]


def on_board(game: Game, packed: Packed) -> Ints:
    """The counters [B] that nobody has captured."""
    return np.asarray(game.counters - column(packed, CAPTURED).sum(axis=1))


def boards(game: Game, packed: Packed, other: int = 0) -> list[bytes]:
    """Each board as its mover sees it or, if `other`, their opponent."""
    start = game.rules.initial()
    splits = (start._replace(owned=owned) for owned in range(2 * game.holes_per_row))
    firsts = np.array([[first_hole(split, player) for player in (0, 1)] for split in splits])
    return _turned(game, packed, firsts[column(packed, OWNED), column(packed, PLAYER) ^ other])


class Boards:
    """A set of boards, at first those of `packed`. It knows a board from either seat."""

    def __init__(self, game: Game, *packed: Packed) -> None:
        self._game = game
        self._known = {view for part in packed for views in self._views(part) for view in views}

    def lack(self, packed: Packed) -> Bools:
        """Which rows [B] have a board that is not in the set."""
        return np.array([self._known.isdisjoint(views) for views in self._views(packed)], np.bool_)

    def add(self, packed: Packed) -> Packed:
        """Add the boards of `packed`, and return the first row with each that was new."""
        new = []
        for row, views in enumerate(self._views(packed)):
            if self._known.isdisjoint(views):
                self._known.update(views)
                new.append(row)
        return packed[new]

    def _views(self, packed: Packed) -> Iterator[tuple[bytes, ...]]:
        """From both players' first holes and both sides, which differ if holes changed hands."""
        game = self._game
        sides = (_turned(game, packed, np.full(len(packed), at)) for at in (0, game.holes_per_row))
        return zip(boards(game, packed), boards(game, packed, 1), *sides, strict=True)


def _turned(game: Game, packed: Packed, firsts: Ints) -> list[bytes]:
    """Each board's holes in sowing order, from one of `firsts` [B] on."""
    holes = 2 * game.holes_per_row
    order = (firsts[:, None] + np.arange(holes)) % holes
    turned = np.take_along_axis(packing.unpack(game.rules, packed), order, axis=1)
    return list(turned.astype(np.uint8).view(f"V{holes}").ravel().tolist())
