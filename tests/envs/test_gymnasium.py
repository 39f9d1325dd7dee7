"""The Gymnasium environments, single and vector."""

import sys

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


def assert_same_info(ours, theirs):
    """Equal keys and marks, and equal values in the rows that are marked."""
    assert ours.keys() == theirs.keys()
    for key in (key for key in theirs if not key.startswith("_")):
        np.testing.assert_array_equal(ours[f"_{key}"], rows := theirs[f"_{key}"])
        if key == "final_info":
            assert_same_info(ours[key], theirs[key])
        else:
            np.testing.assert_array_equal(ours[key][rows], np.stack(theirs[key][rows]))


def play_side_by_side(name, mode, blunders=0.0, **settings):
    """Hold the vector environment to `SyncVectorEnv`. Counts terminations and truncations."""
    native = gymnasium.make_vec(name, 4, autoreset_mode=mode, **settings)
    singles = gymnasium.make_vec(name, 4, "sync", {"autoreset_mode": mode}, **settings)
    assert native.autoreset_mode == native.metadata["autoreset_mode"] == singles.autoreset_mode
    ours, theirs = native.reset(seed=5), singles.reset(seed=5)
    rng, endings = np.random.default_rng(0), np.zeros(2, int)
    for _ in range(150):
        np.testing.assert_equal(ours[:-1], theirs[:-1])
        assert_same_info(ours[-1], theirs[-1])
        np.testing.assert_array_equal(native.action_masks(), ours[-1]["action_mask"])
        if mode == AutoresetMode.DISABLED and len(ours) == 5 and (ended := ours[2] | ours[3]).any():
            ours, theirs = (e.reset(options={"reset_mask": ended}) for e in (native, singles))
            continue
        actions = legal_samples(native.action_masks(), rng)
        actions = np.where(rng.random(4) < blunders, native.action_masks().argmin(axis=1), actions)
        ours, theirs = native.step(actions), singles.step(actions)
        endings += ours[2].sum(), ours[3].sum()
    return endings


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "opponent", ["random", ["random", "greedy:epsilon=0.2", "mcts:simulations=4"]]
)
@pytest.mark.parametrize(("name", "options"), [(IDS[0], {}), (IDS[1], {"max_rounds": 2})])
def test_vector_and_single_environments_agree(name, options, opponent, mode):
    settings = {"opponent": opponent, "opening_moves": 2, "reward": "dense", **options}
    terminations, truncations = play_side_by_side(name, mode, **settings)
    assert terminations >= 4
    assert truncations == 0


@pytest.mark.filterwarnings("ignore:An illegal action")
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("limit", "reward"), [(1, "dense"), (6, "dense"), (6, "outcome")])
def test_they_agree_on_time_limits_and_forfeits(mode, limit, reward):
    endings = play_side_by_side(IDS[0], mode, 0.1, max_episode_steps=limit, reward=reward)
    assert endings.min() >= 4


def test_a_time_limit_may_be_switched_off_but_not_nonsense():
    assert play_side_by_side(IDS[0], AutoresetMode.NEXT_STEP, max_episode_steps=-1)[1] == 0
    for limit in (0, 2.5, True):
        with pytest.raises(me.InvalidArgumentError, match="max_episode_steps"):
            gymnasium.make_vec(IDS[0], 2, max_episode_steps=limit)


def test_without_autoreset_a_finished_game_must_be_restarted():
    envs = gymnasium.make_vec(IDS[0], 2, autoreset_mode="disabled", max_episode_steps=1)
    envs.reset(options={"reset_mask": np.ones(2, bool)})
    envs.step(envs.action_masks().argmax(axis=1))
    envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(me.ResetNeededError, match="row 1"):
        envs.step(envs.action_masks().argmax(axis=1))


def openings(env, **first):
    """The first observations of three games in a row."""
    return np.array([env.reset(**first)[0], env.reset()[0], env.reset()[0]]).tolist()


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_gymnasiums_own_seeds_and_generators_decide_the_games(make):
    env = make(IDS[0], opening_moves=8)
    unseeded = openings(env)
    assert openings(env, seed=env.np_random_seed) == unseeded
    assert openings(env, seed=2**64 + 1) != openings(env, seed=1)
    assigned = []
    for seed in (1, 1, 2):
        env.np_random = np.random.default_rng(seed)
        assigned.append(openings(env))
    assert assigned[0] == assigned[1] != assigned[2]
    for seed in (-1, 1.0, True, "1"):
        with pytest.raises(me.InvalidArgumentError, match="seed"):
            env.reset(seed=seed)


def test_rows_count_up_from_a_large_seed():
    envs = gymnasium.make_vec(IDS[0], 3, opening_moves=8)
    singles = gymnasium.make_vec(IDS[0], 3, "sync", opening_moves=8)
    assert openings(envs, seed=2**100) == openings(singles, seed=2**100)
    assert openings(envs, seed=np.array([4, 5, 6])) == openings(singles, seed=4)


def test_each_row_may_have_its_own_start(wari):
    envs = gymnasium.make_vec(IDS[0], 3)
    first, second = (wari.play(wari.initial(), action) for action in (0, 1))
    envs.reset(options={"position": [first, None, second]})
    before = envs.states
    assert wari.to_positions(before[[0, 2]]) == [first, second]
    with pytest.raises(me.InvalidArgumentError, match="one position or 3, not 2"):
        envs.reset(options={"position": [first, second]})
    with pytest.raises(me.InvalidPositionError):
        envs.reset(options={"position": [second, first, "third"]})
    np.testing.assert_array_equal(envs.states, before)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_no_argument_is_dropped_in_silence(make, wari):
    with pytest.warns(UserWarning, match="'postion'. Did you mean 'position'"):
        make(IDS[0]).reset(options={"postion": wari.initial()})
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as refusal:
        make(IDS[0], frameskip=1)
    assert isinstance(refusal.value, me.InvalidArgumentError)


def test_set_attr_changes_the_opponent(wari):
    last_hole = me.as_agent(lambda _, mask: np.flatnonzero(mask)[-1], wari)
    envs = gymnasium.make_vec(IDS[0], 8, "sync", seat="second", max_episode_steps=9)
    envs.set_attr("opponent", last_hole)
    envs.reset(seed=0)
    assert set(envs.get_attr("position")) == {wari.play(wari.initial(), 5)}


def test_only_drawing_needs_pygame(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    env = gymnasium.make(IDS[0], render_mode="rgb_array")
    episode(env, 0)
    with pytest.raises(me.MissingDependencyError, match="viz"):
        env.render()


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
@pytest.mark.slow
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
