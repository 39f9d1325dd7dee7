"""What the adapters and recipes can show without any RL library. `recipes/` has the rest."""

import importlib
import runpy
import sys

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import mancala_env as me
from mancala_env.integrations.preview import PreviewNetwork, masked, preview_moves
from support import ROOT, VARIANTS, random_game


@pytest.mark.parametrize("game", VARIANTS, ids=repr)
def test_previews_tell_what_each_move_does(game):
    positions = random_game(game, 3)[0][:-1]
    previews = preview_moves(game, torch.from_numpy(game.observe(game.to_states(positions))[0]))
    for position, preview in zip(positions, previews, strict=True):
        legal, mover = game.legal_actions(position), position.player
        assert preview.any(dim=1).nonzero().flatten().tolist() == legal
        for action in legal:
            trace = game.trace(position, action)
            if not trace.stalled:
                counts = trace.round_counts or trace.after.captured
                assert 4 * preview[action, 0] == counts[mover] - position.captured[mover]


def test_noise_is_no_position(game):
    noise = torch.rand(50, game.observation_size, generator=torch.Generator().manual_seed(0))
    assert not preview_moves(game, noise).any()
    assert PreviewNetwork(game)(torch.stack([noise * 0, noise * 0 + 1]))[0].isfinite().all()


@pytest.mark.parametrize("value", [-0.01, 1.01, torch.nan, torch.inf])
def test_values_outside_the_space_are_refused(game, value):
    seen = torch.from_numpy(me.make_batch(game, 3).reset().observation)
    seen[2, -1] = value
    with pytest.raises(me.InvalidArgumentError, match=f"{value}.*norm_obs.*observation='preview'"):
        PreviewNetwork(game)(seen)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize(
    "record",
    [
        torch.jit.trace,
        lambda network, seen: torch.export.export(network, (seen,)),
        lambda network, seen: torch.vmap(network)(seen),
        lambda network, seen: torch.fx.symbolic_trace(network),
        lambda network, seen: make_fx(network)(seen),
    ],
    ids=["trace", "export", "vmap", "fx", "make_fx"],
)
def test_tracing_is_refused(wari, record):
    seen = torch.from_numpy(me.make_batch(wari, 3).reset().observation)
    with pytest.raises(me.InvalidArgumentError, match=r"cannot be traced.*observation='preview'"):
        record(PreviewNetwork(wari), seen)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
def test_masking_in_any_precision(wari, dtype):
    logits = torch.tensor([[90, -90, 500], [1, 2, 3]], dtype=dtype)
    logs = masked(logits, [[1, 1, 0], [0, 0, 0]]).log_softmax(-1)
    assert logs.dtype == dtype
    assert logs.isfinite().all()
    assert logs[0].exp().tolist() == [1, 0, 0]
    seen = torch.from_numpy(me.make_batch(wari, 3).reset().observation)
    assert PreviewNetwork(wari).to(dtype)(seen.to(dtype))[0].dtype == dtype


def test_wrong_types_are_named(wari):
    seen, logits = np.zeros((1, wari.observation_size), np.float32), torch.zeros(2, 6)
    for name, call in [
        ("observation must", lambda: preview_moves(wari, None)),
        ("observation must", lambda: preview_moves(wari, seen)),
        ("observation must", lambda: PreviewNetwork(wari)(seen)),
        ("'counts' observations", lambda: PreviewNetwork(wari)(logits)),
        ("width", lambda: PreviewNetwork(wari, None)),
        ("logits must", lambda: masked(None, [1] * 6)),
        ("action_mask", lambda: masked(logits, None)),
        ("action_mask", lambda: masked(logits, "111111")),
        ("action_mask", lambda: masked(logits, [1] * 5)),
    ]:
        with pytest.raises(me.InvalidArgumentError, match=name):
            call()


def test_a_preview_networks_agent_is_a_frozen_copy(wari):
    batch, network = me.make_batch(wari, 50, seed=0, opening_moves=6), PreviewNetwork(wari)
    step, agent = batch.reset(), network.as_agent()
    best = masked(network(torch.from_numpy(step.observation))[0], step.action_mask).argmax(-1)
    network.score.weight.data.neg_()
    assert agent.choose(batch.states, agent.rng).tolist() == best.tolist()


@pytest.mark.parametrize(
    ("adapter", "library"),
    [
        ("sb3", "stable_baselines3"),
        ("torchrl", "torchrl"),
        ("tianshou", "tianshou"),
        ("rllib", "ray"),
    ],
)
def test_a_missing_library_gets_its_install_line(monkeypatch, adapter, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(me.MissingDependencyError, match=rf"pip install 'mancala-env\[{adapter}\]'"):
        importlib.import_module(f"mancala_env.integrations.{adapter}")


def test_tabular_q_learning_reaches_the_solvers_values(capsys):
    runpy.run_path(ROOT / "examples/tabular_q_learning.py")["main"](games=512)
    first, *_, learned, exact = (
        line.split(": ", 1)[1] for line in capsys.readouterr().out.splitlines()
    )
    assert first != learned == exact
