"""What differs on Windows, on macOS and on a cluster, as far as it can be imitated anywhere."""

import io
import os
import subprocess
import sys
import time

import pytest

import mancala_env as me
from made_up_results import made_up, saved
from mancala_cli.output import as_typed
from mancala_env.support import files, limits
from mancala_env.trials import clock


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Lays out a pretend /proc/self/cgroup, and some files of /sys/fs/cgroup."""
    read = limits._text
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)

    def lay_out(own, contents):
        monkeypatch.setattr(
            limits, "_text", lambda path: own if path.name == "cgroup" else read(path)
        )
        for name, text in contents.items():
            files.write_atomically(tmp_path / name, f"{text}\n")

    return lay_out


@pytest.mark.parametrize(
    ("own", "contents"),
    [
        ("0::/", {"memory.max": 50_000_000}),
        (
            "0::/job/step/task",
            {"job/step/task/memory.max": "max", "job/memory.max": 10**8}
            | {
                "job/memory.current": 70_000_000,
                "job/memory.stat": "anon 5\ninactive_file 20000000",
            },
        ),
        (
            "3:cpu,cpuacct:/other\n4:memory:/job/step",
            {
                "memory/job/memory.limit_in_bytes": 10**8,
                "memory/job/memory.usage_in_bytes": 50_000_000,
            },
        ),
    ],
    ids=["container", "slurm", "version 1"],
)
def test_a_jobs_memory_is_its_limit_less_what_it_uses(cgroups, own, contents):
    cgroups(own, contents)
    with pytest.raises(me.MancalaError, match="only 50 MB is free"):
        me.make_batch("french_wari", 1_000_000)


def test_cores_are_counted_for_the_job(cgroups, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3, 5, 9}, raising=False)
    cgroups("0::/job/step", {"job/step/cpu.max": "max 100000"})
    assert limits.usable_cores() == 3
    cgroups("0::/job/step", {"job/cpu.max": "150000 100000"})
    assert limits.usable_cores() == 2


@pytest.mark.parametrize(("refusals", "contents"), [(3, "new"), (99, "old")])
def test_a_file_that_is_held_open_is_tried_again(tmp_path, monkeypatch, refusals, contents):
    path, replace, tries = tmp_path / "file", os.replace, iter(range(99))
    path.write_text("old")

    def held(*paths):
        if next(tries) < refusals:
            raise PermissionError(13, "Access is denied")
        replace(*paths)

    monkeypatch.setattr(os, "replace", held)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    if contents == "old":
        with pytest.raises(me.FileError, match="Access is denied"):
            files.write_atomically(path, "new")
    else:
        files.write_atomically(path, "new")
    assert [each.read_text() for each in tmp_path.iterdir()] == [contents]


@pytest.mark.usefixtures("short_books")
def test_names_print_under_a_legacy_code_page(tmp_path, monkeypatch):
    name, console = "td-\N{GREEK SMALL LETTER LAMDA}", io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    saved(tmp_path / "made-up", made_up(name))
    with me.Trial(name, "lam_waladach", steps=1, out=tmp_path / name) as trial:
        envs = me.make_batch(trial.task, 1)
        envs.step(envs.reset().action_mask.argmax(axis=1))
        trial.finish("greedy")
    print(trial, table := me.compare(tmp_path / "made-up"), table.grades[name], flush=True)
    assert console.buffer.getvalue().count(rb"td-\u03bb") >= 5


def test_a_suggested_command_is_quoted_for_the_systems_shell(monkeypatch):
    words = ["mancala", "grade", r"runs\a", r"C:\My runs:simulations=0,epsilon=0"]
    monkeypatch.setattr(sys, "platform", "win32")
    assert as_typed(words) == r'mancala grade runs\a "C:\My runs:simulations=0,epsilon=0"'
    monkeypatch.setattr(sys, "platform", "darwin")
    assert as_typed(words[:3]) == r"mancala grade 'runs\a'"


def test_a_childs_processor_time_is_kept_where_the_system_keeps_none():
    code = "import time\nwhile time.process_time() < 0.2: pass\nprint(flush=True)\ninput()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as child:
        child.stdout.readline()
        clock._children_seen(0)
        child.communicate(b"\n")
    assert clock._children_seen(1) > 0.15


def run_python(code, **how):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **how)


@pytest.mark.slow
def test_a_batch_a_preview_and_searches_fit_the_stack_of_a_thread_on_macos():
    done = run_python("""
import concurrent.futures, threading
import mancala_env as me

def work():
    envs = me.make_batch(me.Task("lam_waladach"), 1000, seed=1)
    envs.step(envs.reset().action_mask.argmax(axis=1))
    for name in ("alphabeta:depth=8", "mcts", "pretrained", "perfect"):
        agent = me.make_agent(name, envs.game)
        agent.choose(envs.states[:3], agent.rng)

threading.stack_size(512 * 1024)
concurrent.futures.ThreadPoolExecutor().submit(work).result()
""")
    assert done.returncode == 0, done.stderr


def test_without_torch_a_grade_works_and_training_says_what_is_missing(tmp_path):
    code = """
import sys
sys.modules["torch"] = None
import mancala_env as me
from mancala_cli.app import main

print(me.grade("alphabeta", "lam_waladach", limit=3))
for command in ("train french_wari", "grade pretrained --game french_wari"):
    sys.argv[1:] = command.split()
    try:
        main()
    except SystemExit as end:
        assert end.code == 2
"""
    done = run_python(code, cwd=tmp_path)
    assert "The grade at Lam Waladach" in done.stdout
    assert done.stderr.count("Error: Training and checkpoints need torch") == 2, done.stderr
