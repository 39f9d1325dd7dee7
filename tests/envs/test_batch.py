"""`make_batch`."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import checksums
import mancala_env as me
from mancala_env.engine.storage import BLOCK
from support import VARIANTS, legal_samples, seeds, variants


@given(variants, seeds, st.sampled_from(["outcome", "dense"]))
@settings(max_examples=25)
def test_rows_equal_single_environments_across_restarts(game, seed, reward):
    rng, batch = np.random.default_rng(seed), me.make_batch(game, 3, reward=reward)
    envs, step = [me.make(game, reward=reward) for _ in range(3)], batch.reset()
    for env in envs:
        env.reset()
    for _ in range(250):
        actions, movers = legal_samples(step.action_mask, rng), step.player
        step = batch.step(actions)
        for row, env in enumerate(envs):
            env.step(actions[row])
            assert step.rewards[row] == pytest.approx(list(env.rewards.values()), abs=1e-6)
            assert step.terminated[row] == env.terminations["player_0"]
            assert tuple(step.final_states[row]) == env.position.to_row()
            if step.terminated[row]:
                assert step.discount[row] == 0
                env.reset()
            else:
                assert step.discount[row] == (1 if env.position.player == movers[row] else -1)
            seen = env.last()[0]
            assert f"player_{step.player[row]}" == env.agent_selection
            assert (step.observation[row] == seen["observation"]).all()
            assert (step.action_mask[row] == seen["action_mask"]).all()


@pytest.mark.parametrize("game", VARIANTS[1:4], ids=repr)
def test_a_large_batch_equals_its_rows_played_one_by_one_under_any_options(game):
    size, rng = 2 * BLOCK + 5, np.random.default_rng(0)
    batch = me.make_batch(game, size, seed=0, opening_moves=12)
    step, env = batch.reset(), me.make(game)
    for _ in range(3):
        actions, before = legal_samples(step.action_mask, rng), game.to_positions(batch.states)
        step = batch.step(actions)
        assert game.to_positions(step.final_states) == list(map(game.play, before, actions))
    for row, position in enumerate(game.to_positions(batch.states)):
        env.reset(options={"position": position})
        assert (step.observation[row] == env.last()[0]["observation"]).all()
        assert (step.action_mask[row] == env.last()[0]["action_mask"]).all()


@pytest.mark.parametrize("name", checksums.EXPECTED)
def test_a_seeded_batch_of_previews_shows_what_it_always_has(name):
    assert checksums.of_a_seeded_batch(name) == checksums.EXPECTED[name]


def run(game, size, steps=40, **settings):
    batch, rng = me.make_batch(game, size, opening_moves=4, **settings), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(steps):
        step = batch.step(legal_samples(step.action_mask, rng))
    return batch.states


def test_the_seed_decides_the_openings_and_threads_do_not(wari):
    alone = run(wari, 10_000, seed=1)
    np.testing.assert_array_equal(run(wari, 10_000, seed=1, threads=2), alone)
    assert (run(wari, 10_000, seed=2) != alone).any()


def test_openings_longer_than_a_game_leave_it_unfinished(lam):
    assert me.make_batch(lam, 200, opening_moves=1000).reset().action_mask.any(axis=1).all()


def test_an_illegal_action_names_its_row_and_changes_none(lam):
    batch = me.make_batch(lam, 3, illegal="raise")
    batch.reset()
    with pytest.raises(me.IllegalActionError, match="row 2"):
        batch.step([4, 4, 0])
    assert lam.to_positions(batch.states) == [lam.initial()] * 3


def test_a_forfeit_ends_only_its_row(lam):
    batch = me.make_batch(lam, 2)
    batch.reset()
    with pytest.warns(UserWarning, match="illegal action"):
        step = batch.step([4, 0])
    assert step.illegal.tolist() == step.terminated.tolist() == [False, True]
    assert step.rewards.tolist() == [[0, 0], [-1, 1]]
    assert lam.to_positions(step.final_states)[1] == lam.initial()


@pytest.mark.parametrize(
    "actions",
    [
        [1, 2],
        np.frombuffer(np.array([1, 2]).tobytes(), np.int64),
        np.array([1, 0, 2])[::2],
        torch.tensor([1, 2]),
        *(np.array([1, 2], dtype) for dtype in (np.uint8, np.int16, np.uint64, ">i4", ">i8")),
    ],
)
def test_actions_of_any_integer_kind(wari, actions):
    batch = me.make_batch(wari, 2)
    batch.reset()
    batch.step(actions)
    assert wari.to_positions(batch.states) == [wari.play(wari.initial(), a) for a in (1, 2)]


@pytest.mark.parametrize(
    "actions", [[0], [[0], [1]], [0.0, 1.0], [0, 6], [-1, 0], [True, False], [0, 2**70], "ab"]
)
def test_bad_actions_change_nothing(wari, actions):
    batch = me.make_batch(wari, 2)
    batch.reset()
    with pytest.raises(me.MancalaError):
        batch.step(actions)
    assert wari.to_positions(batch.states) == [wari.initial()] * 2


def test_reset_to_states_and_its_limits(wari):
    batch = me.make_batch(wari, 2)
    with pytest.raises(me.ResetNeededError):
        batch.step([0, 0])
    states = wari.play_batch(wari.to_states([wari.initial()] * 2), [0, 3])
    assert batch.reset(states=states).player.tolist() == [1, 1]
    with pytest.raises(me.InvalidArgumentError, match="2 rows"):
        batch.reset(states=states[:1])
    np.testing.assert_array_equal(batch.states, states)
    with pytest.raises(me.InvalidArgumentError, match="10,000,000"):
        me.make_batch(wari, 10**12)


def test_what_compiled_code_trusts_is_read_only(wari):
    batch, env = me.make_batch(wari, 2), me.make(wari)
    changes = [(batch, "size"), (batch, "game"), (env, "game")]
    for owner, name in [
        *changes,
        (wari, "num_actions"),
        (wari, "observation_size"),
        (wari, "rules"),
    ]:
        with pytest.raises(AttributeError):
            setattr(owner, name, 100_000)


def test_a_batch_too_large_for_memory_is_refused_at_once(wari, monkeypatch):
    monkeypatch.setattr("mancala_env.support.memory.free_bytes", lambda: 10**9)
    with pytest.raises(me.MancalaError, match=r"Stepping 10,000,000 games needs about 4\.\d GB"):
        me.make_batch(wari, 10_000_000)
