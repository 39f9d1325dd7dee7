"""Matplotlib figures, and the files that they go to. None of this needs a screen."""

import base64
import contextlib
import functools
import io
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from mancala_env.support.checks import brief, require
from mancala_env.support.errors import InvalidArgumentError, MissingDependencyError
from mancala_env.support.files import FileKind, PathLike, as_path, prepare_file, write_atomically

_KINDS = {"": FileKind.PNG, ".png": FileKind.PNG, ".pdf": FileKind.PDF, ".svg": FileKind.SVG}
_importing = threading.Lock()


def matplotlib(part: str = "") -> ModuleType:
    """The library, or a `part` of it such as "figure", whatever MPLBACKEND says.

    A notebook passes on a backend that may not be installed here, which would fail the import.
    """
    with _importing:
        if "matplotlib" not in sys.modules and (backend := os.environ.pop("MPLBACKEND", "")):
            try:
                with contextlib.suppress(ValueError):
                    require("matplotlib", "viz").rcParams["backend"] = backend
            finally:
                os.environ["MPLBACKEND"] = backend
    return require(f"matplotlib.{part}" if part else "matplotlib", "viz")


def new_figure(inches: tuple[float, float]) -> Any:
    """An empty figure that shows itself in a notebook, as only pyplot's otherwise do."""
    figure = matplotlib("figure").Figure(figsize=inches, layout="constrained")
    figure._repr_png_ = functools.partial(picture_of, figure, FileKind.PNG)
    return figure


def prepare_picture(path: PathLike) -> Path:
    """Prove that `save_figure` can write to `path`, before the work of drawing."""
    suffix = as_path(path).suffix.lower()
    path = prepare_file(path, _KINDS.get(suffix, FileKind.PNG))
    if suffix not in _KINDS:
        raise InvalidArgumentError(
            f"Cannot write a picture as {brief(suffix)}. End its name in .png, .pdf or .svg."
        )
    return path


def save_figure(figure: Any, path: PathLike) -> None:
    """Write `figure` as the PNG, PDF or SVG that the suffix of `path` asks for."""
    path = prepare_picture(path)
    kind = _KINDS[path.suffix.lower()]
    write_atomically(path, picture_of(figure, kind), kind)


def picture_of(figure: Any, kind: FileKind) -> bytes:
    """What a PNG, PDF or SVG file of `figure` holds."""
    picture = io.BytesIO()
    # Journals refuse the Type 3 fonts that are the default.
    with literal_text(), matplotlib().rc_context({"pdf.fonttype": 42}):
        figure.savefig(picture, format=kind.name.lower(), dpi=120)
    return picture.getvalue()


def embedded(draw: Callable[[], Any]) -> str:
    """The figure that `draw` makes, as the `src` of an image. Without matplotlib, nothing."""
    try:
        picture = picture_of(draw(), FileKind.SVG)
    except MissingDependencyError:
        return ""
    return f"data:image/svg+xml;base64,{base64.b64encode(picture).decode()}"


def literal_text() -> Any:
    """A context for labels that hold users' text, in which a dollar sign is no formula."""
    return matplotlib().rc_context({"text.parse_math": False, "text.usetex": False})
