"""Whole matches against brute force, and figures that say what they are of."""

import functools
import itertools

import numpy as np
import pytest

import mancala_env as me
from mancala_cli.commands.solve import solve
from mancala_env.solver.match import match_result

OPENINGS = ("every_round", "first_round", "never")
# What the starter of a round takes, with the opening and without, if they own 1 to 11 holes.
STARTER_GETS = {
    True: (0, 0, 0, 0, 0, 16, 24, 40, 48, 48, 48),
    False: (0, 0, 0, 0, 0, 0, 8, 12, 36, 44, 48),
}


@functools.cache
def from_round(opening, max_rounds, number, owned):
    """Player 0's result from the start of a later round, by the written rules and the table."""

    def after(counters):
        holes = (counters + 1) // 4 if counters > 24 else 12 - (49 - counters) // 4
        if number == max_rounds or holes in (0, 12):
            return np.sign(counters - 24)
        return from_round(opening, max_rounds, number + 1, holes)

    results = [after(counters) for counters in range(49)]
    assert results == sorted(results)  # So it is best to take as many counters as one can.
    gets = STARTER_GETS[opening == "every_round"]
    return results[gets[owned - 1] if number % 2 else 48 - gets[11 - owned]]


def brute_force(game, position):
    """Each move's result by minimax on results, not counters, through every line of the round."""

    @functools.cache
    def for_player_0(now):
        if game.is_over(now):
            return np.sign(now.captured[0] - now.captured[1])
        if now.round > position.round:
            options = game.options
            return from_round(options["opening"], options["max_rounds"], now.round, now.owned)
        best = min if now.player else max
        return best(for_player_0(game.play(now, action)) for action in game.legal_actions(now))

    return {
        action: for_player_0(game.play(position, action)) * (1 - 2 * position.player)
        for action in game.legal_actions(position)
    }


def late_position(rng, number):
    """Eight counters, a few moves before the stall, and any score."""
    owned, first = int(rng.integers(1, 12)), int(rng.integers(0, 41))
    holes = np.bincount(rng.integers(12, size=8), minlength=12)
    quiet = int(rng.integers(195, 200))
    both = [me.Position(holes, (first, 40 - first), p, quiet, owned, number) for p in (0, 1)]
    return rng.choice([p for p in both if holes[list(p.holes_of(p.player))].any()])


@pytest.mark.parametrize("opening", OPENINGS)
def test_it_equals_brute_force_on_late_positions(opening):
    rng, seen = np.random.default_rng(0), set()
    for max_rounds, _ in itertools.product((1, 2, 3, 6), range(40)):
        game = me.load_game("lam_waladach", max_rounds=max_rounds, opening=opening)
        position = late_position(rng, int(rng.integers(1, max_rounds + 1)))
        results = me.solve_match(game, position)
        assert results == brute_force(game, position), (game, position)
        seen |= {(np.sign(m), results[action]) for action, m in me.solve(game, position).items()}
    # Among them are rounds won in matches lost, and the reverse.
    assert seen >= {(1, 1), (0, 0), (-1, -1), (1, -1), (-1, 1)}


@pytest.mark.parametrize(
    ("opening", "winners"),
    [("every_round", [1, 1, 1, 1]), ("first_round", [1, 0, 0, 0]), ("never", [1, 1, 1, 1])],
)
def test_who_wins_from_the_start(opening, winners):
    for max_rounds, winner in zip((1, 2, 3, 1_000_000), winners, strict=True):
        game = me.load_game("lam_waladach", max_rounds=max_rounds, opening=opening)
        assert max(me.solve_match(game, game.initial()).values()) == (-1 if winner else 1)


@pytest.mark.parametrize("opening", OPENINGS)
@pytest.mark.parametrize("rounds_left", [1, 2, 3, 4, 5, 6, 999_998, 999_999])
def test_no_larger_share_of_any_round_does_harm(opening, rounds_left):
    """Every share of a round gets an answer, so `solve_match` refuses no position."""
    game = me.load_game("lam_waladach", max_rounds=1_000_000, opening=opening)
    full_board = me.load_game("lam_waladach", opening="never").rules.initial()
    start = full_board._replace(round=1_000_000 - rounds_left)
    value_of = by_table(STARTER_GETS[opening == "every_round"])
    results = [match_result(game.rules, start, value, value_of) for value in range(-48, 49, 2)]
    assert results == sorted(results)
    assert (results[0], results[-1]) == (-1, 1)


def by_table(starter_gets):
    def value_of(start):
        starter = 1 - start.round % 2
        gets = starter_gets[(12 - start.owned if starter else start.owned) - 1]
        return (2 * gets - 48) * (1 if start.player == starter else -1)

    return value_of


def test_it_refuses_where_a_larger_share_would_do_harm():
    rules = me.load_game("lam_waladach", max_rounds=2).rules
    seven_holes_win_but_eight_lose = by_table((0, 0, 0, 0, 0, 16, 28, 0, 48, 48, 48))
    with pytest.raises(me.SolverLimitError, match="player 1 could do worse"):
        match_result(rules, rules.initial(), -8, seven_holes_win_but_eight_lose)


@pytest.mark.parametrize("name", ["french_wari", "lam_waladach"])
def test_a_game_of_one_round_has_the_sign_of_its_margin(name):
    game = me.load_game(name).single_round()
    for position in me.load_suite(game).positions[:600:20]:
        signs = {action: np.sign(margin) for action, margin in me.solve(game, position).items()}
        assert me.solve_match(game, position) == signs


def test_solve_tells_the_round_from_the_match(capsys):
    game = me.load_game("lam_waladach", opening="first_round")
    solve(game.name, settings=[f"{key}={value}" for key, value in game.options.items()])
    of_round, of_match = capsys.readouterr().out.split("The whole match")
    assert "Round 1 alone" in of_round
    assert "player 0 on 16 and player 1 on 32" in of_round
    assert "player 0 wins" in of_match
    assert "Wins the match for player 0: e:4" in of_match


def test_a_drawn_round_is_not_called_a_lost_match():
    game = me.load_game("lam_waladach")
    suite = me.load_suite(game)
    row = np.flatnonzero((suite.margins.max(axis=1) > 0) & (suite.margins == 0).any(axis=1))[0]

    class SettlesForADraw(me.Agent):
        def choose(self, states, rng):
            margins = me.solve_batch(game, states)
            return np.where(margins == 0, np.inf, margins).argmax(axis=1)

    found = me.exploitability(SettlesForADraw(game), game, position=suite.positions[row])
    data = found.to_dict()
    assert (data["verdict"], data["scope"], data["ending"]) == ("beaten", "round", "draw")
    assert all(words in found.summary() for words in ("single round", "to a draw", "24-24"))
    assert "beaten" not in found.summary()


def test_a_policy_that_gives_probabilities_gets_no_proof(wari):
    even = me.as_agent(lambda _, mask: mask / mask.sum(), wari, returns="probabilities")
    with pytest.raises(me.InvalidArgumentError, match="gives probabilities"):
        me.exploitability(even, wari)
