"""HTML that needs no other file: whole pages, tables, and the viewer with its code inlined."""

import base64
import functools
import hashlib
import json
import re
from collections.abc import Mapping
from html import escape
from importlib import resources
from typing import Any

from mancala_env.render import palette

_MODULES = ("dom", "board", "graph", "panels", "sowing", "keys", "viewer", "live", "start")
_STYLES = ("viewer.css", "board.css", "graph.css", "panels.css")
_NO_SCRIPTS = "<p>The viewer needs JavaScript.</p>"
_MODULE_SYNTAX = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)
# Written as JSON escapes, these cannot end the attribute that holds the data.
_UNSAFE = {ord(character): f"\\u{ord(character):04x}" for character in "<>&'"}


def document(title: str, body: str, *, served: bool = False) -> str:
    """A page around `body`. It can load nothing, and only a `served` one can call its server."""
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
    icon = ""
    if f"<{_tag()} " in body:
        icon = '<link rel="icon" href="data:,">'  # Or the browser would ask a server for one.
        policy += f"; script-src 'sha256-{base64.b64encode(_digest(_script())).decode()}'"
        body += f"\n<script>{_script()}</script>"
    if served:
        policy += "; connect-src 'self'"
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f"<title>{escape(title)}</title>{icon}\n"
        f"<style>:root {{ {_colours()} }}\n{_asset('page.css')}</style>\n"
        f"</head><body><main>\n{body}\n</main></body></html>\n"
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
