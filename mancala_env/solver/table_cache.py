"""Endgame tables on disk: built on first use, and built again if the file is damaged."""

import hashlib
import logging

import numpy as np

from mancala_env.arrays import Bytes
from mancala_env.errors import FileError
from mancala_env.files import cache_folder, write_atomically
from mancala_env.progress import progress_bar
from mancala_env.rules.game import Game
from mancala_env.rules.kernel import RULES_VERSION
from mancala_env.solver.endgames import build_table, table_size

TABLE_FORMAT = 1

_log = logging.getLogger(__name__)


def load_table(game: Game, split: int, counters: int) -> Bytes:
    """The table [2, N] up to `counters` on the board, where one player owns `split` holes."""
    name = f"{game.name}-rules{RULES_VERSION}-split{split}-upto{counters}.table{TABLE_FORMAT}"
    path = cache_folder() / "tables" / name
    size = table_size(split, counters)
    try:
        stored = path.read_bytes()
    except OSError:
        stored = b""
    contents = stored[: 2 * size]
    if stored == _sealed(name, contents):
        return np.frombuffer(contents, np.uint8).reshape(2, size).copy()

    with progress_bar() as bar:
        task = bar.add_task(
            f"Solving {game.title} endings, {split} holes to {12 - split}", total=size
        )
        table = build_table(game.rules.game, split, counters, lambda done: bar.advance(task, done))
    try:
        write_atomically(path, _sealed(name, table.tobytes()))
    except FileError as error:
        _log.warning("%s The table is not kept. Set MANCALA_CACHE to a writable folder.", error)
    return table


def _sealed(name: str, contents: bytes) -> bytes:
    """`contents` and a checksum that covers the name, so that a swapped file is caught too."""
    return contents + hashlib.sha256(name.encode() + contents).digest()
