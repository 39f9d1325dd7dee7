"""Paths as people type them, files as they save them, and writing whole or not at all."""

import contextlib
import enum
import json
import os
import re
import secrets
import time
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import platformdirs

from mancala_env.support.checks import brief
from mancala_env.support.errors import FileError, InvalidArgumentError, TrainingError

PathLike = str | os.PathLike[str]

PARTIAL_SUFFIX, LOCK_FILE = ".partial", ".lock"

LATEST = "latest.safetensors"
"""The checkpoint that stands for a run folder."""
_HEAD_BYTES = 1 << 20
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1, 1, 1)  # In seconds


class FileKind(enum.Enum):
    """An output that users name, and how such a file begins once its zero bytes are left out."""

    CHECKPOINT = "a checkpoint", rb'.{1,8}\{.*"kind": ?"mancala-env checkpoint"'
    RECORD = "a game record", rb'[^{"]*\{[^{]*"kind"\s*:\s*"mancala-env game record"'
    GIF = "a GIF", rb"GIF8[79]a"
    PNG = "a PNG image", rb"\x89PNG"
    PDF = "a PDF", rb"%PDF"
    SVG = "an SVG image", rb"\W*(<\?xml[^>]*>\s*)?<(!DOCTYPE )?svg"
    HTML = "an HTML page", rb"(?i)\W*<(!doctype )?html"
    COMPARISON = "a comparison", rb'\W*(method[,;]game|Written by mancala|kind": "mancala-env comp)'
    NPZ = "an .npz archive", rb"PK\x03\x04.{1,100}\.npy"

    def __init__(self, description: str, beginning: bytes) -> None:
        self.description, self.beginning = description, beginning


def as_path(path: PathLike) -> Path:
    """What a user's `path` names, with a leading `~` as their home folder."""
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str):
        raise InvalidArgumentError(f"A path must be text or a pathlib.Path, not {brief(path)}.")
    if "\0" in text:
        raise FileError(f"The path {brief(text)} holds a null character, which no path can.")
    found = Path(os.path.expanduser(text))
    # Path shortens "./~" to "~", which the next call would take for the home folder.
    return found.absolute() if str(found).startswith("~") else found


def cache_folder() -> Path:
    """Where compiled code and solver tables are kept. `MANCALA_CACHE` overrides it."""
    return as_path(os.environ.get("MANCALA_CACHE") or platformdirs.user_cache_dir("mancala-env"))


def shipped_folder(name: str) -> Path:
    """A folder of data: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def check_readable(path: PathLike, what: str, max_bytes: int) -> Path:
    """`as_path(path)`, once it is known to be an ordinary file of at most `max_bytes`."""
    path = as_path(path)
    if not os.path.isfile(path):
        cause = "it is not a file" if os.path.exists(path) else "there is no such file"
        raise FileError(f"Cannot read the {what} {path}: {cause}.")
    if not os.access(path, os.R_OK):
        raise FileError(f"Cannot read the {what} {path}: permission denied.")
    if (size := path.stat().st_size) > max_bytes:
        raise FileError(f"The {what} {path} has {size:,} bytes; the limit is {max_bytes:,}.")
    return path


def read_text(path: PathLike, what: str, max_bytes: int) -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, without byte-order mark, lines ending in LF."""
    try:
        data = check_readable(path, what, max_bytes).read_bytes()
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise FileError(f"Cannot read the {what} {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise FileError(
            f"The {what} {path} is not Unicode text (see byte {error.start}). Save it as UTF-8."
        ) from error
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: PathLike, what: str, max_bytes: int) -> dict[str, Any]:
    """What a TOML file holds."""
    try:
        return tomllib.loads(read_text(path, what, max_bytes))
    except (ValueError, RecursionError) as error:
        raise FileError(f"The {what} {path} is not valid TOML: {error}.") from None


def read_json(path: PathLike, what: str, max_bytes: int) -> Any:
    """What a JSON file holds. A key that is given twice is refused, since one would be lost."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise FileError(
                    f"Cannot use the {what} {path}. The key {brief(key)} is given twice."
                )
            found[key] = value
        return found

    text = read_text(path, what, max_bytes)
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise FileError(f"The {what} {path} is cut off or is not JSON: {error}.") from None


def prepare_folder(folder: PathLike) -> Path:
    """Create `folder` and prove that it takes files, so that work does not fail at its end."""
    folder = as_path(folder)
    # Not `tempfile`, which tries names almost for ever in an unwritable folder on Windows.
    probe = folder / f".{secrets.token_hex(8)}.probe"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe.touch()
        patiently(probe.unlink, True)
    except FileExistsError as error:
        raise FileError(f"Cannot write into {folder}: it is a file. Name a folder.") from error
    except (OSError, ValueError) as error:
        raise FileError(
            f"Cannot write into {folder}: {_cause(error)}. Choose another place."
        ) from error
    return folder


@contextlib.contextmanager
def no_empty_folders(*outputs: PathLike | None) -> Iterator[None]:
    """If the work fails, remove the folders that it made on the way to `outputs` and left empty."""
    paths = [as_path(output) for output in outputs if output is not None]
    new = {part for path in paths for part in (path, *path.parents) if not os.path.lexists(part)}
    try:
        yield
    except BaseException:
        for folder in sorted(new, reverse=True):
            with contextlib.suppress(OSError, ValueError):
                folder.rmdir()
        raise


def prepare_file(path: PathLike, kind: FileKind | None = None) -> Path:
    """Prove that `path` can be written, and that this would replace no file but one of `kind`."""
    path = as_path(path)
    if os.path.exists(path) and not os.path.isfile(path):
        raise FileError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    prepare_folder(path.parent)
    if kind and (head := _head(path)):
        text = head.replace(b"\0", b"")
        if not re.match(kind.beginning, text, re.DOTALL):
            found = (other for other in FileKind if re.match(other.beginning, text, re.DOTALL))
            what = next((other.description for other in found), "another kind of file")
            raise FileError(
                f"Not writing {kind.description} to {path}: it would overwrite {what}. "
                "Name another file, or delete that one first."
            )
    return path


def write_atomically(
    path: PathLike, data: bytes | str, kind: FileKind | None = None, *, replace: bool = True
) -> None:
    """Replace `path` with `data`. After a crash or a full disk the old file is still whole.

    Give the `kind` whenever a user chose the name, so that a slip costs them no other file.
    Without `replace`, a file that is there stays, even one that another process has just written.
    """
    path = prepare_file(path, kind)
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            file.write(data.encode(errors="backslashreplace") if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        if replace:
            patiently(partial.replace, path)
        else:
            _name_once(partial, path)
    except FileExistsError:
        raise FileError(f"Not writing {path}: it exists, and is never overwritten.") from None
    except (OSError, ValueError) as error:
        raise FileError(f"Cannot write {path}: {_cause(error)}.") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def patiently(change: Callable[..., object], *arguments: object) -> None:
    """Rename or delete a file, which Windows refuses for as long as any program has it open."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            change(*arguments)
            return
        time.sleep(pause)
    change(*arguments)


@contextlib.contextmanager
def locked(folder: Path, busy: str) -> Iterator[None]:
    """Keep other writers out of `folder` meanwhile. If one is there, raise with `busy`."""
    import filelock  # It takes a tenth as long to import as the whole package.

    lock = filelock.FileLock(folder / LOCK_FILE, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise TrainingError(
            f"{busy} If none is, a killed one has left its lock: delete {folder / LOCK_FILE}."
        ) from None
    except (OSError, NotImplementedError) as error:
        raise FileError(f"Cannot lock {folder}: {error}. Choose another place.") from None
    try:
        yield
    finally:
        lock.release()


def _name_once(partial: Path, path: Path) -> None:
    try:
        path.hardlink_to(partial)
    except OSError:
        # Either the name is taken, which this finds again, or the file system has no links.
        path.touch(exist_ok=False)
        patiently(partial.replace, path)


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES)
    except FileNotFoundError:
        return b""
    except (OSError, ValueError) as error:
        raise FileError(f"Cannot write {path}: {_cause(error)}.") from error


def _cause(error: Exception) -> object:
    return getattr(error, "strerror", None) or error
