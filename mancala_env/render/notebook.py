"""How a position and a trace show themselves, in the few tags that an untrusted notebook keeps."""

import base64
from html import escape

from mancala_env.render import svg
from mancala_env.render.text import narrate
from mancala_env.rules.position import Position
from mancala_env.rules.trace import Trace


def image(position: Position, drawing: str, width: int = 480) -> str:
    """An SVG `drawing` of `position`. Were it inline, only a run of its letters would be kept."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(drawing.encode()).decode()}"
    return f'<img src="{source}" width="{width}" alt="Board {position.to_text()}">'


def position_html(position: Position) -> str:
    """The board."""
    return image(position, svg.board(position))


def trace_text(trace: Trace) -> str:
    """A line for each lap and event."""
    return "\n".join(narrate(trace))


def trace_html(trace: Trace) -> str:
    """The boards before and after the move, and what it did."""
    before = image(trace.before, svg.board(trace.before, trace.action), 360)
    after = image(trace.after, svg.board(trace.after), 360)
    return f"<p>{before} {after}</p><pre>{escape(trace_text(trace))}</pre>"
