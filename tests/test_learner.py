"""The learner does what its settings say."""

import pytest
import torch

from mancala_training import load_config, train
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
