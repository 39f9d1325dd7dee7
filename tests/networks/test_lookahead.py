"""The built-in network's lookahead: its tree, its kernel, and the runs that have it or lack it."""

import numpy as np
import pytest
import torch

import mancala_env as me
from mancala_env.engine import batched
from mancala_env.engine.storage import QUIET
from mancala_env.networks.design import Design
from mancala_env.networks.model import Model
from mancala_env.rules import packing
from mancala_training import load_config, train
from support import ROOT, TINY_RUN

GAMES = [
    me.load_game("french_wari"),
    me.load_game("french_wari", holes_per_row=3, counters_per_hole=2),
    me.load_game("french_wari", holes_per_row=7, counters_per_hole=6),
    me.load_game("lam_waladach").single_round(),
    me.load_game("kalah"),
]


def model_of(game, lookahead=32, reach=14):
    shape = {"width": 8, "blocks": 1, "pattern_width": 0, "lookahead": lookahead, "reach": reach}
    design = Design(shape | {"reach": min(reach, 32), "stretch": max(reach / 32, 1)})
    return Model(design.spec(game), design.build(game))


def positions_of(game):
    """Early and late ones, so that some moves and replies end the round."""
    packed = [batched.random_openings(game.rules, False, 0, np.arange(30))]
    while len(packed[-1]):
        streams = np.arange(len(packed[-1])) + 100 * len(packed)
        actions = batched.random_actions(game.rules, packed[-1], streams)
        after = batched.play(game.rules, packed[-1], actions)
        packed.append(after[~batched.finished(after)])
    some = np.concatenate(packed)[::-1]
    some = some[some[:, QUIET] < 20]
    return some[:: len(some) // 200 + 1].copy()


def node(game, before, after):
    """What the tree should say of a move, worked out from public positions."""
    row, mover = game.holes_per_row, before.player
    leads = [p.captured[mover] - p.captured[1 - mover] for p in (before, after)]
    if not game.legal_actions(after):
        return [0, 0, 0, 0, leads[1] - leads[0], -1]
    seen = np.rint(game.observe(game.to_states([after]))[0][0, : 2 * row] * game.counters)
    quarters = np.split(seen.clip(max=3), [row // 2, row, row + row // 2])
    codes = [quarter @ 4 ** np.arange(len(quarter)) for quarter in quarters]
    return [*codes, leads[1] - leads[0], 1 if after.player == mover else -1]


def tree_of(game, root, reach, room):
    """The nodes that `root` should have, level by level, and the moves played to find them."""
    nodes, level, played = [[0] * 6] * game.num_actions, [(root, 1, reach)], 0
    for depth in range(8 if reach > 32 else 4):
        parents, level = level, []
        for position, link, own_reach in parents:
            actions = game.legal_actions(position)
            played += len(actions)
            if depth and len(nodes) + len(actions) > room:
                continue
            for action in actions:
                after, place = game.play(position, action), len(nodes) if depth else action
                *seen, sign = node(game, position, after)
                nodes[place : place + 1] = [[*seen, sign * link]]
                captures = after.captured[position.player] > position.captured[position.player]
                passed_on = own_reach / (len(actions) + 0.5) * (1 + captures)
                if (passed_on > 1 and place < 255) or not depth:
                    level.append((after, 2 + place, passed_on))
    return nodes + [[0] * 6] * (room - len(nodes)), played


@pytest.mark.parametrize("reach", [0, 5, 32, 40])
@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_the_tree_holds_the_moves_within_reach_and_counts_them(game, reach):
    packed = positions_of(game)[:: 9 if reach > 32 else 3 if reach else 1].copy()
    packed[:, QUIET] = 0
    model, plain = model_of(game, reach=reach), model_of(game, lookahead=0)
    inputs, size = model.inputs(packed), plain.spec.inputs
    assert torch.equal(inputs[:, :size], plain.inputs(packed))
    assert torch.equal(inputs[:, size:], inputs[:, size:].bfloat16().float())

    roots = game.to_positions(packing.unpack(game.rules, packed))
    trees, played = zip(
        *(tree_of(game, r, reach, model.spec.tree // 6) for r in roots), strict=True
    )
    np.testing.assert_array_equal(inputs[:, size:].unflatten(1, (-1, 6)), trees)
    assert model.simulator_calls == sum(played)
    assert reach or model.simulator_calls == plain.simulator_calls


@pytest.mark.parametrize(
    ("game", "channels", "reach", "dtype"),
    [
        *((game, 32, 14, torch.float32) for game in GAMES),
        (GAMES[0], 32, 0, torch.float32),
        (GAMES[0], 64, 32, torch.bfloat16),
        (GAMES[3], 32, 40, torch.float32),
    ],
    ids=repr,
)
def test_the_kernel_gives_torchs_values_and_gradients(game, channels, reach, dtype):
    torch.manual_seed(0)
    model = model_of(game, channels, reach)
    tree = model.inputs(positions_of(game), multiple=64)[:, -model.spec.tree :]
    layer = model.network.lookahead
    torch.nn.init.normal_(layer.patterns)
    outer = [torch.randn(len(tree), n).to(dtype) for n in (channels, game.num_actions)]

    def results(outputs):
        gradients = torch.autograd.grad(outputs, list(layer.parameters()), outer)
        return [tensor.to(dtype) for tensor in (*outputs, *gradients)]

    compiled = results(layer.to(dtype)(tree.to(dtype)))
    in_torch = results(layer.double()(tree.double()))
    tolerance = 1e-3 if dtype == torch.float32 else 1e-2
    torch.testing.assert_close(compiled, in_torch, atol=1e-3, rtol=tolerance)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize(
    "record", [torch.jit.trace, lambda net, inputs: torch.export.export(net, (inputs,)).module()]
)
def test_a_traced_or_exported_network_still_looks_ahead(wari, record):
    model = model_of(wari)
    first, second = model.inputs(positions_of(wari))[:60].chunk(2)
    recorded = record(model.network, first)
    torch.testing.assert_close(tuple(recorded(second)), tuple(model.network(second)))


def test_it_works_under_autocast_and_torch_func(wari):
    model = model_of(wari)
    network, inputs = model.network, model.sample_inputs()
    values = network(inputs).value
    with torch.autocast("cpu"):
        torch.testing.assert_close(network(inputs).value.float(), values, atol=0.02, rtol=0.02)

    def total(weights):
        return torch.func.functional_call(network, weights, inputs).value.sum()

    weights = dict(network.named_parameters())
    expected = torch.autograd.grad(values.sum(), weights["lookahead.scales"])[0]
    torch.testing.assert_close(torch.func.grad(total)(weights)["lookahead.scales"], expected)


def test_second_derivatives_are_torchs(wari):
    model = model_of(wari)
    inputs = model.sample_inputs()

    def curvature(dtype):
        weights = list(model.network.to(dtype).parameters())
        loss = model.network(inputs.to(dtype)).value.square().sum()
        slopes = torch.autograd.grad(loss, weights, create_graph=True)
        return [g.float() for g in torch.autograd.grad(sum(g.sum() for g in slopes), weights)]

    torch.testing.assert_close(
        curvature(torch.float32), curvature(torch.float64), atol=0.02, rtol=1e-3
    )


@pytest.mark.slow
def test_a_run_with_lookahead_resumes_exactly_and_another_starts_from_it(tmp_path):
    changes = {"network.lookahead": 32, "network.reach": 5, "report.times": 2}
    changes |= {"options": {"holes_per_row": 4}}
    whole = train(load_config(TINY_RUN, changes, out=tmp_path / "whole"))
    train(load_config(TINY_RUN, changes, out=tmp_path / "parts"), lambda _: False)
    parts = train(load_config(tmp_path / "parts", resume=True))
    networks = [me.make_agent(run, whole.config.load_game()).network for run in (whole, parts)]
    assert networks[0].lookahead is not None
    torch.testing.assert_close(*(n.state_dict() for n in networks), atol=0, rtol=0)

    changes |= {"network.lookahead": 0, "init": whole.checkpoint}
    network = train(load_config(TINY_RUN, changes, out=tmp_path / "next")).config.network
    assert (network.lookahead, network.reach) == (32, 5)


def test_only_the_built_in_network_on_features_gets_the_tree():
    assert load_config("french_wari", {"network.reach": 0}).spec().tree == 6 * 7 * 6
    assert load_config("french_wari", {"network.reach": 10}).spec().tree == 120 * 6
    for other in ({"network.input": "one_hot"}, {"network.module": "my.Net"}):
        config = load_config(ROOT / "configs/french_wari.toml", other)
        assert config.spec().tree == config.network.lookahead == config.network.reach == 0


def test_the_agent_looks_further_than_its_training_and_older_ones_do_not(wari):
    config = load_config(wari, {"network.reach": 10, "network.stretch": 3})
    design = config.network.design(config.algorithm)
    in_training, in_play = config.spec(), design.spec(wari)
    assert (in_training.reach, in_play.reach) == (10, 30)
    network = design.build(wari)
    for spec in (in_training, in_play):
        Model(spec, network).check()
    assert me.make_agent("pretrained", wari).checkpoint.design.spec(wari).reach == 26


def test_an_input_that_is_no_tree_is_refused(wari):
    model = model_of(wari)
    with pytest.raises(ValueError, match="does not end in a tree"):
        model.network(torch.full_like(model.sample_inputs(), 300))


def test_channels_come_in_multiples_of_32(wari):
    with pytest.raises(me.MancalaError, match=r"network\.lookahead.*multiple of 32"):
        load_config("french_wari", {"network.lookahead": 20})
    with pytest.raises(me.MancalaError, match="multiple of 32"):
        model_of(wari, 20)


@pytest.mark.parametrize("ply", [0, 1], ids=["move", "reply"])
def test_the_maximum_hides_no_nan(wari, ply):
    model = model_of(wari, reach=0)
    tree, layer = model.sample_inputs()[:, -model.spec.tree :], model.network.lookahead
    first_node = tree[0].view(-1, 6)[ply * wari.num_actions].long()
    assert first_node[5]
    pattern = first_node[0] + first_node[1] * layer.layout.places[0]
    layer.patterns.data[ply, 0, pattern, 7] = torch.nan
    best, policy = layer(tree)
    assert best[0].isnan().tolist() == [channel == 7 for channel in range(32)]
    assert policy[0, 0].isnan()
