"""What the adapters and recipes can show without any RL library. `recipes/` has the rest."""

import importlib
import runpy
import sys

import pytest
import torch

import mancala_env as me
from mancala_env.integrations.preview import PreviewNetwork, preview_moves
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
    assert not preview_moves(game, torch.cat([noise, -noise, noise * torch.nan])).any()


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


def test_plain_ppo_learns(wari):
    torch.manual_seed(0)
    network = PreviewNetwork(wari)
    runpy.run_path(ROOT / "examples/ppo_self_play.py")["train"](network, 30_000, 0)
    assert me.evaluate(network.as_agent(), wari, "greedy").matches[0].interval[0] > 0.5


def test_tabular_q_learning_reaches_the_solvers_values(capsys):
    runpy.run_path(ROOT / "examples/tabular_q_learning.py")["main"](games=512)
    first, *_, learned, exact = (
        line.split(": ", 1)[1] for line in capsys.readouterr().out.splitlines()
    )
    assert first != learned == exact
