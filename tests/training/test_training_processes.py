"""Training as real processes: signals, kills, and several ranks on the loopback interface."""

import contextlib
import datetime
import functools
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import mancala_env as me
from mancala_env.networks.devices import Hardware
from mancala_training import load_config, ranks, train
from mancala_training.algorithms.minimax import Minimax
from mancala_training.learner import Learner
from mancala_training.ranks import Ranks
from mancala_training.snapshot import load_snapshot
from mancala_training.trainer import hardware_for
from support import TINY_RUN

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc and sends signals."),
]

ENDLESS = {"steps": 10**9, "report.max_seconds": 0.2}


def saved(folder):
    return load_snapshot(folder / "state.safetensors")


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextlib.contextmanager
def endless_run(tmp_path, *flags):
    """A `mancala train` process that has saved at least once."""
    config, folder = tmp_path / "endless.toml", tmp_path / "run"
    config.write_text(load_config(TINY_RUN, ENDLESS).to_toml())
    command = [sys.executable, "-m", "mancala_cli", "train", config, "--out", folder, *flags]
    # A shell's background jobs ignore Ctrl-C, and would hand that down.
    hear_ctrl_c = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c
    ) as process:
        try:
            wait_for(lambda: (folder / "metrics.jsonl").exists() or process.poll() is not None)
            yield process, folder
        finally:
            process.kill()


def children(process):
    return list(
        map(int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split())
    )


def goes_on(folder, **changes):
    steps = saved(folder).totals.env_steps + 64
    result = train(load_config(folder, changes, steps=steps, resume=True))
    return result.finished and result.metrics[-1]["env_steps"] == steps


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -15)])
def test_signals_save_first(tmp_path, number, status):
    with endless_run(tmp_path) as (process, folder):
        steps = saved(folder).totals.env_steps
        process.send_signal(number)
        errors = process.communicate(timeout=60)[1]
    assert "Stopped and saved" in errors
    assert "Traceback" not in errors
    assert process.returncode == status
    assert saved(folder).totals.env_steps > steps


def test_after_sigkill_the_lock_and_the_other_ranks_are_gone(tmp_path):
    with endless_run(tmp_path, "--workers", "2") as (process, folder):
        assert len(children(process)) == 1
        process.kill()
        process.communicate(timeout=60)  # The worker holds this pipe too, until it leaves.
    assert goes_on(folder, workers=1)


def test_a_dead_rank_ends_the_run_with_a_message(tmp_path):
    with endless_run(tmp_path, "--workers", "2") as (process, folder):
        os.kill(children(process)[0], signal.SIGKILL)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 2
    assert "Another rank has died" in errors
    assert "Traceback" not in errors
    assert len(saved(folder).shards) == 2


def test_a_slow_callback_is_waited_for_and_a_frozen_rank_is_not(tmp_path, monkeypatch):
    patience, workers, start, reports = 3, [], subprocess.Popen, []
    impatient_worker = (
        "import sys, datetime; from mancala_training import ranks, worker; "
        f"ranks._PATIENCE = datetime.timedelta(seconds={patience}); worker.main(*sys.argv[1:])"
    )

    def start_impatient(command, **options):
        if "mancala_training.worker" not in command:
            return start(command, **options)
        workers.append(start([sys.executable, "-c", impatient_worker, *command[-3:]], **options))
        return workers[-1]

    def dawdle_then_freeze(metrics):
        reports.append(metrics)
        if len(reports) == 1:
            time.sleep(patience + 1)
        else:
            workers[0].send_signal(signal.SIGSTOP)

    monkeypatch.setattr(subprocess, "Popen", start_impatient)
    monkeypatch.setattr(ranks, "_PATIENCE", datetime.timedelta(seconds=patience))
    with pytest.raises(me.TrainingError, match=r"stopped answering.*Timed out"):
        train(load_config(TINY_RUN, workers=2, out=tmp_path), dawdle_then_freeze)
    assert len(reports) == 2
    assert workers[0].returncode == -signal.SIGKILL


def test_torchrun_and_workers_train_alike_and_resume_exactly(tmp_path):
    """torchrun takes over a run of two workers, and its second rank cannot see the folder."""
    assert not train(
        load_config(TINY_RUN, workers=2, out=tmp_path / "0/run"), lambda _: False
    ).finished
    train(load_config(TINY_RUN, workers=2, out=tmp_path / "workers"))

    (tmp_path / "1").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = ["torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    each = ["sh", "-c", 'cd $RANK && exec "$0" -m mancala_cli train run --resume', sys.executable]
    subprocess.run(
        [sys.executable, "-m", *launch, f"--master-port={port}", "--no-python", *each],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=200,
    )
    ours, theirs = saved(tmp_path / "workers"), saved(tmp_path / "0/run")
    torch.testing.assert_close(ours.learner, theirs.learner, atol=0, rtol=0)
    assert (ours.shards[0].playing.packed != ours.shards[1].playing.packed).any()
    last = json.loads((tmp_path / "0/run/metrics.jsonl").read_text().splitlines()[-1])
    assert (last["env_steps"], last["iterations"]) == (320, 10)
    assert not list((tmp_path / "1").iterdir())


@pytest.mark.parametrize(
    ("optimiser", "the_leaders"),
    [("adamw", ()), ("soap", ("row_axes", "column_axes", "exp_avg_sq"))],
)
def test_ranks_end_with_the_mean_of_what_each_learned_alone(tmp_path, optimiser, the_leaders):
    """Two learners in threads, joined by a stand-in for the network between ranks."""
    tiny_run = train(load_config(TINY_RUN, {"learner.replay": True}, out=tmp_path))
    barrier, posted = threading.Barrier(2, timeout=60), {}

    class Threads(Ranks):
        def add_up(self, tensor):
            posted[self.rank] = tensor.clone()
            barrier.wait()
            tensor.copy_(posted[0] + posted[1])
            barrier.wait()
            return tensor

    def learned(place, rows):
        config = tiny_run.config.updated({"precision": "float32", "learner.optimiser": optimiser})
        network = me.make_agent(tiny_run, "french_wari").network
        algorithm = Minimax(config.spec(), config.self_play)
        learner = Learner(
            algorithm,
            network,
            config.learner,
            hardware_for(config, config.network.design("minimax"), place),
        )
        with learner.apart_from(place):
            for update in range(rows.stop // 50):
                learner.update(saved(tiny_run.folder).shards[0].buffer.rows(rows), 30 + update, 0)
        return learner.state() | {"in play": learner.model.network.heads.bias.detach()}

    halves = [slice(50), slice(50, 100)]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(learned, [Threads(0, 2), Threads(1, 2)], halves))
    first, second = (learned(Ranks(), rows) for rows in halves)
    assert not first["network.stem.weight"].equal(second["network.stem.weight"])
    torch.testing.assert_close(*together, atol=0, rtol=0)
    expected = {n: (first[n] + second[n]) / 2 for n in first}
    expected |= {n: first[n] for n in first if n.startswith(the_leaders) and n.endswith(".weight")}
    torch.testing.assert_close(together[0], expected)


def test_ranks_share_the_buffers_that_changed_whatever_their_type(tiny_run):
    class Behind(Ranks):
        def add_up(self, tensor):
            """As if the other rank had all zeros."""
            return tensor

    config, network = tiny_run.config, me.make_agent(tiny_run, "french_wari").network
    first = {"key": 2**62 + 1, "record": -torch.inf, "phase": 1j, "cache": 1.0}
    for name, value in first.items():
        network.register_buffer(name, torch.tensor([value]))
    hardware = Hardware(torch.device("cpu"), torch.float32)
    learner = Learner(Minimax(config.spec(), config.self_play), network, config.learner, hardware)
    with learner.apart_from(Behind(0, 2)):
        network.record, network.phase = torch.tensor([3.0]), torch.tensor([2 + 4j])
        network.cache = torch.ones(2)
    assert [getattr(network, n).tolist() for n in first] == [[2**62 + 1], [1.5], [1 + 2j], [1, 1]]


def test_ranks_that_meet_seldom_keep_to_the_budget_and_resume_exactly(tmp_path):
    longer = {"steps": 32 * 45, "workers": 2, "resume": True, "report.times": 3}
    whole = train(load_config(TINY_RUN, longer, out=tmp_path / "whole"))
    assert (whole.metrics[-1]["env_steps"], whole.metrics[-1]["iterations"]) == (32 * 45, 45)
    config = load_config(TINY_RUN, longer, out=tmp_path / "stopped")
    assert not train(config, lambda row: row["iterations"] < 30).finished
    train(config)
    states = (saved(tmp_path / name).learner for name in ("whole", "stopped"))
    torch.testing.assert_close(*states, atol=0, rtol=0)


def test_a_run_of_one_rank_goes_on_with_two_whatever_the_temp_folder(tmp_path, monkeypatch):
    (odd := tmp_path / "tëmp 100% #1?").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(odd))
    train(load_config(TINY_RUN, steps=64, out=tmp_path / "run"))
    assert goes_on(tmp_path / "run", workers=2)
    assert len(saved(tmp_path / "run").shards) == 2


def test_a_world_of_one_trains_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "1")
    assert train(load_config(TINY_RUN, steps=16, out=tmp_path)).finished


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"WORLD_SIZE": "2"}, "without MASTER_ADDR and MASTER_PORT"),
        ({"WORLD_SIZE": "two"}, "WORLD_SIZE must be a whole number"),
        ({"WORLD_SIZE": "2", "RANK": "2"}, "RANK must be a whole number from 0 to 1"),
        (
            {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "70000"},
            "could not meet .*70000.*GLOO_SOCKET_IFNAME",
        ),
    ],
)
def test_torchruns_variables_are_checked(tmp_path, monkeypatch, variables, cause):
    for name, value in ({"RANK": "0"} | variables).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(me.TrainingError, match=cause):
        train(load_config(TINY_RUN, out=tmp_path))
    assert not list(tmp_path.iterdir())
    assert torch.distributed.get_pg_count() == 0  # Or this process could meet no later workers.


@pytest.mark.parametrize("name", ["lo0", "Loopback Pseudo-Interface 1"])
def test_workers_meet_on_the_systems_own_loopback(tmp_path, monkeypatch, name):
    def refuse(*_, **__):
        raise RuntimeError(f"[gloo/device.cc:7] No address for {os.environ['GLOO_SOCKET_IFNAME']}")

    monkeypatch.setattr(torch.distributed, "init_process_group", refuse)
    addresses = {"eth0": "192.0.2.1", name: "127.0.0.1"}
    found = {name: [types.SimpleNamespace(address=own)] for name, own in addresses.items()}
    monkeypatch.setattr("psutil.net_if_addrs", lambda: found)
    with (
        pytest.raises(me.TrainingError, match=rf"could not meet \(No address for {name}\)"),
        ranks.join_local(str(tmp_path), 0, 2),
    ):
        pass


def test_a_failed_exchange_is_not_blamed_on_a_dead_rank(monkeypatch):
    def fail(tensor):
        raise RuntimeError("Too many open files")

    monkeypatch.setattr(torch.distributed, "all_reduce", fail)
    with pytest.raises(me.TrainingError, match=r"^An exchange .*Too many open files"):
        Ranks(0, 2).add_up(torch.ones(1))


def test_a_rank_that_fails_tells_the_others_why(monkeypatch):
    sent = []

    def gather(news, mine):
        sent.append(mine)
        news[:] = [mine, sent[0] or ""]

    monkeypatch.setattr(torch.distributed, "all_gather_object", gather)
    with pytest.raises(me.FileError), Ranks(1, 2).keeping_in_touch():
        raise me.FileError("The disk is full.")
    with (
        pytest.raises(me.TrainingError, match=r"Rank 1 has failed\. The disk is full"),
        Ranks(0, 2).keeping_in_touch(),
    ):
        pass
