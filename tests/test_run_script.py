"""`./run`, in a copy of the checkout's top, with interpreters that only pretend to install."""

import ast
import shutil
import subprocess
import sys

import pytest

from support import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("sh"), reason="The fakes are shell scripts.")

FAKE_PYTHON = """#!/bin/sh
case "$1 $2" in
    -c*) echo {minor} ;;
    "-m venv") mkdir -p "$3/bin" && cp "$0" "$3/bin/python" ;;
    "-m pip") [ "$3" = --version ] && echo pip || echo >> "$0.installs" ;;
    *) echo "3.{minor} $0" ;;
esac
"""


def fake_python(path, minor):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(FAKE_PYTHON.format(minor=minor))
    path.chmod(0o755)


@pytest.fixture
def clone(tmp_path):
    for name in ("run", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    fake_python(tmp_path / "path/python3", 11)
    for tool in ("cp", "mkdir"):
        (tmp_path / "path" / tool).symlink_to(shutil.which(tool))
    return tmp_path


def run(clone, **variables):
    variables["PATH"] = str(clone / "path")
    # It is started as by a Python that is too old to use.
    code = "import runpy, sys; sys.executable = 'old'; runpy.run_path(sys.argv.pop(1))"
    command = [sys.executable, "-c", code, clone / "run", "python"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    return done.stdout.strip().replace(f"{clone}/", ""), done.stderr


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_it_installs_once(clone):
    assert run(clone)[0] == "3.11 .venv/bin/python"
    assert run(clone) == ("3.11 .venv/bin/python", "")
    assert (clone / ".venv/bin/python.installs").read_text() == "\n"


@pytest.mark.parametrize("has_pip", [False, True])
def test_a_venv_of_the_users_own_is_left_alone(clone, has_pip):
    (clone / ".venv").mkdir()
    (clone / ".venv/pyvenv.cfg").write_text("uv = 0.9")
    if has_pip:
        fake_python(clone / ".venv/bin/python", 12)
    before = contents(clone / ".venv")
    assert run(clone)[0] == "3.11 .venv-run/bin/python"
    assert contents(clone / ".venv") == before

    shutil.rmtree(clone / ".venv-run")
    (clone / ".venv-run").write_text("Mine too.")
    assert "not made by ./run" in run(clone)[1]
    assert (clone / ".venv-run").read_text() == "Mine too."


def test_an_old_python_can_read_it():
    source = (ROOT / "run").read_bytes()
    assert ast.parse(source, feature_version=(3, 6))
    assert b"\r" not in source


def test_a_venv_that_a_release_made_is_kept(clone):
    fake_python(clone / ".venv/bin/python", 12)
    (clone / ".venv/.installed").write_text("1 2")
    assert run(clone)[0] == "3.12 .venv/bin/python"


def test_its_own_venv_is_mended_without_losing_a_file(clone):
    run(clone)
    (clone / ".venv/notes.txt").touch()
    (clone / ".venv/bin/python").unlink()
    (clone / ".venv/bin/python").symlink_to(clone / "uninstalled")
    assert run(clone)[0] == "3.11 .venv/bin/python"
    assert (clone / ".venv/notes.txt").exists()


@pytest.mark.parametrize("usual", [9, 99])
def test_a_python_that_fits_is_found_beside_one_that_does_not(clone, usual):
    fake_python(clone / "path/python3", usual)
    said = run(clone)[1]
    assert "Python 3.11 to 3.14 is needed" in said
    assert not (clone / ".venv").exists()
    fake_python(clone / "path/python3.12", 12)
    assert run(clone)[0] == "3.12 .venv/bin/python"


def test_a_named_python_is_used_or_refused(clone):
    assert "PYTHON=missing does not run" in run(clone, PYTHON="missing")[1]
    fake_python(clone / "newest", 99)
    used, said = run(clone, PYTHON=str(clone / "newest"))
    assert used == "3.99 .venv/bin/python"
    assert "too new" in said
