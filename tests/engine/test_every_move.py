"""Every move of many positions at once, held to the same moves made one by one."""

import numpy as np
import pytest

import mancala_env as me
from mancala_env.engine import batched
from mancala_env.engine.storage import BLOCK, BOARD, CAPTURED, PLAYER
from mancala_env.rules import packing
from mancala_env.rules.game import observe_packed
from support import read_lines


def assert_equals_single_moves(game, packed):
    rows, actions = map(np.ascontiguousarray, np.nonzero(observe_packed(game, packed)[1]))
    reached = batched.play(game.rules, packed[rows], actions)
    found = batched.successors(game.rules, packed)
    for ours, expected in zip(found, (reached, rows, actions), strict=True):
        np.testing.assert_array_equal(ours, expected)

    gains, best = (reached - packed[rows])[:, CAPTURED], np.zeros(len(packed), np.int64)
    np.maximum.at(best, rows, gains[range(len(rows)), packed[rows, PLAYER]])
    ours, moves = batched.best_gains(game.rules, packed)
    assert (ours.tolist(), moves) == (best.tolist(), len(rows))


def assert_equal_at_every_size(game):
    openings = (
        batched.random_openings(game.rules, True, moves, np.arange(400) + 400 * moves)
        for moves in (0, 5, 20)
    )
    packed = np.random.default_rng(0).permutation(np.concatenate(list(openings)))
    packed[1::7, BOARD] = 0  # Finished rows have no moves.
    for size in (0, 1, 2, 7, 8, 9, BLOCK, BLOCK + 1, len(packed)):
        assert_equals_single_moves(game, packed[:size])
    assert_equals_single_moves(game, packed[1::7].copy())


@pytest.mark.parametrize(
    "game",
    [
        me.load_game("french_wari"),
        me.load_game("french_wari", holes_per_row=7, counters_per_hole=6),
        me.load_game("kalah", holes_per_row=3, counters_per_hole=2),
        me.load_game("lam_waladach", max_rounds=1),
    ],
    ids=repr,
)
def test_any_number_of_positions(game):
    assert_equal_at_every_size(game)


def test_a_users_game_that_forbids_moves(oware):
    assert_equal_at_every_size(oware)


@pytest.mark.parametrize(
    ("name", "board", "position"),
    [
        ("french_wari", {"holes_per_row": 7}, me.Position([4] * 14, (0, 0), 0)),
        ("lam_waladach", {"max_rounds": 1}, me.Position([4] * 12, (0, 0), 0, owned=11)),
    ],
)
def test_blocks_in_which_every_position_has_the_most_moves(name, board, position):
    game = me.load_game(name, **board)
    assert_equals_single_moves(game, packing.pack(game.rules, game.to_states([position] * 700)))


def test_endless_sowings_stop_at_the_same_lap_alone_and_in_a_crowd(wari):
    lines = [line for line in read_lines("moves.jsonl") if line["game"] == wari.name]
    endless = [line for line in lines if any("endless" in tag for tag in line["tags"])]
    states = wari.to_states(me.Position(**line["before"]) for line in endless)
    packed = packing.pack(wari.rules, states)
    assert len(packed) > 2
    for some in (packed[:1], packed, np.tile(packed, (30, 1))):
        assert_equals_single_moves(wari, some)
