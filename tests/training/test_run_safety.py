"""A run is never damaged or misread: what resuming takes from where, and what it refuses."""

import dataclasses
import re
import shutil
from collections import UserDict, UserList

import numpy as np
import pytest
import safetensors.torch
import torch

import mancala_env as me
from mancala_env.support import memory
from mancala_training import Config, load_config, train
from mancala_training.run_folder import differences
from mancala_training.trainer import Trainer
from support import ROOT, TINY_RUN, contents

pytestmark = pytest.mark.usefixtures("bare_reports")

STATE, LATEST = "state.safetensors", "latest.safetensors"


@pytest.fixture
def run(tiny_run, tmp_path):
    """A copy of a finished run of 320 steps."""
    return shutil.copytree(tiny_run.folder, tmp_path / "run")


def assert_refused_untouched(run, cause):
    before = contents(run)
    for source in (run, "french_wari"):
        with pytest.raises(me.MancalaError, match=cause):
            train(source, changes={"out": run, "resume": True, "steps": 400})
    assert contents(run) == before


@pytest.mark.parametrize(
    "config",
    [
        lambda **given: load_config("french_wari", **given),
        lambda **given: {"game": "french_wari", **given},
        lambda **given: Config(game="french_wari", **given),
        lambda **given: Config(game="french_wari").updated(given),
        lambda **given: Config(game="french_wari").model_copy(update=given),
    ],
    ids=["name", "dict", "Config", "updated", "model_copy"],
)
def test_a_given_default_wins_and_the_rest_comes_from_the_run(run, config, monkeypatch):
    given = config(out=str(run), resume=True, minutes=3.0, precision="auto")
    (run / "config.toml").write_text(load_config(run, precision="float32", threads=2).to_toml())
    iterate = Trainer.iterate
    monkeypatch.setattr(Trainer, "iterate", lambda self, _: iterate(self, wants_to_stop=True))
    result = train(given).config
    assert (result.minutes, result.steps, result.precision) == (3, None, "auto")
    assert (result.threads, result.network.width, result.report.games) == (2, 8, 2)
    assert load_config(run).to_dict() == result.to_dict()


def test_a_given_default_that_cannot_change_is_refused(run):
    with pytest.raises(me.TrainingError, match="width was 8 and is now 128"):
        train("french_wari", changes={"out": run, "resume": True, "network.width": 128})
    with pytest.raises(me.TrainingError, match="game was french_wari and is now lam_waladach"):
        train("lam_waladach", changes={"out": run, "resume": True, "max_rounds": 2})


def test_an_init_that_comes_too_late_is_mentioned(run, capsys):
    assert train(run, changes={"resume": True, "init": "pretrained"}).config.init is None
    assert "not from pretrained" in capsys.readouterr().err


@pytest.mark.parametrize("name", [STATE, LATEST])
def test_no_part_of_a_stored_file_can_change_unnoticed(run, name):
    whole = (run / name).read_bytes()
    zeroed = whole[:-4096] + bytes(4096)
    other_seed = whole.replace(rb"\"seed\": 0", rb"\"seed\": 1")
    other_type = whole.replace(b'"F32"', b'"I32"', 1)
    for damaged in (zeroed, other_seed, other_type):
        (run / name).write_bytes(damaged)
        if name == STATE:
            assert_refused_untouched(run, f"checksum.*init=.*{LATEST}")
        else:
            with pytest.raises(me.FileError, match="checksum"):
                me.make_agent(run, "french_wari")


def test_a_file_without_a_checksum_opens(run):
    with safetensors.safe_open(run / STATE, "pt") as file:
        metadata = file.metadata()
    del metadata["checksum"]
    tensors = safetensors.torch.load((run / STATE).read_bytes())
    safetensors.torch.save_file(tensors, run / STATE, metadata)
    assert train(run, changes={"resume": True}).finished


@pytest.mark.parametrize(
    "lost",
    [
        [STATE],
        [STATE, LATEST],
        [STATE, LATEST, "config.toml"],
        [STATE, LATEST, "checkpoints/*"],
        [STATE, LATEST, "metrics.jsonl", "curve.png"],
    ],
    ids=" ".join,
)
def test_a_run_without_its_state_is_not_started_again(run, lost):
    for path in [path for pattern in lost for path in run.glob(pattern)]:
        path.unlink()
    assert_refused_untouched(run, "init='")


def test_a_state_older_than_the_checkpoints_is_refused(run):
    old = (run / STATE).read_bytes()
    train(run, changes={"resume": True, "steps": 336})
    (run / STATE).write_bytes(old)
    assert_refused_untouched(run, "older than its checkpoints")


@pytest.mark.parametrize("by_folder", [True, False])
def test_the_state_stands_in_for_lost_files(run, tiny_run, by_folder):
    for name in ("config.toml", "metrics.jsonl", LATEST):
        (run / name).unlink()
    with pytest.raises(me.TrainingError, match="Add resume=True"):
        train("french_wari", changes={"out": run})
    source, out = (run, {}) if by_folder else ("french_wari", {"out": run})
    assert train(source, changes={"resume": True, **out}).metrics == tiny_run.metrics
    for name in ("config.toml", "metrics.jsonl"):
        assert (run / name).read_text() == (tiny_run.folder / name).read_text()
    assert me.make_agent(run, "french_wari").checkpoint.cost["env_steps"] == 320


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize(
    ("key", "changes"),
    [
        ("learner.buffer_size", {"learner.buffer_size": 20_000_000, "learner.replay": True}),
        ("learner.batch_size", {"learner.batch_size": 1_000_000, "network.width": 512}),
        ("network.width", {"network.width": 2048, "network.blocks": 32}),
        ("self_play.games", {"self_play.games": 100_000}),
    ],
)
def test_a_run_too_large_for_memory_leaves_no_folder(tmp_path, monkeypatch, key, changes, resume):
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**9)
    with pytest.raises(me.MancalaError, match=rf"{key}, needs about [\d.]+ GB"):
        train(load_config(TINY_RUN, changes, out=tmp_path / "run", resume=resume))
    assert not list(tmp_path.iterdir())


def test_memory_that_runs_out_later_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(Trainer, "iterate", lambda *_: torch.empty(2**55))
    with pytest.raises(me.MancalaError, match="needs about"):
        train(load_config(TINY_RUN, out=tmp_path / "run"))
    assert not list(tmp_path.iterdir())


def test_paths_may_start_at_the_home_folder(run, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(run.parent))
    result = train("~/run/config.toml", changes={"init": "~/run", "out": "~/next", "steps": 16})
    assert result.folder == run.parent / "next"


def test_keys_and_names_ignore_case():
    loud = {"Game": "LAM-WALADACH", "DEVICE": "CPU", "Precision": "BFloat16"}
    config = load_config(loud | {"Network": {"Width": 5}}, {"Report.Times": 4, "Opening": "NEVER"})
    assert (config.game, config.device, config.precision) == ("lam_waladach", "cpu", "bfloat16")
    assert (config.network.width, config.report.times) == (5, 4)
    assert config.load_game().options["opening"] == "never"
    with pytest.raises(me.InvalidArgumentError, match="'seed' is given twice"):
        load_config("french_wari", seed=1, Seed=2)


def test_other_libraries_numbers_and_containers_are_taken_as_plain_ones():
    """OmegaConf's containers are, like these, a Mapping and a Sequence but no dict or list."""
    arguments = UserDict(sizes=UserList([np.int64(8), 4]), rate=np.float32(0.5), on=np.bool_(True))
    arguments |= {"grid": np.eye(2, dtype=int), "scale": torch.tensor(2), "name": np.str_("a")}
    given = {"network": UserDict(module="my.Net", arguments=arguments), "seed": np.uint8(3)}
    config = load_config("kalah", given, holes_per_row=np.int32(4), steps=np.int64(7))
    assert repr(config.network.arguments) == (
        "{'sizes': [8, 4], 'rate': 0.5, 'on': True, 'grid': [[1, 0], [0, 1]], 'scale': 2, "
        "'name': 'a'}"
    )
    assert "steps = 7\nseed = 3\n" in config.to_toml()
    assert "holes_per_row = 4\n" in config.to_toml()


def test_a_key_inside_the_arguments_keeps_its_dot(tmp_path):
    arguments = {"Rates": {"body.0": 0.5, "body": {"0": 1}}, "a.b": 2}
    config = load_config("kalah", network={"module": "my.Net", "arguments": arguments})
    (tmp_path / "mine.toml").write_text(config.to_toml())
    changed = load_config(tmp_path / "mine.toml", {"network.arguments.Rates.body.0": 3})
    assert config.network.arguments == arguments
    assert changed.network.arguments == {"Rates": {"body.0": 0.5, "body": {"0": 3}}, "a.b": 2}
    other = config.updated({"network.arguments": {"Rates": {"body.0": 1}}})
    assert differences(other.to_dict(), config) == [
        'network.arguments.Rates."body.0" was 0.5 and is now 1'
    ]


@pytest.mark.parametrize("times", [1, 4])
def test_a_run_reports_as_seldom_as_asked(tmp_path, times):
    config = load_config(TINY_RUN, {"report.times": times}, steps=64, out=tmp_path)
    assert len(train(config).metrics) == times


def test_the_manual_gives_every_limit():
    page = (ROOT / "docs/training.md").read_text(encoding="utf-8")
    page = page.replace("10^15", str(10**15)).replace("10^30", "1e+30")
    page = page.replace("2^63 - 1", str(2**63 - 1))
    fields = dict(Config.model_fields)
    for section, field in Config.model_fields.items():
        inner = getattr(field.annotation, "model_fields", {})
        fields |= {f"{section}.{name}": leaf for name, leaf in inner.items()}
    for key, field in fields.items():
        limits = [
            getattr(rule, name, None) for rule in field.metadata for name in ("gt", "ge", "le")
        ]
        if limits := [str(limit) for limit in limits if limit is not None]:
            values = re.search(rf"^\| `{key}` \|.*\|(.*)\|$", page, re.M)[1]
            assert re.findall(r"\d[\d.e+]*", values.replace(",", "")) == limits, key


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: train(None), "A config is"),
        (lambda: train(TINY_RUN, "print"), "callback must be"),
        (lambda: train(TINY_RUN, changes=["steps=1"]), "are a dict"),
        (lambda: load_config(b"french_wari"), "A config is"),
        (lambda: load_config("french_wari", 3), "are a dict"),
        (lambda: load_config("french_wari", out=3), "out: "),
        (lambda: load_config("french_wari").updated(None), "are a dict"),
        (lambda: load_config("a\0b.toml"), "null"),
    ],
)
def test_wrong_arguments_are_named(call, cause):
    with pytest.raises(me.MancalaError, match=cause):
        call()


def test_a_checkpoint_that_would_not_open_is_not_written(run, wari):
    before, agent = contents(run), me.make_agent(run, wari)
    altered = me.make_agent(run, wari).network
    altered.heads = torch.nn.Linear(8, 3)
    for network, cause in [(torch.nn.Linear(2, 2), "not a Linear"), (altered, "do not fit")]:
        agent.network = network
        with pytest.raises(me.FileError, match=cause):
            agent.save(run / LATEST)
    for changes, cause in [
        ({"game": me.load_game("lam_waladach")}, "do not fit"),
        ({"game": "french_wari"}, "must be a Game"),
        ({"design": dataclasses.replace(agent.checkpoint.design, settings={})}, "stall_chance"),
        ({"seed": "one"}, "seed"),
        ({"config": {"when": run}}, "JSON"),
    ]:
        with pytest.raises(me.FileError, match=cause):
            dataclasses.replace(agent.checkpoint, **changes).save(run / LATEST)
    assert contents(run) == before
