"""The file of a result."""

import argparse
import dataclasses
import json
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mancala_env as me
from made_up_results import made_up, saved
from mancala_env.trials.result import (
    Board,
    Marks,
    checked_name,
    plain_config,
    read_result,
    write_result,
)
from support import ROOT


@pytest.mark.parametrize("name", ["mine", "../<b>é\n\x1b[2J", "\udcff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_result_reads_back_as_people_save_it(tmp_path, name, encoding):
    result = made_up(name, config={"layers": [64, 64], "more": {"a": None}, "none": {}})
    path = saved(tmp_path, result)
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert read_result(path) == result


def test_a_result_of_format_1_opens():
    table = me.compare(ROOT / "tests/data/releases/91ddfe2/result.json")
    assert (table.grades["linear"].grade, table.grades["linear"].results[0].config["scale"]) == (
        2.6,
        1,
    )
    assert "overlap 0.6%" in repr(table)


def test_marks_tell_losses_from_forfeits():
    found = Marks.of(
        np.array([True, False, False]),
        np.array([False, False, True]),
        book_version=1,
        book_digest="a",
    )
    assert (found.marks, found.grade, found.illegal) == ("10x", 33.33, 1)
    assert found.held.tolist() == [True, False, False]


def test_a_board_names_only_what_shapes_a_round():
    assert Board.of(me.load_game("lam_waladach", max_rounds=1)).settings == []
    assert "holes_per_row=4" in Board.of(me.load_game("kalah", holes_per_row=4)).settings


@pytest.mark.parametrize("links", [True, False])
def test_of_many_that_race_one_is_written(tmp_path, monkeypatch, links):
    def refuse(*_):
        raise PermissionError

    def written(result):
        try:
            write_result(tmp_path / "result.json", result)
        except me.FileError as error:
            return str(error)
        return result

    if not links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(written, [made_up(seed=seed) for seed in range(8)]))
    assert sum("never overwritten" in str(outcome) for outcome in outcomes) == 7
    assert read_result(tmp_path / "result.json") in outcomes
    assert [path.name for path in tmp_path.iterdir()] == ["result.json"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 2', '"format": 3', "newer than the 2"),
        ('"kind": "mancala-env result"', '"kind": "other"', "not a result"),
        ('"seed": 0', '"seed": "0"', "seed: the value should be a valid integer, not '0'"),
        ('"seed": 0', '"seed": 0, "seed": 1', "given twice"),
        ('"seed": 0', '"sead": 0', "'seed' is missing. Unknown key 'sead'"),
        ('"seconds": 2.5', '"seconds": NaN', "spent.seconds: .* not nan"),
        ('"marks": "', '"marks": "1', "marks give a grade of"),
        ('"marks": "', '"marks": "2', "books.unseen.validation.marks"),
        ('"steps": 1000', '"steps": 1000, "minutes": 1', "either steps or minutes"),
        ('"track": null', '"track": "steps"', "give the track None, not steps"),
        ('"steps": [0, ', '"steps": [', "differ in number"),
        ('"name": "mine"', '"name": "baseline/dqn"', "kept for the shipped"),
        ('"rate": 0.001', '"rate": NaN', "more than plain JSON"),
        ("\n}\n", "", "cut off"),
    ],
)
def test_a_damaged_result_is_named_with_its_fault(tmp_path, old, new, cause):
    path = saved(tmp_path, made_up())
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(me.FileError, match=cause) as caught:
        read_result(path)
    assert str(path) in str(caught.value)


@pytest.mark.parametrize("name", ["", " ", "x" * 201, 3, "baseline/dqn"])
def test_some_names_are_refused(name):
    with pytest.raises(me.InvalidArgumentError):
        checked_name(name)


def test_a_config_is_taken_as_programs_hold_it():
    network = dataclasses.make_dataclass("Network", ["layers"], slots=True)((np.int64(64), 32))
    given = argparse.Namespace(rate=np.float32(0.5), clip=math.inf, log=Path("a"), network=network)
    plain = {"rate": 0.5, "clip": "inf", "log": "a", "network": {"layers": [64, 32]}}
    assert json.dumps(plain_config(given)) == json.dumps(plain)


def test_a_config_that_no_file_can_hold_is_refused():
    loop = {}
    loop["loop"] = loop
    wrong = {
        "config.a.b is": {"a": {"b": len}},
        "deep": loop,
        "dict": [],
        "limit": {1: "x" * 10**5},
    }
    for cause, config in wrong.items():
        with pytest.raises(me.InvalidArgumentError, match=cause):
            plain_config(config)
