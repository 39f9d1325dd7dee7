"""Endgame tables on disk: built on first use, and again if the file or the source has changed."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mancala_env.jit.fingerprint import fingerprint, has_source_file
from mancala_env.rules.game import Game, describe
from mancala_env.solver import endgames
from mancala_env.solver.endgames import build_table, table_size
from mancala_env.support.arrays import Bytes
from mancala_env.support.cache import Shelf, digest, sources
from mancala_env.support.errors import FileError
from mancala_env.support.progress import progress_bar

_FOLDERS = [Path(__file__).parent.with_name(name) for name in ("engine", "solver")]
_SOURCE = digest(source for folder in _FOLDERS for source in sources(folder))
_IN_MEMORY: dict[tuple[type, str], bytes] = {}

_log = logging.getLogger(__name__)


def solved_once(game: Game, name: str, solve: Callable[[], bytes], code: object = _SOURCE) -> bytes:
    """What `solve` makes, from the cache if the present rules and `code` have made it before."""
    kind = type(game.rules)
    if not has_source_file(kind):
        return _IN_MEMORY.get((kind, name)) or _IN_MEMORY.setdefault((kind, name), solve())
    shelf = Shelf("tables", fingerprint(kind, code))
    if (contents := shelf.load(name)) is None:
        contents = solve()
        try:
            shelf.store(name, contents)
        except FileError as error:
            _log.warning("%s This work is not kept. Set MANCALA_CACHE to a writable folder.", error)
    return contents


def load_table(game: Game, split: int, counters: int) -> Bytes:
    """The table [2, N] up to `counters` on the board, where one player owns `split` holes."""
    width = game.holes_per_row

    def build() -> bytes:
        title = f"Solving {game.title} endings, {split} holes to {2 * width - split}"
        with progress_bar(title, table_size(width, split, counters)) as bar:
            return build_table(game.rules, split, counters, bar.update).tobytes()

    key = digest([describe(game).encode()])
    name = f"{game.name}-{key}-split{split}-upto{counters}.table"
    contents = solved_once(game, name, build, endgames.build_table)
    return np.frombuffer(contents, np.uint8).reshape(2, -1).copy()
