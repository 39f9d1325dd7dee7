"""The grade, its books, matches from them, and policies that give probabilities."""

import functools
import json

import numpy as np
import pytest
import torch

import mancala_env as me
from mancala_env.answers.book import find_book
from mancala_env.answers.make_book import OPENINGS
from mancala_env.evaluation.intervals import cost_interval, difference_interval, score_interval
from mancala_env.rules import packing
from mancala_env.solver.solve import shared_solver
from mancala_env.support.cache import digest
from support import SMALL, boards, sampling

# Published grades rest on these. If one changes, so must the book's version, with new books.
PINNED = {
    ("french_wari", 1): ("60e85df84278ad22", "fe03c0a7ab2f1cc1", "82c1a6d5ae2a6832"),
    ("lam_waladach", 1): ("844f87336caf0074", "635651c5b9ec7c27", "b8408cd82a4c6c25"),
    ("kalah", 1): ("c28c298d4e7e9c39", "158e90afe02262aa", "5ecba9ad77d0a172"),
}


def lowest(game, **options):
    return me.as_agent(lambda seen, masks: masks.argmax(1), game, batched=True, **options)


def uniform(observations, masks):
    return masks / masks.sum(axis=-1, keepdims=True)


def book_states(game):
    return np.concatenate([OPENINGS.load(game, split).states for split in ("validation", "test")])


def whole_game(book, opening, agent):
    """The agent's final margin and all moves, with an opponent that solves every move in full."""
    game, position, seat, moves = book.game, book.positions[opening], book.seats[opening], []
    while max(position.captured) <= game.counters // 2 and not game.is_over(position):
        if position.player == seat:
            moves.append(agent.act(position))
        else:
            margins = me.solve(game, position)
            packed = packing.pack(game.rules, game.to_states([position]))
            (ranks,) = shared_solver(game).progress(packed)
            moves.append(max(margins, key=lambda action: (margins[action], ranks[action], -action)))
        position = game.play(position, moves[-1])
    return 2 * position.captured[seat] - game.counters, moves


@pytest.mark.parametrize("name", ["french_wari", "lam_waladach", "kalah"])
def test_the_shipped_books_are_contested_and_share_no_board(name):
    game = me.load_game(name)
    assert len(set(boards(game, book_states(game)))) == 2000
    for split in ("validation", "test"):
        book = me.load_openings(game, split, book="openings")
        best, positions = book.margins.max(axis=1), book.positions
        assert len(book) == 1000
        assert book.game == game.single_round()
        assert abs(best).max() == (8 if name == "lam_waladach" else 2)
        assert max(max(position.captured) for position in positions) < 24
        assert ((book.seats == [p.player for p in positions]) == (best >= 0)).all()
        assert book.baselines["random"] < 10 < book.baselines["alphabeta:depth=6"]
        assert book.baselines["perfect"] == 100


@pytest.mark.parametrize("name", ["french_wari", "lam_waladach", "kalah"])
def test_the_books_and_the_opponent_are_those_of_their_version(name):
    game = me.load_game(name)
    validation, test = (
        me.load_openings(game, split, book="openings") for split in ("validation", "test")
    )
    part = test.first(40)
    np.testing.assert_array_equal(me.solve_batch(game, part.states[:10]), part.margins[:10])
    held, attempts = part.play(me.make_agent("perfect", part.game), seed=0)
    assert held.all()
    play = digest(str(moves.tolist()).encode() for moves in attempts.moves)
    assert (validation.digest, test.digest, play) == PINNED[game.name, test.version]


def test_the_generator_and_the_baselines_reproduce_what_is_shipped(lam):
    book = me.load_openings(lam, book="openings")
    made = packing.unpack(lam.rules, OPENINGS.find(lam, False, 20)[1][0])
    assert len(made) == 20
    assert set(map(tuple, made)) < set(map(tuple, book_states(lam)))
    for name in ("random", "greedy"):
        assert me.grade(name, "lam_waladach", book="openings").grade == book.baselines[name]


@pytest.mark.slow
@pytest.mark.parametrize("game", [SMALL, me.load_game("lam_waladach")], ids=["small", "lam"])
def test_a_grade_is_what_whole_games_against_the_full_solver_give(game):
    book = me.load_openings(game).first(60)

    class Slipping(me.Agent):
        def choose(self, states, rng):
            margins = me.solve_batch(book.game, states)
            slips = states[:, :3].sum(axis=1, keepdims=True) % 3 == 0
            return np.where(slips, np.isfinite(margins), margins).argmax(axis=1)

    agent = Slipping(game)
    result, attempts = me.grade(agent, limit=60), book.play(me.make_agent(agent, book.game), 0)[1]
    assert 20 < result.grade == 100 * result.held.sum() / 60 < 90
    for opening in range(60):
        margin, moves = whole_game(book, opening, agent)
        assert result.held[opening] == (margin >= min(book.owed[opening], 1))
        assert attempts.moves[opening].tolist() == moves[: len(attempts.moves[opening])]
    assert [loss.opening for loss in result.losses] == np.flatnonzero(~result.held).tolist()
    for loss in result.losses:
        margins, due = me.solve(book.game, loss.position), min(book.owed[loss.opening], 1)
        assert loss.position.player == book.seats[loss.opening]
        assert margins[loss.action] < due <= max(margins.values())


def test_lost_openings_are_saved_as_records_and_in_the_json(tmp_path):
    result = me.grade("greedy", SMALL, records=tmp_path)
    stored = json.loads(json.dumps(result.to_dict()))
    assert stored["held"] == result.held.tolist()
    assert len(list(tmp_path.iterdir())) == len(stored["losses"]) == (~result.held).sum() > 50
    for loss, written in zip(result.losses, stored["losses"], strict=True):
        record = me.load_record(tmp_path / f"game-{loss.opening:06}.json")
        assert record == loss.record == me.GameRecord.from_dict(written["record"])
        assert (record.positions()[-2], record.moves[-1]) == (loss.position, loss.action)
        assert record.players[loss.position.player] == "greedy"


@pytest.mark.parametrize("action", [-1, 99])
def test_an_illegal_move_loses_the_opening(action):
    result = me.grade(me.as_agent(lambda seen, mask: action, SMALL), SMALL)
    assert (result.grade, result.illegal) == (0, len(result.book))
    assert result.interval[0] == 0 < result.interval[1] < 5
    assert all(loss.record.forfeit and loss.action == action for loss in result.losses)


def test_the_seed_draws_the_agents_choices_and_a_part_plays_as_the_whole():
    first, again, other = (me.grade("mcts:simulations=3", SMALL, seed=s) for s in (1, 1, 2))
    assert first.to_dict() == again.to_dict()
    assert (first.held != other.held).any()
    assert (me.grade("mcts:simulations=3", SMALL, seed=1, limit=50).held == first.held[:50]).all()


def test_a_comparison_pairs_the_openings_of_one_book():
    weak, strong = (me.grade(name, SMALL) for name in ("greedy", "alphabeta"))
    found, back = strong.compare(weak), weak.compare(strong)
    assert found.difference == strong.grade - weak.grade == -back.difference
    assert 0 < found.interval[0] < found.difference < found.interval[1]
    assert back.interval == pytest.approx((-found.interval[1], -found.interval[0]))
    same = weak.compare(weak)
    assert (same.tie, found.tie) == (True, False)
    assert same.interval[1] < (weak.interval[1] - weak.grade) / 3
    with pytest.raises(me.InvalidArgumentError, match=r"validation positions .* test positions"):
        weak.compare(me.grade("greedy", SMALL, "test"))


def test_another_boards_books_are_made_once_and_a_tiny_board_is_refused(monkeypatch):
    states, tiny = (
        book_states(SMALL),
        me.load_game("french_wari", holes_per_row=3, counters_per_hole=1),
    )
    assert len(set(boards(SMALL, states))) == len(states) > 200
    assert not find_book(tiny)
    monkeypatch.setattr(
        "mancala_env.answers.sets.Kind.make", lambda *_, **__: pytest.fail("Again.")
    )
    assert me.grade("perfect", SMALL).grade == 100
    with pytest.raises(me.InvalidArgumentError, match=r"has 0 contested positions.* needs 30"):
        me.grade("random", tiny)


@pytest.mark.parametrize("size", [100, 1000])
def test_about_95_percent_of_grades_differences_and_costs_are_covered(size):
    rng, runs = np.random.default_rng(0), 2000
    # Both hold an opening, the first alone, the second alone, or neither.
    kinds = rng.choice(4, (runs, size), p=(0.25, 0.1, 0.05, 0.6))
    first, second = (kinds < 2).astype(float), (kinds % 2 == 0).astype(float)
    costs = rng.choice([0.0, 1, 3, 8], (runs, size), p=(0.8, 0.1, 0.07, 0.03))
    for truth, intervals in (
        (0.35, map(score_interval, first)),
        (0.05, map(difference_interval, first, second)),
        (0.55, (cost_interval(sample, 4) for sample in costs)),
    ):
        assert 0.93 < np.mean([low <= truth <= high for low, high in intervals]) < 0.985


def test_a_few_moves_without_a_mistake_leave_room_for_a_blunder():
    low, high = cost_interval(np.zeros(30), blunder=8)
    assert low == 0
    assert 0.8 < high < 1.1  # Up to one move in nine may be one.


def test_matches_are_one_round_from_both_seats_of_the_book(tmp_path):
    result = me.evaluate("greedy", "lam_waladach", "random", 20, grade=False, records=tmp_path)
    records = [me.load_record(path) for path in sorted(tmp_path.iterdir())]
    starts = {record.start for record in records}
    assert len(starts) == 10
    assert starts < set(me.load_openings("lam_waladach", "validation").positions)
    assert {record.game.options["max_rounds"] for record in records} == {1}
    table = me.tournament(["greedy"], "lam_waladach", 20)
    scores = {standing.agent: standing.scores for standing in table.standings}
    assert scores["greedy"]["random"] == result.matches[0].score
    for stored in (result.to_dict(), table.to_dict()):
        assert (stored["starts"], stored["split"], stored["scope"]) == (
            "contested",
            "validation",
            "round",
        )
    with pytest.raises(me.InvalidArgumentError, match="at most 2000, not 2002"):
        me.evaluate("greedy", "lam_waladach", games=2002)


def test_exact_measures_of_probabilities_are_expectations(wari):
    suite = me.load_suite(wari)
    legal, best = np.isfinite(suite.margins), suite.margins.max(axis=1, keepdims=True)
    kept = (legal & (np.sign(suite.margins) == np.sign(best))).sum(1) / legal.sum(1)
    lost = np.where(legal, best - suite.margins, 0).sum(1) / legal.sum(1) / 2
    always_random = sampling(lambda o, m: np.eye(6)[m.argmax(1)], wari, epsilon=1)
    for seed, agent in enumerate([sampling(uniform, wari, batched=False), always_random]):
        exact = me.evaluate(agent, wari, [], seed=seed, exact=True, grade=False).exact
        assert [one.keeps_outcome for one in exact.per_position] == pytest.approx(kept)
        assert exact.overall.keeps_outcome == pytest.approx(kept.mean())
        assert exact.overall.counters_lost == pytest.approx(lost.mean())
        assert all(np.sign(m.played_margin) < np.sign(m.best_margin) for m in exact.worst)


def test_games_draw_from_the_probabilities_with_the_seed(wari):
    weights = torch.tensor([0, 0.5, 0, 0.125, 0.375, 0], requires_grad=True).bfloat16()
    agent = sampling(lambda seen, masks: weights.expand(len(masks), 6), wari, seed=0)
    counts = np.bincount(agent.act_batch(wari.to_states([wari.initial()]).repeat(8000, 0)), None, 6)
    assert counts / 8000 == pytest.approx(weights.tolist(), rel=0.1)
    play = functools.partial(me.evaluate, game=wari, against="greedy", games=40, grade=False)
    first, again, other = (play(sampling(uniform, wari), seed=s).matches for s in (1, 1, 2))
    assert first == again == play(sampling(uniform, wari, batched=False), seed=1).matches != other
    certain = sampling(lambda seen, masks: np.eye(6)[masks.argmax(1)], wari)
    assert play(certain).matches == play(lowest(wari)).matches


@pytest.mark.parametrize("batched", [False, True])
def test_probabilities_taken_for_actions_name_the_option(wari, batched):
    with pytest.raises(me.InvalidArgumentError, match='needs returns="probabilities"'):
        me.as_agent(uniform, wari, batched=batched).act(wari.initial())


def test_a_named_function_can_give_probabilities(wari):
    agent = me.make_agent(f"py:{__name__}.uniform:returns=probabilities,seed=0", wari)
    assert {agent.act(wari.initial()) for _ in range(60)} == set(range(6))


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([0.5, 0.5, 0, 0, 0, 0], "weight on an illegal move"),
        ([0, np.nan, 1, 0, 0, 0], "NaN"),
        ([0, 0.5, 0.4, 0, 0, 0], "do not sum to one"),
        ([0, 0, 0, 0, 0, 0], "do not sum to one"),
        ([0, 1.5, -0.5, 0, 0, 0], "negative"),
        ([0, 1], "of shape"),
        (2, "of shape"),
        ("a", "rows of probabilities"),
    ],
)
def test_bad_probabilities_are_named(wari, answer, cause, batched):
    agent = sampling(lambda o, m: [answer] if batched else answer, wari, batched=batched)
    with pytest.raises(me.InvalidArgumentError, match=cause):
        agent.act(me.Position([0, 8, *[4] * 10], (0, 0), 0))


def test_an_evaluation_leads_with_the_grade_and_says_what_was_played(short_books):
    result = me.evaluate("mcts:epsilon=0.5", "lam_waladach")
    assert result.agent == "mcts:epsilon=0.5,simulations=200"
    assert result.grade.grade == me.grade("mcts:epsilon=0.5", "lam_waladach").grade
    assert [(m.opponent, m.total.games) for m in result.matches] == [
        (name, 60) for name in ("random", "greedy", "alphabeta")
    ]
    assert str(result).startswith(str(result.grade))
    assert "(one round): 60 games a pairing from contested starts" in str(result)
    whole = me.evaluate("greedy", "lam_waladach", "random", 2, openings="random")
    assert "whole matches, of up to 100 rounds): 2 games a pairing from random starts" in str(whole)


def test_a_board_without_a_book_gets_random_starts_and_no_grade():
    tiny = me.load_game("french_wari", holes_per_row=3, counters_per_hole=1)
    result = me.evaluate("greedy", tiny, games=2)
    assert (result.grade, result.to_dict()["starts"]) == (None, "random")
    assert "has no book of contested starts" in str(result)


def test_print_shows_what_the_command_does(mancala, short_books, tmp_path):
    (tmp_path / "cheat.py").write_text("def act(observation, mask):\n    return 99\n")
    results = {
        "grade greedy": me.grade("greedy", "lam_waladach"),
        "evaluate greedy --against py:cheat.act": me.evaluate(
            "greedy", "lam_waladach", "py:cheat.act"
        ),
        "tournament greedy": me.tournament(["greedy"], "lam_waladach"),
    }
    for line, result in results.items():
        assert mancala(f"{line} --game lam_waladach")[1] == f"{result}\n"
        assert "95% interval" in str(result)
    line = "evaluate greedy --against py:cheat.act --game lam_waladach"
    assert "py:cheat.act forfeited" in mancala(line)[1]
    assert mancala(f"{line} --report page.html")[1] == mancala(line)[1]
