"""How a position and a trace show themselves, in the few tags that an untrusted notebook keeps."""

from __future__ import annotations

import base64
from html import escape
from typing import TYPE_CHECKING

from mancala_env.drawing import svg

if TYPE_CHECKING:
    from mancala_env.rules.position import Position
    from mancala_env.rules.trace import Trace


def image(position: Position, drawing: str, width: int = 480) -> str:
    """An SVG `drawing` of `position`. Were it inline, only a run of its letters would be kept."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(drawing.encode()).decode()}"
    return f'<img src="{source}" width="{width}" alt="Board {position.to_text()}">'


def trace_html(trace: Trace) -> str:
    """The boards before and after the move, and what it did."""
    before = image(trace.before, svg.board(trace.before, trace.action), 360)
    after = image(trace.after, svg.board(trace.after), 360)
    return f"<p>{before} {after}</p><pre>{escape(str(trace))}</pre>"
