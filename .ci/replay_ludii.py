"""Replays French Wari games that Ludii played, and fails at the first difference."""

import json
import sys
from pathlib import Path

import mancala_env as me

game = me.load_game("french_wari")
lines = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
assert lines, "There are no games in the file."
for number, played in enumerate(map(json.loads, lines), 1):
    position = game.initial()
    for move in played["moves"]:
        assert move["player"] == position.player, (number, move)
        trace = game.trace(position, position.holes_of(position.player).index(move["hole"]))
        # Ludii shows the board as the sowing left it, before any final sweep.
        captured = list(position.captured)
        captured[position.player] += trace.captured
        assert [list(trace.laps[-1].holes), captured] == [move["holes"], move["captured"]], number
        position = trace.after
    assert game.is_over(position), number
    assert list(position.captured) == played["final"], number
print(f"All {len(lines)} games match.")
