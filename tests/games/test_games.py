"""What must hold in every registered game, on its usual board and on others."""

import pickle

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import mancala_env as me
from mancala_env.drawing.scene import Scene
from mancala_env.drawing.text import draw_board, narrate
from mancala_env.games import GAMES
from mancala_env.render import picture
from mancala_env.rules.game import pack_position
from mancala_env.rules.options import options_of
from mancala_env.solver.solve import Solver
from support import DATA, legal_samples, random_game, read_lines

BOARDS = [
    {"holes_per_row": 3, "counters_per_hole": 2},
    {"holes_per_row": 7, "counters_per_hole": 6},
]
USUAL = [me.load_game(name) for name in GAMES]
OTHERS = [
    me.load_game(name, **board)
    for name, kind in GAMES.items()
    if "holes_per_row" in options_of(kind)
    for board in BOARDS
]

every_game = pytest.mark.parametrize("game", USUAL + OTHERS, ids=repr)


def gymnasium_id(game):
    return f"mancala/{game.name.title().replace('_', '')}-v0"


def small_solver(game):
    return Solver(game, memory_mb=4, table_counters=3)


@pytest.mark.slow
@every_game
def test_it_passes_the_check_of_all_games(game):
    me.check_game(game)


@every_game
def test_positions_convert_and_every_hole_with_counters_is_legal(game):
    for seed in range(5):
        positions, _ = random_game(game, seed)
        states = game.to_states(positions)
        assert game.to_positions(states) == positions
        assert game.is_over_batch(states).tolist() == [False] * (len(states) - 1) + [True]
        for position, mask in zip(positions, game.observe(states)[1], strict=True):
            own = position.holes_of(position.player)
            filled = [action for action, hole in enumerate(own) if position.holes[hole]]
            assert np.flatnonzero(mask).tolist() == game.legal_actions(position) == filled
            assert me.Position.from_text(position.to_text()) == position


@every_game
def test_a_trace_accounts_for_what_is_swept_up(game):
    for trace in map(game.trace, *random_game(game, 0)):
        assert sum(trace.swept) == (sum(trace.laps[-1].holes) if trace.round_counts else 0)
        assert narrate(trace)


@pytest.mark.parametrize("game", USUAL, ids=repr)
@pytest.mark.filterwarnings("ignore:An illegal action")
def test_a_transition_pays_as_a_batch_does_and_never_restarts(game):
    game, rng = game.single_round(), np.random.default_rng(0)
    batch, seen = me.make_batch(game, 200, seed=0, start="dealt"), set()
    step = batch.reset()
    for _ in range(60):
        actions, before, movers = legal_samples(step.action_mask, rng), batch.states, step.player
        actions[:5] = rng.integers(game.num_actions, size=5)
        step = batch.step(actions)
        after, rewards, discount = game.transition(before, actions)
        paid = step.rewards[np.arange(200), movers]
        for ours, theirs in (after, step.final_states), (rewards, paid), (discount, step.discount):
            np.testing.assert_array_equal(ours, theirs, strict=True)
        seen |= set(zip(rewards, discount, step.illegal, strict=True))
        ended = after[game.is_over_batch(after)]
        again, rewards, discount = game.transition(ended, actions[: len(ended)])
        assert (again == ended).all()
        assert not np.any([rewards, discount])
    assert {(-1, 0, True), (1, 0, False), (-1, 0, False), (0, -1, False)} <= seen
    assert ((0, 1, False) in seen) == (game.name in ("lam_waladach", "kalah"))


@every_game
def test_mirrored_seats_look_alike(game):
    game, row = game.single_round(), game.holes_per_row
    positions = random_game(game, 1)[0][:-1]
    mirrored = [
        me.Position(p.holes[row:] + p.holes[:row], p.captured[::-1], 1 - p.player, p.quiet)
        for p in positions
    ]
    (seen, masks), (other_seen, other_masks) = map(
        game.observe, map(game.to_states, (positions, mirrored))
    )
    # Who starts the next round of a match is no part of the mirror.
    np.testing.assert_array_equal(seen[:, : 2 * row + 4], other_seen[:, : 2 * row + 4])
    np.testing.assert_array_equal(masks, other_masks)
    for position, sight in zip(positions, seen, strict=True):
        mover = position.player
        counts = (*np.roll(position.holes, -row * mover), *np.roll(position.captured, mover))
        expected = [*np.divide(counts, game.counters), position.quiet / 200, 1]
        np.testing.assert_allclose(sight[: 2 * row + 4], expected, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")
@pytest.mark.filterwarnings("ignore:An illegal action")  # Gymnasium's checker ignores masks.
@every_game
def test_the_checks_of_pettingzoo_and_gymnasium(game):
    def make(**settings):
        return pettingzoo.make("aec", f"mancala/{game.name}-v0", **game.options, **settings)

    api_test(make(reward="dense"), num_cycles=300)
    seed_test(make, num_cycles=100)
    check_env(gymnasium.make(gymnasium_id(game), **game.options), skip_render_check=True)


@pytest.mark.parametrize("file", sorted(DATA.glob("boards/*.jsonl")), ids=lambda file: file.stem)
def test_reference_moves_and_values_on_every_board(file):
    solvers = {}
    for line in read_lines(file):
        game = me.load_game(line["game"], **line["options"])
        if "action" in line:
            before, after = me.Position(**line["before"]), me.Position(**line["after"])
            assert game.play(before, line["action"]) == after, line
            assert game.trace(before, line["action"]).after == after, line
        else:
            solver = solvers.get(game) or solvers.setdefault(game, small_solver(game))
            margins = solver.margins(pack_position(game, me.Position(**line["position"])))[0]
            assert {str(a): m for a, m in enumerate(margins) if m > -np.inf} == line["margins"], (
                line
            )
    assert len(solvers) >= (5 if file.stem == "bohnenspiel" else 30)


@every_game
def test_records_text_and_pictures(game, tmp_path):
    positions, actions = random_game(game, 2)
    me.GameRecord(game, positions[0], tuple(actions)).save(tmp_path / "game.json")
    assert me.load_record(tmp_path / "game.json").positions() == positions
    assert draw_board(game, positions[0]).count("[") == game.holes_per_row + 1
    first, second = (picture.pixels(picture.paint(Scene.of(game, p))) for p in positions[:2])
    assert (first != second).any()


@every_game
def test_a_game_survives_pickling_and_refuses_other_boards(game):
    assert pickle.loads(pickle.dumps(game)) == game == me.load_game(game.name, **game.options)
    for other in {(p.holes_per_row, p.counters): p for p in USUAL + OTHERS}.values():
        if (other.holes_per_row, other.counters) != (game.holes_per_row, game.counters):
            with pytest.raises(
                me.InvalidPositionError, match=f"has {2 * game.holes_per_row} holes"
            ):
                game.play(other.initial(), 0)


@every_game
def test_environments_and_agents_survive_the_pickling_of_a_process_pool(game):
    def twins(original):
        return original, pickle.loads(pickle.dumps(original))

    batch, one_seat = me.make_batch(game, 3), gymnasium.make(gymnasium_id(game), **game.options)
    vector = gymnasium.make_vec(gymnasium_id(game), 3, **game.options)
    masks = batch.reset(seed=0).action_mask
    one_seat.reset(seed=0)
    vector.reset(seed=0)
    steps = (twin.step(masks.argmax(axis=1)) for twin in twins(batch))
    assert np.array_equal(*(step.observation for step in steps))
    for env, actions in [
        (one_seat, one_seat.unwrapped.action_masks().argmax()),
        (vector, vector.action_masks().argmax(axis=1)),
    ]:
        assert np.array_equal(*(twin.step(actions)[0] for twin in twins(env)))
    first, second = twins(me.make_agent("random", game, seed=0))
    assert first.act(game.initial()) == second.act(game.initial())
