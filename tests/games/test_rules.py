"""The rules against reference moves, and what must hold in every game."""

import numpy as np
import pytest
from hypothesis import given, settings

import mancala_env as me
from support import random_game, read_lines, seeds, variants

MOVES = read_lines("moves.jsonl")


def reference_moves(tag=None):
    for line in MOVES:
        if tag is None or tag in line["tags"]:
            yield me.load_game(line["game"], **line["options"]), me.Position(**line["before"]), line


def test_every_reference_move():
    assert len(MOVES) == 1401
    for game, before, line in reference_moves():
        after = game.play(before, line["action"])
        assert after == me.Position(**{"player": 0} | line["after"]), line
        assert game.is_over(after) == line["over"]
        assert game.legal_actions(after) == line["legal_after"]
        states = game.play_batch(game.to_states([before]), [line["action"]])
        assert game.to_positions(states) == [after]
        assert game.is_over_batch(states).tolist() == [line["over"]]


def test_traces_tell_the_reference_moves():
    for game, before, line in reference_moves():
        trace, tags = game.trace(before, line["action"]), line["tags"]
        assert trace.after == game.play(before, line["action"])
        assert trace.endless == any(tag.startswith("endless_sowing") for tag in tags), line
        assert trace.stalled == ("stall" in tags), line
        assert trace.extra_move == ("extra_move" in tags), line
        assert (trace.passed is not None) == bool({"pass", "extra_move_lost"} & set(tags)), line
        assert sum(trace.laps[-1].holes) + trace.captured == sum(before.holes)
        if trace.round_counts is None:
            assert trace.laps[-1].holes == trace.after.holes
        else:
            assert sum(trace.round_counts) == 48
        if trace.opening:
            assert trace.opening[-1].holes == trace.after.holes


def test_an_endless_sowing_stops_after_a_thousand_laps():
    game, before, line = next(reference_moves("endless_sowing"))
    assert len(game.trace(before, line["action"]).laps) == 1000


def test_the_lam_waladach_opening():
    opened = me.Position((0, 0, 0, 0, 3, 0, 7, 7, 0, 7, 7, 1), (16, 0), 0)
    assert me.load_game("lam_waladach").initial() == opened
    plain = me.load_game("lam_waladach", opening="never").initial()
    assert plain == me.load_game("french_wari").initial() == me.Position([4] * 12, (0, 0), 0)


def test_a_hole_of_48_is_sown_four_times_round(lam):
    after = lam.play(me.Position([48] + [0] * 11, (0, 0), 0), 0)
    assert after.captured == (48, 0)


@given(variants, seeds)
@settings(max_examples=40)
def test_games_end_with_48_counters_and_true_masks(game, seed):
    positions, _ = random_game(game, seed)
    assert game.is_over(positions[-1])
    assert (positions[-1].player, positions[-1].quiet) == (0, 0)
    states = game.to_states(positions)
    assert (states[:, :14].sum(axis=1) == 48).all()
    observations, masks = game.observe(states)
    assert observations.dtype == np.float32
    assert masks.dtype == np.int8
    assert 0 <= observations.min() <= observations.max() <= 1
    for position, mask in zip(positions, masks, strict=True):
        own = position.holes_of(position.player)
        filled = [action for action, hole in enumerate(own) if position.holes[hole]]
        assert np.flatnonzero(mask).tolist() == filled


def test_mirrored_french_wari_positions_look_the_same(wari):
    position = me.Position((1, 0, 2, 5, 0, 3, 4, 4, 0, 0, 1, 8), (13, 7), 0, quiet=10)
    mirrored = me.Position(position.holes[6:] + position.holes[:6], (7, 13), 1, quiet=10)
    observations, masks = wari.observe(wari.to_states([position, mirrored]))
    np.testing.assert_array_equal(observations[0], observations[1])
    np.testing.assert_array_equal(masks[0], masks[1])
    expected = [*(n / 48 for n in (*position.holes, 13, 7)), 10 / 200, 1]
    np.testing.assert_allclose(observations[0], expected, rtol=1e-6)


def test_the_lam_waladach_observation():
    game = me.load_game("lam_waladach", max_rounds=5, opening="first_round")
    position = me.Position((1, 2, 3, 0, 0, 0, 4, 0, 0, 0, 0, 6), (20, 12), 1, 0, 4, 2)
    (observation,), _ = game.observe(game.to_states([position]))
    np.testing.assert_allclose(48 * observation[:14], [4, 0, 0, 0, 0, 6, 1, 2, 3, 0, 0, 0, 12, 20])
    assert observation[16:].tolist() == [1] * 8 + [0] * 4 + [0, 1 / 4, 1, 0]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"holes": [4] * 11}, "length 12"),
        ({"holes": [-1, 9] + [4] * 10}, "negative"),
        ({"holes": [5] + [4] * 11}, "not 49"),
        ({"holes": [4.0] * 12}, "whole numbers"),
        ({"holes": [0] * 6 + [8] * 6}, "no counters to move"),
        ({"holes": [0] * 12, "captured": (24, 24)}, "game is over"),
        ({"holes": [4] + [0] * 11, "captured": (24, 20)}, "four counters or fewer"),
        ({"player": 2}, "player"),
        ({"quiet": 200}, "quiet"),
        ({"owned": 12}, "owned"),
        ({"round": 2}, "max_rounds"),
    ],
)
def test_impossible_positions_name_their_cause(lam, fields, cause):
    with pytest.raises(me.InvalidPositionError, match=cause):
        lam.play(me.Position(**{"holes": [4] * 12, "captured": (0, 0), "player": 0} | fields), 0)


def test_french_wari_holes_never_change_hands(wari):
    with pytest.raises(me.InvalidPositionError, match="owned must be 6"):
        wari.legal_actions(me.Position([4] * 12, (0, 0), 0, owned=7))


@pytest.mark.parametrize("action", [0, -1, 12, 2**70, 4.0, "4", None, True, [4]])
def test_bad_actions_are_refused(lam, action):
    with pytest.raises(me.IllegalActionError):
        lam.play(lam.initial(), action)


def test_bad_arrays_never_reach_the_kernel(wari):
    states = wari.to_states([wari.initial()] * 3)
    for wrong in (states[0], states[:, :17], states.astype(float), [[1], [1, 2]], None):
        with pytest.raises(me.InvalidArgumentError, match=r"shape \[B, 18\]"):
            wari.observe(wrong)
    for column in range(18):
        for value in (-1, 2**32 + 4, 2**62):
            broken = states.astype(np.int64)
            broken[1, column] = value
            with pytest.raises(me.InvalidPositionError, match="row 1"):
                wari.play_batch(broken, [0, 0, 0])
    with pytest.raises(me.InvalidArgumentError, match=r"shape \(3,\)"):
        wari.play_batch(states, [0, 0])


def test_empty_batches(game):
    assert game.play_batch(game.to_states([]), []).shape == (0, 18)


@pytest.mark.parametrize(
    ("name", "options", "hint"),
    [
        ("french_wary", {}, "Did you mean 'french_wari'"),
        ("lam_waladach", {"max_round": 1}, "Did you mean 'max_rounds'"),
        ("lam_waladach", {"opening": "nevr"}, "Did you mean 'never'"),
        ("lam_waladach", {"max_rounds": 0}, "from 1 to"),
        ("french_wari", {"max_rounds": 1}, "Choose from: holes_per_row, counters_per_hole"),
        ("french_wari", {"holes_per_row": 8}, "from 3 to 7"),
        ("french_wari", {"counters_per_hole": 0}, "from 1 to 6"),
        ("lam_waladach", {"holes_per_row": 4}, "Unknown lam_waladach option"),
    ],
)
def test_unknown_names_get_the_nearest_right_one(name, options, hint):
    with pytest.raises(me.InvalidArgumentError, match=hint):
        me.load_game(name, **options)


@pytest.mark.parametrize("name", ["French Wari", "FRENCH-WARI", " french_wari "])
def test_names_may_differ_in_case_and_separator(wari, name):
    assert me.load_game(name) == wari
