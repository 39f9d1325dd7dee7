"""The Gymnasium environments, single and vector."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import mancala_env as me
from support import legal_samples

IDS = ["mancala/FrenchWari-v0", "mancala/LamWaladach-v0"]


def episode(env, seed):
    """The rewards of a game in which we always play our first legal move."""
    env.reset(seed=seed)
    rewards, over = [], False
    while not over:
        _, reward, over, _, _ = env.step(np.argmax(env.action_masks()))
        rewards.append(reward)
    return rewards


@pytest.mark.filterwarnings("ignore:An illegal action")  # The checker ignores masks.
@pytest.mark.parametrize("name", IDS)
def test_check_env(name):
    check_env(gymnasium.make(name, opponent="greedy"), skip_render_check=True)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize(
    "opponent", ["random", ["random", "greedy:epsilon=0.2", "mcts:simulations=4"]]
)
@pytest.mark.parametrize(("name", "options"), [(IDS[0], {}), (IDS[1], {"max_rounds": 2})])
def test_vector_and_single_environments_agree(name, options, opponent, mode):
    settings = {"opponent": opponent, "opening_moves": 2, "reward": "dense", **options}
    native = gymnasium.make_vec(name, 4, autoreset_mode=mode, **settings)
    singles = gymnasium.make_vec(name, 4, "sync", {"autoreset_mode": mode}, **settings)
    ours, theirs = native.reset(seed=5), singles.reset(seed=5)
    rng, endings = np.random.default_rng(0), 0
    for _ in range(150):
        np.testing.assert_equal(ours[:-1], theirs[:-1])
        for key in ("action_mask", "seat"):
            np.testing.assert_array_equal(ours[-1][key], theirs[-1][key])
        for row in np.flatnonzero(theirs[-1].get("_final_obs", [])):
            np.testing.assert_array_equal(ours[-1]["final_obs"][row], theirs[-1]["final_obs"][row])
        np.testing.assert_array_equal(native.action_masks(), ours[-1]["action_mask"])
        actions = legal_samples(native.action_masks(), rng)
        ours, theirs = native.step(actions), singles.step(actions)
        endings += ours[2].sum()
    assert endings >= 4


@pytest.mark.parametrize(("seat", "player"), [("first", 0), ("second", 1)])
def test_rewards_include_the_opponents_moves(seat, player):
    env = gymnasium.make(IDS[1], seat=seat, opponent="greedy", reward="dense", max_rounds=1)
    for seed in range(5):
        total, captured = sum(episode(env, seed)), env.position.captured
        assert total == pytest.approx((captured[player] - captured[1 - player]) / 48)


def test_the_seed_decides_seat_and_opponent():
    env = gymnasium.make(IDS[0], reward="dense")
    assert episode(env, 3) == episode(env, 3) != episode(env, 4)
    assert {env.reset(seed=seed)[1]["seat"] for seed in range(20)} == {0, 1}


def test_a_new_opponent_starts_with_the_next_game(wari):
    batches = []

    def watched(observations, masks):
        batches.append(len(masks))
        return masks.argmax(axis=1)

    envs = gymnasium.make_vec(IDS[0], 8, seat="second")
    envs.reset(seed=0)
    envs.set_opponent(me.as_agent(watched, wari, batched=True))
    envs.step(envs.action_masks().argmax(axis=1))
    assert batches == []
    envs.reset()
    assert batches == [8]


def test_an_opponent_that_breaks_the_rules_loses(wari):
    settings = {"seat": "first", "opponent": me.as_agent(lambda o, m: 99, wari, name="cheat")}
    with pytest.warns(UserWarning, match="The opponent cheat"):
        assert episode(gymnasium.make(IDS[0], **settings), 0) == [1]
    strict = gymnasium.make(IDS[0], illegal="raise", **settings)
    with pytest.raises(me.IllegalActionError, match="The opponent cheat"):
        episode(strict, 0)
    with pytest.raises(me.ResetNeededError):  # Or the next action would be the opponent's move.
        strict.step(0)


def test_a_list_of_seeds_may_leave_some_out():
    envs = gymnasium.make_vec(IDS[0], 2, opening_moves=4)
    single = gymnasium.make(IDS[0], opening_moves=4)
    np.testing.assert_array_equal(envs.reset(seed=[None, 7])[0][1], single.reset(seed=7)[0])
    with pytest.raises(me.InvalidArgumentError, match="options must be a dict"):
        single.reset(options=single.position)


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_subprocess_vector_environments(context):
    settings = {"opponent": "pretrained:simulations=4", "seat": "second"}
    expected = gymnasium.make_vec(IDS[0], 2, opening_moves=2, **settings).reset(seed=1)[0]
    envs = gymnasium.make_vec(
        f"mancala_env:{IDS[0]}", 2, "async", {"context": context}, opening_moves=2, **settings
    )
    try:
        np.testing.assert_array_equal(envs.reset(seed=1)[0], expected)
        envs.step(np.argmax(envs.call("action_masks"), axis=1))
    finally:
        envs.close()


def test_misuse_is_explained():
    env, envs = gymnasium.make(IDS[1]), gymnasium.make_vec(IDS[1], 2, seat="first", illegal="raise")
    for call in (lambda: env.step(0), env.action_masks, lambda: envs.step([0, 0])):
        with pytest.raises(me.ResetNeededError):
            call()
    episode(env, 0)
    with pytest.raises(me.ResetNeededError, match="over"):
        env.step(0)
    envs.reset(seed=0)
    before = envs.states
    with pytest.raises(me.IllegalActionError, match="row 1"):
        envs.step([4, 0])
    np.testing.assert_array_equal(envs.states, before)
    with pytest.raises(me.InvalidArgumentError, match="Did you mean 'second'"):
        gymnasium.make(IDS[0], seat="secnd")


def test_a_forfeit_is_flagged_once():
    envs = gymnasium.make_vec(IDS[1], 2, seat="first")
    envs.reset(seed=0)
    with pytest.warns(UserWarning, match="illegal action"):
        _, rewards, ended, _, info = envs.step([0, 4])
    assert (rewards[0], ended[0], info["illegal"].tolist()) == (-1, True, [True, False])
    _, rewards, ended, _, info = envs.step(envs.action_masks().argmax(axis=1))
    assert (rewards[0], ended[0], info["illegal"][0]) == (0, False, False)
