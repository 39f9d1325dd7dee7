"""Answers that a policy refills, a drawn start, and bad arguments that would go unnoticed."""

import collections
import functools

import numpy as np
import pytest
import torch

import mancala_env as me
from support import SMALL, sampling


class Boxed:
    """Shows NumPy an array that it keeps."""

    def __init__(self, shape):
        self.values = np.zeros(shape, np.int64)

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __setitem__(self, at, value):
        self.values[at] = value


def last_legal(observation, mask):
    return int(np.flatnonzero(mask)[-1])


@pytest.mark.parametrize("answer", [np.array(0), torch.tensor(0), Boxed(())], ids=type)
def test_an_action_that_is_refilled_gets_the_same_grade(answer):
    def refilling(observation, mask):
        answer[...] = last_legal(observation, mask)
        return answer

    found, right = (
        me.grade(me.as_agent(f, SMALL), SMALL, limit=60) for f in (refilling, last_legal)
    )
    assert found.illegal == 0
    assert found.held.tolist() == right.held.tolist()


@pytest.mark.parametrize(
    "answer", [[0] * 4, collections.deque([0] * 4), np.zeros(4), torch.zeros(4), Boxed(4)], ids=type
)
def test_probabilities_that_are_refilled_are_read_in_time(answer):
    def refilling(observation, mask):
        for action in range(4):
            answer[action] = int(action == last_legal(observation, mask))
        return answer

    states = me.load_openings(SMALL).states[:30]
    found = sampling(refilling, SMALL, batched=False).act_batch(states)
    assert found.tolist() == me.as_agent(last_legal, SMALL).act_batch(states).tolist()


@pytest.mark.parametrize("as_object", [False, True])
def test_a_refilled_batch_changes_no_earlier_answer_and_hides_no_dice(wari, as_object):
    answers, calls = np.zeros(1, np.int64), iter(range(6))

    class Refilling:
        def choose(self, *_):
            answers[:] = next(calls)
            return answers

    own = Refilling()
    agent = me.make_agent(own, wari) if as_object else me.as_agent(own.choose, wari, batched=True)
    assert [a.tolist() for a in [agent.act_batch([wari.initial()]) for _ in "ab"]] == [[0], [1]]
    with pytest.raises(me.InvalidArgumentError, match="two answers to one position"):
        me.exploitability(
            agent, wari, position=me.load_openings(wari, "test", book="openings").positions[0]
        )


@pytest.mark.slow
def test_a_drawn_start_costs_an_evaluation_none_of_its_results(tmp_path):
    game = me.load_game("kalah", holes_per_row=3, counters_per_hole=1)
    assert max(me.solve(game, game.initial()).values()) == 0
    result = me.evaluate("greedy", game, games=2, exploit=True)
    assert result.matches == me.evaluate("greedy", game, games=2).matches
    assert result.to_dict()["exploitability"]["verdict"] == "drawn"
    me.write_report(result, tmp_path / "page.html")
    assert "the game is a draw" in str(result)
    assert "the game is a draw" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("bad", [{"split": "tset"}, {"book": "unsen"}, {"seed": -1}], ids=str)
@pytest.mark.parametrize(
    "judge", [me.grade, me.evaluate, functools.partial(me.evaluate, against=[]), me.tournament]
)
def test_a_bad_argument_is_refused_used_or_not_and_leaves_no_folder(tmp_path, wari, judge, bad):
    with pytest.raises(me.InvalidArgumentError, match=next(iter(bad))):
        judge("greedy", wari, records=tmp_path / "a/b", **bad)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "line",
    [
        "grade greedy random --records a/b --report c/d.html --split tset",
        "grade greedy --records a/b --limit 0",
        "grade greedy --records a/b --book unsen",
        "evaluate greedy --records a/b --report c/d.html --games 3",
        "evaluate greedy --records a/b --openings contested --games 5000",
        "evaluate greedy:epsilon=0.5 --records a/b --exploit",
        "tournament greedy --records a/b --split tset",
        "dataset --size 0 --out a/b.npz",
    ],
)
def test_a_command_that_is_refused_leaves_no_folder_but_those_that_were_there(
    mancala, tmp_path, line
):
    (tmp_path / "a").mkdir()
    assert mancala(line, "--game", "french_wari")[0] == 2
    assert list(tmp_path.rglob("*")) == [tmp_path / "a"]
