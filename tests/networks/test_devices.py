"""Training and playing on a pretend GPU, and how a device is chosen."""

import contextlib

import pytest
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

import mancala_env as me
from mancala_training import load_config, train
from mancala_training.ranks import Ranks
from mancala_training.trainer import hardware_for
from support import TINY_RUN

pytestmark = pytest.mark.usefixtures("bare_reports")

CPU = torch.device("cpu")


class PretendGpu(torch.overrides.TorchFunctionMode):
    """Computes on the CPU, but marks what would be on `device`, and raises where a GPU would."""

    def __init__(self, device):
        self.device, self.products, self.seeds = torch.device(device), 0, []

    def holds(self, tensor):
        return getattr(tensor.untyped_storage(), "pretended", False)

    def __torch_function__(self, function, _, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        if name in ("_parse_to", "device") or not (tensors or "device" in kwargs):
            return function(*args, **kwargs)
        there = any(map(self.holds, tensors))
        if there and function in (Tensor.device.__get__, Tensor.is_cpu.__get__):
            return self.device if function == Tensor.device.__get__ else False
        if there and name in ("numpy", "__array__"):
            raise TypeError(f"can't convert a {self.device} tensor to numpy")
        if name in ("to", "cpu"):
            return self.moved(*(args if name == "to" else (args[0], CPU)), **kwargs)
        if name in ("__set__", "copy_", "_has_compatible_shallow_copy_type", "grad"):
            return self.marked(function(*args, **kwargs), there and name == "grad")
        if there and not all(self.holds(tensor) or tensor.ndim == 0 for tensor in tensors):
            raise RuntimeError(f"Expected all tensors of {name} to be on the same device")
        if kwargs.get("device") is not None:
            there = torch.device(kwargs["device"]).type == self.device.type
            kwargs["device"] = CPU if there else kwargs["device"]
        self.products += there and name == "linear"
        return self.marked(function(*args, **kwargs), there)

    def moved(self, tensor, *args, copy=False, **kwargs):
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        if args and isinstance(args[0], Tensor):
            device = self.device if self.holds(args[0]) else CPU
        there = self.holds(tensor) if device is None else device.type == self.device.type
        copy |= there != self.holds(tensor)
        return self.marked(tensor.to(dtype or tensor.dtype, copy=copy), there)

    def marked(self, result, there):
        for leaf in tree_leaves(result):
            if there and isinstance(leaf, Tensor):
                leaf.untyped_storage().pretended = True
        return result


class Dropping(nn.Module):
    def __init__(self, spec, careless=False):
        super().__init__()
        layers = nn.Linear(spec.inputs, 8), nn.BatchNorm1d(8), nn.Dropout(0.2)
        self.layers = nn.Sequential(*layers, nn.Linear(8, spec.actions + spec.values))
        self.sizes, self.careless = [spec.actions, spec.values], careless

    def forward(self, inputs):
        ones = torch.ones(inputs.shape[1], device=None if self.careless else inputs.device)
        return self.layers(inputs * ones).split(self.sizes, 1)


@pytest.fixture
def card(monkeypatch):
    """torch lists an NVIDIA card. Without `PretendGpu` it cannot compute there."""
    if torch.cuda.is_available():
        pytest.skip("There is a real one.")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)


@pytest.fixture(params=["cuda:0", "mps"])
def gpu(request, monkeypatch):
    with PretendGpu(request.param) as pretend:
        module = getattr(torch, pretend.device.type)
        if module is torch.cuda:
            request.getfixturevalue("card")
            monkeypatch.setattr(module, "device", contextlib.nullcontext)
            monkeypatch.setattr(module, "is_bf16_supported", lambda **_: True)
        else:
            monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
            monkeypatch.setattr(module, "current_allocated_memory", lambda: 1)
        monkeypatch.setattr(module, "get_rng_state", lambda _: "the user's")
        monkeypatch.setattr(module, "set_rng_state", lambda state, _: pretend.seeds.append(state))
        monkeypatch.setattr(module, "manual_seed", pretend.seeds.append)
        yield pretend


def on(device, folder, **changes):
    few = {"steps": 64, "report.times": 2, "self_play.simulations": 2, "device": device}
    return load_config(TINY_RUN, few | changes, out=folder)


@pytest.mark.parametrize(
    "changes",
    [
        {"network.lookahead": 32},
        {"algorithm": "alphazero", "steps": 320},
        {"network.module": Dropping},
    ],
    ids=["minimax", "alphazero", "own"],
)
def test_a_run_learns_resumes_and_plays_on_a_gpu(gpu, tmp_path, wari, capsys, changes):
    config, module = (
        on(gpu.device.type, tmp_path, resume=True, **changes),
        changes.get("network.module"),
    )
    train(config, lambda _: False)
    assert train(config).metrics[-1]["updates"]
    precision = "bfloat16" if gpu.device.type == "cuda" and not module else "float32"
    assert f"It computes on {gpu.device} in {precision}." in capsys.readouterr().err
    assert gpu.products
    if module:
        assert len(set(gpu.seeds[::2])) > 4
        assert set(gpu.seeds[1::2]) == {"the user's"}

    states, gpu.products = wari.to_states([wari.initial()]), 0
    here = me.make_agent(tmp_path, wari, network=module, simulations=0).action_values(states)
    assert not gpu.products
    agent = me.make_agent(tmp_path, wari, network=module, simulations=0, device=config.device)
    assert agent.action_values(states) == pytest.approx(here, abs=1e-5)
    assert gpu.products
    agent.save(tmp_path / "from_the_gpu.safetensors")


def test_a_network_that_works_only_on_the_cpu_is_refused_before_the_run(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr("mancala_training.run.open_run_folder", None)
    careless = {"module": Dropping, "arguments": {"careless": True}}
    with pytest.raises(
        me.MancalaError, match=f"on {gpu.device} in float32 it raised .*same device"
    ):
        train(on(gpu.device.type, tmp_path, network=careless))


def test_the_pretend_gpu_notices_targets_left_on_the_cpu(gpu, tmp_path, monkeypatch):
    def forgetful(_, logits, batch):
        return nn.functional.cross_entropy(logits, torch.from_numpy(batch.policy))

    monkeypatch.setattr("mancala_training.algorithms.base.Algorithm.policy_loss", forgetful)
    with pytest.raises(RuntimeError, match="cross_entropy to be on the same device"):
        train(on(gpu.device.type, tmp_path))


@pytest.mark.usefixtures("card")
def test_a_card_that_torch_cannot_use_is_passed_over_or_refused(tmp_path, wari, capsys):
    cause = "cannot compute on cuda:0 .*a build of torch that still supports it"
    with pytest.raises(me.InvalidArgumentError, match=cause):
        train(on("cuda", tmp_path / "run"))
    assert not (tmp_path / "run").exists()
    assert train(
        on("auto", tmp_path / "run", precision="float32", network={"module": Dropping})
    ).finished
    assert "It computes on cpu in float32. The GPU is left idle. torch" in capsys.readouterr().err
    with pytest.warns(UserWarning, match=cause):
        assert me.make_agent("pretrained", wari, device="auto").act(wari.initial()) in range(6)


@pytest.mark.parametrize(
    ("network", "large"),
    [({}, False), ({"width": 64}, False), ({"width": 128}, True), ({"module": Dropping}, True)],
)
def test_auto_takes_cuda_for_a_large_or_a_users_network_and_never_mps(gpu, network, large):
    config = load_config("french_wari", network=network)
    device = hardware_for(config, config.network.design("minimax"), Ranks()).device
    assert device.type == ("cuda" if large and gpu.device.type == "cuda" else "cpu")
