"""Positions as people type them."""

import pytest

import mancala_env as me

ELEVEN = "4 4 4 4 4 4 4 4 4 4 4"


@pytest.mark.parametrize(
    "text",
    [
        f"{ELEVEN} 0 / 3-1 / 1",
        f"{ELEVEN} 0 / 3\u20131 / 1",
        f"{ELEVEN} 0 / 3 / 1 / 1",
        f"{ELEVEN} 0 / 3 1 1",
        f"{ELEVEN} 0, 3 1, 1",
        f"{ELEVEN} 0 | 3 1 | 1 0 6 1",
        f"[{ELEVEN} 0 3 1 1]",
        f"{ELEVEN} 0 3 1 1".replace(" ", "/"),
        f"{ELEVEN} 0 3 1 player=1",
        "4 4 4 4 4 4 / 4 4 4 4 4 0 / 3 1 / 1",
        "4, 4, 4 4, 4, 4, 4, 4, 4, 4, 4, 0, 3, 1, 1",
        "4,4,4,4,4,4,4,4,4,4,4,0 3,1 1",
    ],
)
def test_ways_to_mark_the_groups(text):
    assert me.Position.from_text(text) == me.Position([4] * 11 + [0], (3, 1), 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{ELEVEN} 4 0 / 0 0 / 1", "13 numbers for its 12 holes"),
        (f"{ELEVEN} 4 0, 0 0, 1", "13 numbers for its 12 holes"),
        (f"holes=[{ELEVEN} 4 0] captured=[0 0] player=1", "13 numbers"),
        (f"{ELEVEN} / 4 0 / 0 0", "11 numbers for its 12 holes"),
        (f"{ELEVEN} 4 0 0 / 0 0 / 1", "14 holes"),
        (f"{ELEVEN} 4 / 0 0 0 / 1", "captured must be 2 numbers, not 3"),
        (f"{ELEVEN} 4 / 0 / 0 1", "captured must be 2 numbers, not 1"),
        (f"{ELEVEN} 4 / 0 0", "lacks a number for player"),
        (f"{ELEVEN} 4 / 0 0 / 0 quiet=", "lacks a number for quiet"),
        (f"{ELEVEN} 4 / 0 0 / 0 player=1", "player twice"),
        (f"{ELEVEN} 4 / 0 0 / 0 0 6 1 1", "too many"),
        (None, "must be a string"),
    ],
)
def test_each_group_is_counted(text, cause):
    with pytest.raises(me.InvalidPositionError, match=cause):
        me.Position.from_text(text)


def test_other_boards_need_the_groups_or_the_game():
    game = me.load_game("french_wari", holes_per_row=4, counters_per_hole=3)
    start, flat = game.initial(), "3 3 3 3 3 3 3 3 0 0 0"
    assert start == me.Position([3] * 8, (0, 0), 0)
    assert start.owned == 4
    assert me.Position.from_text("3 3 3 3 3 3 3 3 / 0 0 / 0") == start
    assert me.Position.from_text(flat, game) == me.Position.from_row(start.to_row(), game) == start
    with pytest.raises(me.InvalidPositionError, match="lacks a number for holes"):
        me.Position.from_text(flat)
    with pytest.raises(me.InvalidPositionError, match="12 holes has 15 to 18"):
        me.Position.from_row(start.to_row())
    with pytest.raises(me.InvalidPositionError, match="12 numbers for its 8 holes"):
        me.Position.from_text(f"{ELEVEN} 4 / 0 0 / 0", game)
