"""A network on another game than its own, ours or a user's."""

import sys

import pytest
import safetensors.torch
import torch

import mancala_env as me
from mancala_env.rules import registry
from mancala_training import load_config, train
from support import DATA, ROOT, TINY_RUN

pytestmark = pytest.mark.usefixtures("bare_reports")

# AlphaZero has one value, so its sizes do not depend on the counters.
ALPHAZERO, FEWER = (
    DATA / "releases/07f7249/alphazero_run",
    me.load_game("french_wari", counters_per_hole=3),
)


def assert_same_weights(first, second, atol=0):
    torch.testing.assert_close(
        *(a.network.state_dict() for a in (first, second)), atol=atol, rtol=0
    )


def test_a_network_plays_another_game_only_when_asked(tiny_run, wari, tmp_path):
    kalah = me.load_game("kalah")
    for name in (
        tiny_run,
        "pretrained",
        f"{tiny_run.folder}:transfer=false",
        me.make_agent(tiny_run, wari),
    ):
        with pytest.raises(me.MancalaError, match="transfer"):
            me.make_agent(name, kalah)
    with pytest.raises(me.InvalidArgumentError, match="transfer must be true or false"):
        me.make_agent(tiny_run, kalah, transfer="no")
    assert_same_weights(
        me.make_agent("pretrained:transfer=true", kalah), me.make_agent("pretrained", wari)
    )
    agent, start = (
        me.make_agent(ALPHAZERO, FEWER, transfer=True),
        FEWER.to_states([FEWER.initial()]),
    )
    assert agent.features(start).equal(torch.from_numpy(FEWER.observe(start, "preview")[0]))
    assert agent.act(FEWER.initial()) in range(6)
    agent.save(tmp_path / "fewer.safetensors")
    assert_same_weights(me.make_agent(tmp_path / "fewer.safetensors", FEWER), agent)


@pytest.mark.parametrize("board", [{"holes_per_row": 4}, {"counters_per_hole": 3}])
def test_other_sizes_are_refused(tiny_run, board):
    for name in (tiny_run, "pretrained"):
        with pytest.raises(me.FileError, match=r"sizes differ: .*, 6, 48\], not \[\d+, \d, 3\d\]"):
            me.make_agent(name, me.load_game("french_wari", **board), transfer=True)


def test_a_run_starts_from_another_board_only_when_asked(wari, tmp_path):
    changes = {"options": FEWER.options, "algorithm": "alphazero", "learner.learning_rate": 1e-9}
    config = load_config(TINY_RUN, changes, steps=16, out=tmp_path)
    with pytest.raises(me.FileError, match=r"plays french_wari, not french_wari \(.*transfer=True"):
        train(config, changes={"init": ALPHAZERO})
    with pytest.raises(me.TrainingError, match="Name one with `init`"):
        train(config, changes={"transfer": True})
    run = train(config, changes={"init": ALPHAZERO, "transfer": True})
    assert_same_weights(me.make_agent(run, FEWER), me.make_agent(ALPHAZERO, wari), atol=1e-6)
    assert train(run.folder, changes={"resume": True, "steps": 32}).finished


def test_a_checkpoint_of_a_users_game_needs_it_or_a_transfer(
    tiny_run, wari, lam, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(registry, "_USERS", {})
    with safetensors.safe_open(tiny_run.checkpoint, "pt") as file:
        metadata, path = file.metadata() | {"game": "oware"}, tmp_path / "oware.safetensors"
    del metadata["checksum"]
    safetensors.torch.save_file(safetensors.torch.load_file(tiny_run.checkpoint), path, metadata)
    stale = me.load_game("py:oware.Oware")
    me.register_game(type("Edited", (sys.modules["oware"].Oware,), {"title": "Edited"}))
    for game in (stale, me.load_game("oware")):
        assert me.make_agent(path, game).checkpoint.game == game
    registry._USERS.clear()
    with pytest.raises(me.FileError, match=r"plays 'oware', not french_wari.* py:MODULE.*transfer"):
        me.make_agent(path, wari)
    with pytest.raises(me.FileError, match=r"plays oware, not lam_waladach.*sizes differ"):
        me.make_agent(path, lam, transfer=True)
    assert_same_weights(me.make_agent(path, wari, transfer=True), me.make_agent(tiny_run, wari))
    assert "oware" not in registry.game_names()
