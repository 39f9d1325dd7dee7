"""Work that can be done again, kept on disk. A file that is lost or damaged only costs time."""

import contextlib
import functools
import hashlib
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from mancala_env.support.files import cache_folder, write_atomically

UNUSED_DAYS = 30

_DIGEST_LENGTH = 16
_SEAL_BYTES = hashlib.sha256().digest_size


def digest(parts: Iterable[bytes]) -> str:
    """A short name that depends on all of `parts`."""
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:_DIGEST_LENGTH]


def sources(folder: Path) -> list[bytes]:
    """The contents of every Python file under `folder`."""
    return [file.read_bytes() for file in sorted(folder.rglob("[!.]*.py"))]


class Shelf:
    """The files of one `kind` that one `version` of the source has made."""

    def __init__(self, kind: str, version: str) -> None:
        self._kind, self._version = kind, version

    def load(self, name: str) -> bytes | None:
        """What was stored under `name`, if it is there and whole."""
        try:
            stored = self._path(name).read_bytes()
        except OSError:
            return None
        contents = stored[:-_SEAL_BYTES]
        return contents if stored[-_SEAL_BYTES:] == self._seal(name, contents) else None

    def store(self, name: str, contents: bytes) -> None:
        """Keep `contents`. Raises `FileError` if the cache cannot be written."""
        write_atomically(self._path(name), contents + self._seal(name, contents))

    def _path(self, name: str) -> Path:
        return _in_use(cache_folder() / self._kind / self._version) / name

    def _seal(self, name: str, contents: bytes) -> bytes:
        """A checksum that covers the place, so that a swapped file is caught too."""
        return hashlib.sha256(f"{self._version}/{name}".encode() + contents).digest()


@functools.cache
def _in_use(folder: Path) -> Path:
    """Note that `folder` is used, and delete those of other versions that have long not been."""
    with contextlib.suppress(OSError):
        os.utime(folder)
    with contextlib.suppress(OSError):
        for other in folder.parent.glob("[0-9a-f]" * _DIGEST_LENGTH):
            if time.time() - other.stat().st_mtime > UNUSED_DAYS * 24 * 3600:
                shutil.rmtree(other, ignore_errors=True)
    return folder
