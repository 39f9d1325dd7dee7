"""Baselines, users' policies, and finding agents by name."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import safetensors.numpy

import mancala_env as me
from mancala_env.solver.solve import _solver_for
from support import minimax, share_kept, solved


def choices(name, game, position, times=200):
    return set(me.make_agent(name, game, seed=0).act_batch([position] * times).tolist())


def test_random_is_uniform_over_legal_moves(lam):
    position = me.Position((1, 0, 2, 0, 0, 0, 0, 0, 0, 0, 5, 0), (20, 20), 0, owned=11)
    counts = np.bincount(me.make_agent("random", lam, seed=0).act_batch([position] * 3000))
    assert np.flatnonzero(counts).tolist() == [0, 2, 10]
    assert counts[[0, 2, 10]] == pytest.approx(1000, abs=100)


@pytest.mark.parametrize(
    ("name", "depth"), [("greedy", 1), ("alphabeta:depth=2", 2), ("alphabeta:depth=4", 4)]
)
def test_searchers_choose_among_exactly_the_best_moves(game, name, depth):
    single_round, states, _ = solved(game.name)
    for position in single_round.to_positions(states[:25]):
        values = minimax(single_round, position, depth)
        best = {action for action, value in values.items() if value == max(values.values())}
        assert choices(name, single_round, position) == best


def test_the_ladder_climbs(game):
    names = ["random", "greedy", "alphabeta:depth=6", "perfect"]
    shares = [share_kept(me.make_agent(name, game.single_round()), game.name) for name in names]
    assert shares == sorted(set(shares))
    assert shares[-1] == 1
    assert (
        share_kept(me.make_agent("mcts:simulations=50", game.single_round()), game.name) > shares[1]
    )


def test_perfect_wins_every_won_position_against_itself_without_dawdling(game):
    single_round, states, margins = solved(game.name)
    won = margins.max(axis=1) > 0
    states, movers = states[won], states[won, 14]
    perfect, moves = me.make_agent("perfect", single_round, seed=0), 0
    while len(live := np.flatnonzero(~single_round.is_over_batch(states))):
        states[live] = single_round.play_batch(
            states[live], perfect.choose(states[live], perfect.rng)
        )
        moves += len(live)
    final = states[np.arange(len(states)), 12 + movers]
    np.testing.assert_array_equal(2 * final - 48, margins[won].max(axis=1))
    assert moves / len(states) < 30


def test_perfect_refuses_before_the_games_begin(wari):
    _solver_for.cache_clear()
    opponent = me.as_agent(lambda observation, mask: pytest.fail("A game began."), wari)
    with pytest.raises(me.SolverLimitError, match="perfect cannot play"):
        me.evaluate(opponent, wari, against=["random", "perfect:max_nodes=10"], openings="random")


@pytest.mark.parametrize("name", ["random", "greedy", "mcts:simulations=9", "perfect:epsilon=0.5"])
def test_the_seed_decides(lam, name):
    positions = lam.to_positions(solved("lam_waladach")[1][:200])
    first, again, other = (me.make_agent(name, lam, seed=s).act_batch(positions) for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_epsilon_mixes_in_random_moves(wari):
    assert choices("perfect", wari, wari.initial()) == {2}
    assert choices("perfect:epsilon=0.5", wari, wari.initial()) == set(range(6))


def test_policies_single_and_batched(wari):
    positions = wari.to_positions(solved("french_wari")[1][:50])
    single = me.as_agent(lambda observation, mask: np.argmax(mask), wari)
    batched = me.as_agent(lambda observations, masks: masks.argmax(1), wari, batched=True)
    expected = [wari.legal_actions(position)[0] for position in positions]
    assert single.act_batch(positions).tolist() == batched.act_batch(positions).tolist() == expected
    with pytest.raises(me.IllegalActionError, match="must be integers"):
        me.as_agent(lambda observation, mask: 0.5, wari).act(wari.initial())


def test_an_agent_needs_only_choose(wari):
    class LastHole(me.Agent):
        def choose(self, states, rng):
            return 5 - self.game.observe(states)[1][:, ::-1].argmax(axis=1)

    assert LastHole(wari).act(wari.initial()) == 5
    result = me.evaluate(LastHole(wari), wari, games=20)
    assert (result.agent, result.matches[0].forfeits) == ("LastHole", 0)


@pytest.mark.parametrize(
    "name", ["AlphaBeta:depth=3", "alpha-beta: Depth=3", "alphabeta:epsilon=0,depth=3"]
)
def test_spellings(wari, name):
    assert me.make_agent(name, wari).depth == 3


def test_paths_may_hold_colons_spaces_and_accents(wari, tiny_run, tmp_path):
    path = tmp_path / "café 12:30" / "lr:rate=3"
    path.parent.mkdir()
    shutil.copy(tiny_run.checkpoint, path)
    assert me.make_agent(str(path), wari).simulations == 32
    assert me.make_agent(f"{path}:simulations=7", wari).simulations == 7


def test_a_path_object_is_never_a_name(wari, tiny_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_run.folder, "greedy")
    assert me.make_agent(Path("greedy"), wari).simulations == 32


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gredy", "Did you mean 'greedy'"),
        ("", "Unknown agent"),
        ("alphabeta:dept=2", "Did you mean 'depth'"),
        ("alphabeta:depth=1000", "from 1 to 32"),
        ("alphabeta:depth=1,depth=2", "twice"),
        ("mcts:simulations=1e99", "whole number"),
        ("random:epsilon=nan", "from 0 to 1"),
        ("py:no_such_module.act", "Cannot import no_such_module"),
        ("py:json.lods", "Did you mean 'loads'"),
        ("py:math.sqrt", "function of \\(observation, action_mask\\)"),
        (len, "use as_agent"),
    ],
)
def test_bad_agents_name_their_cause(wari, name, cause):
    with pytest.raises(me.InvalidArgumentError, match=cause):
        me.make_agent(name, wari)


def spying(seen):
    return lambda observations, masks: seen.extend(observations) or masks.argmax(1)


def test_an_agent_sees_the_game_that_it_was_made_for():
    match, seen = me.load_game("lam_waladach"), []
    result = me.grade(me.as_agent(spying(seen), match, batched=True), match.single_round(), limit=3)
    first = result.book.states[result.book.states[:, 14] == result.book.seats]
    np.testing.assert_array_equal(seen[: len(first)], match.observe(first)[0])
    assert np.array(seen)[:, match.observation_slices()["rounds_left"]] == pytest.approx(0.01)


def test_a_one_round_agent_plays_a_match_only_by_transfer(lam):
    seen, whole = [], {"openings": "random", "games": 4, "grade": False}
    agent = me.as_agent(spying(seen), lam, batched=True)
    for use in (
        lambda: me.evaluate(agent, "lam_waladach", **whole),
        lambda: gymnasium.make("mancala/LamWaladach-v0", opponent=agent),
    ):
        with pytest.raises(me.InvalidArgumentError, match=r"made for one round.*transfer=True"):
            use()
    assert me.evaluate(agent, "lam_waladach", games=2, grade=False).game == lam
    for allowed in (
        me.as_agent(spying(seen), lam, batched=True, transfer=True),
        me.make_agent(agent, "lam_waladach", transfer=True),
    ):
        assert me.evaluate(allowed, "lam_waladach", "random", **whole).matches[0].forfeits == 0
    assert (np.array(seen)[:, lam.observation_slices()["rounds_left"]] == 1).all()


def test_a_searching_agents_name_shows_its_simulations(wari):
    assert me.make_agent("mcts", wari).name == "mcts:simulations=200"
    agent = me.make_agent("pretrained:epsilon=0.1", wari)
    assert agent.name == "pretrained:epsilon=0.1,simulations=32"
    agent = me.make_agent("pretrained:simulations=4", wari)
    agent.simulations = 0
    assert agent.name == "pretrained:simulations=0"


def test_the_weights_of_an_example_point_to_a_function(tmp_path, wari):
    safetensors.numpy.save_file({"w": np.zeros(2)}, tmp_path / "ppo", {"game": "french_wari"})
    for game in (wari, None):
        with pytest.raises(me.FileError, match=r"py:module\.function"):
            me.grade(tmp_path / "ppo", game)
