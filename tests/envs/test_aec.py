"""The PettingZoo environment."""

import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from hypothesis import given, settings

import mancala_env as me
from support import random_game, seeds, variants


def play_out(env, actions):
    """Each agent's total, as `last()` reports it."""
    totals, actions = dict.fromkeys(env.possible_agents, 0.0), iter(actions)
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        totals[agent] += reward
        assert not truncated
        env.step(None if terminated else next(actions))
    return totals["player_0"], totals["player_1"]


def test_the_registry_has_both_games(game):
    env = pettingzoo.make("aec", f"mancala/{game.name}-v0", render_mode="ansi")
    env.reset()
    assert env.unwrapped.position == game.initial()
    assert game.title in env.render()


@given(variants, seeds)
@settings(max_examples=40)
def test_rewards_add_up(game, seed):
    positions, actions = random_game(game, seed)
    first, second = positions[-1].captured
    holes_won = np.sign(first - second) * ((max(first, second) + 1) // 4 - 6)
    single_round = game == game.single_round()
    totals = {
        "outcome": np.sign(first - second),
        "dense": (first - second) / 48 if single_round else holes_won / 6,
    }
    for reward, total in totals.items():
        env = me.make(game, reward=reward)
        env.reset()
        assert play_out(env, actions) == pytest.approx((total, -total))


def test_the_opening_is_paid_with_the_first_step(lam):
    env = me.make(lam, reward="dense")
    env.reset()
    assert env.last()[1] == 0
    env.step(4)
    first, second = env.position.captured
    assert first >= 16
    assert env.rewards["player_0"] == pytest.approx((first - second) / 48)


def test_the_seed_decides_a_run_of_openings(game):
    def openings(seed, **options):
        env.reset(seed, options)
        found = [env.position]
        for _ in range(20):
            env.reset()
            assert env.agent_selection == env.possible_agents[env.position.player]
            found.append(env.position)
        return found

    env, batch = me.make(game, opening_moves=9), me.make_batch(game, 1, seed=5, opening_moves=9)
    batch.reset()
    first = openings(5)
    assert first[0] == game.to_positions(batch.states)[0]
    assert len(set(first)) > 10
    assert openings(None) != first == openings(5) != openings(6)
    assert openings(5, position=game.initial()) == [game.initial(), *first[:-1]]
    with pytest.raises(me.InvalidArgumentError, match="opening_moves"):
        me.make(game, opening_moves=-1)


def test_a_capture_selects_the_same_agent_again(lam):
    env = me.make(lam)
    env.reset(options={"position": me.Position([1, 3, 2] + [0] * 8 + [6], (20, 16), 0)})
    env.step(0)
    assert (env.agent_selection, env.position.captured) == ("player_0", (24, 16))
    assert env.observe("player_0")["action_mask"].tolist() == [0, 0, 1] + [0] * 9
    assert not env.observe("player_1")["action_mask"].any()


@pytest.mark.parametrize("reward", ["outcome", "dense"])
def test_a_forfeit_totals_minus_one_and_warns_once(lam, reward):
    env = me.make(lam, reward=reward)
    with pytest.warns(UserWarning, match="illegal action") as warnings:  # noqa: PT031
        for _ in range(2):
            env.reset()
            assert play_out(env, [4, 11]) == pytest.approx((1, -1))
    assert len(warnings) == 1
    env.reset()
    env.step(0)
    assert env.position == lam.initial()
    assert env.infos == {"player_0": {"illegal": True}, "player_1": {"illegal": False}}
    assert not env.observe("player_0")["action_mask"].any()


@pytest.mark.parametrize(("mode", "action"), [("raise", 0), ("forfeit", 12), ("forfeit", 4.0)])
def test_an_action_error_changes_nothing(lam, mode, action):
    env = me.make(lam, illegal=mode)
    env.reset()
    with pytest.raises(me.IllegalActionError):
        env.step(action)
    assert env.position == lam.initial()
    assert not any(env.terminations.values())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_keep_the_position_and_go_their_own_way(game, clone):
    positions, actions = random_game(game, 1)
    env = me.make(game, reward="dense")
    env.reset()
    for action in actions[:3]:
        env.step(action)
    twin = clone(env)
    totals = play_out(twin, actions[3:])
    assert env.position == positions[3]
    assert play_out(env, actions[3:]) == totals


def test_observations_are_fresh_arrays(wari):
    env = me.make(wari)
    env.reset()
    kept = env.observe("player_0")
    expected = copy.deepcopy(kept)
    env.step(0)
    env.observe("player_0")
    np.testing.assert_equal(kept, expected)


def test_use_before_reset_and_after_the_end(wari):
    env = me.make(wari)
    for call in (lambda: env.step(0), env.last, env.agent_iter, lambda: env.observe("player_0")):
        with pytest.raises(me.ResetNeededError, match="reset"):
            call()
    env.reset()
    play_out(env, random_game(wari, 0)[1])
    with pytest.raises(me.ResetNeededError, match="over"):
        env.step(0)


def test_a_refused_reset_keeps_the_game(wari):
    env = me.make(wari)
    env.reset()
    env.step(2)
    with pytest.raises(me.InvalidPositionError):
        env.reset(options={"position": me.Position([0] * 12, (24, 24), 0)})
    assert env.position == wari.play(wari.initial(), 2)


def test_agents_leave_after_a_wrapper_truncates(wari):
    env = me.make(wari)
    env.reset()
    env.step(0)
    env.truncations.update(dict.fromkeys(env.agents, True))
    for _ in env.agent_iter(5):
        assert env.last()[3]
        env.step(None)
    assert env.agents == []


def test_the_state_is_the_whole_position_from_the_first_seat(lam):
    env = me.make(lam, observation="one_hot")
    env.reset()
    env.step(4)
    assert env.state() in env.state_space
    np.testing.assert_array_equal(env.state(), env.observe("player_0")["observation"][:32])


def test_max_cycles_truncates_after_two_moves_each():
    env, moves = pettingzoo.make("aec", "mancala/french_wari-v0", max_cycles=2), 0
    env.reset(seed=0)
    for _ in env.agent_iter():
        seen, _, terminated, truncated, _ = env.last()
        env.step(None if truncated else seen["action_mask"].argmax())
        moves += not truncated
        assert not terminated
    assert (moves, env.agents) == (4, [])
