"""The solver against reference values and plain minimax."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mancala_env as me
from mancala_env.engine.storage import to_packed
from mancala_env.rules.game import first_position, pack_position
from mancala_env.solver import table_cache
from mancala_env.solver.solve import Solver
from support import VARIANTS, minimax, random_game, small_positions, solved


def test_every_reference_value(game):
    single_round, states, margins = solved(game.name)
    np.testing.assert_array_equal(me.solve_batch(single_round, states), margins)


def test_the_first_moves(wari, lam):
    assert me.solve(wari, wari.initial()) == {0: -6, 1: -2, 2: 6, 3: 0, 4: -4, 5: -2}
    assert me.solve(lam, lam.initial()) == {4: -16}


@pytest.mark.parametrize(
    ("owned", "share"), [(2, 0), (7, 24), (8, 40), (9, 48), (10, 48), (11, 48)]
)
def test_what_the_starter_of_a_later_round_gets(owned, share):
    game = me.load_game("lam_waladach")
    start = first_position(game, to_packed([game.rules.start_round(owned, 3)]))
    margin = max(me.solve(game, start).values()) * (-1 if start.player else 1)
    assert (48 + margin) // 2 == share


@given(st.data(), st.sampled_from(VARIANTS[:2]))
@settings(max_examples=120)
def test_it_equals_minimax_close_to_the_stall(data, game):
    # A capture in these leaves too little for minimax to get lost in the next 200 moves.
    counters = st.integers(5, 8) if game.name == "lam_waladach" else st.integers(1, 4)
    position = data.draw(small_positions(game, counters, st.integers(192, 199)))
    assert me.solve(game, position) == minimax(game, position)


@given(st.data())
@settings(max_examples=20)
def test_tables_and_search_agree_at_any_quiet(data):
    game = VARIANTS[1]
    position = data.draw(small_positions(game, st.just(8), st.integers(0, 199)))
    without_tables = Solver(game, memory_mb=64, table_counters=0)
    np.testing.assert_array_equal(
        without_tables.margins(pack_position(game, position)),
        me.solve_batch(game, game.to_states([position])),
    )


def test_the_stall_changes_values(lam):
    _, states, margins = solved("lam_waladach")
    late = states[:200].copy()
    late[:, 15] = 197
    assert (me.solve_batch(lam, late) != margins[:200]).any()
    # What was proved near the stall must not leak into positions far from it.
    np.testing.assert_array_equal(me.solve_batch(lam, states[:200]), margins[:200])


def test_past_its_limit_it_refuses_and_stays_sound(wari):
    solver, start = Solver(wari, memory_mb=1), pack_position(wari, wari.initial())
    with pytest.raises(me.SolverLimitError, match="after 100 positions"):
        solver.margins(start, max_nodes=100)
    assert solver.margins(start).tolist() == [[-6, -2, 6, 0, -4, -2]]


def test_finished_positions_cannot_be_solved(wari):
    with pytest.raises(me.InvalidPositionError, match="over"):
        me.solve(wari, me.Position([0] * 12, (24, 24), 0))


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:70] + b"\xff" + b[71:]]
)
def test_a_table_is_built_once_and_again_if_damaged(wari, tmp_path, monkeypatch, damage):
    monkeypatch.setenv("MANCALA_CACHE", str(tmp_path))
    builds, build = [], table_cache.build_table
    monkeypatch.setattr(table_cache, "build_table", lambda *a: builds.append(1) or build(*a))
    table = table_cache.load_table(wari, 6, 4)
    np.testing.assert_array_equal(table_cache.load_table(wari, 6, 4), table)
    assert len(builds) == 1
    (path,) = tmp_path.glob("tables/*/*")
    path.write_bytes(damage(path.read_bytes()))
    np.testing.assert_array_equal(table_cache.load_table(wari, 6, 4), table)
    assert len(builds) == 2


def test_an_unwritable_cache_only_costs_time(wari, tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MANCALA_CACHE", str(tmp_path / "file"))
    assert table_cache.load_table(wari, 6, 2).shape == (2, 91)
    assert "MANCALA_CACHE" in caplog.text


@pytest.mark.parametrize(
    ("holes_per_row", "margins"), [(3, [6, 4, 8, 2, 2, 2]), (4, [6, 4, 2, -4, 4, 8])]
)
def test_the_known_values_of_small_boards(holes_per_row, margins):
    for counters, margin in enumerate(margins, 1):
        game = me.load_game("french_wari", holes_per_row=holes_per_row, counters_per_hole=counters)
        start = pack_position(game, game.initial())
        assert Solver(game, memory_mb=4, table_counters=3).margins(start).max() == margin


def test_a_start_beyond_reach_is_refused_at_once_with_a_smaller_board():
    game = me.load_game("french_wari", holes_per_row=7, counters_per_hole=6)
    with pytest.raises(me.SolverLimitError, match="smaller board: holes_per_row=6"):
        me.evaluate("perfect", game, openings="random", grade=False)


def test_rows_past_the_limit_can_be_skipped(wari):
    packed = np.concatenate([pack_position(wari, p) for p in random_game(wari, 0)[0][:-1]])
    margins = Solver(wari, memory_mb=1).margins(packed[[0, -1]], 100, skip=True)
    assert np.isnan(margins[0]).all()
    assert np.isfinite(margins[1].max())
