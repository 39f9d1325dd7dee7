"""Compiled code: its cache is never fatal and never stale, and Ctrl-C reaches it."""

import ast
import importlib
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from numba.core import codegen

import mancala_env as me
import mancala_training
from mancala_env import cache
from mancala_env.jit import compiled, entries, fragments
from support import ROOT


def twice(numbers):
    return numbers[0] * 2


twice.__module__ = "mancala_env"


@pytest.fixture
def run_twice(tmp_path, monkeypatch):
    """Runs `twice` as a new process would. Returns whether it had to be compiled."""
    monkeypatch.setenv("MANCALA_CACHE", str(tmp_path))

    def run():
        misses = []
        monkeypatch.setattr(entries, "_announce", lambda: misses.append(1))
        assert compiled(twice)(np.array([21])) == 42
        return bool(misses)

    return run


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:600] + bytes(2048) + b[2648:]]
)
def test_damaged_code_is_compiled_again(run_twice, tmp_path, damage):
    assert (run_twice(), run_twice()) == (True, False)
    (file,) = tmp_path.glob("compiled/*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert (run_twice(), run_twice()) == (True, False)


def test_a_cache_that_takes_no_files_only_costs_time(run_twice, monkeypatch):
    def full(descriptor):
        raise OSError(27, "File too large")

    monkeypatch.setattr(os, "fsync", full)
    assert (run_twice(), run_twice()) == (True, True)


def test_another_processor_does_not_get_our_code(run_twice, monkeypatch):
    assert run_twice()
    monkeypatch.setattr(codegen.JITCPUCodegen, "magic_tuple", lambda _: ("x86_64", "other", "+sse"))
    assert (run_twice(), run_twice()) == (True, False)


def test_only_a_terminal_is_told_of_compiling(capsys, monkeypatch):
    entries._announce.__wrapped__()
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    entries._announce.__wrapped__()
    assert "compiling, once" in capsys.readouterr().err


def test_folders_long_unused_are_pruned(tmp_path, monkeypatch):
    monkeypatch.setenv("MANCALA_CACHE", str(tmp_path))
    long_ago = time.time() - (cache.UNUSED_DAYS + 1) * 24 * 3600
    for name, old in (("a" * 16, True), ("b" * 16, True), ("c" * 16, False), ("mine", True)):
        (tmp_path / "tables" / name).mkdir(parents=True)
        os.utime(tmp_path / "tables" / name, (long_ago, long_ago) if old else None)
    cache.Shelf("tables", "a" * 16).load("any")
    assert {path.name for path in tmp_path.glob("tables/*")} == {"a" * 16, "c" * 16, "mine"}


def test_an_edit_to_a_rule_changes_both_caches(tmp_path):
    copy = tmp_path / "mancala_env"
    shutil.copytree(ROOT / "mancala_env", copy, ignore=shutil.ignore_patterns("*.json", "*.pyc"))
    file = copy / "engine/state.py"
    file.write_text(file.read_text().replace("STALL = 200", "STALL = 150"))
    code = (
        "from mancala_env.jit.entries import _shelf; from mancala_env.solver.table_cache import *;"
        "from mancala_env.solver.table_cache import _SHELF;"
        "versions = _shelf('mancala_env')._version, _SHELF._version"
    )
    ours = {}
    exec(code, ours)
    command = [sys.executable, "-c", f"{code}; print(*versions)"]
    theirs = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert len({*theirs, *ours["versions"]}) == 4


def test_constants_in_compiled_code_come_from_files_that_the_cache_watches():
    watched = set()
    for package in (me, mancala_training):
        for file in Path(package.__path__[0]).rglob("*.py"):
            if entries._shapes_compiled_code(source := file.read_bytes()):
                names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
                watched |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if "integrations." not in module.name:
                importlib.import_module(module.name)
    functions = [getattr(name, "__wrapped__", name) for name in fragments._FRAGMENTS]
    used = {
        name
        for function in functions
        for name in function.__code__.co_names
        if isinstance(function.__globals__.get(name), int | float | tuple | np.ndarray)
    }
    assert "STALL" in used
    assert entries._shapes_compiled_code((ROOT / "mancala_env/jit/intrinsics.py").read_bytes())
    assert used <= watched


@pytest.mark.parametrize("name", ["mcts:simulations=1000000", "alphabeta:depth=32"])
def test_ctrl_c_stops_a_search_that_would_take_hours(wari, name):
    me.make_agent(name.rpartition("=")[0] + "=2", wari).act(wari.initial())
    agent, positions = me.make_agent(name, wari), [wari.initial()] * 10_000
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            agent.act_batch(positions)
    finally:
        signal.signal(signal.SIGINT, previous)
