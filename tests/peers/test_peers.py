"""Side by side with other people's programs. These need them, so `./run test` skips them.

MANCALA_EXTRAS=peers ./run test tests/peers/test_peers.py
"""

import jax
import mctx
import numpy as np
import pyspiel
import pytest
import torch

import mancala_env as me
from mancala_env.networks.design import Design
from mancala_env.networks.model import Model
from mancala_env.rules import packing
from mancala_env.search import gumbel
from support import ROOT


class StandIn(torch.nn.Module):
    """Arbitrary but fixed scores for each position."""

    def __init__(self, spec):
        super().__init__()
        self.layer = torch.nn.Linear(spec.inputs, 1 + spec.actions, dtype=torch.float64)

    def forward(self, inputs):
        scores = torch.sin(300 * self.layer(inputs))
        return 2 * scores[:, 1:], scores[:, :1]


@pytest.mark.parametrize("visits", [3, 16, 50])
@pytest.mark.parametrize("name", ["lam_waladach", "kalah"])
def test_the_gumbel_search_equals_mctxs_on_trees_with_extra_moves(name, visits):
    game, extra_moves = me.load_game(name).single_round(), []
    spec = Design({}, "alphazero", "counts").spec(game)
    torch.manual_seed(0)
    model = Model(spec, StandIn(spec))
    roots = np.concatenate([random_positions(game, moves) for moves in (0, 2, 6, 12, 24)])
    roots = roots[~decided(game, roots)]

    def scores(states):
        policy, value = model.score(packing.pack(game.rules, states))
        logits = np.where(game.observe(states)[1], policy, np.finfo(np.float32).min)
        return logits, np.tanh(value[:, 0])

    def step(actions, states):
        # Below the end of a round mctx searches on, with no effect. There any position will do.
        actions = np.where(
            game.observe(states)[1][range(len(states)), actions],
            actions,
            game.observe(states)[1].argmax(1),
        )
        after, movers = game.play_batch(states, actions), states[:, 14]
        ends, again = decided(game, after), after[:, 14] == movers
        extra_moves.append((again & ~ends).sum())
        rewards = ends * np.sign(after[:, 12] - after[:, 13]) * (1 - 2 * movers)
        after[ends] = states[ends]
        return (
            np.float32(rewards),
            np.float32(~ends * np.where(again, 1, -1)),
            *scores(after),
            after,
        )

    def recurrent(_, __, actions, states):
        rows = np.zeros(len(roots), np.float32)
        shapes = (rows, rows, np.zeros((len(roots), spec.actions), np.float32), rows, roots)
        *outputs, after = jax.pure_callback(
            lambda *arrays: torch.no_grad()(step)(*map(np.asarray, arrays)), shapes, actions, states
        )
        fields = dict(zip(("reward", "discount", "prior_logits", "value"), outputs, strict=True))
        return mctx.RecurrentFnOutput(**fields), after

    with model.searching():
        logits, values = scores(roots)
        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=roots)
        illegal = game.observe(roots)[1] == 0
        theirs = mctx.gumbel_muzero_policy((), jax.random.key(0), root, recurrent, visits, illegal)
        noise = np.array(theirs.search_tree.extra_data.root_gumbel)
        ours = gumbel.search(
            game.rules, model.score, packing.pack(game.rules, roots), visits + 1, noise
        )
    assert min(sum(extra_moves), len(roots)) > 100
    np.testing.assert_array_equal(ours.actions, theirs.action)
    np.testing.assert_allclose(ours.policy, theirs.action_weights, atol=1e-3)


def random_positions(game, moves):
    batch = me.make_batch(game, 60, seed=moves, opening_moves=moves)
    batch.reset()
    return batch.states


def decided(game, states):
    return game.is_over_batch(states) | (states[:, 12:14].max(axis=1) > 24)


def test_oware_is_open_spiels_over_a_thousand_games_until_that_stops(monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    ours, theirs = me.load_game("py:oware.Oware"), pyspiel.load_game("oware")
    rng, moves = np.random.default_rng(0), 0
    for _ in range(1000):
        position, state, met = ours.initial(), theirs.new_initial_state(), set()
        while not state.is_terminal():
            counts = np.rint(48 * np.array(state.observation_tensor(0))).tolist()
            assert (*position.holes, *position.captured) == tuple(counts)
            assert position.player == state.current_player()
            assert ours.legal_actions(position) == state.legal_actions()
            met.add((position.holes, position.player))
            action, moves = int(rng.choice(state.legal_actions())), moves + 1
            position, state = ours.play(position, action), state.child(action)
        # Whatever stops it, each side then takes its own row.
        final = np.add(position.captured, np.reshape(position.holes, (2, 6)).sum(axis=1))
        assert np.rint(48 * np.array(state.observation_tensor(0)[12:])).tolist() == final.tolist()
        decided = max(position.captured) > 24 or ours.is_over(position)
        assert decided or (position.holes, position.player) in met
    assert moves > 50_000


def test_kalah_is_open_spiels_mancala_over_a_thousand_games():
    ours, theirs, rng = (
        me.load_game("kalah"),
        pyspiel.load_game("mancala"),
        np.random.default_rng(0),
    )
    for _ in range(1000):
        position, state = ours.initial(), theirs.new_initial_state()
        while legal := ours.legal_actions(position):
            offset = 8 if position.player else 1
            store1, *row0, store0 = state.observation_tensor(0)[:8]
            assert (*row0, *state.observation_tensor(0)[8:14]) == position.holes
            assert (store0, store1, state.current_player()) == (*position.captured, position.player)
            assert sorted(state.legal_actions()) == [action + offset for action in legal]
            action = int(rng.choice(legal))
            position, state = ours.play(position, action), state.child(action + offset)
        assert state.is_terminal()
        assert state.returns()[0] == np.sign(position.captured[0] - position.captured[1])
