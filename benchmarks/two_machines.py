"""torchrun on two "machines" with no shared folder: kill each in turn, resume, and compare.

./run python benchmarks/two_machines.py

Each machine is a network namespace with a private disk, and one cable joins them. This needs Linux,
`unshare`, `nsenter` and `ip`, and no privileges where user namespaces are allowed.
"""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import print_table
from mancala_training import load_config, train
from mancala_training.snapshot import load_snapshot

CONFIG = {
    "game": "french_wari",
    "steps": 16_000,
    "device": "cpu",
    "network": {"width": 8, "blocks": 1, "pattern_width": 1, "lookahead": 0},
    "self_play": {"games": 16},
    "learner": {"batch_size": 256, "buffer_size": 1000},
    "report": {"times": 10, "games": 2},
}
ADDRESSES = ("192.0.2.1", "192.0.2.2")
SECONDS_TO_WAIT = 200


class Machine:
    """Namespaces that last as long as a `cat` inside them. `disk` is the same path in each."""

    def __init__(self, disk, stack):
        setup = 'mount -t tmpfs none "$0" && cd "$0" && ip link set lo up && echo && exec cat'
        command = ["unshare", "--net", "--mount", "sh", "-c", setup, disk]
        holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert stack.enter_context(holder).stdout.readline(), "Cannot make a namespace."
        self.pid, self.disk, self._stack = holder.pid, Path(f"/proc/{holder.pid}/cwd"), stack
        self._enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--wd"]

    def ip(self, arguments):
        subprocess.run([*self._enter, "ip", *arguments.split()], check=True)

    def torchrun(self, node, port, arguments):
        launch = f"--nnodes 2 --node-rank {node} --master-addr {ADDRESSES[0]} --master-port {port}"
        command = f"-m torch.distributed.run {launch} -m mancala_cli train {arguments}"
        with (self.disk / "log").open("w") as log:
            process = subprocess.Popen(
                [*self._enter, sys.executable, *command.split()],
                env=os.environ | {"GLOO_SOCKET_IFNAME": "cable"},
                stdout=log,
                stderr=log,
            )
        self._stack.callback(kill, process)
        return process

    def log(self):
        return (self.disk / "log").read_text()


def kill(torchrun):
    """Kill it and its rank, which is in a process group of its own."""
    if torchrun.poll() is None:
        children = Path(f"/proc/{torchrun.pid}/task/{torchrun.pid}/children").read_text()
        for pid in (torchrun.pid, *map(int, children.split())):
            os.kill(pid, signal.SIGKILL)
        torchrun.wait()


def reports(run):
    metrics = run / "metrics.jsonl"
    return len(metrics.read_text().splitlines()) if metrics.exists() else 0


def attempt(machines, port, arguments, victim):
    """One start of both machines. `victim`, if any, is killed after two more reports."""
    run = machines[0].disk / "run"
    enough = reports(run) + 2
    sides = [machine.torchrun(node, port, arguments) for node, machine in enumerate(machines)]
    if victim is None:
        for machine, side in zip(machines, sides, strict=True):
            assert side.wait(SECONDS_TO_WAIT) == 0, machine.log()
        return "finished"
    while reports(run) < enough:
        assert all(side.poll() is None for side in sides), machines[0].log() + machines[1].log()
        time.sleep(0.02)
    kill(sides[victim])
    killed_at = time.monotonic()
    assert sides[1 - victim].wait(SECONDS_TO_WAIT) != 0
    log = machines[1 - victim].log()
    assert "Another rank has died" in log, log
    seconds = time.monotonic() - killed_at
    return f"machine {victim} killed; the other said so and left in {seconds:.1f} s"


def main():
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        train(load_config(CONFIG, workers=2, out=Path(folder, "unbroken")))
        unbroken = load_snapshot(Path(folder, "unbroken/state.safetensors"))

        machines = [Machine(folder, stack) for _ in ADDRESSES]
        machines[0].ip(f"link add cable type veth peer name cable netns {machines[1].pid}")
        for machine, address in zip(machines, ADDRESSES, strict=True):
            machine.ip(f"address add {address}/24 dev cable")
            machine.ip("link set cable up")
        (machines[0].disk / "tiny.toml").write_text(load_config(CONFIG).to_toml())

        rows, plan = [], [("tiny.toml --out run", 1), ("run --resume", 0), ("run --resume", None)]
        for port, (arguments, victim) in enumerate(plan, 29500):
            outcome = attempt(machines, port, arguments, victim)
            state = load_snapshot(machines[0].disk / "run/state.safetensors")
            rows.append((f"train {arguments}", outcome, f"{state.totals.env_steps:,}"))
        print_table(("on both machines", "outcome", "moves saved"), rows)
        assert os.listdir(machines[1].disk) == ["log"]
        assert all(state.learner[n].equal(t) for n, t in unbroken.learner.items())
        print("\nThe weights equal those of an unbroken run with --workers 2.")


if __name__ == "__main__":
    if sys.argv[1:] == ["--inside"]:
        main()
    else:  # As root of a namespace of our own, which has no way to any real network.
        script = 'ip link set lo up && exec "$@" --inside'
        unshare = ["unshare", "--map-root-user", "--net", "sh", "-c", script, "sh"]
        os.execvp("unshare", [*unshare, sys.executable, __file__])
