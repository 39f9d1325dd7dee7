"""The network, its search and its checkpoint."""

import dataclasses
import json
import multiprocessing

import numpy as np
import pytest
import safetensors.torch
import torch

import mancala_env as me
from mancala_env.engine import batched
from mancala_env.networks.design import Design
from mancala_env.networks.few_rows import for_few_rows
from mancala_env.networks.model import Model
from mancala_env.rules.description import PER_MOVE
from mancala_env.rules.game import pack_position
from mancala_training import load_config
from mancala_training.algorithms.minimax import Minimax
from mancala_training.self_play import Rounds
from support import EXTRA_MOVE_WINS, ignorant, minimax, share_kept, solved


def test_features_tell_what_each_move_and_the_next_would_take(game):
    """Checkpoints depend on these numbers, so they must never change under one version."""
    game, states, _ = solved(game.name)
    states = states[::10]
    per_move = ignorant(game, 0).features(states)[:, -PER_MOVE * game.num_actions :]
    expected = np.zeros((len(states), game.num_actions, PER_MOVE), np.float32)

    def taken(position, action):
        mover = position.player
        return game.play(position, action).captured[mover] - position.captured[mover]

    for row, position in enumerate(game.to_positions(states)):
        position = dataclasses.replace(position, quiet=0)
        for action in game.legal_actions(position):
            after, gain = game.play(position, action), taken(position, action)
            expected[row, action, :3] = gain / 4, gain > 0, game.is_over(after)
            if not game.is_over(after):
                again = after.player == position.player
                own = sum(after.holes[hole] for hole in after.holes_of(position.player))
                best = max(taken(after, reply) for reply in game.legal_actions(after))
                expected[row, action, 3:6] = again, own / 8, (sum(after.holes) - own) / 8
                expected[row, action, 6 + again] = best / 4
    np.testing.assert_array_equal(per_move, expected.reshape(len(states), -1))


def test_a_values_sign_follows_who_moves_not_the_depth(lam):
    assert lam.trace(EXTRA_MOVE_WINS, 0).extra_move
    assert minimax(lam, EXTRA_MOVE_WINS, depth=2)[0] == 8
    assert ignorant(lam, 32).action_values(lam.to_states([EXTRA_MOVE_WINS]))[0, 0] > 0.95


def test_a_targets_sign_follows_who_moves_not_the_depth(lam):
    search = {"games": 1, "simulations": 400, "stall_chance": 0, "second_chance": 0}
    config = load_config(lam.name, self_play=search, network={"lookahead": 0})
    spec, settings, root = config.spec(), config.self_play, pack_position(lam, EXTRA_MOVE_WINS)
    model, rounds = (
        Model(spec, ignorant(lam, 0).network),
        Rounds(spec, settings, np.random.default_rng(0)),
    )
    rounds.packed = root.copy()
    with model.searching():
        samples = Minimax(spec, settings).play(model, rounds)
    np.testing.assert_array_equal(samples.packed[-1], root[0])
    assert samples.values[-1].tolist() == [1] * 12 + [0] * 36


def test_search_improves_on_a_network_that_knows_nothing(game):
    shares = [share_kept(ignorant(game.single_round(), n), game.name) for n in (0, 64)]
    assert shares[1] > shares[0] + 0.05


@pytest.mark.parametrize("simulations", [0, 3, 32])
def test_the_budget_bounds_what_the_network_scores(lam, simulations):
    agent, scored = me.make_agent("pretrained", lam, simulations=simulations), []
    agent.network.register_forward_hook(lambda _, inputs, __: scored.append(len(inputs[0])))
    for position in lam.to_positions(solved("lam_waladach")[1][:30]):
        scored.clear()
        agent.act(position)
        assert sum(scored) <= max(simulations, len(lam.legal_actions(position)))


def test_rows_of_a_batch_do_not_affect_each_other(game):
    single_round, states, _ = solved(game.name)
    agent = me.make_agent("pretrained", single_round, simulations=8)
    alone = [agent.action_values(states[[row]])[0] for row in range(20)]
    np.testing.assert_allclose(agent.action_values(states[:20]), alone, atol=1e-3)


@pytest.mark.parametrize(
    ("holes", "name", "blocks", "pattern_width", "lookahead"),
    [
        (6, "features", 3, 5, 0),
        (5, "features", 1, 2, 64),
        (4, "one_hot", 0, 0, 0),
        (7, "preview", 0, 9, 32),
    ],
)
def test_the_stand_in_for_few_rows_gives_the_networks_numbers(
    holes, name, blocks, pattern_width, lookahead
):
    game = me.load_game("french_wari", holes_per_row=holes)
    shape = {"width": 19, "blocks": blocks, "pattern_width": pattern_width, "lookahead": lookahead}
    design = Design(shape, input=name)
    network = design.build(game).requires_grad_(False)
    for weight in network.parameters():
        weight.normal_(std=0.3)
    packed = batched.random_openings(game.rules, False, 5, np.arange(50))
    inputs, stand_in = Model(design.spec(game), network).inputs(packed), for_few_rows(network)
    assert stand_in is not network
    torch.testing.assert_close(stand_in(inputs), tuple(network(inputs)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "alter",
    [
        lambda network: network.stem.register_forward_hook(lambda _, __, out: -out),
        lambda network: network.blocks.append(torch.nn.Tanh()),
        lambda network: network.blocks.pop(0),
        lambda network: network.blocks.__setitem__(0, network.blocks[1]),
        lambda network: setattr(network.heads, "bias", None),
        lambda network: setattr(network.blocks, "forward", torch.relu),
        lambda network: network.double(),
    ],
)
def test_a_network_that_was_altered_has_no_stand_in(wari, alter):
    network = me.make_agent("pretrained", wari).network
    assert for_few_rows(network) is not network
    alter(network)
    assert for_few_rows(network) is network


def test_a_user_can_train_save_and_reload_it(wari, tiny_run, tmp_path):
    agent, states = me.make_agent(tiny_run.folder, wari), solved("french_wari")[1][:64]
    before = agent.policy(states)
    assert ((before > 0) == wari.observe(states)[1]).all()
    np.testing.assert_allclose(before.sum(axis=1), 1, rtol=1e-5)
    policy, value = agent.network(agent.features(states))
    (policy[:, 0].mean() + value.mean()).backward()
    torch.optim.SGD(agent.network.parameters(), 0.1).step()
    assert not np.allclose(agent.policy(states), before)
    agent.save(tmp_path / "mine.safetensors")
    reloaded = me.make_agent(tmp_path / "mine.safetensors", wari)
    np.testing.assert_array_equal(reloaded.action_values(states), agent.action_values(states))


@pytest.mark.parametrize("simulations", [0, 16])
@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
@pytest.mark.parametrize("output", [0, -1], ids=["value", "policy"])
def test_a_network_gone_nan_neither_plays_nor_is_saved(wari, tmp_path, simulations, bad, output):
    agent, states = ignorant(wari, simulations), wari.to_states([wari.initial()])
    agent.network.heads.bias.data[output] = bad
    for use in (agent.policy, agent.action_values, lambda _: agent.act(wari.initial())):
        with pytest.raises(me.InvalidArgumentError, match="NaN or infinite outputs"):
            use(states)
    with pytest.raises(me.InvalidArgumentError, match="NaN or infinite weights"):
        me.evaluate(agent, wari, "random", games=10, openings="random")
    with pytest.raises(me.FileError, match="NaN"):
        agent.save(tmp_path / "broken.safetensors")


def test_a_network_that_does_not_fit_the_game_does_not_play(wari, lam):
    agent = ignorant(wari, 0)
    for network in (ignorant(lam, 0).network, torch.nn.Linear(2, 2), None):
        agent.network = network
        with pytest.raises(
            me.InvalidArgumentError, match=r"must map float32 \[B, \d+\]|of type Module"
        ):
            agent.act(wari.initial())


def test_in_a_subprocess_it_plays_on_one_thread_and_gives_the_others_back(wari, monkeypatch):
    agent, used = ignorant(wari, 0), []
    agent.network.register_forward_hook(lambda *_: used.append(torch.get_num_threads()))
    monkeypatch.setattr(multiprocessing, "parent_process", object)
    torch.set_num_threads(2)
    try:
        agent.act(wari.initial())
        assert (used, torch.get_num_threads()) == ([1], 2)
    finally:
        torch.set_num_threads(1)


def test_a_checkpoint_plays_by_the_settings_that_its_algorithm_trained_with(wari, tiny_run):
    agent, states = me.make_agent(tiny_run, wari), solved("french_wari")[1][:20]
    design, before = agent.checkpoint.design, agent.action_values(states)
    assert design.settings == {"stall_chance": tiny_run.config.self_play.stall_chance, "breadth": 2}
    design.settings["stall_chance"] += 0.3
    assert not np.allclose(agent.action_values(states), before)


def test_a_checkpoint_of_the_other_game_is_refused(lam, tiny_run):
    with pytest.raises(me.FileError, match="plays french_wari, not lam_waladach"):
        me.make_agent(tiny_run.checkpoint, lam)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": "3"}, "Upgrade"),
        ({"features_version": "9"}, "Upgrade"),
        ({"kind": "other"}, "not a checkpoint"),
        ({"network": json.dumps({"width": 2048, "blocks": 32, "pattern_width": 1})}, "do not fit"),
        ({"network": json.dumps({"width": 10**9})}, "width"),
        ({"stall_chance": "2"}, "stall_chance must be a number from 0 to 1"),
        ({"options": "[]"}, "wrong type"),
        ({"cost": "{"}, "no readable 'cost'"),
    ],
)
def test_bad_metadata_names_its_cause(wari, tiny_run, tmp_path, changes, cause):
    with safetensors.safe_open(tiny_run.checkpoint, "pt") as file:
        metadata = file.metadata() | changes
    path = tmp_path / "changed.safetensors"
    safetensors.torch.save_file(safetensors.torch.load_file(tiny_run.checkpoint), path, metadata)
    with pytest.raises(me.FileError, match=cause):
        me.make_agent(path, wari)


def test_cut_off_files_and_pickles_are_refused(wari, tiny_run, tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    whole, path = tiny_run.checkpoint.read_bytes(), tmp_path / "bad.safetensors"
    for size in (0, 5, 200, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(me.FileError, match="cut off"):
            me.make_agent(path, wari)
    torch.save(Payload(), path)
    with pytest.raises(me.FileError, match="not a safetensors file"):
        me.make_agent(path, wari)
    assert not (tmp_path / "ran").exists()


def test_the_shipped_checkpoints_are_strong(game):
    agent = me.make_agent("pretrained", game.single_round(), simulations=0)
    assert share_kept(agent, game.name) > 0.93


def test_other_boards_are_refused_by_name(tiny_run, wari):
    small = me.load_game("french_wari", holes_per_row=4)
    for agent in (tiny_run.checkpoint, me.make_agent("greedy", wari)):
        with pytest.raises(me.MancalaError, match=r"plays french_wari, not .*holes_per_row=4"):
            me.make_agent(agent, small)
    with pytest.raises(me.MancalaError, match=r"Train one with: mancala_training\.train\(game\)"):
        me.make_agent("pretrained", small)
