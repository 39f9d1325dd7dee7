"""Compiled code: its cache is never fatal and never stale, and Ctrl-C reaches it."""

import importlib
import inspect
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
import threading
import time

import numba
import numpy as np
import pytest
from numba.core import codegen

import mancala_env as me
import mancala_training
from mancala_env.jit import compiled, entries, fragments
from mancala_env.jit.fingerprint import fingerprint
from mancala_env.support import cache
from support import ROOT


def twice(numbers):
    return numbers[0] * 2


def plus_one(value):
    return (*value, 1) if isinstance(value, tuple) else value + 1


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


@pytest.mark.parametrize(("setting", "value"), [("OPT", 0), ("LOOP_VECTORIZE", 0)])
def test_code_made_under_other_settings_of_numba_is_kept_apart(
    run_twice, monkeypatch, setting, value
):
    with monkeypatch.context() as changed:
        changed.setattr(numba.config, setting, type(getattr(numba.config, setting))(value))
        assert run_twice()
    assert (run_twice(), run_twice()) == (True, False)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 77)
    assert not run_twice()


def test_disabling_the_compiler_is_refused_by_name(run_twice, monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(me.MancalaError, match="NUMBA_DISABLE_JIT is set"):
        run_twice()


def test_an_edit_to_a_rule_changes_both_caches(tmp_path):
    copy = tmp_path / "mancala_env"
    shutil.copytree(ROOT / "mancala_env", copy, ignore=shutil.ignore_patterns("*.json", "*.pyc"))
    code = (
        "from mancala_env.engine.batched import play; from mancala_env.games import GAMES;"
        "from mancala_env.solver.table_cache import _SOURCE, fingerprint;"
        "versions = fingerprint(play), _SOURCE, fingerprint(GAMES['french_wari'])"
    )
    ours, file = {}, copy / "engine/state.py"
    exec(code, ours)
    file.write_text(file.read_text().replace("STALL = 200", "STALL = 150"))
    command = [sys.executable, "-c", f"{code}; print(*versions)"]
    *changed, unchanged = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert len({*changed, *ours["versions"][:2]}) == 4
    assert unchanged == ours["versions"][2]


def test_every_constant_in_compiled_code_is_part_of_its_fingerprint(monkeypatch):
    for package in (me, mancala_training):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if "integrations." not in module.name:
                importlib.import_module(module.name)
    used = {
        name: function
        for function in map(inspect.unwrap, fragments._FRAGMENTS)
        for name in function.__code__.co_names
        if isinstance(function.__globals__.get(name), int | float | tuple | np.ndarray)
    }
    assert {"STALL", "_BOARDS"} <= used.keys()
    for name, function in used.items():
        before = fingerprint(function)
        with monkeypatch.context() as edit:
            edit.setitem(function.__globals__, name, plus_one(function.__globals__[name]))
            assert fingerprint(function) != before, name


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
