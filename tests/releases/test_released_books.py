"""The books and suites of every release, and the grades on them, have not moved."""

import pytest

import mancala_env as me
from released import assert_holds, digest, results_of

SMALL_BOARD = {"holes_per_row": 4, "counters_per_hole": 2}
BASELINES = ["random", "greedy", "alphabeta:depth=3", "mcts:simulations=16"]
REGRADED = 40


def splits_of(game, book):
    found = {split: me.load_openings(game, split, book=book) for split in ("validation", "test")}
    return {
        split: [book.digest, digest(book.margins, book.seats, book.owed), book.baselines]
        for split, book in found.items()
    }


@pytest.mark.parametrize(
    ("name", "book", "release"),
    [
        *((name, "openings", "07f7249") for name in ("french_wari", "lam_waladach", "kalah")),
        *((name, "unseen", "91ddfe2") for name in ("french_wari", "lam_waladach")),
    ],
)
def test_the_books_and_their_grades_have_not_moved(name, book, release):
    assert_holds(splits_of(name, book), results_of(release)[f"{name} books"], name)
    for agent, held in results_of(release)[f"{name} held"].items():
        found = me.grade(agent, name, "test", book=book, limit=REGRADED).held
        assert found.tolist() == [mark == "1" for mark in held[:REGRADED]], agent


@pytest.mark.slow
@pytest.mark.parametrize("name", ["french_wari", "kalah"])
def test_other_boards_get_the_same_solved_positions(name):
    game, released = me.load_game(name, **SMALL_BOARD), results_of("07f7249")[f"{name} small board"]
    suite = me.load_suite(game, "test")
    assert digest(suite.states, suite.margins) == released["suite"]
    assert_holds(splits_of(game, "openings"), released["books"], name)


@pytest.mark.parametrize("name", ["french_wari", "lam_waladach"])
def test_the_suites_and_their_measures_have_not_moved(name):
    released, suite = results_of("7f2b2ad"), me.load_suite(name, "validation")
    assert digest(suite.states, suite.margins) == released[f"{name} solutions"]["suite"]
    best_reply = me.exploitability("greedy", name).to_dict()
    assert_holds(best_reply, released[f"{name} solutions"]["best reply"], name)
    for agent, split in zip(BASELINES, ["test", "validation"] * 2, strict=True):
        exact = me.evaluate(agent, name, [], exact=True, split=split, grade=False).exact.to_dict()
        exact |= {"worst": exact["worst"][:1], "by_counters": [*exact["by_counters"]]}
        assert_holds(exact, released[f"{name} exact_measures"][agent], agent)
