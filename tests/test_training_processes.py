"""Training as real processes: signals, kills, and several ranks on the loopback interface."""

import contextlib
import functools
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import mancala_env as me
from mancala_training import load_config, train
from mancala_training.learner import Learner
from mancala_training.ranks import Ranks
from mancala_training.snapshot import load_snapshot
from support import TINY_RUN

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc and sends signals.")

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


def test_torchrun_and_workers_train_alike_and_resume_exactly(tmp_path):
    config = load_config(TINY_RUN, workers=2, out=tmp_path / "workers", resume=True)
    assert not train(config, lambda metrics: False).finished
    train(config)

    (tmp_path / "tiny.toml").write_text(load_config(TINY_RUN).to_toml())
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = ["torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    train_command = ["-m", "mancala_cli", "train", "tiny.toml", "--out", "torchrun"]
    subprocess.run(
        [sys.executable, "-m", *launch, f"--master-port={port}", *train_command],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=200,
    )
    ours, theirs = saved(tmp_path / "workers"), saved(tmp_path / "torchrun")
    assert ours.learner["weights"].equal(theirs.learner["weights"])
    assert (ours.shards[0].games != ours.shards[1].games).any()
    last = json.loads((tmp_path / "torchrun/metrics.jsonl").read_text().splitlines()[-1])
    assert (last["env_steps"], last["iterations"]) == (320, 10)


def test_gradients_are_averaged_as_if_the_ranks_were_one_batch(tiny_run):
    """Two learners in threads, joined by a stand-in for the network between ranks."""
    barrier, posted = threading.Barrier(2, timeout=60), {}

    class Threads(Ranks):
        def add_up(self, tensor):
            posted[self.rank] = tensor.clone()
            barrier.wait()
            tensor.copy_(posted[0] + posted[1])
            barrier.wait()
            return tensor

    def gradient(ranks, rows):
        config, network = tiny_run.config, me.make_agent(tiny_run, "french_wari").network
        learner = Learner(config.rules(), network, config.learner, ranks, "cpu", torch.float32)
        learner.update(saved(tiny_run.folder).shards[0].buffer.rows(rows), 0, 0)
        return learner.state()["exp_avg"]

    with ThreadPoolExecutor(2) as pool:
        halves = list(
            pool.map(gradient, [Threads(0, 2), Threads(1, 2)], [slice(50), slice(50, 100)])
        )
    assert halves[0].equal(halves[1])
    torch.testing.assert_close(halves[0], gradient(Ranks(), slice(100)), atol=1e-6, rtol=1e-4)


def test_a_run_of_one_rank_goes_on_with_two(tmp_path):
    train(load_config(TINY_RUN, steps=64, out=tmp_path))
    assert goes_on(tmp_path, workers=2)
    assert len(saved(tmp_path).shards) == 2
