"""Reading files as people save them, and writing them whole or not at all."""

import codecs
import contextlib
import os
import secrets
import tempfile
from pathlib import Path

import platformdirs

from mancala_env.errors import FileError

PathLike = str | os.PathLike[str]

PARTIAL_SUFFIX = ".partial"

# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def cache_folder() -> Path:
    """Where compiled code and solver tables are kept. `MANCALA_CACHE` overrides it."""
    return Path(os.environ.get("MANCALA_CACHE") or platformdirs.user_cache_dir("mancala-env"))


def shipped_folder(name: str) -> Path:
    """`configs` or `checkpoints`: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def check_readable(path: PathLike, what: str, max_bytes: int) -> Path:
    """`path`, once it is known to be an ordinary file of at most `max_bytes`."""
    path = Path(path)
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
        text = data.decode(_encoding(data))
    except OSError as error:
        raise FileError(f"Cannot read the {what} {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise FileError(
            f"The {what} {path} is not Unicode text (see byte {error.start}). Save it as UTF-8."
        ) from error
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Our formats open with an ASCII character, so a zero byte gives unmarked UTF-16 away.
    if data[:1] == b"\0":
        return "utf-16-be"
    return "utf-16-le" if data[1:2] == b"\0" else "utf-8"


def prepare_folder(folder: PathLike) -> Path:
    """Create `folder` and prove that it takes files, so that work does not fail at its end."""
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except FileExistsError as error:
        raise FileError(f"Cannot write into {folder}: it is a file. Name a folder.") from error
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(f"Cannot write into {folder}: {cause}. Choose another place.") from error
    return folder


def prepare_file(path: PathLike) -> Path:
    """`prepare_folder` for the folder that `path` will be written to."""
    path = Path(path)
    if os.path.exists(path) and not os.path.isfile(path):
        raise FileError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    prepare_folder(path.parent)
    return path


def write_atomically(path: PathLike, data: bytes | str) -> None:
    """Replace `path` with `data`. After a crash or a full disk the old file is still whole."""
    path = prepare_file(path)
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            file.write(data.encode(errors="backslashreplace") if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
