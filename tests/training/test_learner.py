"""The learner does what its settings say."""

import numpy as np
import pytest
import torch

from mancala_training import load_config, soap, train
from mancala_training.learner import Learner
from mancala_training.replay import Stream
from mancala_training.snapshot import load_snapshot
from support import TINY_RUN

pytestmark = pytest.mark.usefixtures("bare_reports")


def test_the_learning_rate_warms_up_and_falls_to_zero_with_the_budget(tmp_path, monkeypatch):
    rates, step = [], torch.optim.AdamW.step

    def watched(optimiser):
        rates.append(optimiser.param_groups[0]["lr"])
        step(optimiser)

    monkeypatch.setattr(torch.optim.AdamW, "step", watched)
    changes = {"learner.learning_rate": 0.01, "learner.reuse": 8, "report.times": 20}
    rows = train(load_config(TINY_RUN, changes, out=tmp_path)).metrics
    expected = []
    for spent, row in enumerate(rows):
        updates = range(len(expected) + 1, row["updates"] + 1)
        expected += [0.01 * min(update / 30, 1) * (1 - spent / 20) for update in updates]
    assert len(rates) > 30
    assert rates == pytest.approx(expected)


def test_policy_weight_scales_the_policys_gradient_and_no_other(tmp_path):
    def gradients(weight):
        """Of the heads' biases, as AdamW recalls them. So low a rate moves no weight."""
        learner = {"policy_weight": weight, "learning_rate": 1e-20}
        changes = {"steps": 16, "precision": "float32", "out": tmp_path / str(weight)}
        run = train(load_config(TINY_RUN, changes, learner=learner))
        return load_snapshot(run.folder / "state.safetensors").learner["exp_avg.heads.bias"]

    once, thrice = gradients(1.0), gradients(3.0)
    assert once[-6:].all()
    torch.testing.assert_close(thrice, torch.cat([once[:-6], 3 * once[-6:]]), rtol=1e-3, atol=0)


def test_without_replay_each_position_is_learned_once_and_in_order(tmp_path, monkeypatch):
    made, learned, add, update = [], [], Stream.add, Learner.update
    monkeypatch.setattr(Stream, "add", lambda b, new: (made.append(new.packed), add(b, new)))
    monkeypatch.setattr(
        Learner, "update", lambda n, b, *at: (learned.append(b.packed), update(n, b, *at))[1]
    )
    train(load_config(TINY_RUN, learner={"replay": False, "reuse": 1.0}, out=tmp_path))
    made, learned = np.concatenate(made), np.concatenate(learned[1:])  # One update comes early.
    assert len(made) > 2 * TINY_RUN["learner"]["buffer_size"]
    assert 0 <= len(made) - len(learned) <= TINY_RUN["learner"]["batch_size"]
    np.testing.assert_array_equal(learned, made[: len(learned)])


def soap_state(weight):
    moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
    return moments | {"step": torch.zeros(())} | soap.more_state(weight)


@pytest.mark.parametrize("shape", [(12, 16), (12, 4, 2, 2)], ids=["matrix", "kernel"])
def test_soap_fits_correlated_inputs_far_better_than_adamw(shape):
    torch.manual_seed(0)
    mixing = torch.logspace(0, -2, 16)[:, None] * torch.linalg.qr(torch.randn(16, 16)).Q
    inputs, wanted = torch.randn(512, 16) @ mixing, torch.randn(16, 12)
    ours, theirs = (torch.zeros(shape, requires_grad=True) for _ in range(2))
    state, adamw = soap_state(ours.detach()), torch.optim.AdamW([theirs], betas=soap.BETAS)

    def loss(weight):
        return (inputs @ (weight.flatten(1).T - wanted)).square().mean()

    for rate in np.linspace(0.2, 0, 200):
        soap.step(ours, torch.autograd.grad(loss(ours), ours)[0], state, rate, 0)
        adamw.param_groups[0].update(lr=rate, weight_decay=0)
        (theirs.grad,) = torch.autograd.grad(loss(theirs), theirs)
        adamw.step()
    assert loss(ours) < loss(theirs) / 5
    torch.testing.assert_close(state["row_axes"].T @ state["row_axes"], torch.eye(12))


def test_soap_takes_no_leap_when_a_dead_input_wakes():
    torch.manual_seed(0)
    weight = torch.zeros(6, 9)
    state = soap_state(weight)
    for step in range(100):
        before, gradient = weight.clone(), torch.randn(6, 9) * (torch.arange(9) < step // 12)
        soap.step(weight, gradient, state, 0.1, 0)
        assert (weight - before).square().mean().sqrt() <= 0.1 * 1.001


def test_soap_leaves_tables_and_vectors_to_adamw(tmp_path):
    run = train(load_config(TINY_RUN, learner={"optimiser": "soap"}, out=tmp_path))
    state = load_snapshot(run.folder / "state.safetensors").learner
    turned = {name.removeprefix("row_axes.") for name in state if name.startswith("row_axes.")}
    assert turned == {f"{n}.weight" for n in ("stem", "blocks.0.up", "blocks.0.down", "heads")}
    assert state["exp_avg.patterns"].any()
