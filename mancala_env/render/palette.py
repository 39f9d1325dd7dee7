"""The colours of all pictures. The players are blue and amber, never red and green."""

PAPER, INK, FAINT = "#f6f1e7", "#2b2118", "#7a6c5d"
WOOD, WOOD_EDGE, HOLLOW = "#6e4526", "#4c2e17", "#2f1c0e"
SEED, SEED_EDGE, LIGHT = "#efe6d2", "#a8977a", "#ffffff"
PLAYER_COLOURS = ("#56b4e9", "#f0b02f")
