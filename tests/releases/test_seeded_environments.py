"""A seed gives the games that it gave in every release."""

import gymnasium
import pytest

import mancala_env as me
from released import digest, results_of, some_legal

OPTIONS = {"french_wari": {}, "lam_waladach": {"max_rounds": 2}}
GYMNASIUM_IDS = {"french_wari": "mancala/FrenchWari-v0", "lam_waladach": "mancala/LamWaladach-v0"}
ONE_SEAT = {
    "defaults": {},
    "greedy": {"opponent": "greedy", "seat": "second", "reward": "dense"},
    "alphabeta": {"opponent": "alphabeta:depth=2,epsilon=0.2", "seat": "first"},
    "mcts": {"opponent": "mcts:simulations=8", "seat": "random", "opening_moves": 3},
    "several": {"opponent": ["random", "greedy"], "opening_moves": 2, "reward": "dense"},
}


def rules(name):
    return me.load_game(name, **OPTIONS[name])


def aec_games(name):
    found = {}
    for reward in ("outcome", "dense"):
        env, seen = me.make(name, reward=reward, **OPTIONS[name]), []
        for seed in range(3):
            env.reset(seed=seed)
            for agent in env.agent_iter():
                view, paid, over, cut, _ = env.last()
                seen += [view["observation"], view["action_mask"], float(paid), over, cut]
                seen.append(agent == "player_1")
                env.step(None if over else some_legal(view["action_mask"], len(seen)))
        found[reward] = digest(*seen)
    return found


def batch_games(name):
    found = {}
    for reward, opening_moves in [("outcome", 0), ("outcome", 5), ("dense", 0), ("dense", 2)]:
        batch = me.make_batch(rules(name), 37, seed=1, reward=reward, opening_moves=opening_moves)
        step, seen = batch.reset(), []
        for turn in range(80):
            seen += [step.observation, step.action_mask, step.player, step.rewards, batch.states]
            seen += [step.terminated, step.illegal, step.discount, step.final_states]
            step = batch.step(some_legal(step.action_mask, turn))
        found[f"{reward} after {opening_moves}"] = digest(*seen)
    return found


def gymnasium_games(name):
    found = {}
    for label, settings in ONE_SEAT.items():
        env = gymnasium.make(GYMNASIUM_IDS[name], **settings, **OPTIONS[name])
        (observation, info), seen = env.reset(seed=2), []
        for turn in range(60):
            seen += [observation, info["action_mask"], int(info["seat"]), info["illegal"]]
            observation, paid, over, cut, info = env.step(some_legal(env.action_masks(), turn))
            seen += [observation, float(paid), over, cut]
            if over:
                observation, info = env.reset()
        found[label] = digest(*seen)
    return found


def vector_games(name):
    found = {}
    for label, settings in ONE_SEAT.items():
        for mode in ({}, {"autoreset_mode": "same_step"}):
            envs = gymnasium.make_vec(GYMNASIUM_IDS[name], 5, **settings, **mode, **OPTIONS[name])
            seen = [envs.reset(seed=3)[0]]
            for turn in range(40):
                *step, info = envs.step(some_legal(envs.action_masks(), turn))
                seen += [*step, info["action_mask"], info["seat"], info["illegal"]]
            found[" ".join([label, *mode.values()])] = digest(*seen)
    return found


def dealt_games(name):
    found = {}
    for observation in ("one_hot", "preview"):
        batch = me.make_batch(name, 37, seed=1, start="dealt", observation=observation)
        step, seen = batch.reset(), []
        for turn in range(80):
            seen += [step.observation, step.action_mask, step.rewards, step.discount]
            step = batch.step(some_legal(step.action_mask, turn))
        found[observation] = digest(*seen)
    return found


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize(
    "games", [aec_games, batch_games, gymnasium_games, vector_games, dealt_games]
)
def test_a_seed_gives_the_same_games(games, name):
    released = results_of("7f2b2ad") | results_of("91ddfe2")
    assert games(name) == released[f"{name} {games.__name__}"]
