"""Configs, records and typed text: as people save them, and when they are wrong."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mancala_env as me
from mancala_cli.options import settings_of
from mancala_env.agents.registry import split_options
from mancala_env.support.settings import flattened
from mancala_training import Config, load_config
from support import DATA, ROOT, random_game

RELEASED = DATA / "releases/7f2b2ad"
RECORD = json.loads((RELEASED / "record.json").read_text())

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3)
    ),
    max_leaves=6,
)


def texts(*words):
    """Text made of a parser's own words and of anything else."""
    return st.lists(st.sampled_from(words) | st.text(max_size=3), max_size=24).map("".join)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize(
    ("name", "load"), [("config.toml", load_config), ("record.json", me.load_record)]
)
def test_files_as_people_save_them(tmp_path, name, load, encoding, line_end):
    path = tmp_path / "Téléchargements 2" / name
    path.parent.mkdir()
    path.write_bytes((RELEASED / name).read_text().replace("\n", line_end).encode(encoding))
    assert load(path) == load(RELEASED / name)


def test_every_shipped_config_loads_and_survives_a_round_trip(tmp_path):
    for path in (ROOT / "configs").glob("*.toml"):
        (tmp_path / "copy.toml").write_text(load_config(path).to_toml())
        assert load_config(tmp_path / "copy.toml") == load_config(path)
    assert Config(game="French Wari", steps=5) == load_config("french_wari", steps=5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("minuts = 1", "Did you mean 'minutes'"),
        ("batch_size = 1", "Did you mean 'learner.batch_size'"),
        ("[network]\nwidht = 1", "Did you mean 'network.width'"),
        ('[network]\nwidth = "wide"', "network.width: .* integer"),
        ("[learner]\nbuffer_size = 1_000_000_000", "learner.buffer_size: .* 20000000"),
        ("minutes = nan", "minutes"),
        ("minutes = 1\nsteps = 1", "not both"),
        ("network = 3", "network: .* table"),
        ("format = 3", "Upgrade"),
        ("[options]\nmax_rounds = 2", "french_wari option"),
        ("minutes =", "not valid TOML"),
        ("#" * 2**21, "the limit is"),
    ],
    ids=range(12),
)
def test_bad_configs_name_their_key(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(f'game = "french_wari"\n{text}\n')
    with pytest.raises(me.FileError, match=cause):
        load_config(tmp_path / "bad.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(RECORD | {"moves": [4, 11]}), "Move 2 cannot be played.* Action 11 is illegal"),
        (json.dumps(RECORD | {"moves": [*RECORD["moves"], 0]}), "game is over"),
        (json.dumps(RECORD | {"format": 2}), "Upgrade"),
        (json.dumps(RECORD | {"players": ["one"]}), "players: .* 2 items"),
        (json.dumps(RECORD | {"move": []}), "Did you mean 'moves'"),
        (json.dumps(RECORD | {"forfeit": "no"}), "forfeit: .* boolean, not 'no'"),
        (json.dumps(RECORD | {"moves": [4.0]}), "must be an integer, not 4.0"),
        (json.dumps(RECORD | {"start": {"hole": []}}), "'start.holes' is missing"),
        (
            json.dumps(RECORD | {"start": RECORD["start"] | {"own": 6}}),
            "Did you mean 'start.owned'",
        ),
        (json.dumps(RECORD)[:-20], "cut off"),
        (json.dumps(RECORD)[:-1] + ', "moves": []}', "twice"),
        ('{"moves": []}', "not a game record"),
        ("[" * 100_000, "not JSON"),
    ],
    ids=range(13),
)
def test_bad_records_name_their_cause(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(me.FileError, match=cause):
        me.load_record(tmp_path / "bad.json")


@pytest.mark.parametrize(
    "text",
    [
        "4 4 4 4 4 4 4 4 4 4 4 0 / 3 1 / 1",
        "4,4,4,4,4,4,4,4,4,4,4,0,3,1,1,0,6,1",
        "[4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 0] (3, 1) 1",
        '{"player": 1, "captured": [3, 1], "holes": [4,4,4,4,4,4,4,4,4,4,4,0]}',
    ],
)
def test_typed_positions(text):
    assert me.Position.from_text(text) == me.Position([4] * 11 + [0], (3, 1), 1)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("6", 6),
        ("06", 6),
        (".5", 0.5),
        ("True", True),
        ("'a b'", "a b"),
        ("2024-01-02", "2024-01-02"),
    ],
)
def test_an_agent_and_the_command_line_read_a_value_alike(text, value):
    pair = f"Some-Key = {text}"
    for found in (split_options(f"agent:{pair}")[1], settings_of([pair])):
        assert repr(found) == repr({"some_key": value})


def test_positions_read_back_from_their_text_and_repr(game):
    for position in random_game(game, 0)[0]:
        assert me.Position.from_text(position.to_text()) == position
        assert me.Position.from_text(repr(position)) == position


@given(texts("4 ", "0,", "48 ", "-1 ", "[", "/", "holes ", "quiet=", "player "))
@settings(max_examples=400)
def test_any_text_is_a_position_or_an_error(text):
    with contextlib.suppress(me.MancalaError):
        assert isinstance(me.Position.from_text(text), me.Position)


@given(
    texts("alphabeta", "mcts", ":", ",", "=", "depth", "epsilon", "seed", "3", "9" * 50, "~", "\0")
)
@settings(max_examples=400)
def test_any_text_is_an_agent_or_an_error(text):
    with contextlib.suppress(me.MancalaError):
        assert isinstance(me.make_agent(text, "french_wari"), me.Agent)


@given(
    texts("network", ".", "width", "=", "1", "[", "{", "}", '"', "options", "game", "self", "\n")
)
@settings(max_examples=400)
def test_any_setting_is_a_config_or_an_error(text):
    with contextlib.suppress(me.MancalaError):
        assert isinstance(load_config("lam_waladach", settings_of([text])), Config)


@given(
    st.sampled_from(
        [*Config.model_fields, *dict(flattened(load_config("lam_waladach").to_dict()))]
    ),
    json_values,
)
@settings(max_examples=500)
def test_any_value_is_a_config_or_an_error(key, value):
    with contextlib.suppress(me.MancalaError):
        assert load_config("lam_waladach", {key: value}).to_toml()


@given(st.sampled_from([*RECORD, *RECORD["start"]]), json_values)
@settings(max_examples=500)
def test_any_value_is_a_record_or_an_error(key, value):
    change = {key: value} if key in RECORD else {"start": RECORD["start"] | {key: value}}
    with contextlib.suppress(me.MancalaError):
        assert me.GameRecord.from_dict(RECORD | change).positions()


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("config.toml", load_config),
        ("record.json", me.load_record),
        ("checkpoint.safetensors", lambda path: me.make_agent(path, "french_wari")),
    ],
)
@given(st.integers(0, 1800), st.integers(0, 4), st.binary(max_size=4))
@settings(max_examples=150)
def test_any_damage_gives_a_value_or_an_error(tmp_path, name, load, start, length, junk):
    whole = (RELEASED / name).read_bytes()
    start %= len(whole)
    (tmp_path / name).write_bytes(whole[:start] + junk + whole[start + length :])
    with contextlib.suppress(me.MancalaError):
        assert load(tmp_path / name) is not None
