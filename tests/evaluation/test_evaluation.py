"""Matches, intervals, ratings, exact measures and reports."""

import html.parser
import json

import numpy as np
import pytest

import mancala_env as me
from mancala_env.answers.sets import SPLITS
from mancala_env.answers.suite import find_critical
from mancala_env.engine import batched
from mancala_env.evaluation.arena import draw_openings
from mancala_env.evaluation.intervals import score_interval
from mancala_env.evaluation.ratings import elo_ratings
from mancala_env.rules import packing


@pytest.mark.parametrize("name", ["random", "greedy", "mcts:simulations=5"])
def test_an_agent_against_itself_scores_a_half(game, name):
    (match,) = me.evaluate(name, game.single_round(), name, games=100).matches
    assert match.score == 0.5
    assert match.interval[0] < 0.5 < match.interval[1]


def test_the_same_seed_gives_the_same_result(game):
    first, again, other = (
        me.evaluate("greedy", game, games=40, seed=s, openings="random", grade=False).to_dict()
        for s in (1, 1, 2)
    )
    assert json.dumps(first) == json.dumps(again)
    assert first["matches"] != other["matches"]
    assert (first["game"], first["options"], first["starts"]) == (game.name, game.options, "random")


def test_totals_agree_with_the_recorded_games(lam, tmp_path):
    (match,) = me.evaluate("greedy", lam, "random", games=30, records=tmp_path).matches
    records = [me.load_record(path) for path in sorted(tmp_path.iterdir())]
    for index, (result, record) in enumerate(zip(match.per_game, records, strict=True)):
        final = record.positions()[-1].captured
        assert record.players[result.seat] == "greedy"
        assert record.start == records[index ^ 1].start
        assert result.counters == (final[result.seat], final[1 - result.seat])
        assert result.score == (1 + np.sign(final[result.seat] - 24)) / 2
    assert match.total.wins == sum(result.score == 1 for result in match.per_game)
    assert match.by_seat[1].score == np.mean([r.score for r in match.per_game if r.seat == 1])
    with pytest.raises(me.FileError, match="already holds"):
        me.evaluate("greedy", lam, records=tmp_path)


def test_openings_are_distinct_and_unfinished_even_when_many(game):
    openings = draw_openings(game.single_round(), 6000, np.random.default_rng(0))
    assert len(np.unique(openings, axis=0)) == 6000
    assert not batched.finished(openings).any()


@pytest.mark.parametrize("action", [0, 99, -1])
def test_illegal_moves_forfeit_and_are_counted(wari, action):
    result = me.evaluate(me.as_agent(lambda o, m: action, wari), wari, "random", 40, exact=True)
    (match,) = result.matches
    assert match.forfeits > 30
    assert all(game.score == 0 for game in match.per_game if game.forfeit)
    assert result.exact.illegal > 0


@pytest.mark.parametrize("games", [0, 3, 2.0, 10**9])
def test_games_must_be_an_even_count(wari, games):
    with pytest.raises(me.InvalidArgumentError, match="games must be"):
        me.evaluate("random", wari, games=games)


@pytest.mark.parametrize("pairs", [50, 500])
@pytest.mark.parametrize(
    "chances",
    [
        (0.2, 0.2, 0.2, 0.2, 0.2),
        (0.02, 0.03, 0.5, 0.1, 0.35),
        (0, 0, 0.2, 0, 0.8),
        (0.5, 0, 0, 0, 0.5),
    ],
)
def test_about_95_percent_of_intervals_cover_the_truth(pairs, chances):
    outcomes, rng = np.linspace(0, 1, 5), np.random.default_rng(0)
    bounds = np.array([score_interval(rng.choice(outcomes, pairs, p=chances)) for _ in range(1500)])
    truth = outcomes @ chances
    assert 0.93 < np.mean((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])) < 0.98


def test_an_interval_keeps_its_width_after_a_clean_sweep():
    low, high = score_interval(np.ones(50))
    assert 0.9 < low < 0.95
    assert high == 1


def test_about_95_percent_of_rating_intervals_cover_the_truth():
    truth, rng, covered = np.array([0, 120, 300, -80]), np.random.default_rng(0), []
    expected = 1 / (1 + 10 ** ((truth[None] - truth[:, None]) / 400))
    for _ in range(400):
        upper = np.triu(rng.binomial(2, expected, (60, 4, 4)), 1)
        scores = upper + np.tril(2 - upper.transpose(0, 2, 1), -1)
        elo, half_width = elo_ratings(scores, anchor=0)
        covered += list(np.abs(elo - truth)[1:] <= half_width[1:])
    assert 0.92 < np.mean(covered) < 0.975


def test_an_unbeaten_agent_has_a_finite_rating():
    elo, half_width = elo_ratings(np.tile([[0.0, 0], [2, 0]], (500, 1, 1)), anchor=0)
    assert elo[0] == 0
    assert 1000 < elo[1] < 2000
    assert 100 < half_width[1] < 1000


def test_a_tournament_ranks_the_ladder_and_anchors_random(wari):
    standings = me.tournament(["greedy", "alphabeta:depth=4"], wari, games=200).standings
    assert [s.agent for s in standings] == ["alphabeta:depth=4", "greedy", "random"]
    assert standings[-1].elo == 0
    assert standings[0].scores["greedy"] + standings[1].scores[
        "alphabeta:depth=4"
    ] == pytest.approx(1)


def test_a_lead_has_the_interval_of_a_difference(wari):
    twin, other, greedy, last = me.tournament(["alphabeta", "alphabeta", "greedy"], wari).standings
    assert (other.lead, greedy.lead) == pytest.approx((other.elo - greedy.elo, greedy.elo))
    assert greedy.lead_interval == pytest.approx(greedy.interval)
    # Twins play alike, so their difference is far surer than either's distance from random.
    assert twin.lead_interval[0] < 0 < twin.lead_interval[1] < (twin.interval[1] - twin.elo) / 5
    assert other.lead_interval[0] > 0
    assert last.lead is last.lead_interval is None


@pytest.mark.slow
def test_the_suite_is_critical_even_and_split_cleanly(game):
    validation, test = (me.load_suite(game, split) for split in ("validation", "test"))
    boards = [
        {row[:12].tobytes() for row in s.game.observe(s.states)[0]} for s in (validation, test)
    ]
    assert not boards[0] & boards[1]
    for suite in (validation, test):
        worst = np.where(np.isfinite(suite.margins), suite.margins, np.inf).min(axis=1)
        assert (np.sign(worst) != np.sign(suite.margins.max(axis=1))).all()
        _, sizes = np.unique(suite.states[:, :12].sum(axis=1), return_counts=True)
        assert sizes.max() < 1.25 * sizes.mean()
        assert len(set(suite.states[:, 16])) == (11 if game.name == "lam_waladach" else 1)
        np.testing.assert_array_equal(
            me.solve_batch(suite.game, suite.states[::40]), suite.margins[::40]
        )


def test_the_generator_reproduces_the_shipped_suite(wari):
    for split, (packed, margins) in zip(
        SPLITS, find_critical(wari, False, range(3, 6)), strict=True
    ):
        shipped = me.load_suite(wari, split)
        assert len(packed) > 100
        np.testing.assert_array_equal(
            packing.unpack(wari.rules, packed), shipped.states[: len(packed)]
        )
        np.testing.assert_array_equal(margins, shipped.margins[: len(packed)])


def test_another_board_gets_a_suite_on_first_use(tmp_path, monkeypatch):
    game = me.load_game("french_wari", holes_per_row=3, counters_per_hole=2)
    suite = me.load_suite(game)
    assert len(suite) > 20
    np.testing.assert_array_equal(me.solve_batch(game, suite.states), suite.margins)
    monkeypatch.setattr(
        "mancala_env.answers.sets.Kind.make", lambda *_, **__: pytest.fail("Made again.")
    )
    result = me.evaluate("perfect", game, [], exact=True, openings="random", grade=False)
    assert result.exact.overall.keeps_outcome == 1


def test_exact_measures_match_a_count_by_hand(game):
    agent = me.as_agent(lambda observations, masks: masks.argmax(1), game, batched=True)
    exact, suite = me.evaluate(agent, game, [], exact=True).exact, me.load_suite(game)
    played = np.array([row[np.isfinite(row)][0] for row in suite.margins])
    best = suite.margins.max(axis=1)
    assert exact.overall.keeps_outcome == np.mean(np.sign(played) == np.sign(best))
    assert exact.overall.optimal == np.mean(played == best)
    assert exact.overall.counters_lost == pytest.approx(np.mean(best - played) / 2)
    assert [one.counters_lost for one in exact.per_position] == ((best - played) / 2).tolist()
    for name, (low, high) in exact.overall.intervals.items():
        values = [getattr(one, name) for one in exact.per_position]
        assert low < np.mean(values) < high
        assert high - low == pytest.approx(3.92 * np.std(values) / len(suite) ** 0.5, rel=0.05)
    assert sum(group.positions for group in exact.by_counters.values()) == len(suite)
    assert (
        me.solve(suite.game, exact.worst[0].position)[exact.worst[0].best]
        == exact.worst[0].best_margin
    )


def test_perfect_cannot_be_beaten_and_greedy_can(game):
    proof = me.exploitability("perfect", game)
    assert (proof.verdict, proof.seat) == ("unbeatable", int(game.name == "lam_waladach"))
    found = me.exploitability("greedy", game)
    final = found.record.positions()[-1]
    assert found.verdict == "beaten"
    assert found.record.game.is_over(final)
    assert final.captured[found.seat] <= 24


def test_exploitability_claims_no_more_than_it_proved(wari):
    assert me.exploitability("perfect", wari, max_positions=5).verdict == "unknown"
    rng = np.random.default_rng(0)
    dice = me.as_agent(lambda observation, mask: rng.choice(np.flatnonzero(mask)), wari)
    with pytest.raises(me.InvalidArgumentError, match="deterministic"):
        me.exploitability(dice, wari)
    with pytest.raises(me.InvalidArgumentError, match="epsilon"):
        me.exploitability("perfect:epsilon=0.3", wari)


def test_a_forfeit_after_the_25th_counter_is_still_a_loss(wari):
    class Careless(me.Agent):
        def choose(self, states, rng):
            return np.where(states[:, 12] > 24, -1, me.solve_batch(wari, states).argmax(axis=1))

    position = me.Position.from_text("1 0 1 1 1 0 1 0 1 0 1 3 / 21 17 / 0")
    found = me.exploitability(Careless("french_wari"), wari, position=position)
    assert (found.verdict, found.record.forfeit) == ("beaten", True)


def test_a_report_leads_with_the_grade(lam, tmp_path):
    me.write_report(me.evaluate("greedy", lam, "random", 2, grade=True), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    grade = f">greedy</td><td>{me.load_openings(lam).baselines['greedy']:.1f}</td>"
    assert page.index("alphabeta:depth=6") < page.index(grade) < page.index("contested starts")
    assert page.count(">greedy</span>") == 1


def test_a_report_stands_alone_and_keeps_names_as_text(wari, tmp_path, short_books):
    name = '</title><script>alert(1)</script><img src="x">'
    agent = me.as_agent(lambda observation, mask: np.argmax(mask), wari, name=name)
    me.write_report(
        me.evaluate(agent, wari, [agent], 10, exact=True, exploit=True), tmp_path / "r.html"
    )
    tags, texts, parser = [], [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "r.html").read_text(encoding="utf-8"))
    links = [about[key] for _, about in tags for key in ("src", "href") if key in about]
    assert [link[:5] for link in links] == ["data:"] * 2  # The icon and the chart.
    assert texts.count(name) == 4
    assert [[tag for tag, _ in tags].count(kind) for kind in ("script", "svg")] == [1, 2 * 12]
