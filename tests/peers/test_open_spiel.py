"""Our games inside OpenSpiel, and mctx's search on them.

MANCALA_EXTRAS=peers ./run test tests/peers/test_open_spiel.py
"""

import copy
import json
import pickle
import subprocess
import sys
import types

import jax
import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms import cfr, mcts
from open_spiel.python.algorithms.external_sampling_mccfr import ExternalSamplingSolver
from open_spiel.python.algorithms.get_all_states import get_all_states

import mancala_env as me
from mancala_env.integrations import open_spiel
from support import EXTRA_MOVE_WINS, ROOT, random_game


@pytest.fixture(params=["french_wari", "lam_waladach", "kalah", "oware"])
def any_game(request, oware):
    return oware if request.param == "oware" else me.load_game(request.param)


@pytest.mark.parametrize("settings", [{}, {"observation": "one_hot", "start": "dealt"}], ids=str)
def test_open_spiels_own_test(any_game, settings):
    game = open_spiel.load_game(any_game, **settings)
    pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)


def test_a_state_follows_the_rules_through_extra_moves_and_passes(any_game):
    game = open_spiel.load_game(any_game)
    state, (positions, actions) = game.new_initial_state(), random_game(any_game, 1)
    for position, action in zip(positions, actions, strict=False):
        assert state.current_player() == position.player
        assert state.legal_actions() == any_game.legal_actions(position)
        assert state.observation_string(0) == position.to_text()
        seen = any_game.observe(any_game.to_states([position]))[0][0]
        assert state.observation_tensor(position.player) == seen.tolist()
        state = state.child(action)
    first, second = positions[-1].captured
    assert state.returns() == [np.sign(first - second), np.sign(second - first)]
    assert len(state.history()) < game.max_game_length()


def test_names_take_options(oware):
    open_spiel.load_game(oware)
    small = pyspiel.load_game("python_oware(holes_per_row=4,counters_per_hole=3)")
    assert str(small.new_initial_state()) == oware.initial().to_text()
    lam = pyspiel.load_game("python_lam_waladach", {"max_rounds": 1, "opening": "never"})
    assert lam.new_initial_state().legal_actions() == [0, 1, 2, 3, 4, 5]
    assert lam.max_game_length() == 48 * 200
    kalah = pyspiel.load_game("python_kalah(empty_capture=true,observation=preview)")
    for game in (kalah, pyspiel.load_game(str(kalah)), pickle.loads(pickle.dumps(kalah))):
        assert game.terms.game == me.load_game("kalah", empty_capture=True)
        assert game.observation_tensor_size() > 200


def test_a_state_from_any_position_clones_and_serialises(lam):
    game = open_spiel.load_game(lam)
    state = game.new_initial_state(EXTRA_MOVE_WINS.to_text()).child(0)
    for twin in (state.clone(), game.deserialize_state(state.serialize())):
        assert str(twin) == lam.play(EXTRA_MOVE_WINS, 0).to_text()
        assert twin.current_player() == 0
    starts = (game.new_initial_state(), game.new_initial_state(EXTRA_MOVE_WINS))
    assert len({start.information_state_string(0) for start in starts}) == 2
    with pytest.raises(me.InvalidPositionError):
        game.new_initial_state(me.Position([3] * 8, (0, 0), 0))


def test_bots_and_policies_are_agents(lam):
    game, rng = open_spiel.load_game(lam), np.random.RandomState(0)
    bot = mcts.MCTSBot(game, 2, 60, mcts.RandomRolloutEvaluator(1, rng), random_state=rng)
    assert open_spiel.as_agent(bot, lam).act(EXTRA_MOVE_WINS) == 0
    by_seat = [pyspiel.make_uniform_random_bot(seat, 0) for seat in (0, 1)]
    for player in (policy.UniformRandomPolicy(game), by_seat):
        result = me.grade(open_spiel.as_agent(player, "lam_waladach"), lam, limit=50)
        assert result.illegal == 0
        assert result.grade < 25
    with pytest.raises(me.InvalidArgumentError, match="JointRLAgentPolicy"):
        open_spiel.as_agent(object(), lam)


def test_mctx_credits_an_extra_move_to_its_mover(lam, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    from mctx_gumbel import GumbelAgent

    def value_of_the_capture():
        agent = GumbelAgent(lam, 64)
        roots = agent.env.from_states(lam.to_states([EXTRA_MOVE_WINS]))
        return agent.search(jax.random.key(0), roots).search_tree.summary().qvalues[0, 0]

    assert value_of_the_capture() > 0.5
    always_passing = property(lambda state: state.terminated - 1.0)
    monkeypatch.setattr("mancala_env.integrations.pgx.State.discount", always_passing)
    assert value_of_the_capture() < 0


def test_the_recipes_run(tmp_path):
    def run(recipe, *flags):
        command = [sys.executable, ROOT / "examples" / recipe, "lam_waladach", *flags]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    assert "grade" in run("mctx_gumbel.py", "--simulations", "8", "--limit", "30")
    run("open_spiel_dqn.py", "--steps", "3000")
    (result,) = tmp_path.rglob("result.json")
    assert json.loads(result.read_text())["spent"]["steps"] == 3000


@pytest.mark.parametrize("sampled", [False, True], ids=["CFR", "MCCFR"])
def test_a_tabular_policy_plays_as_it_does_inside_open_spiel(sampled):
    rules = me.load_game("kalah", holes_per_row=3, counters_per_hole=1)
    game = open_spiel.load_game(rules)
    np.random.seed(0)  # noqa: NPY002  OpenSpiel samples from the global generator.
    solver = ExternalSamplingSolver(game) if sampled else cfr.CFRPlusSolver(game)
    for _ in range(400 if sampled else 30):
        solver.iteration() if sampled else solver.evaluate_and_update_policy()
    table, sure = solver.average_policy(), {}
    for state in get_all_states(game, include_terminals=False).values():
        chances = table.action_probabilities(state)
        if len(chances) > 1 and max(chances.values()) > 0.95:
            sure[state.position] = max(chances, key=chances.get)
    agent = open_spiel.as_agent(table, rules)
    played = agent.choose(rules.to_states([*sure] * 20), np.random.default_rng(0))
    assert len(sure) > 5
    assert np.mean(played == [*sure.values()] * 20) > 0.93
    if not sampled:
        with pytest.raises(me.InvalidArgumentError, match="gives nothing in position"):
            agent.act(me.Position((5, 0, 0, 1, 0, 0), (0, 0), 0))


@pytest.mark.parametrize("chances", [{4: np.nan}, {4: 0.0}, {4: -1.0}])
def test_bad_probabilities_get_our_own_error(lam, chances):
    agent = open_spiel.as_agent(types.SimpleNamespace(action_probabilities=lambda _: chances), lam)
    with pytest.raises(me.InvalidArgumentError, match="must give probabilities"):
        agent.act(lam.initial())


@pytest.mark.parametrize("method", ["restart", "restart_at"])
def test_a_bot_is_restarted_for_each_position(lam, method):
    calls = []
    members = {
        method: lambda *_: calls.append("restart"),
        "step": lambda _, state: calls.append("step") or state.legal_actions()[0],
    }
    bot = type("Mine", (pyspiel.Bot,), members)()
    open_spiel.as_agent(bot, lam).act_batch([lam.initial(), EXTRA_MOVE_WINS])
    assert calls == ["restart", "step"] * 2


def test_a_trial_counts_copied_states_and_takes_a_policy_that_only_looks(tmp_path, short_books):
    with me.Trial("mine", "lam_waladach", track="steps", out=tmp_path) as trial:
        game = open_spiel.load_game(trial.game)
        state = game.new_initial_state()
        for twin in (copy.deepcopy(state), pickle.loads(pickle.dumps(state)), state.clone()):
            twin.apply_action(twin.legal_actions()[0])
        assert trial.steps == 3
        trial._meter.count(1_000_000)
        trial.finish(open_spiel.as_agent(policy.UniformRandomPolicy(game), trial.game))
    assert me.compare(tmp_path).grades["mine"].track == "steps"
