"""Reviews of whole games, and the viewer's data and pages."""

import html.parser
import io
import json
import re
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import mancala_env as me
from mancala_cli.commands.replay import replay
from mancala_cli.play.session import Session
from mancala_cli.play.terminal import play_in_terminal
from mancala_env.drawing import svg, text
from mancala_env.records import review
from mancala_env.records.opinions import opinions
from mancala_env.records.playback import playback, reviewed_playback
from mancala_env.records.review import review_game
from mancala_env.rules import registry
from support import drawings, ignorant, random_game, read_lines

NAMES = ("one", "other")


def reviewed(game, moves, forfeit=False):
    record = me.GameRecord(game, game.initial(), moves)
    return review_game(game, record.positions(), record.moves, forfeit)


@pytest.mark.parametrize(
    ("moves", "forfeit", "deciding", "summary"),
    [
        ((), False, None, "No move has been made."),
        ((2,), False, None, "No move decided the game so far: it was a win for one from the start"),
        ((0,), False, 0, "Move 1 decided the game so far: a:0 by one turned a win into a loss."),
        ((0,), True, 1, "Move 2 decided the game: an illegal move by other forfeited it."),
    ],
)
def test_the_summary_of_a_short_game(wari, moves, forfeit, deciding, summary):
    found = reviewed(wari, moves, forfeit)
    assert found.deciding == deciding
    assert found.summary(NAMES).startswith(summary)


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_after_the_deciding_move_the_result_never_changes(wari, seed):
    positions, moves = random_game(wari, seed)
    found = review_game(wari, positions, moves)
    margins = [max(me.solve(wari, p).values()) * (1 - 2 * p.player) for p in positions[:-1]]
    margins.append(positions[-1].captured[0] - positions[-1].captured[1])
    results = [(margin > 0) - (margin < 0) for margin in margins]
    assert results[found.deciding] != results[-1]
    assert set(results[found.deciding + 1 :]) == {results[-1]}
    for index in range(len(moves)):
        assert 2 * found.cost(index) == abs(margins[index] - margins[index + 1])


@pytest.mark.slow
def test_a_match_is_judged_by_its_own_result_and_not_a_rounds():
    game = me.load_game("lam_waladach", opening="first_round", max_rounds=2)
    assert reviewed(game, (4,)).margins[0] == {4: -16}
    assert "a win for one" in reviewed(game, (4,)).summary(NAMES)
    positions, moves = random_game(game, 11)
    found = review_game(game, positions, moves)
    for index, action in enumerate(moves):
        results = me.solve_match(game, positions[index])
        assert found.results[index] == (max(results.values()), results[action])


def test_a_review_stops_where_the_solver_first_gives_up(monkeypatch):
    game, asked = me.load_game("kalah"), []
    positions, moves = random_game(game, 0)
    monkeypatch.setattr(review, "QUICK_NODES", 2000)
    monkeypatch.setattr(review, "solve", lambda *a, **k: asked.append(a[1]) or me.solve(*a, **k))
    found = review_game(game, positions, moves)
    first = min(found.margins)
    assert first > 0
    assert asked == positions[first - 1 : -1][::-1]


def test_the_steps_of_every_kind_of_move_lead_to_the_next_position():
    by_tags = {(line["game"], *line["tags"]): line for line in read_lines("moves.jsonl")}
    for line in by_tags.values():
        game = me.load_game(line["game"], **line["options"])
        trace = game.trace(me.Position(**line["before"]), line["action"])
        before, after = playback(game, trace.before, [trace], NAMES)["turns"]
        holes = list(before["holes"])
        for step in before["move"]["steps"]:
            for hole, counters in step["lifted"].items():
                holes[hole] -= counters
            assert min(holes) >= 0
            assert sum(step["lifted"].values()) == len(step["path"])
            holes = list(step["holes"])
        assert all(step[key] == after[key] for key in ("holes", "captured", "round"))


@pytest.mark.parametrize(("method", "boards"), [("to_html", 0), ("_repr_html_", 2)])
def test_a_page_refers_to_nothing_and_keeps_names_as_text(wari, method, boards):
    name = "</title></script><img src=x>'\"&lt;"
    tags, parser = [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page := getattr(me.GameRecord(wari, wari.initial(), (0,), (name, "b")), method)())
    assert [tag for tag, _ in tags if tag in ("script", "img")] == ["img"] * boards + ["script"]
    assert {a.get("src", a.get("href")) for tag, a in tags if tag != "img"} <= {None, "data:,"}
    words = ["".join(ElementTree.fromstring(drawing).itertext()) for drawing in drawings(page)]
    assert ["</title>" in each for each in words] == [True] * boards
    (data,) = (json.loads(a["data-viewer"]) for _, a in tags if "data-viewer" in a)
    assert data["games"][0]["names"] == [name, "b"]


def test_the_viewer_shows_a_policys_probabilities_and_its_likeliest_move(wari):
    weights = [0.2, 0.2, 0.1, 0.1, 0.1, 0.3]
    agent = me.as_agent(lambda observation, mask: weights, wari, returns="probabilities")
    (turn,) = reviewed_playback(wari, reviewed(wari, ()), NAMES, agent)["turns"]
    assert [choice["policy"] for choice in turn["choices"]] == weights
    assert turn["agent"]["pick"] == 5


def test_an_agents_values_are_always_of_the_rounds_result(lam):
    match = me.load_game("lam_waladach", max_rounds=3)
    agent, in_one_round = (me.make_agent("pretrained:simulations=0", g) for g in (match, lam))
    positions = random_game(match, 11)[0][:-1]
    kinds = set()
    for position, opinion in opinions(agent, positions).items():
        legal, (own, other) = (
            match.legal_actions(position),
            position.captured[:: 1 - 2 * position.player],
        )
        due = in_one_round.action_values(lam.to_states([replace(position, round=1)]))[0, legal]
        due = [np.sign(own - other)] * len(legal) if max(own, other) > 24 else due
        assert np.take(opinion["estimate"], legal) == pytest.approx(due, abs=1e-4)
        kinds.add((own > 24, other > 24))
    assert len(kinds) == 3


def test_a_game_that_the_solver_refuses_is_not_called_slow(wari, monkeypatch):
    assert review.obstacle(wari) == "too slow to solve"
    monkeypatch.setattr(review, "why_unsolvable", lambda game: "It reads the score.")
    found = replace(reviewed(wari, (0,)), margins={}, results={})
    assert found.summary(NAMES).endswith("refused by the solver (check_game says why).")


@pytest.mark.slow
def test_a_users_game_is_played_in_the_terminal_and_replayed_when_named(
    oware, tmp_path, monkeypatch, capsys
):
    start = me.Position((1, 0, 9, 1, 0, 0, 0, 0), (6, 7), 0)
    session, file = Session(oware, "greedy", "first", tmp_path / "g.json", 0), tmp_path / "g.json"
    session.start = start
    monkeypatch.setattr(sys, "stdin", io.StringIO("a\nc\n"))
    play_in_terminal(session)
    assert "(not allowed: a)" in (told := capsys.readouterr().out)
    assert "'a' is not a move here. You can play c:2 d:3." in told

    monkeypatch.setattr(registry, "_USERS", {})
    module = sys.modules["oware"]
    monkeypatch.delitem(sys.modules, "oware")
    with pytest.raises(me.FileError, match=r"py:MODULE.CLASS as the game \(to load_game"):
        replay(file)
    assert "oware" not in sys.modules
    sys.modules["oware"] = module
    replay(file, game="py:oware.Oware")
    assert "sows 9 from c, ending in e" in capsys.readouterr().out
    with pytest.raises(me.InvalidArgumentError, match="of oware, but --game names kalah"):
        replay(file, game="kalah")


def test_a_record_says_how_it_begins(wari, lam):
    dealt = me.Position((6, 2, 5, 3, 4, 4, 0, 8, 7, 1, 4, 4), (0, 0), 0)
    for game, start, words in [
        (wari, dealt, "counters dealt out"),
        (lam, dealt, "counters dealt out"),
        (lam, lam.initial(), "was played for one"),
        (wari, wari.play(wari.initial(), 0), "partway through"),
    ]:
        data = playback(game, start, [], NAMES)
        assert words in data["turns"][0]["note"]
        assert bool(data["opening"]) == (start == lam.initial())
    assert not playback(wari, wari.initial(), [], NAMES)["turns"][0]["note"]


def test_only_a_match_speaks_of_rounds_and_every_sentence_suits_you():
    by_tags = {(line["game"], *line["tags"]): line for line in read_lines("moves.jsonl")}
    for line in by_tags.values():
        game = me.load_game(line["game"], **line["options"])
        trace = game.trace(me.Position(**line["before"]), line["action"])
        words = " ".join(text.narrate(trace, ("you", "you")))
        assert game.rules.rounds() > 1 or "round" not in words.lower()
        assert not re.search(r"you (has|is|was|takes|wins)\b", words)


def test_without_scripts_a_record_is_boards_and_moves_in_plain_tags(wari):
    positions, moves = random_game(wari, 0)
    shown = me.GameRecord(wari, positions[0], moves, ("<i>", "b"))._repr_html_()
    plain = re.fullmatch(r"<mancala-viewer[^>]*>(.*)</mancala-viewer.*", shown, re.DOTALL)[1]
    assert set(re.findall(r"<(\w+)", plain)) == {
        "p",
        "img",
        "div",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert drawings(plain) == [svg.board(positions[n], None, wari, ("<i>", "b")) for n in (0, -1)]
    assert "&lt;i&gt; to move" in drawings(plain)[0]
    assert re.search(r"<p>Move \d+ decided the game: ", plain)
    assert re.findall(r"<td>([a-l]:\d)</td>", plain) == list(map(text.name_move, positions, moves))


def test_a_long_record_has_a_short_repr(wari):
    assert "moves=(2, 0)" in repr(me.GameRecord(wari, wari.initial(), (2, 0)))
    assert "moves=<5,000 moves>" in repr(me.GameRecord(wari, wari.initial(), (0,) * 5000))


def test_results_show_as_tables_in_notebooks_and_have_short_reprs(lam):
    name = "<img src=x>"
    agent = me.as_agent(lambda observation, mask: mask.argmax(), lam, name=name)
    grade = me.grade(agent, limit=8)
    evaluation = me.evaluate(agent, lam, [agent] * 30, 20, exact=True, grade=False)
    tournament = me.tournament([agent], lam, 2)
    elo = f"{max(tournament.standings, key=lambda standing: standing.agent == name).elo:.0f}"
    for result, figure in (
        (grade, f"{grade.grade:.1f}"),
        (evaluation, f"{evaluation.matches[0].score:.1%}"),
        (tournament, elo),
    ):
        assert f"{html.escape(name)}</td>" in result._repr_html_()
        assert f"<td>{figure}</td>" in result._repr_html_()
        assert name not in result._repr_html_()
        assert figure in repr(result)
        assert len(repr(result)) < 320
    assert "each judged on its round" in str(evaluation)
    assert "Opponent" not in me.evaluate(agent, lam, [], grade=False)._repr_html_()


@pytest.mark.parametrize(("simulations", "shown"), [(0, {"policy"}), (8, {"policy", "estimate"})])
def test_alphazero_has_values_for_its_moves_only_if_it_searches(wari, simulations, shown):
    (opinion,) = opinions(ignorant(wari, simulations, "alphazero"), [wari.initial()]).values()
    assert opinion.keys() == shown
