"""HTML that needs no other file: whole pages, and the viewer with its code inlined."""

import base64
import functools
import hashlib
import json
import re
from collections.abc import Mapping
from importlib import resources
from typing import Any

from mancala_env.drawing import palette
from mancala_env.support.checks import printable

_MODULES = ("dom", "board", "graph", "panels", "sowing", "keys", "viewer", "live", "start")
_STYLES = ("viewer.css", "board.css", "graph.css", "panels.css")
_NO_SCRIPTS = "<p>The viewer needs JavaScript.</p>"
_MODULE_SYNTAX = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)
# Written as JSON escapes, these cannot end the attribute that holds the data.
_UNSAFE = {ord(character): f"\\u{ord(character):04x}" for character in "<>&'"}


def filled(template: str, /, **values: Any) -> str:
    """One of `templates/`. Values are escaped and made printable, unless it marks them safe."""
    return str(_templates().get_template(template).render(values))


def document(title: str, body: str, *, served: bool = False) -> str:
    """A page around `body`. It can load nothing, and only a `served` one can call its server."""
    script = _script() if f"<{_tag()} " in body else ""
    return filled(
        "page.html",
        title=title,
        body=body,
        style=f":root {{ {_colours()} }}\n{_asset('page.css')}",
        script=script,
        script_digest=base64.b64encode(_digest(script)).decode(),
        served=served,
    )


def viewer(data: Mapping[str, Any], place: str, fallback: str = _NO_SCRIPTS) -> str:
    """The viewer's element, for the body of a `document`.

    Args:
        data: `{"games": [...]}` with playbacks, or `{"live": True}` to play on a server.
        place: "alone" if the page's keys are all its own, "section" or "notebook" if not.
        fallback: HTML to show where scripts do not run.
    """
    stored = json.dumps(data, separators=(",", ":"), allow_nan=False).translate(_UNSAFE)
    return f"<{_tag()} data-place=\"{place}\" data-viewer='{stored}'>{fallback}</{_tag()}>"


def notebook_viewer(data: Mapping[str, Any], fallback: str) -> str:
    """The viewer with its code, as the output of a notebook's cell."""
    return f"{viewer(data, 'notebook', fallback)}<script>{_script()}</script>"


@functools.cache
def _templates() -> Any:
    import jinja2  # Slow to import, and an environment never needs it.

    return jinja2.Environment(
        loader=jinja2.PackageLoader("mancala_env.render"),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )


@functools.cache
def _code() -> str:
    """The viewer's modules in one scope, followed by its markup."""
    modules = "\n".join(_MODULE_SYNTAX.sub("", _asset(f"{name}.js")) for name in _MODULES)
    style = f".viewer {{ {_colours()} }}\n" + "".join(map(_asset, _STYLES))
    markup = json.dumps(f"<style>{style}</style>{_asset('viewer.html')}").replace("</", "<\\/")
    return f"{modules}\nconst markup = {markup};"


@functools.cache
def _tag() -> str:
    """Named after its code, so that outputs of different releases can share a notebook."""
    return f"mancala-viewer-{_digest(_code()).hex()[:8]}"


def _script() -> str:
    return f'(() => {{\n"use strict";\n{_code()}\nregister("{_tag()}", markup);\n}})();'


def _colours() -> str:
    return " ".join(f"--{name}: {colour};" for name, colour in palette.BY_NAME.items())


def _asset(name: str) -> str:
    return (resources.files(__package__) / "web" / name).read_text(encoding="utf-8")


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
