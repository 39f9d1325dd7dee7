"""Each adapter beside its library's own environments. `./run test` skips these.

MANCALA_EXTRAS=sb3,torchrl,tianshou,rllib ./run test tests/recipes/test_adapters.py
"""

import copy
import sys

import gymnasium
import numpy as np
import pytest
import torch

import mancala_env as me
from support import legal_samples

WARI = "mancala/FrenchWari-v0"
ACTION, MASK = ("players", "action"), ("players", "action_mask")

allow_forfeits = pytest.mark.filterwarnings("ignore:An illegal action")


def sb3_pair(size=3, **settings):
    """Our `VecEnv` and SB3's own, seeded alike."""
    from stable_baselines3.common.vec_env import DummyVecEnv

    from mancala_env.integrations.sb3 import MancalaVecEnv

    ours = MancalaVecEnv("french_wari", size, **settings)
    theirs = DummyVecEnv([lambda: gymnasium.make(WARI, **settings)] * size)
    assert ours.seed(3) == theirs.seed(3)
    return ours, theirs


@allow_forfeits
@pytest.mark.parametrize("limit", [None, 5])
def test_sb3_steps_as_dummy_vec_env_does(limit):
    ours, theirs = sb3_pair(opening_moves=2, reward="dense", max_episode_steps=limit)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    rng, infos = np.random.default_rng(0), []
    for _ in range(100):
        np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)
        masks = ours.env_method("action_masks")
        np.testing.assert_array_equal(masks, theirs.env_method("action_masks"))
        actions = np.where(rng.random(3) < 0.05, masks.argmin(axis=1), legal_samples(masks, rng))
        step, expected = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(step, expected)
        assert [part.dtype for part in step[:3]] == [part.dtype for part in expected[:3]]
        infos += step[3]
    assert any(info["illegal"] for info in infos)
    assert any(info["TimeLimit.truncated"] for info in infos) == bool(limit)
    assert sum("terminal_observation" in info for info in infos) >= 8


def test_sb3_options_reach_each_game_once(wari):
    ours, theirs = sb3_pair(opening_moves=4)
    first, second = (wari.play(wari.initial(), action) for action in (0, 1))
    for options in ({"position": first}, [{"position": first}, {}, {"position": second}]):
        for envs in (ours, theirs):
            envs.set_options(options)
        for _ in range(2):
            np.testing.assert_equal(ours.reset(), theirs.reset())
            np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)
    with pytest.raises(me.InvalidArgumentError, match="options must be a dict or a list of 3"):
        ours.set_options([{}, {}])


@pytest.mark.parametrize("indices", [None, 1, -1, [2, 0], []])
def test_sb3_indices_pick_games(indices):
    ours, theirs = sb3_pair(opening_moves=4, render_mode="ansi")
    answers = []
    for envs in (ours, theirs):
        envs.reset()
        names = ("position", "action_space", "observation_space", "render_mode", "game")
        answers.append(
            [
                [envs.get_attr(name, indices) for name in names],
                [masks() for masks in envs.get_attr("action_masks", indices)],
                list(envs.env_method("action_masks", indices=indices)),
                envs.env_method("render", indices=indices),
                envs.env_method("reset", seed=9, indices=indices),
                envs.get_attr("position"),
            ]
        )
    np.testing.assert_equal(*answers)


def test_sb3_refuses_by_name_what_it_cannot_do():
    from mancala_env.integrations.sb3 import MancalaVecEnv

    envs, _ = sb3_pair()
    for name, call in [
        ("indices", lambda: envs.set_attr("opponent", "greedy", indices=0)),
        ("indices", lambda: envs.env_method("set_opponent", "greedy", indices=[0, 1])),
        ("indices", lambda: envs.get_attr("game", indices=3)),
        ("step", lambda: envs.env_method("step", 0)),
        ("autoreset_mode", lambda: MancalaVecEnv("french_wari", 2, autoreset_mode="next_step")),
    ]:
        with pytest.raises(me.InvalidArgumentError, match=name):
            call()
    assert envs.get_attr("opponent") == ["random"] * 3
    envs.set_attr("opponent", "greedy", indices=[0, 1, 2])
    assert envs.get_attr("opponent") == ["greedy"] * 3
    with pytest.warns(UserWarning, match="render_mode"):
        assert envs.get_images() == [None] * 3


def test_sb3_makes_its_own_vec_env_without_pygame(monkeypatch):
    from sb3_contrib.common.maskable.utils import get_action_masks
    from stable_baselines3.common.env_util import make_vec_env

    monkeypatch.setitem(sys.modules, "pygame", None)
    envs = make_vec_env(WARI, 2, seed=0)
    envs.reset()
    assert not any(info["illegal"] for info in envs.step(get_action_masks(envs).argmax(axis=1))[3])


def assert_whole_legal_games(steps):
    assert steps["next", "done"].any()
    assert not steps["next", "players", "info", "illegal"].any()


@pytest.mark.parametrize("device", [None, "cpu"])
def test_torchrl_random_actions_are_legal(lam, device):
    from torchrl.collectors import Collector
    from torchrl.envs import StepCounter, TransformedEnv, check_env_specs

    from mancala_env.integrations.torchrl import make_env

    torch.manual_seed(0)
    plain = make_env(lam, device=device, seed=0)
    assert plain.device == (device and torch.device(device))
    transformed = TransformedEnv(make_env(lam, device=device), StepCounter())
    for env in (plain, transformed, copy.deepcopy(transformed)):
        check_env_specs(env)
        assert_whole_legal_games(env.rollout(200))
        collector = Collector(env, None, frames_per_batch=80, total_frames=80, device=device)
        assert_whole_legal_games(next(iter(collector)))


@allow_forfeits
def test_torchrl_batches_warn_with_remedies_that_work(lam):
    from torchrl.collectors import Collector
    from torchrl.envs import ActionMask, SerialEnv

    from mancala_env.integrations.torchrl import make_env, random_policy

    def batch():
        return SerialEnv(2, lambda: make_env(lam))

    torch.manual_seed(0)
    with pytest.warns(UserWarning, match="random_policy.*ActionMask"):
        batch().rollout(20)
    assert_whole_legal_games(batch().append_transform(ActionMask(ACTION, MASK)).rollout(200))
    collector = Collector(batch(), random_policy, frames_per_batch=160, total_frames=160)
    assert_whole_legal_games(next(iter(collector)))


def test_torchrl_opens_the_gymnasium_id():
    from torchrl.data import Binary
    from torchrl.envs import ActionMask, GymEnv, default_info_dict_reader

    env = GymEnv(WARI, categorical_action_encoding=True, illegal="raise")
    env.set_info_dict_reader(default_info_dict_reader(["action_mask"], [Binary(6)]))
    steps = env.append_transform(ActionMask()).rollout(200)
    assert steps["next", "terminated"][-1]


@allow_forfeits
@pytest.mark.parametrize(
    "mode", [m for m in gymnasium.vector.AutoresetMode if m.name != "NEXT_STEP"]
)
def test_torchrl_wraps_the_vector_environment_as_it_does_gymnasiums(mode):
    from torchrl.envs import GymWrapper

    rollouts = []
    for envs in (
        gymnasium.make_vec(WARI, 3, autoreset_mode=mode),
        gymnasium.make_vec(WARI, 3, "sync", {"autoreset_mode": mode}),
    ):
        env = GymWrapper(envs, categorical_action_encoding=True)
        env.set_seed(0)
        torch.manual_seed(0)
        rollouts.append(env.rollout(30, break_when_any_done=False))
    ours, theirs = rollouts
    assert ours["next", "done"].any()
    for key in ("observation", ("next", "observation"), ("next", "reward"), ("next", "done")):
        assert torch.equal(ours[key], theirs[key])


@pytest.mark.parametrize("workers", ["DummyVectorEnv", "SubprocVectorEnv"])
def test_tianshou_can_change_the_opponent(wari, workers):
    import tianshou.env

    from mancala_env.integrations.tianshou import make_env

    env = make_env(wari, seat="second", opening_moves=2)
    env.set_opponent("greedy")
    seen, _ = env.reset(seed=1)
    reference = gymnasium.make(WARI, seat="second", opening_moves=2, opponent="greedy")
    np.testing.assert_array_equal(seen["obs"], reference.reset(seed=1)[0])
    np.testing.assert_array_equal(env.action_masks(), reference.action_masks())
    assert seen in env.observation_space
    assert env.position == reference.position

    envs = getattr(tianshou.env, workers)([lambda: make_env(wari, seat="second", opening_moves=2)])
    try:
        envs.set_env_attr("opponent", "greedy")
        for seed in range(8):
            expected, _ = reference.reset(seed=seed)
            np.testing.assert_array_equal(envs.reset(seed=seed)[0][0]["obs"], expected)
    finally:
        envs.close()


@allow_forfeits  # RLlib's check ignores masks.
def test_rllib_checks_renders_and_closes(game, monkeypatch):
    from ray.rllib.utils.pre_checks.env import check_multiagent_environments

    from mancala_env.integrations.rllib import MancalaMultiAgentEnv

    env = MancalaMultiAgentEnv({"game": game, "render_mode": "ansi"})
    check_multiagent_environments(env)
    seen, infos = env.reset(seed=env.np_random_seed + 2**100)
    assert all(view in env.get_observation_space(agent) for agent, view in seen.items())
    assert infos.keys() == seen.keys()
    reference = me.make(game, render_mode="ansi")
    reference.reset()
    assert (env.render_mode, env.render()) == ("ansi", reference.render())
    closed = []
    monkeypatch.setattr(type(reference), "close", lambda _: closed.append(True))
    env.close()
    assert closed == [True]


@allow_forfeits
def test_rllib_misuse_is_explained(wari):
    from mancala_env.integrations.rllib import MancalaMultiAgentEnv

    with pytest.raises(me.InvalidArgumentError, match="'game'"):
        MancalaMultiAgentEnv({})
    env = MancalaMultiAgentEnv({"game": wari})
    with pytest.raises(me.ResetNeededError):
        env.step({"player_0": 0})
    env.reset()
    with pytest.raises(me.IllegalActionError, match="player_0 is to move"):
        env.step({"player_1": 0})
    with pytest.warns(UserWarning, match="'player_1' is not to move"):
        seen, _, ends, _, _ = env.step({"player_0": 0, "player_1": 0})
    while not ends["__all__"]:
        seen, _, ends, _, _ = env.step(
            {a: view["action_mask"].argmin() for a, view in seen.items()}
        )
    with pytest.raises(me.ResetNeededError):
        env.step({"player_0": 0})


def test_the_rllib_adapter_pays_both_seats_in_full(lam):
    from mancala_env.integrations.rllib import MancalaMultiAgentEnv

    env = MancalaMultiAgentEnv({"game": lam, "reward": "dense"})
    seen, _ = env.reset()
    totals, ends, position = {"player_0": 0, "player_1": 0}, {"__all__": False}, lam.initial()
    while not ends["__all__"]:
        actions = {agent: view["action_mask"].argmax() for agent, view in seen.items()}
        position = lam.play(position, *actions.values())
        seen, rewards, ends, _, _ = env.step(actions)
        totals = {agent: total + rewards.get(agent, 0) for agent, total in totals.items()}
    margin = (position.captured[0] - position.captured[1]) / 48
    assert totals == pytest.approx({"player_0": margin, "player_1": -margin})


def sb3_start(game, **settings):
    from mancala_env.integrations.sb3 import MancalaVecEnv

    envs = MancalaVecEnv(game, 2, **settings)
    envs.seed(0)
    seen = envs.reset()[0]
    assert seen in envs.observation_space
    return seen, envs.get_attr("position")[0]


def torchrl_start(game, **settings):
    from torchrl.envs import check_env_specs

    from mancala_env.integrations.torchrl import make_env

    env = make_env(game, **settings)
    check_env_specs(env)
    players = env.reset(seed=0)["players"]
    return players[players["mask"]]["observation", "observation"][0].numpy(), env.position


def tianshou_start(game, **settings):
    from mancala_env.integrations.tianshou import make_env

    env = make_env(game, **settings)
    view, _ = env.reset(seed=0)
    assert view in env.observation_space
    return view["obs"], env.position


def rllib_start(game, **settings):
    from mancala_env.integrations.rllib import MancalaMultiAgentEnv

    env = MancalaMultiAgentEnv({"game": game, **settings})
    ((mover, view),) = env.reset(seed=0)[0].items()
    assert view in env.get_observation_space(mover)
    return view["observations"], env._env.position


@pytest.mark.parametrize("kind", ["counts", "one_hot", "preview"])
@pytest.mark.parametrize("start", [sb3_start, torchrl_start, tianshou_start, rllib_start])
def test_each_adapter_takes_an_observation_and_seeded_openings(game, start, kind):
    seen, position = start(game, observation=kind, opening_moves=5)
    np.testing.assert_array_equal(seen, game.observe(game.to_states([position]), kind)[0][0])
    assert start(game)[1] != position == start(game, opening_moves=5)[1]


def test_torchrl_returns_the_state(lam):
    from torchrl.envs import check_env_specs

    from mancala_env.integrations.torchrl import make_env

    env = make_env(lam, return_state=True, observation="preview", opening_moves=4, seed=0)
    check_env_specs(env)
    steps = env.rollout(200)
    for side in (steps, steps["next"]):
        first_seat = side["players", "observation", "observation"][:, 0]
        assert torch.equal(side["state"], first_seat[:, : lam.observation_size])


@pytest.mark.parametrize("seeding", ["argument", "set_seed"])
def test_torchrl_seeds_a_run_of_different_openings(wari, seeding):
    from mancala_env.integrations.torchrl import make_env

    def openings(seed):
        env = make_env(wari, opening_moves=8, seed=seed if seeding == "argument" else None)
        if seeding == "set_seed":
            env.set_seed(seed)
        return [env.position for _ in range(5) if env.reset() is not None]

    assert openings(1) == openings(1) != openings(2)
    assert len(set(openings(1))) == 5


def sb3_moves(game):
    from mancala_env.integrations.sb3 import MancalaVecEnv

    envs = MancalaVecEnv(game, 2, seat="first")
    envs.reset()
    envs.step(np.array([0, 1]))
    return 4


def torchrl_moves(game):
    from mancala_env.integrations.torchrl import make_env

    return len(make_env(game).rollout(3))


def tianshou_moves(game):
    from mancala_env.integrations.tianshou import make_env

    env = make_env(game, seat="first")
    env.reset(seed=0)
    env.step(0)
    return 2


def rllib_moves(game):
    from mancala_env.integrations.rllib import MancalaMultiAgentEnv

    env = MancalaMultiAgentEnv(copy.deepcopy({"game": game}))
    env.reset(seed=0)
    env.step({"player_0": 0})
    return 1


@pytest.mark.parametrize("moves", [sb3_moves, torchrl_moves, tianshou_moves, rllib_moves])
def test_each_adapter_counts_a_trials_steps(moves, tmp_path):
    trial = me.Trial("counted", "french_wari", steps=100, out=tmp_path)
    assert moves(trial.game) == trial.steps > 0
