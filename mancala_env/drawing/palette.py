"""The colours of all drawings. The players are blue and amber, never red and green."""

PAPER, CARD, LINE, INK, FAINT = "#f6f1e7", "#fffdf8", "#e4dac7", "#2b2118", "#6b5d4e"
WOOD, WOOD_EDGE, HOLLOW, LETTER = "#6e4526", "#4c2e17", "#2f1c0e", "#dcc9a8"
SEED, SEED_EDGE, LIGHT = "#efe6d2", "#a8977a", "#ffffff"
PLAYER_COLOURS = ("#56b4e9", "#f0b02f")

BY_NAME = {
    "paper": PAPER,
    "card": CARD,
    "line": LINE,
    "ink": INK,
    "faint": FAINT,
    "wood": WOOD,
    "wood-edge": WOOD_EDGE,
    "hollow": HOLLOW,
    "letter": LETTER,
    "seed": SEED,
    "seed-edge": SEED_EDGE,
    "light": LIGHT,
    "player0": PLAYER_COLOURS[0],
    "player1": PLAYER_COLOURS[1],
}
"""As the style sheets call them."""
