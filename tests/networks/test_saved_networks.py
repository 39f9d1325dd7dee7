"""What is saved of a user's network is what was trained, or else the user is told."""

import copy
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn

import mancala_env as me
import released_networks
from mancala_training import load_config, train
from mancala_training.snapshot import load_snapshot
from mancala_training.trainer import Trainer
from support import DATA, TINY_RUN, contents, solved

pytestmark = pytest.mark.usefixtures("bare_reports")

RELEASED_RUN = DATA / "releases/07f7249/own_network_run"


class Plain(nn.Module):
    """Subclasses add to `build`, and do something in the `middle`."""

    def __init__(self, spec):
        super().__init__()
        self.build()
        self.body, self.sizes = nn.Linear(spec.inputs, 8), [spec.actions, spec.values]
        self.heads = nn.Linear(8, sum(self.sizes))

    def build(self):
        pass

    def middle(self, hidden):
        return hidden

    def forward(self, inputs):
        return self.heads(self.middle(self.body(inputs).tanh())).split(self.sizes, 1)


class CountsSteps(Plain):
    steps = 0

    def middle(self, hidden):
        self.steps += self.training
        return hidden * (1 + self.steps / 100)


class CountsInItsClass(CountsSteps):
    def middle(self, hidden):
        CountsInItsClass.steps += self.training
        return hidden * (1 + self.steps / 100)


class UnsavedMean(Plain):
    def build(self):
        self.register_buffer("mean", torch.zeros(8), persistent=False)

    def middle(self, hidden):
        if self.training:
            self.mean = (self.mean + hidden.detach().mean(0)) / 2
        return hidden - self.mean


class BufferFromForward(Plain):
    def middle(self, hidden):
        if self.training:
            self.register_buffer("mean", hidden.detach().mean(0))
        return hidden - getattr(self, "mean", 0)


class KeepsItsGraph(Plain):
    mean = 0

    def middle(self, hidden):
        if self.training:
            self.mean = self.mean + hidden.mean()
        return hidden - self.mean


def with_buffer(name, tensor, **options):
    class Buffered(Plain):
        def build(self):
            self.register_buffer(name, tensor, **options)

    return Buffered


class Complex(Plain):
    def build(self):
        self.register_buffer("phase", torch.ones(8, dtype=torch.complex64))
        self.turn = nn.Parameter(torch.randn(8, dtype=torch.complex64))

    def middle(self, hidden):
        if self.training:
            self.phase = self.phase * (0.8 + 0.6j)
        return hidden * (self.phase * self.turn).imag


class ReplacesItsWeights(Plain):
    def middle(self, hidden):
        if self.training:
            self.heads.weight.data = self.heads.weight.data.T.clamp(-0.1, 0.1).contiguous().T
        return hidden


class Float64(Plain):
    def build(self):
        self.precise = nn.Linear(8, 8, dtype=torch.float64)

    def forward(self, inputs):
        assert inputs.dtype == torch.float32
        return super().forward(inputs)

    def middle(self, hidden):
        return self.precise(hidden.double()).float()


class Expanded(Plain):
    def build(self):
        self.register_buffer("scale", torch.rand(1).expand(8))

    def middle(self, hidden):
        return hidden * self.scale


class Compiled(Plain):
    def build(self):
        self.inner = torch.compile(nn.Linear(8, 8), backend="eager", dynamic=True)

    def middle(self, hidden):
        return self.inner(hidden)


class Tied(Plain):
    def build(self):
        self.one, self.other = nn.Linear(8, 8), nn.Linear(8, 8)
        self.other.weight = self.one.weight

    def middle(self, hidden):
        return self.other(self.one(hidden))


class Random(Plain):
    """Draws from every global generator, as it is built and as it learns."""

    def build(self):
        self.register_buffer("shift", torch.tensor(random.random() + np.random.rand()))  # noqa: NPY002
        self.register_buffer("noise", torch.rand(8), persistent=False)

    def middle(self, hidden):
        if self.training:
            self.noise = self.noise / 2 + random.random() * np.random.rand()  # noqa: NPY002
            hidden = nn.functional.dropout(hidden) * self.noise
        return hidden + self.shift


class Freezes(Plain):
    """Its `train` keeps one layer still, and tells `forward` to use dropout."""

    def build(self):
        self.norm = nn.BatchNorm1d(8)

    def train(self, mode=True):
        super().train(mode)
        self.norm.eval().requires_grad_(False)
        self.learning = mode
        return self

    def middle(self, hidden):
        assert self.learning == torch.is_grad_enabled()
        return self.norm(hidden)


class Twins(released_networks.Twins):
    """The release's class, after its user has swapped two lines."""

    def __init__(self, spec, width=6):
        nn.Module.__init__(self)
        self.stem, self.norm = nn.Linear(spec.inputs, width), nn.BatchNorm1d(width)
        self.second = nn.Linear(width, width)
        self.first = nn.Linear(width, width)
        self.policy, self.value = nn.Linear(width, spec.actions), nn.Linear(width, spec.values)


def brief_run(folder, module, **changes):
    few = {"network.module": module, "steps": 64, "report.times": 2, "self_play.simulations": 2}
    return load_config(TINY_RUN, few | changes, out=folder)


def state(folder):
    return load_snapshot(folder / "state.safetensors").learner


def resumed(folder, module, **changes):
    train(load_config(folder, {"network.module": module}, resume=True, **changes))
    return state(folder)


def assert_equal(first, second):
    torch.testing.assert_close(first, second, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        (CountsSteps, "differently once saved and loaded .they differ in 'steps'"),
        (CountsInItsClass, "changes how another plays"),
        (UnsavedMean, "differently once saved and loaded .they differ in 'mean'"),
        (BufferFromForward, "the network has no 'mean'"),
        (KeepsItsGraph, "cannot learn on cpu in float32.*a second time"),
        (with_buffer("__metadata__", torch.ones(1)), "'__metadata__' cannot be saved"),
        (with_buffer("wide", torch.ones(1, dtype=torch.cdouble)), "'wide' cannot be saved"),
        (with_buffer("links", torch.eye(2).to_sparse(), persistent=False), "links' cannot be"),
    ],
)
def test_what_a_checkpoint_would_lack_is_refused_at_once(tmp_path, monkeypatch, module, cause):
    monkeypatch.setattr("mancala_training.run.open_run_folder", None)
    with pytest.raises(me.MancalaError, match=cause):
        train(brief_run(tmp_path, module))


@pytest.mark.filterwarnings("error:.*learns differently")
@pytest.mark.parametrize(
    "module", [Complex, ReplacesItsWeights, Float64, Expanded, Compiled, Tied, Random, Freezes]
)
def test_the_saved_agent_is_the_trained_one_and_resumes_exactly(tmp_path, monkeypatch, module):
    trained, snapshot = [], Trainer.snapshot
    monkeypatch.setattr(Trainer, "snapshot", lambda t: trained.append(t.learner) or snapshot(t))
    agent = me.make_agent(train(brief_run(tmp_path / "a", module)), "french_wari", network=module)
    inputs = agent.features(solved("french_wari")[1][:50])
    with torch.no_grad():
        assert_equal(agent.network(inputs), trained[-1].model.network.eval()(inputs))
    train(brief_run(tmp_path / "b", module), lambda _: False)
    assert_equal(resumed(tmp_path / "b", module), state(tmp_path / "a"))

    weights = agent.network.state_dict()
    if module is Freezes:
        assert weights["norm.weight"].eq(1).all()
        assert not weights["norm.running_mean"].any()
    if module is Float64:
        assert weights["precise.bias"].ne(weights["precise.bias"].float()).all()


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_what_forward_does_to_its_weights_lasts(tmp_path, precision):
    train(brief_run(tmp_path, ReplacesItsWeights, precision=precision))
    assert 0.1 < state(tmp_path)["network.heads.weight"].abs().max() < 0.12  # It began with 0.35.


def test_a_difference_that_shows_late_stops_the_run_and_costs_no_file(tmp_path):
    class Late(Plain):
        steps = 0

        def middle(self, hidden):
            self.steps += self.training and bool(saved)
            return hidden + self.steps

    saved = {}
    with pytest.raises(me.TrainingError, match=r"last good save is kept.* differ in 'steps'"):
        train(brief_run(tmp_path, Late), lambda _: saved.update(contents(tmp_path)))
    assert contents(tmp_path) == saved


def test_state_that_only_learning_reads_gets_a_warning(tmp_path):
    class Scheduled(CountsSteps):
        def middle(self, hidden):
            return super().middle(hidden) if self.training else hidden

    with pytest.warns(UserWarning, match="saved and resumed .they differ in 'steps'"):
        assert train(brief_run(tmp_path, Scheduled)).finished


def test_layers_are_known_by_name_when_a_run_resumes(tmp_path):
    train(brief_run(tmp_path / "a", released_networks.Twins), lambda _: False)
    shutil.copytree(tmp_path / "a", tmp_path / "b")

    def renamed(network, spec):
        released_networks.Twins.__init__(network, spec)
        network.third = network.second

    before = contents(tmp_path / "b")
    with pytest.raises(me.TrainingError, match=r"'third\.weight' is missing"):
        resumed(tmp_path / "b", type("Twins", (Twins,), {"__init__": renamed}), steps=99)
    assert contents(tmp_path / "b") == before
    assert_equal(resumed(tmp_path / "b", Twins), resumed(tmp_path / "a", released_networks.Twins))


@pytest.mark.parametrize("left", ["all", "numbered", "earlier", "none"])
def test_a_releases_state_is_trusted_only_as_far_as_its_checkpoints_confirm_it(tmp_path, left):
    agent = me.make_agent(RELEASED_RUN, "french_wari", network=released_networks.Twins)
    flat, weights = (
        load_snapshot(RELEASED_RUN / "state.safetensors").flat,
        copy.deepcopy(agent.network.state_dict()),
    )
    run = shutil.copytree(RELEASED_RUN, tmp_path / "run")
    if left != "all":
        (run / "latest.safetensors").unlink()
    if left in ("earlier", "none"):
        shutil.rmtree(run / "checkpoints")
    if left == "earlier":  # As when a run is killed after it has written its state.
        for weight in agent.network.parameters():
            weight.data += 0.02 * torch.arange(weight.numel()).sin().view_as(weight)
        agent.save(run / "latest.safetensors")

    for module, refused in (Twins, ("earlier", "none")), (released_networks.Twins, ("none",)):
        folder = shutil.copytree(run, tmp_path / module.__module__)
        if left in refused:
            before = contents(folder)
            with pytest.raises(me.TrainingError, match="order in which __init__ made the layers"):
                resumed(folder, module, steps=352)
            assert contents(folder) == before
            continue
        resumed(folder, module, steps=1)
        assert_equal(
            me.make_agent(folder, agent.game, network=module).network.state_dict(), weights
        )
        after = resumed(folder, module, steps=337)
        start = sum(
            weights[f"{layer}.{kind}"].numel()
            for layer in ("stem", "norm")
            for kind in ("weight", "bias")
        )
        first, second = (after[f"exp_avg_sq.{n}.weight"].flatten() for n in ("first", "second"))
        then = flat["exp_avg_sq"][start : start + 36]
        assert first.dist(then) < second.dist(then) / 3


def test_an_agent_is_saved_compiled_but_not_with_a_change_that_would_be_lost(tmp_path, wari):
    agent, path = me.make_agent("pretrained", wari), tmp_path / "mine.safetensors"
    network = agent.network
    weights = copy.deepcopy(network.state_dict())
    agent.network = torch.compile(network, backend="eager")
    network.heads = torch.compile(network.heads, backend="eager")
    agent.save(path)
    assert_equal(me.make_agent(path, wari).network.state_dict(), weights)
    network.blocks.append(nn.Tanh())
    with pytest.raises(me.FileError, match=r"they differ in 'blocks\.\d'\)"):
        agent.save(path)
    network.stem = nn.Linear(3, 2)
    with pytest.raises(me.FileError, match=r"'stem\.weight' has the shape \[2, 3\], not \[\d+, "):
        agent.save(path)


def test_seeded_runs_in_threads_equal_the_same_runs_alone_and_leave_no_trace(tmp_path):
    def traces():
        with ThreadPoolExecutor(1) as new_thread:
            threads = new_thread.submit(torch.get_num_threads).result()
        numpys = np.random.get_state()[1:3]  # noqa: NPY002
        return threads, torch.get_rng_state().tolist(), random.getstate(), *map(np.sum, numpys)

    def run(folder, seed, callback=None):
        module, threads = (Random, Random, None)[seed], 1 + (seed == 2)
        train(brief_run(folder / str(seed), module, seed=seed, threads=threads), callback)
        return state(folder / str(seed))

    before, overlap = traces(), threading.Barrier(3, timeout=200)
    alone = [run(tmp_path / "alone", seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda s: run(tmp_path, s, lambda _: overlap.wait()), range(3)))
    assert_equal(together, alone)
    assert traces() == before


def test_the_built_in_network_draws_what_torch_would_from_its_own_generator(wari):
    design = me.make_agent("pretrained", wari).checkpoint.design
    torch.manual_seed(5)
    usual, after = design.build(wari).state_dict(), torch.get_rng_state()
    assert_equal(design.build(wari, seed=5).state_dict(), usual)
    assert torch.get_rng_state().equal(after)
