"""What the adapters and recipes can show without any RL library. `recipes/` has the rest."""

import importlib
import runpy
import sys

import pytest
import torch

import mancala_env as me
from mancala_env.integrations.preview import masked
from support import ROOT


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
def test_masking_in_any_precision(dtype):
    logits = torch.tensor([[90, -90, 500], [1, 2, 3]], dtype=dtype)
    logs = masked(logits, [[1, 1, 0], [0, 0, 0]]).log_softmax(-1)
    assert logs.dtype == dtype
    assert logs.isfinite().all()
    assert logs[0].exp().tolist() == [1, 0, 0]


def test_wrong_types_are_named():
    logits = torch.zeros(2, 6)
    for name, call in [
        ("logits must", lambda: masked(None, [1] * 6)),
        ("action_mask", lambda: masked(logits, None)),
        ("action_mask", lambda: masked(logits, "111111")),
        ("action_mask", lambda: masked(logits, [1] * 5)),
    ]:
        with pytest.raises(me.InvalidArgumentError, match=name):
            call()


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
