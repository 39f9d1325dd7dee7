"""An error advises keywords in Python, and flags on the command line."""

import ast
import re
import shutil
import sys

import pytest

import mancala_env as me
from mancala_cli.app import main
from mancala_training import load_config, train
from support import ROOT, TINY_RUN

FLAG_OR_COMMAND = re.compile(r"(?<![\w!-])--[a-z]|(?<!by )\bmancala (?!game)[a-z]|same command")


def unconditional_text(node):
    """The strings beneath `node`, but for docstrings and what only the command line is told."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.Call) and ast.unparse(node.func) == "worded":
        yield from unconditional_text(node.args[0])
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from unconditional_text(child)


def test_the_libraries_name_flags_only_to_the_command_line():
    files = [*ROOT.glob("mancala_env/**/*.py"), *ROOT.glob("training/**/*.py")]
    found = {
        file.name
        for file in files
        for text in unconditional_text(ast.parse(file.read_text(encoding="utf-8")))
        if FLAG_OR_COMMAND.search(text)
    }
    assert found == set()


@pytest.mark.parametrize(
    ("call", "keywords", "line", "flags"),
    [
        (
            lambda: train("french_wari", out="taken"),
            "Choose another `out`.",
            "train french_wari --out taken",
            "Choose another --out.",
        ),
        (
            lambda: train("french_wari", transfer=True),
            "Name one with `init`.",
            "train french_wari --transfer",
            "Name one with --init.",
        ),
        (
            lambda: train("empty"),
            "add init='CHECKPOINT'.",
            "train empty",
            "add --init CHECKPOINT.",
        ),
        (
            lambda: me.evaluate("greedy", "french_wari", games=5000),
            "use openings='random'.",
            "evaluate greedy --game french_wari --games 5000",
            "use --openings random.",
        ),
        (
            lambda: me.grade("pretrained", me.load_game("french_wari", holes_per_row=4)),
            "with: mancala_training.train(game),",
            "grade pretrained --game french_wari --set holes_per_row=4",
            "with: mancala train french_wari --set options.holes_per_row=4 --set options.counters",
        ),
        (
            lambda: me.make_dataset("kalah", 5),
            "such as holes_per_row=4.",
            "dataset --game kalah --size 5 --out a.npz",
            "such as --set holes_per_row=4.",
        ),
        (
            lambda: me.load_game("chess"),
            "(to load_game), or call register_game.",
            "solve --game chess",
            "as the game (--game).",
        ),
    ],
)
def test_one_mistake_gets_each_callers_advice(
    call, keywords, line, flags, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for folder in ("empty", "taken", "taken/checkpoints"):
        (tmp_path / folder).mkdir()
    monkeypatch.setattr(sys, "argv", ["mancala", *line.split()])
    with pytest.raises(SystemExit):
        main()
    assert flags in capsys.readouterr().err
    with pytest.raises(me.MancalaError, match=re.escape(keywords)):
        call()


def test_the_call_that_is_advised_runs(tiny_run, tmp_path):
    folder = shutil.copytree(tiny_run.folder, tmp_path / "run")  # Resuming writes to it.
    with pytest.raises(me.TrainingError, match="as in: ") as refused:
        train(load_config(TINY_RUN, out=folder, seed=5, resume=True))
    assert eval(str(refused.value).partition("as in: ")[2]).metrics == tiny_run.metrics


@pytest.mark.slow
def test_seeds_in_other_processes_advise_flags_and_are_quiet(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.toml").write_text(load_config(TINY_RUN, steps=16).to_toml())
    (tmp_path / "out/seed-0/checkpoints").mkdir(parents=True)
    line = "mancala train tiny.toml --out out --seeds 0-1 --jobs 2 --simulations 0 --quiet"
    monkeypatch.setattr(sys, "argv", line.split())
    with pytest.raises(SystemExit):
        main()
    failure, ending = capfd.readouterr().err.splitlines()
    assert failure.endswith("Choose another --out.")
    assert ending.startswith("Error: These seeds have no result: 0.")
