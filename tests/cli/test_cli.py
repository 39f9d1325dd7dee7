"""The `mancala` command, and what importing the package costs."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import mancala_env as me
from mancala_env.support.files import cache_folder
from mancala_training import load_config
from support import DATA, TINY_RUN


def test_train_ends_with_a_table_on_standard_output(mancala, tmp_path, short_books):
    (tmp_path / "tiny.toml").write_text(load_config(TINY_RUN).to_toml())
    status, out, errors = mancala(
        "train tiny.toml --steps 32 --seed 4 --set network.width=6 --set report.openings=5"
    )
    assert status == 0
    assert "95% interval" in out
    assert out.index("Grade") < out.index("\nalphabeta") < out.index("\ngreedy")
    assert out.count("validation positions of the unseen book") == 1
    assert errors.count("grade ") == 1 + errors.count(" moves ") == 3
    config = load_config(tmp_path / "runs/french_wari-1")
    assert (config.steps, config.seed, config.network.width) == (32, 4, 6)


def test_a_quiet_run_prints_only_its_result(mancala, tmp_path, bare_reports):
    (tmp_path / "tiny.toml").write_text(load_config(TINY_RUN).to_toml())
    status, out, errors = mancala("train tiny.toml --steps 32 --quiet")
    assert (status, errors) == (0, "")
    assert out.startswith("Finished run")


def test_grade_compares_agents_and_saves_losses_that_replay_opens(mancala, tmp_path, lam):
    line = "grade greedy random --game lam_waladach --split validation"
    status, out, _ = mancala(line, "--json", "--report", "r.html")
    greedy, random = (me.grade(name, lam, "validation") for name in ("greedy", "random"))
    assert status == 0
    assert json.loads(out)["grades"][0] == json.loads(json.dumps(greedy.to_dict()))
    assert json.loads(out)["differences"][0]["interval"] == list(greedy.compare(random).interval)
    assert greedy.compare(random).cells()[3] in (tmp_path / "r.html").read_text(encoding="utf-8")
    line = "grade perfect alphabeta --game french_wari --set holes_per_row=4 --records lost"
    assert "100.0" in mancala(line, "--set", "counters_per_hole=2")[1]
    assert not list((tmp_path / "lost/1").iterdir())
    assert mancala("replay", min((tmp_path / "lost/2").iterdir()))[0] == 0


def test_evaluate_prints_the_same_json_as_python(mancala, lam, short_books):
    line = "evaluate greedy --game Lam-Waladach --set max_rounds=1 --against random --games 20"
    status, out, _ = mancala(line, "--exact", "--json")
    expected = me.evaluate("greedy", lam, ["random"], 20, exact=True).to_dict()
    assert (status, json.loads(out)) == (0, json.loads(json.dumps(expected)))


def test_evaluate_takes_a_function_and_writes_a_report(mancala, tmp_path, short_books):
    (tmp_path / "my_policy.py").write_text(
        "def act(observation, mask):\n    return mask.argmax()\n"
    )
    line = "evaluate py:my_policy.act --game lam_waladach --games 2 --exploit --exact"
    status, out, _ = mancala(line, "--report", "out/r.html")
    assert status == 0
    assert all(words in out for words in ("\nalphabeta ", "Keeps outcome", "can be beaten"))
    assert "py:my_policy.act" in (tmp_path / "out/r.html").read_text(encoding="utf-8")


def test_tournament_prints_a_cross_table_and_saves_games(mancala, tmp_path):
    status, out, _ = mancala(
        "tournament greedy greedy --game french_wari --games 4 --records games"
    )
    assert status == 0
    assert "greedy #2" in out
    assert len(list((tmp_path / "games").iterdir())) == 12


def test_solve_prints_values_and_the_best_line(mancala):
    _, out, _ = mancala("solve --game french_wari --position", "4,4,4,4,4,4,4,4,4,4,4,4 [0,0] 0")
    assert ["c:2", "+6", "27-21", "best"] in [line.split() for line in out.splitlines()]
    assert "Best line: c:2" in out
    assert "player 0 on 27 and player 1 on 21" in out


def test_dataset_writes_what_python_makes(mancala, lam):
    line = "dataset --game lam_waladach --set max_rounds=1 --size 9 --seed 2 --out data/d.npz"
    assert mancala(line)[0] == 0
    with np.load("data/d.npz") as stored:
        np.testing.assert_array_equal(stored["states"], me.make_dataset(lam, 9, 2).states)


def test_plot_draws_a_released_run(mancala, tmp_path):
    run = DATA / "releases/7f2b2ad/run"
    assert mancala("plot --out a.png --x network_evals --y value_loss", run)[0] == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "Did you mean 'env_steps'" in mancala("plot --out a.png --x env_step", run)[2]


def test_play_takes_slips_commands_and_the_end_of_input(mancala):
    typed = "undo\nz\n9\nrules\nhint\n0\nundo\nC\n"
    status, out, _ = mancala("play --game french_wari --opponent greedy --save g.json", typed=typed)
    assert status == 0
    for words in ("no move of yours", "'z' is not a move", "facing hole", "27-21", "taken back"):
        assert words in out
    record = me.load_record("g.json")
    assert (record.moves[0], len(record.moves), record.players) == (2, 2, ("person", "greedy"))
    assert mancala("play --game french_wari --save g.json")[0] == 2


def test_a_whole_game_from_the_second_seat(mancala):
    line = "play --game lam_waladach --set max_rounds=2 --seat second --save g.json"
    _, out, _ = mancala(line, typed="\n".join("abcdefghijkl" * 300))
    record = me.load_record("g.json")
    assert record.game.is_over(record.positions()[-1])
    assert "Game over" in out


def test_replay_marks_mistakes_and_keeps_names_as_text(mancala, wari, tmp_path):
    me.GameRecord(wari, wari.initial(), (0,), ("\x1b[2J[bold]", "b")).save("g.json")
    status, out, _ = mancala("replay g.json --gif g.gif")
    assert status == 0
    assert "Mistake, cost 6: the margin goes from +6 to -6. Best was c:2." in out
    assert "\x1b" not in out
    assert "[bold]" in out
    assert (tmp_path / "g.gif").read_bytes().startswith(b"GIF89a")


def test_replay_names_the_deciding_move_and_writes_the_viewer(mancala, wari, tmp_path):
    record = me.GameRecord(wari, wari.initial(), (0,))
    record.save("g.json")
    out = mancala("replay g.json")[1]
    assert out.startswith("Move 1 decided the game so far: a:0 by Player 0 turned a win into")
    assert "Best was c:2. This is the deciding move." in out
    status, summary, _ = mancala("replay g.json --html g.html --agent greedy")
    assert (status, summary.splitlines()) == (0, out.splitlines()[:1])
    assert (tmp_path / "g.html").read_text(encoding="utf-8") == record.to_html("greedy")
    assert "overwrite a game record" in mancala("replay g.json --html g.json")[2]


def test_the_replay_of_a_match_says_that_costs_are_of_a_round(mancala, game):
    me.GameRecord(game, game.initial(), ()).save("g.json")
    assert ("costs are of each round" in mancala("replay g.json")[1]) == game.has_rounds


def test_a_game_without_a_pretrained_agent_has_an_opponent(mancala):
    assert "alphabeta: 0 captured" in mancala("play --game kalah")[1]


def test_a_name_forges_no_line(mancala, wari, short_books):
    name = "x\nForged\r\x1b[2J\x85Forged"
    me.GameRecord(wari, wari.initial(), (0,), (name, name), forfeit=True).save("g.json")
    shutil.copy(DATA / "releases/7f2b2ad/checkpoint.safetensors", name)
    for status, *printed in [
        mancala("replay g.json"),
        mancala("play --game french_wari --seat second --opponent", name),
        mancala("evaluate --game french_wari --games 2", name, "--against", name),
        mancala("tournament --game french_wari --games 2", name),
        mancala("replay", name),
        mancala("replay g.json", name),
        mancala("replay g.json", f"--{name}"),
    ]:
        lines = "".join(printed).split("\n")
        assert any(r"x\nForged" in line or r"x\x0aForged" in line for line in lines), status
        assert all(line.isprintable() and not line.startswith("Forged") for line in lines)


@pytest.mark.parametrize(
    "line", ["replay a.json --gif", "evaluate random --game french_wari --report"]
)
def test_no_output_replaces_a_record(mancala, tmp_path, line):
    for name in ("a.json", "b.json"):
        shutil.copy(DATA / "releases/7f2b2ad/record.json", name)
        status, out, errors = mancala(line, name)
        assert (status, out) == (2, "")
        assert "would overwrite a game record" in errors
        assert me.load_record(name).moves


def test_a_tilde_that_no_shell_expanded_is_the_home_folder(mancala, tmp_path, monkeypatch):
    monkeypatch.setenv("MANCALA_CACHE", str(cache_folder()))
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    play = "play --game french_wari --opponent greedy --save=~/g.json"
    assert [mancala(play)[0], mancala(play)[0]] == [0, 2]
    assert mancala("replay ~/g.json --gif=~/g.gif")[0] == 0
    assert mancala("tournament greedy --game french_wari --games 2 --records=~/games")[0] == 0
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert {"g.json", "g.gif", "games"} <= {path.name for path in (tmp_path / "home").iterdir()}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train french_wary", "Did you mean 'french_wari'"),
        ("train missing.toml", "no such file"),
        ("train kalah --seeds 0-1", "needs --out"),
        ("train kalah --seeds 0-1 --seed 3", "not both"),
        ("train kalah --jobs 2", "goes with --seeds"),
        ("train french_wari --set widht", "KEY=VALUE"),
        ("train french_wari --minutes 1 --steps 1", "not both"),
        ("train french_wari --out /dev/null/run", "Cannot write"),
        ("evaluate random --game french_wari --games 3", "even"),
        ("evaluate random --game french_wari --games 1000000 --report /dev/null/r", "Cannot write"),
        ("evaluate . --game french_wari", "latest.safetensors: there is no such file"),
        ("evaluate random", "Name the game, as in --game"),
        ("tournament random --game french_wari", "2 to 200 agents"),
        ("solve --game french_wari --position 1,2,3", "lacks a number for holes"),
        ("play --game french_wari --seat third", "Unknown seat"),
        ("play --game french_wari --port 8000", "needs --browser"),
        ("play --game kalah --browser --port 65536", "port must be a whole number"),
        ("replay g.json --agent greedy", "needs --html"),
        ("replay .", "it is not a file"),
    ],
)
def test_mistakes_get_a_message_and_status_2(mancala, tmp_path, line, cause):
    status, out, errors = mancala(line)
    assert (status, out) == (2, "")
    assert cause in errors
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import mancala_env", {"torch", "pygame", "matplotlib"}),
        (
            "from mancala_cli.app import app; app(['--help'], standalone_mode=False)",
            {"torch", "numba"},
        ),
    ],
)
def test_heavy_libraries_stay_unloaded(code, absent):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not absent & set(loaded)
