"""Datasets: exact, distinct, spread over the game, and apart from all that agents are judged on."""

import functools
import json

import numpy as np
import pytest

import mancala_env as me
from mancala_env.answers import dataset
from mancala_env.answers.make_book import OPENINGS
from mancala_env.answers.unseen import UNSEEN
from mancala_env.rules import packing

SMALL = me.load_game("french_wari", holes_per_row=3, counters_per_hole=2)


@functools.cache
def lam_data():
    return me.make_dataset("lam_waladach", 3000, seed=1)


def seen_from(position, player):
    order = position.holes_of(player) + position.holes_of(1 - player)
    return tuple(position.holes[hole] for hole in order)


def views(position):
    holes, half = position.holes, len(position.holes) // 2
    return {seen_from(position, 0), seen_from(position, 1), holes, holes[half:] + holes[:half]}


def judged_boards(game):
    positions = []
    for split in ("validation", "test"):
        positions += me.load_suite(game, split).positions + OPENINGS.load(game, split).positions
        positions += UNSEEN.load(game, split).positions if UNSEEN.is_shipped(game) else []
    return set().union(*map(views, positions))


def test_positions_are_distinct_and_in_no_suite_or_book():
    positions, judged = lam_data().positions, judged_boards(lam_data().game)
    assert len({seen_from(position, position.player) for position in positions}) == 3000
    assert not [position for position in positions if views(position) & judged]


def test_a_board_of_an_unseen_book_is_left_out(lam, monkeypatch):
    before, usual = me.make_dataset(lam, 40, 5), dataset.positions_of
    book = packing.pack(lam.rules, before.states[[3, 17]])
    monkeypatch.setattr(
        dataset,
        "positions_of",
        lambda game, *kinds: [book] if UNSEEN in kinds else usual(game, *kinds),
    )
    candidates = dataset._candidates(lam, 40, np.random.default_rng([5, 3]), progress=False)
    assert {row.tobytes() for row in book}.isdisjoint(row.tobytes() for row in candidates)


def test_they_are_spread_from_opening_to_ending():
    states = lam_data().states
    by_count = np.bincount(states[:, :12].sum(axis=1) // 4)[2:]
    assert by_count[:8].min() > 300  # 8 to 36 counters, of which there are plenty.
    assert by_count[8:].min() > 0
    assert set(states[:, 16]) == set(range(1, 12))
    assert len(set(states[:50, :12].sum(axis=1))) > 5


def test_margins_are_the_solvers_and_a_seed_repeats(lam):
    data = lam_data()
    np.testing.assert_array_equal(data.margins, me.solve_batch(lam, data.states))
    first, again, other = (me.make_dataset(lam, 40, seed).states for seed in (5, 5, 6))
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()
    assert set(first[:, 16]) == {6}  # A single round has no other split of the holes.


def test_a_small_board_gives_all_that_it_has_and_refuses_more():
    frontier, reachable = [SMALL.initial()], {}
    while frontier:
        position = frontier.pop()
        board = seen_from(position, position.player)
        if board not in reachable and not SMALL.is_over(position):
            reachable[board] = position
            frontier += [SMALL.play(position, action) for action in SMALL.legal_actions(position)]
    judged = judged_boards(SMALL)
    allowed = {board for board, position in reachable.items() if not views(position) & judged}
    assert len(allowed) < len(reachable)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dataset, "_MOST_GAMES", 1)  # So that random play cannot find them all.
        data = me.make_dataset(SMALL, len(allowed))
    assert {seen_from(position, position.player) for position in data.positions} == allowed
    with pytest.raises(me.InvalidArgumentError, match=f"has only {len(allowed):,} distinct"):
        me.make_dataset(SMALL, len(allowed) + 1)


def test_a_position_past_the_solvers_limit_is_replaced(wari, monkeypatch):
    monkeypatch.setattr(dataset, "MAX_NODES", 200)
    data = me.make_dataset(wari, 60)
    assert len(data) == 60
    np.testing.assert_array_equal(data.margins, me.solve_batch(wari, data.states))


def test_a_board_beyond_the_solver_is_refused_at_once():
    with pytest.raises(me.SolverLimitError, match="smaller board, such as holes_per_row=4"):
        me.make_dataset("kalah", 10)


def test_the_file_says_what_it_holds_and_replaces_no_other_kind(tmp_path):
    data, path = lam_data(), tmp_path / "data"
    data.save(path)
    data.save(path)
    with np.load(path, allow_pickle=False) as stored:
        assert me.load_game(str(stored["game"]), **json.loads(str(stored["options"]))) == data.game
        assert (stored["format"], stored["game_version"], stored["seed"]) == (1, 0, 1)
        assert stored["scope"] == "round"
        np.testing.assert_array_equal(stored["states"], data.states, strict=True)
        np.testing.assert_array_equal(stored["margins"], data.margins, strict=True)
    path.write_text("notes")
    with pytest.raises(me.FileError, match="another kind of file"):
        data.save(path)
