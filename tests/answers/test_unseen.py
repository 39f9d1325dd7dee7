"""The unseen books, every book's overlap, and `book` and `limit` wherever they are taken."""

import numpy as np
import pytest

import mancala_env as me
from mancala_env.answers import overlap, unseen
from mancala_env.answers.book import BOOKS, NO_UNSEEN_BOOK, find_book
from mancala_env.answers.sets import SPLITS, NoSetError
from mancala_env.answers.suite import has_suite
from mancala_env.answers.unseen import UNSEEN
from mancala_env.engine import batched
from mancala_env.engine.random_play import generator, new_streams
from mancala_env.rules import packing
from mancala_training import load_config
from mancala_training.self_play import Rounds
from support import SMALL, boards

# Published grades rest on these. If one changes, so must the book's version.
PINNED = {
    ("french_wari", 1): ("0da745a422cc0977", "413716994ef1cf64"),
    ("lam_waladach", 1): ("e5976019d1f2256d", "2265fde70726ed71"),
}


def test_the_shipped_books_are_contested_early_positions_of_dealt_rounds(game):
    books = [me.load_openings(game, split, book="unseen") for split in SPLITS]
    assert tuple(book.digest for book in books) == PINNED[game.name, books[0].version]
    for book in books:
        left = book.states[:, :12].sum(axis=1)
        assert (len(book), book.name, left.min(), left.max()) == (1000, "unseen", 24, 36)
        assert book.states[:, 12:14].max() < 24
        assert book.owed.max() == game.rules.book_margin
        assert (
            book.overlap < 0.02 < 0.85 < me.load_openings(game, book.split, book="openings").overlap
        )
        assert book.baselines["random"] < 5 < book.baselines["alphabeta:depth=6"]
        np.testing.assert_array_equal(me.solve_batch(game, book.states[:5]), book.margins[:5])
    assert me.grade("perfect", game, book="unseen", limit=10).grade == 100


def test_they_share_no_board_with_each_other_or_any_other_set(game):
    own, others = (
        boards(game, np.concatenate([load(split).states for load in loaders for split in SPLITS]))
        for loaders in (
            [lambda split: me.load_openings(game, split, book="unseen")],
            [
                lambda split: me.load_openings(game, split, book="openings"),
                lambda split: me.load_suite(game, split),
            ],
        )
    )
    assert len(set(own) - set(others)) == 2000


def test_the_generator_and_the_baselines_reproduce_what_is_shipped(lam):
    books = [me.load_openings(lam, split, book="unseen") for split in SPLITS]
    made = packing.unpack(lam.rules, unseen.UNSEEN.find(lam, False, 10)[1][0])
    assert len(made) == 10
    assert set(map(tuple, made)) < {tuple(row) for book in books for row in book.states}
    assert me.grade("random", lam).grade == books[0].baselines["random"]


def test_overlap_counts_the_boards_that_half_the_moves_from_each_start_meet(monkeypatch):
    monkeypatch.setattr(overlap, "MOVES", 600)
    monkeypatch.setattr(overlap, "_GAMES_AT_ONCE", 10)
    usual, dealt = (np.concatenate(list(overlap._met(SMALL, 300, dealt=d))) for d in (False, True))
    assert len(usual) == len(dealt) == 300
    assert len(np.unique(usual[:10], axis=0)) == 1 < len(np.unique(dealt[:10], axis=0))
    met = set(boards(SMALL, packing.unpack(SMALL.rules, np.vstack([usual, dealt]))))
    book = me.load_openings(SMALL)
    share = np.mean([board in met for board in boards(SMALL, book.states)])
    turned = dealt[:, [1, 0, *range(2, 8)]]
    assert 0 < share < 1
    assert overlap.measure_overlaps(SMALL, [book.packed, turned]) == [share, 1]


@pytest.mark.slow
def test_a_board_whose_dealt_positions_are_too_hard_gets_no_unseen_book():
    with pytest.raises(NoSetError, match="too hard to solve"):
        UNSEEN.make(me.load_game("kalah", counters_per_hole=5), limited=True)


def test_a_board_without_an_unseen_book_uses_the_other_and_says_so(monkeypatch):
    game = SMALL
    assert me.load_openings(game).digest == me.load_openings(game, book="openings").digest
    for maker in ("sets.Kind.make", "book.measure_overlaps"):
        monkeypatch.setattr(f"mancala_env.answers.{maker}", lambda *_, **__: pytest.fail("Again."))
    results = me.grade("random", game, limit=5), me.tournament(["greedy"], game, 2)
    for result in (*results, me.evaluate("random", game, "random", 2, grade=False)):
        assert NO_UNSEEN_BOOK in str(result)
        assert (result.to_dict()["book"], result.to_dict()["book_note"]) == (
            "openings",
            NO_UNSEEN_BOOK,
        )
    assert NO_UNSEEN_BOOK not in str(me.grade("random", game, book="openings", limit=5))


def test_another_board_makes_its_book_apart_from_its_other_sets(monkeypatch):
    monkeypatch.setattr("mancala_env.answers.book.MOST_UNSEEN_OVERLAP", 1)
    book = me.load_openings(SMALL, book="unseen")
    others = [me.load_openings(SMALL, s, book="openings").states for s in SPLITS]
    others += [me.load_suite(SMALL, s).states for s in SPLITS]
    assert set(boards(SMALL, book.states)).isdisjoint(boards(SMALL, np.concatenate(others)))
    assert set(book.states[:, :8].sum(axis=1)) == set(range(8, 13))
    assert me.grade("perfect", SMALL, book="unseen", limit=30).grade == 100


def test_a_game_that_the_solver_refuses_has_no_sets():
    game = me.load_game("py:flawed_games.Flawed", mistake="score")
    assert not any([find_book(game), has_suite(game)])
    for book in BOOKS:
        with pytest.raises(me.SolverLimitError, match="solver would get flawed"):
            me.grade("random", game, book=book)
    with pytest.raises(me.SolverLimitError, match="solver would get flawed"):
        me.make_dataset(game, 10)


def test_a_limit_takes_the_first_openings(lam):
    whole, part = (me.grade("greedy", lam, book="unseen", limit=n) for n in (60, 20))
    np.testing.assert_array_equal(part.held, whole.held[:20])
    np.testing.assert_array_equal(
        part.book.states, me.load_openings(lam, book="unseen").states[:20]
    )
    assert part.book.baselines["greedy"] == part.grade
    assert len(me.grade("random", SMALL, limit=10**6).book) == len(me.load_openings(SMALL))
    for limit in (0, -1, 2.5, True, "3"):
        with pytest.raises(me.InvalidArgumentError, match="limit must be a whole number"):
            me.grade("random", lam, limit=limit)


def test_two_books_never_compare(lam, tmp_path):
    usual, new = (me.grade("random", lam, book=book, limit=5) for book in BOOKS)
    with pytest.raises(me.InvalidArgumentError, match=r"the openings book .* the unseen book"):
        usual.compare(new)
    with pytest.raises(me.InvalidArgumentError, match="only on the same positions"):
        me.write_report([usual, new], tmp_path / "page.html")
    with pytest.raises(
        me.InvalidArgumentError, match=r"5 validation positions .* 6 validation positions"
    ):
        usual.compare(me.grade("random", lam, book="openings", limit=6))


@pytest.mark.parametrize("name", BOOKS)
def test_every_result_names_its_book_and_the_overlap(lam, tmp_path, name):
    book = me.load_openings(lam, "validation", book=name)
    contested = {"openings": "contested", "split": "validation", "book": name}
    grade = me.grade("random", lam, "validation", book=name, limit=4, records=tmp_path / "lost")
    match = me.evaluate("greedy", lam, "random", 6, records=tmp_path / "games", **contested)
    table = me.tournament(["greedy"], lam, 6, **contested)
    for result in (grade, match, table):
        assert (result.to_dict()["book"], result.to_dict()["overlap"]) == (name, book.overlap)
        assert f"overlap {book.overlap:.1%}" in result._repr_html_()
    me.write_report(grade, tmp_path / "page.html")
    for text in (repr(book), repr(grade), str(match), (tmp_path / "page.html").read_text()):
        assert f"overlap {book.overlap:.1%}" in text
        assert f"validation positions of the {name} book" in text
    starts = {me.load_record(path).start for path in tmp_path.glob("*/game-*.json")}
    assert len(starts) > 3
    assert starts < set(book.positions)


@pytest.mark.parametrize(
    "command", ["grade --limit 5", "evaluate --games 2", "tournament --games 2"]
)
def test_the_commands_take_the_unseen_validation_book_unless_told(mancala, short_books, command):
    line = f"{command} greedy --game lam_waladach"
    assert "validation positions of the unseen book" in mancala(line)[1]
    assert (
        "test positions of the openings book" in mancala(f"{line} --book openings --split test")[1]
    )


def test_an_evaluation_from_random_starts_grades_on_the_book_that_it_is_given(lam, short_books):
    result = me.evaluate("random", lam, [], openings="random", book="openings")
    assert (result.grade.book.name, result.to_dict()["starts"]) == ("openings", "random")


@pytest.mark.parametrize("seed", [0, 1])
def test_no_seed_deals_the_boards_that_the_books_were_played_from(lam, seed):
    streams = new_streams(np.random.default_rng(0), 100_000)
    sources = {row.tobytes() for row in batched.random_openings(lam.rules, True, 0, streams)}
    batch, aec = me.make_batch(lam, 500, seed=seed, start="dealt"), me.make(lam, start="dealt")
    aec.reset(seed=seed)
    config = load_config(lam)
    rounds = Rounds(config.spec(), config.self_play, generator([seed, 0, 0], deals=True))
    dealt = [lam.to_states([aec.position])]
    for again in (None, seed):
        batch.reset(seed=again)
        dealt.append(batch.states)
    packed = np.concatenate([packing.pack(lam.rules, np.concatenate(dealt)), rounds.packed])
    assert sum(row.tobytes() in sources for row in packed) == 0
