"""The rules in brief, for somebody in the middle of a game."""

_SOWING = """\
Pick one of your holes that has counters. They are sown one by one into the following holes,
anticlockwise (a, b, c and so on round the board), skipping none. If the last counter lands among
others, that hole is lifted and sown in turn. A move stops after 1,000 such laps at the latest."""

_STALL = "After 200 moves without a capture, each player takes the counters in their own holes."

RULES = {
    "french_wari": f"""\
{_SOWING}

When the last counter lands in an empty hole, in either row, you capture whatever lies in the
facing hole, and your move ends. If the player to move has no counters, the other takes all that
remain. More counters wins.
{_STALL}""",
    "lam_waladach": f"""\
{_SOWING}

Whenever a counter of yours brings a hole to exactly four, in either row, you capture those four.
Your move ends when its last counter lands in an empty hole or makes a four. If you captured, you
move again. A player with no counters passes. A capture that leaves four or fewer takes those too,
and ends the round.
{_STALL}

The winner of a round owns a hole for every four counters taken, and one for three left over. Then
all holes are refilled, and the other player starts. The opening, three counters from each of the
starter's holes sown as one lap, is played for you. Owning all twelve holes wins the match; so does
taking more counters in its last round.""",
}
