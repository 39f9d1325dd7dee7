"""The Gumbel search and what AlphaZero learns from. `peers/` compares the search with mctx's."""

import numpy as np
import pytest
import torch

import mancala_env as me
from mancala_env.engine.batched import random_openings
from mancala_env.engine.storage import BLOCK
from mancala_env.networks.model import Model
from mancala_env.rules import packing
from mancala_env.search import gumbel
from mancala_training import load_config, train
from mancala_training.algorithms.alphazero import AlphaZero, returns
from mancala_training.self_play import Rounds
from support import EXTRA_MOVE_WINS, TINY_RUN, ignorant, share_kept, solved

pytestmark = pytest.mark.usefixtures("no_picture")

AS_IGNORANT = {"algorithm": "alphazero", "network.input": "preview"}


def test_sequential_halving_shares_out_the_budget():
    assert gumbel._schedule(6, 16)[4].tolist() == [0] * 4 + [1] * 4 + [2, 2, 3, 3, 4, 4, 5, 5]


def test_a_values_sign_follows_who_moves_not_the_depth(lam):
    agent = ignorant(lam, 200, "alphazero")
    assert agent.action_values(lam.to_states([EXTRA_MOVE_WINS]))[0, 0] > 0.8


def test_search_improves_on_a_network_that_knows_nothing(wari):
    shares = [share_kept(ignorant(wari, n, "alphazero"), wari.name) for n in (0, 64)]
    assert shares[1] > shares[0] + 0.1


@pytest.mark.parametrize("simulations", [0, 5, 32])
def test_simulations_count_the_positions_scored(wari, simulations):
    agent, scored = ignorant(wari, simulations, "alphazero"), []
    agent.network.register_forward_hook(lambda _, inputs, __: scored.append(len(inputs[0])))
    agent.act(wari.initial())
    assert sum(scored) == max(simulations, 1)


def scripted(packed):
    """Scores that depend only on the position, and are the same on every machine."""
    mixed = (packed[:, :1] % 1009 + packed[:, 1:2] % 1013) * np.arange(3, 16) % 61
    scores = np.float32(mixed - 30) / 16
    return scores[:, 1:], scores[:, :1]


def searched(game, rows):
    """The scripted search from some `rows` of 800 positions, early and late in their rounds."""
    openings = (
        random_openings(game.rules, True, moves, np.arange(200) + 200 * moves)
        for moves in (0, 6, 14, 24)
    )
    roots, actions = np.concatenate(list(openings)), game.num_actions
    noise = scripted(roots[::-1])[0][:, :actions]

    def score(packed):
        policy, value = scripted(packed)
        return policy[:, :actions], value

    return gumbel.search(game.rules, score, roots[rows].copy(), 40, noise[rows].copy(), 0.02)


@pytest.mark.parametrize(
    ("name", "actions", "played", "policy"),
    [
        ("french_wari", 733640, 20318, 1873.088),
        ("lam_waladach", 761905, 15407, 1976.885),
        ("kalah", 819960, 29948, 2006.705),
    ],
)
def test_the_search_finds_what_it_always_has(name, actions, played, policy):
    game = me.load_game(name).single_round()
    found = searched(game, slice(None))
    assert (found.actions @ np.arange(800), found.played) == (actions, played)
    assert np.sum(found.policy * np.arange(game.num_actions)) == pytest.approx(policy, abs=0.01)


def test_no_tree_depends_on_those_searched_beside_it(lam):
    game = lam.single_round()
    together = searched(game, slice(None))
    for rows in (slice(0, 1), slice(799, 800), slice(1, None, 2), slice(BLOCK - 2, BLOCK + 2)):
        for few, among_all in zip(searched(game, rows)[:3], together[:3], strict=True):
            np.testing.assert_array_equal(few, among_all[rows])


def test_it_stores_each_position_with_its_movers_result():
    config = load_config(TINY_RUN, AS_IGNORANT, game="lam_waladach")
    settings = config.self_play.model_copy(update={"games": 1, "quiet_limit": 200, "bootstrap": 0})
    game, spec = config.load_game().single_round(), config.spec()
    model, algorithm = (
        Model(spec, ignorant(game, 0, "alphazero").network),
        AlphaZero(spec, settings),
    )
    rounds, seats_seen = Rounds(spec, settings, np.random.default_rng(0)), set()
    play, ends = rounds.play, []
    rounds.play = lambda actions: (play(actions), ends.append(rounds.packed.copy()))[0]
    with model.searching():
        for _ in range(600):
            if len((samples := algorithm.play(model, rounds)).packed):
                states = packing.unpack(game.rules, samples.packed)
                result = np.sign(ends[-1][0, 2] - ends[-1][0, 3])
                assert len(states) == len(ends)
                assert samples.values[:, 0].tolist() == (result * (1 - 2 * states[:, 14])).tolist()
                assert ((samples.policy > 0) <= game.observe(states)[1]).all()
                seats_seen |= set(states[:, 14] * result)
                ends.clear()
    assert seats_seen == {-1, 0, 1}


def test_a_target_mixes_the_later_searches_of_its_own_round_with_the_result():
    opinions, results = np.float32([0.2, -0.4, 0.6]), np.float32([1, -1])
    origins = np.array([0, 1, 0])
    assert returns(opinions, origins, results, 0.0).tolist() == [1, -1, 1]
    assert returns(opinions, origins, results, 0.5) == pytest.approx([0.5, -0.7, 0.8])
    assert returns(opinions, origins, results, 1.0) == pytest.approx(opinions)


def test_its_features_are_minimaxs_with_the_movers_lead(wari):
    positions = [me.Position((3,) * 12, (10, 2), seat) for seat in (0, 1)]
    packed = packing.pack(wari.rules, wari.to_states(positions))
    specs = (load_config(wari, algorithm=name).spec() for name in ("alphazero", "minimax"))
    own, plain = (Model(spec, torch.nn.Identity()).inputs(packed) for spec in specs)
    assert (own - plain)[own != plain].tolist() == [1, -1]


def test_a_dropped_round_takes_the_searchs_value_for_its_mover(wari, monkeypatch):
    config = load_config(TINY_RUN, AS_IGNORANT | {"self_play.quiet_limit": 1})
    spec, search = config.spec(), gumbel.search
    rounds = Rounds(spec, config.self_play, np.random.default_rng(0))
    # Neither seat has a move that captures, so every round is dropped at once.
    positions = [me.Position((1, 0, 0, 0, 0, 0) * 2, (23, 23), seat) for seat in (0, 1)] * 8
    rounds.packed = packing.pack(wari.rules, wari.to_states(positions))

    def hopeful(*arguments):
        found = search(*arguments)
        found.values[:] = 0.25
        return found

    monkeypatch.setattr(gumbel, "search", hopeful)
    model = Model(spec, ignorant(wari, 0, "alphazero").network)
    with model.searching():
        samples = AlphaZero(spec, config.self_play).play(model, rounds)
    assert samples.values[:, 0].tolist() == [0.25] * 16


@pytest.mark.slow
def test_a_short_run_learns_and_plays_without_noise(tmp_path, wari):
    changes = {"algorithm": "alphazero", "network.width": 32, "self_play.games": 128}
    changes |= {"learner.batch_size": 256, "report": TINY_RUN["report"] | {"times": 1}}
    agent = me.make_agent(
        train(load_config(wari.name, changes, steps=50_000, out=tmp_path)), wari, simulations=0
    )
    assert share_kept(agent, wari.name) > 0.75  # Random play keeps 45%, and greedy 71%.
    states = solved(wari.name)[1][:100]
    assert (agent.act_batch(states) == agent.policy(states).argmax(axis=1)).all()
    agent.simulations = 8
    assert (agent.act_batch(states) == agent.act_batch(states)).all()
    torch.nn.init.constant_(agent.network.heads.bias, torch.nan)
    with pytest.raises(me.MancalaError, match="NaN"):
        agent.act(wari.initial())
