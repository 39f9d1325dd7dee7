"""The three kinds of observation, wherever one is made or read."""

import gymnasium
import numpy as np
import pytest

import mancala_env as me
from support import ROOT, legal_samples, random_game

GAMES = [
    me.load_game("french_wari"),
    me.load_game("lam_waladach", max_rounds=2),
    me.load_game("kalah", holes_per_row=3, counters_per_hole=6),
]


def expected_move(game, position, action):
    def taken(trace):
        return trace.captured + trace.swept[trace.before.player]

    trace = game.trace(position, action)
    numbers = [taken(trace) / 4, taken(trace) > 0, bool(trace.round_counts), 0, 0, 0, 0, 0]
    if not trace.round_counts:
        after, again = trace.after, trace.after.player == position.player
        own = sum(after.holes[hole] for hole in after.holes_of(position.player))
        numbers[3:6] = again, own / 8, (sum(after.holes) - own) / 8
        numbers[6 + again] = max(taken(game.trace(after, a)) for a in game.legal_actions(after)) / 4
    return numbers


@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_each_slice_holds_what_the_manual_says(game):
    positions = random_game(game, 3)[0]
    positions = positions[:-1][:: len(positions) // 20 + 1] + positions[-2:]
    states, slices = game.to_states(positions), game.observation_slices("preview")
    counts, one_hot, preview = (
        game.observe(states, k)[0] for k in ("counts", "one_hot", "preview")
    )
    np.testing.assert_array_equal(preview[:, : one_hot.shape[1]], one_hot)
    np.testing.assert_array_equal(one_hot[:, : counts.shape[1]], counts)
    page = (ROOT / "docs/observations.md").read_text(encoding="utf-8")
    assert [name for name in slices if f"`{name}`" not in page] == []

    for position, seen in zip(positions, preview, strict=True):
        part, mover = {name: seen[where] for name, where in slices.items()}, position.player
        holes = np.roll(position.holes, -position.holes_of(mover)[0])
        np.testing.assert_allclose(part["hole_levels"].reshape(-1, 12) @ range(1, 13), holes, 1e-6)
        assert part["on_board_level"] @ range(1, 33) == min(holes.sum(), 32)
        assert part["owned_level"].argmax() == len(position.holes_of(mover))
        lead = position.captured[mover] - position.captured[1 - mover]
        assert part["lead_level"].argmax() - 16 == np.clip(lead, -16, 16)
        moves = np.zeros((game.num_actions, 8))
        for action in game.legal_actions(position):
            moves[action] = expected_move(game, position, action)
        np.testing.assert_array_equal(part["moves"], moves.flatten())
        assert part["best_capture"] == moves[:, 0].max()


def test_the_bounds_hold_and_are_reached(wari):
    space = me.make(wari, observation="preview").observation_space("player_0")["observation"]
    heaps = [me.Position(np.eye(12, dtype=int)[hole] * 48, (0, 0), 0) for hole in range(6)]
    seen = wari.observe(wari.to_states([*heaps, *random_game(wari, 0)[0]]), "preview")[0]
    assert all(row in space for row in seen)
    slices = wari.observation_slices("preview")
    for name in ("hole_levels", "on_board", "on_own_side"):
        assert seen[:, slices[name]].max() == space.high[slices[name]].max() > 1


def test_sizes_do_not_depend_on_the_counters_or_the_options():
    for name, options in (
        ("french_wari", {"counters_per_hole": 1}),
        ("lam_waladach", {"max_rounds": 1}),
    ):
        slices = me.load_game(name, **options).observation_slices("preview")
        assert slices == me.load_game(name).observation_slices("preview")


@pytest.mark.parametrize("kind", ["one_hot", "Preview"])
def test_every_environment_shows_the_same(wari, kind):
    rng, settings = np.random.default_rng(0), {"observation": kind, "opening_moves": 3}
    batch = me.make_batch(wari, 9000, seed=0, threads=2, **settings)
    step = batch.step(legal_samples(batch.reset().action_mask, rng))
    np.testing.assert_array_equal(step.observation, wari.observe(batch.states, kind)[0])

    envs = gymnasium.make_vec("mancala/FrenchWari-v0", 4, **settings)
    seen, _ = envs.reset(seed=0)
    assert seen in envs.observation_space
    np.testing.assert_array_equal(seen, wari.observe(envs.states, kind)[0])
    single = gymnasium.make("mancala/FrenchWari-v0", **settings)
    np.testing.assert_array_equal(single.reset(seed=0)[0], seen[0])

    env = me.make(wari, observation=kind)
    env.reset(options={"position": single.position})
    np.testing.assert_array_equal(env.last()[0]["observation"], seen[0])


def test_who_is_not_to_move_previews_nothing(wari):
    env = me.make(wari, observation="preview")
    env.reset()
    moves = wari.observation_slices("preview")["moves"]
    assert [env.observe(a)["observation"][moves].any() for a in env.agents] == [True, False]


def test_agents_get_the_kind_that_they_name(wari, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sizes.py").write_text("def act(seen, mask):\n    return len(seen) % 6\n")
    assert me.make_agent("py:sizes.act:observation=one_hot", wari).act(wari.initial()) == 239 % 6
    agent = me.as_agent(lambda seen, mask: len(seen) % 7, wari, observation="preview")
    assert agent.act(wari.initial()) == 288 % 7
    with pytest.raises(me.InvalidArgumentError, match="Did you mean 'one_hot'"):
        me.make(wari, observation="onehot")
