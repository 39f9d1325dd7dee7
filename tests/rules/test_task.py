"""A task goes wherever a game does, and brings its settings."""

import copy
import pickle

import gymnasium
import numpy as np
import pettingzoo
import pytest

import mancala_env as me
import mancala_training
from support import TINY_RUN

SETTINGS = {"observation": "preview", "start": "dealt", "reward": "dense"}


def first_legal(_, masks):
    return masks.argmax(axis=1)


def batch(game, **settings):
    envs = me.make_batch(game, 4, seed=1, **settings)
    steps = [envs.reset()]
    for _ in range(30):
        steps.append(envs.step(steps[-1].action_mask.argmax(axis=1)))
    return [(step.observation, step.rewards) for step in steps]


def aec(game, make=me.make, **settings):
    env, seen = make(game, **settings), []
    env.reset(seed=1)
    for _ in env.agent_iter():
        view, reward, over, *_ = env.last()
        seen.append((view["observation"], reward))
        env.step(None if over else view["action_mask"].argmax())
    return seen


def one_seat(game, make=None, **settings):
    env = make(game) if make else gymnasium.make("mancala/Kalah-v0", game=game, **settings)
    seen = [env.reset(seed=1)[0]]
    return [*seen, env.step(env.action_masks().argmax())[:2]]


def vector(game, **settings):
    envs = gymnasium.make_vec("mancala/Kalah-v0", 3, game=game, **settings)
    return [envs.reset(seed=1)[0], *envs.step(envs.action_masks().argmax(axis=1))[:2]]


def test_it_is_one_round_made_ready_for_learning(lam):
    task = me.Task("lam_waladach")
    assert (task.game, task.name, task.observation_size) == (lam, "lam_waladach", 352)
    assert {name: getattr(task, name) for name in SETTINGS} == SETTINGS
    assert task == me.Task(lam) == me.Task(task) == copy.deepcopy(task)
    assert task == pickle.loads(pickle.dumps(task))
    assert me.Task(me.Task(lam, reward="outcome"), start="usual").reward == "outcome"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_rounds": 3}, "one round"),
        ({"observation": "image"}, "one_hot"),
        ({"size": 1}, "size"),
    ],
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises(me.InvalidArgumentError, match=cause):
        me.Task("lam_waladach", **settings)


def test_the_standard_tasks_are_five_and_ship_their_unseen_books():
    tasks = me.standard_tasks("one_hot")
    boards = [(task.game.name, task.game.holes_per_row) for task in tasks]
    names = ["french_wari", "lam_waladach", "french_wari", "kalah", "bohnenspiel"]
    assert boards == list(zip(names, [6, 6, 5, 6, 6], strict=True))
    assert {task.observation for task in tasks} == {"one_hot"}
    assert len({task.name for task in tasks}) == 5
    for book in (
        me.load_openings(task, split) for task in tasks for split in ("validation", "test")
    ):
        assert (book.name, len(book)) == ("unseen", 1000)
        assert book.overlap < 0.05


@pytest.mark.parametrize("play", [batch, aec, one_seat, vector])
def test_an_environment_takes_its_settings_unless_they_are_overruled(play, lam):
    task, other = me.Task("lam_waladach"), {"observation": "counts", "reward": "outcome"}
    np.testing.assert_equal(play(task), play(lam, **SETTINGS))
    np.testing.assert_equal(play(task, **other), play(lam, start="dealt"))


@pytest.mark.parametrize("name", ["french_wari", "lam_waladach", "kalah", "bohnenspiel"])
def test_each_games_task_has_ids(name):
    task, title = me.Task(name), name.title().replace("_", "")
    by_id = aec(f"mancala/{name}_task-v0", lambda name: pettingzoo.make("aec", name))
    np.testing.assert_equal(by_id, aec(task))
    np.testing.assert_equal(one_seat(f"mancala/{title}Task-v0", gymnasium.make), one_seat(task))


def test_an_agent_sees_its_tasks_observation_wherever_it_plays(lam):
    task, sizes = me.Task("lam_waladach", observation="one_hot"), set()

    def policy(seen, masks):
        sizes.add(seen.shape[1])
        return masks.argmax(axis=1)

    agent = me.as_agent(policy, task, batched=True)
    me.grade(agent, task, limit=5)
    assert me.evaluate(agent, task, "random", games=4, grade=False).matches[0].forfeits == 0
    assert (agent.game, sizes) == (lam, {task.observation_size})


@pytest.mark.usefixtures("short_books")
def test_a_trial_counts_through_its_task_and_returns_its_grades(tmp_path):
    with me.Trial("mine", "bohnenspiel", steps=100, out=tmp_path) as trial:
        assert trial.task == me.Task("bohnenspiel")
        agent, envs = (
            me.as_agent(first_legal, trial.task, batched=True),
            me.make_batch(trial.task, 4),
        )
        envs.step(envs.reset().action_mask.argmax(axis=1))
        grade = me.grade(agent, trial.task).grade
        assert [trial.report(agent), trial.report(agent), trial.steps] == [grade, None, 4]
        assert trial.finish(agent) == grade
    assert not me.compare(tmp_path).grades["mine"].results[0].books.get("openings")


def test_the_trainer_takes_its_board_and_start():
    task = me.Task("french_wari", holes_per_row=5)
    assert mancala_training.load_config(task).load_game() == task.game
    assert mancala_training.load_config(TINY_RUN, game=task).load_game() == task.game
