"""Our games inside JAX. These need pgx, so `./run test` skips them."""

import runpy

import jax
import jax.numpy as jnp
import numpy as np
import pgx
import pytest
from pgx.experimental import auto_reset

import mancala_env as me
from mancala_env.integrations import pgx as ours
from support import ROOT, legal_samples

TASK = me.Task("lam_waladach")


def keys(*shape, seed=0):
    return jax.random.split(jax.random.key(seed), shape)


def started(env, size=400):
    return jax.jit(jax.vmap(env.init))(keys(size)), jax.jit(jax.vmap(env.step))


def assert_same(first, second):
    np.testing.assert_equal(*(list(map(np.asarray, jax.tree.leaves(s))) for s in (first, second)))


def first_legal(state):
    return state.legal_action_mask.argmax(-1)


@pytest.mark.parametrize("game", ["french_wari", TASK], ids=["plain", "task"])
def test_it_passes_pgxs_own_test(game, monkeypatch):
    # As it stands, this helper of pgx 2.6 fails on a single game with today's JAX, theirs too.
    choose = jax.jit(lambda key, mask: jax.random.categorical(key, jnp.log(mask.astype(float))))
    monkeypatch.setitem(pgx.api_test.__globals__, "act_randomly", choose)
    env = ours.make(game)
    assert isinstance(env, pgx.Env)
    pgx.api_test(env, 3)
    pgx.api_test(env, 1, use_key=False)
    assert env.observation_shape == (352 if game is TASK else 16,)


@pytest.mark.parametrize(
    ("name", "observation"),
    [("french_wari", "counts"), ("lam_waladach", "one_hot"), ("oware", "counts")],
)
def test_it_equals_transition_move_for_move(name, observation, oware):
    game = oware if name == "oware" else me.load_game(name)
    env, rng = ours.make(game, observation=observation, start="dealt"), np.random.default_rng(0)
    (state, step), signs = started(env), set()
    for _ in range(150):
        before, live = state, ~np.asarray(state.terminated)
        actions = legal_samples(np.asarray(state.legal_action_mask), rng)
        actions = np.where(rng.random(400) < 0.003, rng.integers(game.num_actions), actions)
        states, rewards, discount = game.transition(before.to_states(), actions)
        state = step(before, actions)
        np.testing.assert_array_equal(state.to_states()[live], states[live])
        np.testing.assert_array_equal(state.to_states()[~live], before.to_states()[~live])
        np.testing.assert_array_equal(
            state.rewards[np.arange(400), before.current_player], rewards * live
        )
        np.testing.assert_array_equal(state.rewards.sum(1), 0)
        np.testing.assert_array_equal(state.discount, discount * live)
        np.testing.assert_array_equal(state._step_count, before._step_count + live)
        seen, masks = game.observe(state.to_states(), observation)
        np.testing.assert_array_equal(state.observation, seen)
        np.testing.assert_array_equal(
            state.legal_action_mask, (masks == 1) | state.terminated[:, None]
        )
        signs |= set(discount.tolist())
    assert signs >= ({-1, 0, 1} if name == "lam_waladach" else {-1, 0})


def test_restarts_and_dense_rewards_equal_make_batch_and_auto_reset():
    task, rng = me.Task(TASK, start="usual"), np.random.default_rng(0)
    envs, plain = me.make_batch(task, 400), ours.make(task)
    expected, (state, step) = envs.reset(), started(ours.make(task, restarts=True))
    wrapped, wrapped_step, ends = state, jax.jit(jax.vmap(auto_reset(plain.step, plain.init))), 0
    for _ in range(60):
        actions = legal_samples(expected.action_mask, rng)
        expected, state = envs.step(actions), step(state, actions)
        wrapped, ends = wrapped_step(wrapped, actions, keys(400)), ends + expected.terminated.sum()
        for found in (state, wrapped):
            for name in ("observation", "rewards", "terminated", "discount"):
                np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)
            np.testing.assert_array_equal(found.legal_action_mask, expected.action_mask)
            np.testing.assert_array_equal(found.current_player, expected.player)
        np.testing.assert_array_equal(state._step_count, wrapped._step_count)
    assert ends > 400


def test_deals_come_from_the_key_under_scan_and_nested_vmap():
    env = ours.make(TASK, restarts=True)

    def play(key):
        def move(state, _):
            return (state := env.step(state, -1)), state.observation  # Each forfeits, and restarts.

        return jax.lax.scan(move, env.init(key), length=4)[1]

    nested = jax.jit(jax.vmap(jax.vmap(play)))(keys(3, 5))
    np.testing.assert_array_equal(nested[2, 1], play(keys(3, 5)[2, 1]))
    assert len(np.unique(nested.reshape(60, -1), axis=0)) == 60
    state = env.init(jax.random.PRNGKey(1))
    assert_same(state, env.init(jax.random.key(1)))
    assert len({env.step(state, -1, key).to_states().tobytes() for key in keys(5)}) == 5


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("game", ["french_wari", TASK], ids=["plain", "task"])
def test_any_action_and_any_state_is_safe(game, restarts):
    env, rng = ours.make(game, restarts), np.random.default_rng(0)
    state, step = started(env, 3000)
    for action in (-1, env.game.num_actions, 2**31 - 1, -(2**31)):
        after = step(state, jnp.full(3000, action))
        assert after.terminated.all()
        assert (after.rewards[np.arange(3000), state.current_player] == -1).all()
    words = np.array(state._position)
    flipped = words ^ (rng.random(words.shape) < 0.1) << rng.integers(32, size=words.shape)
    for junk in (0 * words, rng.integers(-(2**31), 2**31, words.shape), flipped):
        after = step(state.replace(_position=junk.astype(np.int32)), first_legal(state))
        seen, _ = env.game.observe(after.to_states(), "preview" if game is TASK else "counts")
        np.testing.assert_array_equal(after.observation, seen)  # `observe` refuses a bad position.
        assert junk is flipped or (after.terminated.all() and not after.rewards.any())


def test_a_truncated_game_stays_as_it_is():
    env = ours.make("french_wari")
    state = env.init(keys()).replace(truncated=jnp.bool_(True))
    assert_same(env.step(state, 0), state)


def test_misuse_is_explained(wari, monkeypatch, tmp_path):
    env = ours.make(wari)
    state, _ = started(env, 4)
    for call in (lambda: env.step(state, first_legal(state)), lambda: env.init(keys(4))):
        with pytest.raises(me.InvalidArgumentError, match=r"use jax\.vmap"):
            call()
    with pytest.raises(me.IllegalActionError, match="must be an integer"):
        env.step(env.init(keys()), 1.5)
    with pytest.raises(me.InvalidArgumentError, match=r"integrations\.pgx"):
        jax.jit(wari.transition)(state.to_states(), first_legal(state))
    (header := tmp_path / "xla/ffi/api/c_api.h").parent.mkdir(parents=True)
    header.write_text("#define XLA_FFI_API_MAJOR 1\n#define XLA_FFI_API_MINOR 0\n")
    monkeypatch.setattr(jax.ffi, "include_dir", lambda: str(tmp_path))
    with pytest.raises(me.MancalaError, match=r"version 1\.0 of XLA's"):
        ours.make("kalah", holes_per_row=3)


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_a_trial_counts_its_steps_by_either_path(backend, monkeypatch, tmp_path):
    def play(env):
        def move(state, _):
            return jax.vmap(env.step)(state, first_legal(state)), None

        return jax.jit(lambda: jax.lax.scan(move, jax.vmap(env.init)(keys(50)), length=40)[0])

    expected = play(ours.make(TASK, restarts=True))()
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    trial = me.Trial("jax", TASK, steps=6000, out=tmp_path)
    run = play(ours.make(trial.task, restarts=True))
    assert ("callback" in run.lower().as_text()) == (backend == "gpu")
    while not trial.spent:
        found = run()
    assert trial.steps == 6000
    assert trial.seconds > 0
    assert_same(found, expected)

    def planner(_, masks):
        run()
        return masks.argmax(1)

    me.grade(me.as_agent(planner, trial.task, batched=True), limit=2)
    assert trial.steps == 6000


def test_the_ppo_recipe_learns(tmp_path):
    runpy.run_path(f"{ROOT}/examples/jax_ppo.py")["main"](TASK.name, steps=250_000, out=tmp_path)
    method = me.compare(tmp_path).grades["jax-ppo"]
    assert method.grade > me.grade("greedy", TASK).interval[1]
    assert method.cost["steps"] == pytest.approx(250_000, rel=0.02)
