"""`start="dealt"`, in every environment."""

import gymnasium
import numpy as np
import pytest

import mancala_env as me
from support import legal_samples

WARI = "mancala/FrenchWari-v0"


def dealt(game, size, seed=0, **settings):
    batch = me.make_batch(game, size, seed=seed, start="dealt", **settings)
    batch.reset()
    return batch.states


def test_every_counter_drops_evenly_and_apart_from_the_others(game):
    states = dealt(game, 20_000)
    assert (states[:, 12:] == (0, 0, 0, 0, 6, 1)).all()
    assert (states[:, :12].sum(axis=1) == 48).all()
    np.testing.assert_allclose(states[:, :12].mean(axis=0), 4, atol=0.05)
    multinomial = 48 * (np.eye(12) / 12 - 1 / 144)
    np.testing.assert_allclose(np.cov(states[:, :12].T), multinomial, atol=0.15)


@pytest.mark.parametrize(("name", "rows_needed"), [("french_wari", [0]), ("kalah", [0, 1])])
def test_a_deal_that_could_not_go_on_is_dealt_again(name, rows_needed):
    states = dealt(me.load_game(name, holes_per_row=3, counters_per_hole=1), 2000)
    has_counters = states[:, :6].reshape(-1, 2, 3).any(axis=2).all(axis=0)
    assert np.flatnonzero(has_counters).tolist() == rows_needed


def test_opening_moves_follow_the_deal(wari):
    deals, moved = dealt(wari, 20), dealt(wari, 20, opening_moves=1)
    for before, after in zip(*map(wari.to_positions, (deals, moved)), strict=True):
        assert after in [wari.play(before, action) for action in wari.legal_actions(before)]


def test_every_restart_is_dealt_and_threads_change_nothing(lam):
    def run(threads):
        batch = me.make_batch(lam, 8300, seed=1, start="dealt", threads=threads)
        step, rng, starts = batch.reset(), np.random.default_rng(0), []
        for _ in range(25):
            step = batch.step(legal_samples(step.action_mask, rng))
            starts.append(batch.states[step.terminated])
        return np.concatenate(starts)

    starts = run(1)
    assert len(np.unique(starts, axis=0)) > 0.99 * len(starts) > 1000
    assert not starts[:, 12:16].any()
    np.testing.assert_array_equal(run(2), starts)


def test_later_rounds_begin_as_the_rules_say():
    game = me.load_game("lam_waladach", max_rounds=2)
    env = me.make(game, start="dealt")
    env.reset(seed=0)
    while env.position.round == 1:
        before, action = env.position, game.legal_actions(env.position)[0]
        env.step(action)
    assert env.position == game.trace(before, action).after
    assert game.trace(before, action).opening


@pytest.mark.parametrize(
    "make",
    [
        lambda: me.make("french_wari", start="dealt"),
        lambda: gymnasium.make(WARI, start="dealt", seat="first").unwrapped,
    ],
)
def test_the_seed_decides_the_deals_and_a_given_position_is_kept(make, wari):
    def starts(env, seed):
        return [(env.reset(seed=each), env.position)[1] for each in (seed, None, None)]

    env = make()
    first = starts(env, 3)
    assert starts(env, 3) == starts(make(), 3) == first
    assert len({*first, *starts(env, 4), wari.initial()}) == 7
    env.reset(options={"position": wari.initial()})
    assert env.position == wari.initial()


def test_a_row_of_the_vector_environment_is_a_single_one():
    envs = gymnasium.make_vec(WARI, 3, start="dealt", opening_moves=1)
    single = gymnasium.make(WARI, start="dealt", opening_moves=1)
    alone = [single.reset(seed=7 + row)[0] for row in range(3)]
    np.testing.assert_array_equal(envs.reset(seed=7)[0], alone)


def test_another_start_is_refused():
    with pytest.raises(me.InvalidArgumentError, match="Did you mean 'dealt'"):
        me.make_batch("french_wari", 1, start="deal")
