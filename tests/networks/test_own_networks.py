"""A user's own network, through training, checkpoints and agents."""

import dataclasses
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import mancala_env as me
from mancala_training import load_config, train
from mancala_training.snapshot import load_snapshot
from mancala_training.trainer import Trainer
from support import TINY_RUN, solved

pytestmark = pytest.mark.usefixtures("bare_reports")

ALGORITHMS = ["minimax", "alphazero"]

SOURCE = """
from torch import nn
class Net(nn.Module):
    def __init__(self, spec, Width=4):
        super().__init__()
        self.body = nn.Linear(spec.inputs, Width)
        self.policy, self.value = nn.Linear(Width, spec.actions), nn.Linear(Width, spec.values)
    def forward(self, inputs):
        return self.policy(self.body(inputs)), self.value(self.body(inputs))
def function(spec):
    raise SystemExit("A function was called.")
"""


class Awkward(nn.Module):
    """With all that makes a network hard to save: running means, dropout, and idle weights."""

    def __init__(self, spec, width=8):
        super().__init__()
        layers = nn.Linear(spec.inputs, width), nn.BatchNorm1d(width), nn.Dropout(0.2)
        self.body, self.unused = nn.Sequential(*layers), nn.Linear(1, 1)
        self.frozen = nn.Parameter(torch.rand(width), requires_grad=False)
        self.register_buffer("floor", torch.tensor(-torch.inf))
        self.policy, self.value = nn.Linear(width, spec.actions), nn.Linear(width, spec.values)

    def forward(self, inputs):
        assert self.training == torch.is_grad_enabled()
        hidden = self.body(inputs).maximum(self.floor) * self.frozen
        return self.policy(hidden), self.value(hidden)


class FlatValues(Awkward):
    def forward(self, inputs):
        policy, value = super().forward(inputs)
        return policy, value[:, 0]


def altered(forward, build=lambda network: None):
    """An `Awkward` that passes its outputs through `forward`, and is finished by `build`."""

    class Altered(Awkward):
        def __init__(self, spec):
            super().__init__(spec)
            build(self)

        def forward(self, inputs):
            return forward(self, *super().forward(inputs))

    return Altered


def unsaved(network):
    network.register_buffer("offset", torch.rand(1), persistent=False)


class Unusual(nn.Module):
    """A layer in a closure, sparse gradients, a strided weight, and an argument that it changes."""

    def __init__(self, spec, sizes=(), sign=1):
        super().__init__()
        sizes.insert(0, spec.inputs)
        self.body, self.table = nn.Linear(*sizes), nn.Embedding(1, sizes[1], sparse=True)
        self.out = nn.Parameter(torch.randn(spec.actions + spec.values, sizes[1]).T)
        self.trunk, self.sizes = lambda x: sign * self.body(x), [spec.actions, spec.values]

    def forward(self, inputs):
        return ((self.trunk(inputs) + self.table(torch.tensor(0))) @ self.out).split(self.sizes, 1)


def own(folder, module=Awkward, **changes):
    few = {"network.module": module, "report.times": 3, "self_play.simulations": 4}
    return load_config(TINY_RUN, few | changes, out=folder)


def weights(run):
    return me.make_agent(run, "french_wari", network=Awkward).network.state_dict()


@pytest.fixture
def my_nets(tmp_path, monkeypatch):
    """A user's module in the current folder. Returns what makes Python forget it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_nets.py").write_text(SOURCE)
    yield lambda: sys.modules.pop("my_nets")
    sys.modules.pop("my_nets", None)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_killed_run_resumes_to_identical_weights(tmp_path, monkeypatch, algorithm):
    whole = weights(train(own(tmp_path / "whole", algorithm=algorithm, steps=640)))
    config = own(tmp_path / "killed", algorithm=algorithm, steps=640, resume=True)
    iterate = Trainer.iterate

    def die_between_saves(trainer, wants_to_stop):
        return sys.exit() if trainer.progress > 0.8 else iterate(trainer, wants_to_stop)

    monkeypatch.setattr(Trainer, "iterate", die_between_saves)
    with pytest.raises(SystemExit):
        train(config)
    monkeypatch.undo()
    saved = load_snapshot(tmp_path / "killed/state.safetensors").totals
    assert saved.updates > 0
    assert saved.env_steps < 0.8 * 640
    torch.testing.assert_close(weights(train(config)), whole, rtol=0, atol=0)
    assert whole["body.1.running_mean"].any()


def test_moves_do_not_depend_on_the_batch_even_if_left_in_train_mode(tmp_path, wari):
    agent = me.make_agent(train(own(tmp_path, steps=32)), wari, network=Awkward, simulations=0)
    agent.network.train()
    states = solved("french_wari")[1][:20]
    alone = [agent.action_values(states[[row]])[0] for row in range(20)]
    np.testing.assert_allclose(agent.action_values(states), alone, atol=1e-5)
    assert agent.network.body[1].training


def test_nothing_is_imported_until_the_user_names_it(my_nets, wari):
    config = own("run", "my_nets.Net", steps=32, **{"network.arguments.Width": 5})
    train(config)
    my_nets()
    with pytest.raises(me.FileError, match=r"add :network=my_nets\.Net"):
        me.make_agent("run", wari)
    for source, changes in [
        ("run", {"resume": True, "steps": 64}),
        ("run/config.toml", {"out": "copy"}),
        (TINY_RUN, {"resume": True, "out": "run", "report.times": 3}),
        (TINY_RUN, {"init": "run", "out": "new"}),
    ]:
        with pytest.raises(me.MancalaError, match=r"add network=dict\(module='my_nets\.Net'\)"):
            train(load_config(source, changes))
    Path("shared").mkdir()
    Path("shared/config.toml").write_text("# Mine.\n" + Path("run/config.toml").read_text())
    with pytest.raises(me.MancalaError, match="imports nothing"):
        train("shared")
    assert "my_nets" not in sys.modules

    named = {"network.module": "my_nets.Net"}
    assert train(load_config("run", named, resume=True, steps=64)).metrics[-1]["env_steps"] == 64
    started = train(load_config(TINY_RUN, named, init="run", out="new", steps=16))
    assert started.config.network.arguments == {"Width": 5}
    agent = me.make_agent("new:network=my_nets.Net,simulations=2", wari)
    assert me.make_agent("pretrained", wari, network=None).name == "pretrained:simulations=32"
    agent.save("mine.safetensors")
    assert (
        me.make_agent("mine.safetensors", wari, network="my_nets.Net").network.body.out_features
        == 5
    )


@pytest.mark.parametrize(
    ("module", "changes", "cause"),
    [
        (FlatValues, {}, r"logits \[B, 6\] and values \[B, 48\].* gave \[5, 6\] and \[5\]"),
        (FlatValues, {"algorithm": "alphazero"}, r"values \[B, 1\]"),
        (altered(lambda _, p, v: (p.squeeze(), v)), {}, r"With B = 1 it gave \[6\]"),
        (altered(lambda _, p, v: (p, nn.functional.dropout(v))), {}, "alone and in a batch"),
        (altered(lambda _, p, v: (p - p.mean(0), v)), {}, "alone and in a batch"),
        (altered(lambda _, p, v: (p.masked_fill(p < 0, -3e38), v)), {}, "Do not mask"),
        (altered(lambda n, p, v: (p + n.offset, v), unsaved), {}, "once saved and loaded"),
        (altered(lambda n, p, v: (p, v, p)[: 2 + n.training]), {}, "cannot learn"),
        (Awkward, {"learner.batch_size": 1}, "cannot learn"),
        (Awkward, {"network.arguments.depth": 2}, "unexpected keyword argument 'depth'"),
        (Awkward, {"network.arguments.width": None}, "TOML"),
        ("my_nets.function", {}, "subclass of torch.nn.Module"),
        ("my_nets.Nets", {}, "Choose from: Net"),
        (dict, {}, "subclass of torch.nn.Module"),
        (None, {"network.arguments.width": 2}, "network.module"),
        (None, {"network.input": "feature"}, "Did you mean 'features'"),
        (None, {"algorithm": "alphazero", "self_play.random_moves": 1}, "alphazero config key"),
        (None, {"algorithm": "alphazero", "init": "pretrained"}, "algorithm=minimax"),
    ],
)
def test_a_network_that_cannot_work_leaves_no_folder(my_nets, tmp_path, module, changes, cause):
    with pytest.raises(me.MancalaError, match=cause):
        train(own("run", module, **changes))
    assert not (tmp_path / "run").exists()


def test_an_unusual_network_learns_and_init_takes_the_users_arguments(tmp_path, wari):
    short = {"module": Unusual, "steps": 32, "report.times": 1}
    run = train(own(tmp_path / "run", **short, **{"network.arguments.sizes": (4,)}))
    assert run.config.network.arguments == {"sizes": [4]}
    assert load_snapshot(run.folder / "state.safetensors").learner["exp_avg.table.weight"].all()

    def begun(name, **arguments):
        return train(
            own(tmp_path / name, **short, init=run.folder, network={"arguments": arguments})
        )

    same, flipped = begun("same"), begun("flipped", sign=-1)
    assert flipped.config.network.arguments == {"sizes": [4], "sign": -1}
    first, second = (me.make_agent(r, wari, network=Unusual).network for r in (same, flipped))
    assert not first.body.weight.equal(second.body.weight)
    with pytest.raises(me.MancalaError, match="do not fit"):
        begun("wider", sizes=[5])
    assert not (tmp_path / "wider").exists()
    with pytest.raises(me.TrainingError, match="module was 'Unusual' and is now 'Awkward'"):
        train(load_config(same.folder, {"network.module": Awkward}, resume=True))


def test_a_class_is_known_by_its_own_name(my_nets, wari):
    def begun(module, **changes):
        return train(own(None, module, steps=16, **changes)).folder.name

    assert begun("my_nets.Net", **{"network.arguments.Width": 3}) == "french_wari-1"
    assert [begun("my_nets.Net"), begun(None)] == ["french_wari-2", "french_wari-3"]
    Path("moved.py").write_text(SOURCE + "class Other(Net): pass")
    assert begun("moved.Net", resume=True) == "french_wari-2"
    with pytest.warns(UserWarning, match=r"saved from 'moved\.Net'"):
        me.make_agent("runs/french_wari-2", wari, network="moved.Other")


@pytest.mark.parametrize("name", ["counts", "preview"])
def test_minimax_sees_no_score_and_neither_sees_the_match(tmp_path, name):
    match, brief = me.load_game("lam_waladach"), me.load_game("lam_waladach", max_rounds=3)
    position = me.Position((1, 3, 1, 3, 0, 0, 0, 0, 0, 2, 1, 1), (16, 20), 0, owned=7)
    rescored = dataclasses.replace(position, captured=(20, 16), quiet=199)
    for algorithm in ALGORITHMS:
        changes = {"algorithm": algorithm, "network.input": name, "report.times": 1, "steps": 16}
        run = train(load_config(TINY_RUN, changes, game=match.name, out=tmp_path / algorithm))

        def seen(game, position, run=run):
            return me.make_agent(run, game).features(game.to_states([position]))

        assert seen(match, position).equal(seen(brief, dataclasses.replace(position, round=2)))
        assert seen(match, position).equal(seen(match, rescored)) == (algorithm == "minimax")
        assert not seen(match, position).equal(seen(match, dataclasses.replace(position, owned=6)))


@pytest.mark.slow
def test_workers_find_the_class_and_share_its_buffers(tmp_path):
    class Local(Awkward):
        """No other process could import this."""

    config = own(tmp_path, Local, algorithm="alphazero", workers=2, steps=1280, resume=True)
    assert train(config).metrics[-1]["updates"] > 0
    state = load_snapshot(tmp_path / "state.safetensors").learner
    assert state["network.floor"] == -torch.inf
    assert state["network.body.1.running_mean"].any()
