"""A position or a move as text and as SVG. It shows what it is given, and runs no rules."""
