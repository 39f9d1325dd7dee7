"""What we write: it goes where users mean, opens again, and costs them no other file."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mancala_env as me
from mancala_env.records import record as records
from mancala_env.support import files
from mancala_env.support.files import FileKind
from support import DATA

RELEASED = DATA / "releases/7f2b2ad"


def picture(kind):
    Image.new("P", (2, 2)).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def archive():
    np.savez_compressed(buffer := io.BytesIO(), states=np.eye(2))
    return buffer.getvalue()


RECORD = (RELEASED / "record.json").read_text()
SAMPLES = [
    (FileKind.CHECKPOINT, (RELEASED / "checkpoint.safetensors").read_bytes()),
    (FileKind.RECORD, RECORD.encode()),
    (FileKind.RECORD, RECORD.encode("utf-16")),
    (FileKind.GIF, picture("GIF")),
    (FileKind.PNG, picture("PNG")),
    (FileKind.HTML, "<!DOCTYPE html><p>A page".encode("utf-8-sig")),
    (FileKind.NPZ, archive()),
    (None, (RELEASED / "run/state.safetensors").read_bytes()),
    (None, (RELEASED / "config.toml").read_bytes()),
    (None, f'{{"agent": "greedy", "record": {RECORD}}}'.encode()),
    (None, b"My notes"),
]


@pytest.mark.parametrize("kind", FileKind)
def test_an_output_replaces_only_its_own_kind_or_an_empty_file(tmp_path, kind):
    path = tmp_path / "any name"
    for old_kind, old in [*SAMPLES, (kind, b"")]:
        path.write_bytes(old)
        if old_kind is kind:
            files.write_atomically(path, b"new", kind)
            assert path.read_bytes() == b"new"
        else:
            what = old_kind.description if old_kind else "another kind of file"
            with pytest.raises(me.FileError, match=f"would overwrite {what}"):
                files.write_atomically(path, b"new", kind)
            assert path.read_bytes() == old
    assert list(tmp_path.iterdir()) == [path]


@pytest.fixture
def writers(wari):
    result = me.evaluate("random", wari, games=2)
    return {
        "record": me.GameRecord(wari, wari.initial(), (2,)).save,
        "checkpoint": me.make_agent(RELEASED / "checkpoint.safetensors", wari).save,
        "report": lambda path: me.write_report(result, path),
    }


def test_each_writer_replaces_its_own_file_and_no_other(tmp_path, writers):
    for name, write in writers.items():
        write(tmp_path / name)
        write(tmp_path / name)
        before = (tmp_path / name).read_bytes()
        for other in writers.keys() - {name}:
            with pytest.raises(me.FileError, match="would overwrite"):
                writers[other](tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch, wari, writers):
    home = tmp_path / "home"
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    monkeypatch.setenv("MANCALA_CACHE", "~/cache")
    assert files.cache_folder() == home / "cache"
    for name, write in writers.items():
        write(f"~/{name}")
    me.evaluate("random", wari, "random", 2, records="~/games")
    shutil.copy(home / "checkpoint", home / "lr:rate=3")
    assert me.load_record("~/record").moves == (2,)
    assert me.make_agent("~/lr:rate=3:simulations=5", wari).simulations == 5
    assert me.make_agent(Path("~/checkpoint"), wari).simulations == 32
    assert {"games", *writers} <= {path.name for path in home.iterdir()}
    assert list(tmp_path.iterdir()) == [home]

    me.evaluate("random", wari, "random", 2, records="./~")
    assert (tmp_path / "~/game-000001.json").exists()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"moves": (9, 9)}, "Move 1 cannot be played"),
        ({"moves": (0, 2.7)}, "Move 2 must be an integer, not 2.7"),
        ({"moves": (True,)}, "Move 1 must be an integer"),
        ({"players": ("alone",)}, "players: .* 2 items"),
        ({"players": (1, 2)}, "players.0: .* string"),
        ({"players": ("x" * records.MAX_RECORD_BYTES, "y")}, "the limit is"),
        ({"start": me.Position([4] * 12, (0, 0), 0, round=2)}, "round"),
    ],
    ids=range(7),
)
def test_a_record_that_would_not_open_is_not_written(tmp_path, wari, fields, cause):
    with pytest.raises(me.FileError, match=cause):
        me.GameRecord(**{"game": wari, "start": wari.initial(), "moves": ()} | fields).save(
            tmp_path / "bad.json"
        )
    assert not list(tmp_path.iterdir())


def test_a_record_of_numpy_moves_comes_back_equal(tmp_path, wari):
    record = me.GameRecord(wari, wari.initial(), np.array([2, 0]), ["a", "b"], np.False_)
    record.save(tmp_path / "game.json")
    assert me.load_record(tmp_path / "game.json") == record
