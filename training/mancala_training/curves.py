"""Learning curves, under the names that the manual gives them."""

from mancala_env.render.curves import Panel, draw

__all__ = ["Panel", "draw"]
