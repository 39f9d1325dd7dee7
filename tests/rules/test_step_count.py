"""A trial's game counts every move made through it, and nothing else."""

import copy
import multiprocessing
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

import mancala_env as me
from mancala_env.envs.gym_env import MancalaGymEnv
from mancala_env.envs.vector_env import MancalaVectorEnv
from mancala_env.integrations import text
from mancala_env.rules import meter
from mancala_env.rules.game import as_game, round_rules
from support import EXTRA_MOVE_WINS, Planner, first_legal, legal_samples, random_game

pytestmark = pytest.mark.usefixtures("short_books")


@pytest.fixture
def new_trial(tmp_path):
    def made(game="french_wari", seed=0, **budget):
        return me.Trial("counted", game, seed=seed, out=tmp_path, **budget or {"steps": 1000})

    return made


@pytest.fixture
def trial(new_trial):
    return new_trial()


def step(game):
    start = game.initial()
    return game.play(start, game.legal_actions(start)[0])


def test_the_game_is_one_plain_round_to_all_appearances(new_trial, lam):
    game = new_trial("lam_waladach").game
    assert (game, hash(game), repr(game)) == (lam, hash(lam), repr(lam))


def test_each_way_to_play_counts_once(trial):
    game, start = trial.game, trial.game.initial()
    states = game.to_states([start] * 5)
    for steps, play in [
        (1, lambda: game.play(start, 0)),
        (1, lambda: game.trace(start, 0)),
        (5, lambda: game.play_batch(states, [0] * 5)),
        (5, lambda: game.transition(states, [0] * 5)),
        (0, lambda: game.observe(states, "preview")),
    ]:
        before = trial.steps
        play()
        assert trial.steps - before == steps


def test_a_forfeit_is_a_step_but_an_error_or_a_finished_row_is_none(new_trial, lam):
    trial, end = new_trial(lam), random_game(lam, 0)[0][-1]
    envs = me.make_batch(trial.game, 2, illegal="raise")
    envs.reset()
    for illegal in (lambda: trial.game.play(EXTRA_MOVE_WINS, 4), lambda: envs.step([11, 11])):
        with pytest.raises(me.IllegalActionError):
            illegal()
    assert trial.steps == 0
    trial.game.transition(lam.to_states([end, EXTRA_MOVE_WINS, EXTRA_MOVE_WINS]), [0, 0, 4])
    assert trial.steps == 2


def test_a_batch_counts_its_rows_and_no_opening_or_preview(trial):
    envs = me.make_batch(trial.game, 7, start="dealt", opening_moves=3, observation="preview")
    last = envs.reset(seed=0)
    for _ in range(60):
        last = envs.step(last.action_mask.argmax(1))
    assert trial.steps == 7 * 60


def test_pettingzoo_counts_moves_and_not_the_steps_that_leave(trial):
    env, moves = me.make(trial.game, opening_moves=2), 0
    env.reset(seed=0)
    for _ in env.agent_iter():
        seen, _, over, *_ = env.last()
        env.step(None if over else seen["action_mask"].argmax())
        moves += not over
    assert trial.steps == moves > 0


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_a_vector_environment_counts_both_seats(new_trial, lam, mode):
    trial, rng, moves = new_trial(lam), np.random.default_rng(0), []

    def opponent(seen, masks):
        moves.append(len(masks))
        return legal_samples(masks, rng)

    agent = me.as_agent(opponent, lam, batched=True)
    envs = MancalaVectorEnv(trial.game, 9, opponent=agent, opening_moves=2, autoreset_mode=mode)
    envs.reset(seed=0)
    for _ in range(40):
        moves.append(envs.action_masks().any(1).sum())
        envs.step(legal_samples(envs.action_masks(), rng))
    assert trial.steps == sum(moves)


def test_the_compiled_random_opponent_counts_too(trial):
    env = MancalaGymEnv(trial.game, seat="second")
    env.reset(seed=0)
    assert trial.steps == 1
    env.step(env.action_masks().argmax())
    assert trial.steps == 3


def test_copies_and_derived_games_share_the_count(new_trial):
    trial = new_trial("lam_waladach")
    match = as_game(trial.game, max_rounds=3)
    registered = gymnasium.make("mancala/LamWaladach-v0", game=trial.game).unwrapped
    games = [copy.copy(trial.game), copy.deepcopy(trial.game), match, match.single_round()]
    games += [pickle.loads(pickle.dumps(me.make_batch(trial.game, 1))).game, registered.game]
    games += [me.make(trial.game, max_rounds=2).game]
    games += [me.make_agent(me.make_agent("greedy", as_game("lam_waladach")), trial.game).game]
    for game in games:
        step(game)
    assert trial.steps == len(games)


def test_no_cache_hands_one_trials_count_to_another(new_trial):
    board = me.load_game("lam_waladach", opening="never")
    round_rules.cache_clear()
    first, second = new_trial("lam_waladach"), new_trial("lam_waladach", seed=1)
    for game in (as_game(first.game, opening="never"), first.game):
        step(round_rules(game))
    step(round_rules(board))
    step(me.load_openings(first.game).game)
    step(me.load_suite(first.game).game)
    step(me.make_batch(second.game, 1).game)
    assert (first.steps, second.steps) == (0, 1)


def test_judging_records_and_pictures_are_free(new_trial, lam, tmp_path):
    trial = new_trial(lam)
    game, planner = trial.game, Planner(trial.game)
    assert me.grade(planner, game, "validation", limit=30).losses[0].record.positions()
    me.evaluate(planner, game, ["alphabeta:depth=1"], games=2, exact=True, records=tmp_path / "a")
    me.tournament([planner, "greedy"], game, games=2)
    record = me.GameRecord(game, EXTRA_MOVE_WINS, (0, 2))
    record.save(tmp_path / "record.json")
    assert record.traces()
    assert record.to_html(planner)
    env = me.make(game, render_mode="ansi")
    env.reset()
    assert env.render()
    assert trial.steps == 0
    planner.act(game.initial())
    assert trial.steps > 0


def test_grading_does_not_hide_another_threads_steps(trial):
    calls = []

    def policy(seen, masks):
        calls.append(threading.Thread(target=step, args=[trial.game]))
        calls[-1].start()
        calls[-1].join()
        return masks.argmax(1)

    me.grade(me.as_agent(policy, trial.game, batched=True), trial.game, limit=30)
    assert trial.steps == len(calls) > 0


def test_threads_lose_no_step_and_trials_count_apart(new_trial):
    trials, interval = [new_trial(seed=seed) for seed in range(2)], sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(5) as pool:
            games = [trials[thread % 2].game for thread in range(5)]
            list(pool.map(lambda game: [step(game) for _ in range(400)], games))
    finally:
        sys.setswitchinterval(interval)
    assert [trial.steps for trial in trials] == [1200, 800]


def test_a_pickle_in_another_process_raises_unless_the_trial_had_ended(trial, monkeypatch):
    with trial:
        running = pickle.dumps(trial.game)
    ended = pickle.dumps(trial.game)
    step(pickle.loads(running))
    monkeypatch.setattr(meter, "_ENDED", set())  # A new process has heard of no trial.
    step(pickle.loads(ended))
    game = copy.deepcopy(pickle.loads(running))
    batch, aec, gym = me.make_batch(game, 1), me.make(game), MancalaGymEnv(game, seat="first")
    for env, action in [(batch, [0]), (aec, 0), (gym, 0)]:
        env.reset()
        with pytest.raises(me.TrainingError, match="another process"):
            env.step(action)
    assert trial.steps == 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_copy_raises(trial):
    def child():
        with pytest.raises(me.TrainingError, match="another process"):
            step(trial.game)

    step(trial.game)
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    step(trial.game)
    assert (process.exitcode, trial.steps) == (0, 2)


@pytest.mark.parametrize("budget", [{"track": "steps"}, {"steps": 10}, {"track": "minutes"}])
def test_what_knows_the_answers_refuses_the_game_until_the_trial_ends(new_trial, lam, budget):
    with new_trial(lam, **budget) as trial:
        game, states = trial.game, lam.to_states([EXTRA_MOVE_WINS])
        for use in [
            lambda: me.solve(game, EXTRA_MOVE_WINS),
            lambda: me.solve_batch(copy.deepcopy(game), states),
            lambda: me.solve_match(game, EXTRA_MOVE_WINS),
            lambda: text.reward(game, EXTRA_MOVE_WINS, "a"),
            lambda: me.make_dataset(game, 5),
            lambda: me.make_agent("perfect", game),
            lambda: me.make_agent("pretrained:simulations=0", game),
            lambda: MancalaGymEnv(game, opponent=me.make_agent("perfect", lam)),
            lambda: MancalaGymEnv(game, opponent=["random", me.make_agent("pretrained", lam)]),
        ]:
            with pytest.raises(me.InvalidArgumentError, match="refuses a trial's game"):
                use()
        assert me.solve(lam, EXTRA_MOVE_WINS)
    assert me.solve(game, EXTRA_MOVE_WINS) == me.solve(lam, EXTRA_MOVE_WINS)


@pytest.mark.parametrize("searcher", ["alphabeta:depth=2", "mcts"])
def test_searches_refuse_a_budget_of_steps_only(new_trial, wari, searcher):
    game = new_trial().game
    for opponent in (searcher, me.make_agent(searcher, wari)):
        with pytest.raises(me.InvalidArgumentError, match="could not be counted"):
            MancalaGymEnv(game, opponent=opponent)
    MancalaGymEnv(game, opponent=["random", "greedy", first_legal(wari)])
    MancalaGymEnv(new_trial(minutes=1).game, opponent=searcher)
