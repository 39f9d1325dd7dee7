"""A short training with two workers and a resume, and a trial with `compare`, as on Windows."""

import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import mancala_env as me
import mancala_training

code = "from mancala_training import worker; worker.leave_with_rank_0(); import scipy.linalg"
with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE) as worker:
    assert worker.wait(300) == 0

out = Path(tempfile.mkdtemp(dir="."))
small = {"self_play.games": 32, "network.lookahead": 0, "report.games": 2, "report.openings": 0}
config = mancala_training.load_config(
    "lam_waladach", small, steps=3000, workers=2, precision="float32", out=out / "run"
)
stopped = mancala_training.train(config, lambda _: False)
assert not stopped.finished


def hold_a_file(_):
    """As a virus scanner would, while the run wants to replace it."""
    threading.Timer(0.5, (out / "run/metrics.jsonl").open().close).start()


resumed = mancala_training.train(out / "run", hold_a_file, resume=True)
assert resumed.finished
assert resumed.metrics[0] == stopped.metrics[0]

for seed in range(2):
    with me.Trial(
        "td-\N{GREEK SMALL LETTER LAMDA}", "lam_waladach", steps=8, seed=seed, out=out / "results"
    ) as trial:
        envs = me.make_batch(trial.task, 8, seed=seed)
        envs.step(envs.reset().action_mask.argmax(axis=1))
        trial.finish("greedy")
print(table := me.compare(out / "results"))
((_, method),) = table.grades.items()
assert method.grade == table.games[0].baselines["greedy"]  # Which was measured on Linux
subprocess.run([sys.executable, "-m", "mancala_cli", "compare", out / "results"], check=True)
