"""Lam Waladach, from Ethiopia: fours, the extra move, and rounds in which holes change hands."""

from typing import Annotated, ClassVar, NamedTuple

import numpy as np

from mancala_env.sowing import (
    MAX_ROUNDS,
    Board,
    Floats,
    Lap,
    Option,
    Rules,
    Sowing,
    State,
    add,
    at_least,
    count,
    drop,
    end_round,
    finish,
    first_holes,
    give_turn,
    hole_of,
    holes_owned,
    inlined,
    is_empty,
    is_over,
    lift,
    margin,
    side,
    total,
    uniform,
    without_quiet,
    write_fractions,
)

WIDTH, HOLES, FOUR = 6, 12, 4
EVERY_ROUND, FIRST_ROUND, NEVER = range(3)


class _Options(NamedTuple):
    max_rounds: Annotated[int, Option(range(1, MAX_ROUNDS + 1), 100, shapes_round=False)]
    opening: Annotated[
        int, Option(("every_round", "first_round", "never"), "every_round", shapes_round=False)
    ]


class LamWaladach(_Options, Rules):
    """The rules. `docs/lam_waladach.md` says which are attested."""

    name = "lam_waladach"
    title = "Lam Waladach"
    summary = """\
Pick one of your holes that has counters. They are sown one by one into the following holes,
anticlockwise (a, b, c and so on round the board), skipping none. If the last counter lands among
others, that hole is lifted and sown in turn. A move stops after 1,000 such laps at the latest.

Whenever a counter of yours brings a hole to exactly four, in either row, you capture those four.
Your move ends when its last counter lands in an empty hole or makes a four. If you captured, you
move again. A player with no counters passes. A capture that leaves four or fewer takes those too,
and ends the round.
After 200 moves without a capture, each player takes the counters in their own holes.

The winner of a round owns a hole for every four counters taken, and one for three left over. Then
all holes are refilled, and the other player starts. The opening, three counters from each of the
starter's holes sown as one lap, is played for you. Owning all twelve holes wins the match; so does
taking more counters in its last round."""
    cannot_go_on = "Lam Waladach is not played on with four counters or fewer."
    match_fields: ClassVar = {"own_holes": HOLES, "starts_next": 1, "rounds_left": 1, "opens": 2}
    table_boards = 3_000_000  # Its endings loop for up to 200 moves, which a search handles badly.
    suite_groups = (25, range(8, 41, FOUR))
    book_moves, book_margin = range(2, 17), 2 * FOUR

    # The board. There is only one, since the rules rest on four.

    @inlined
    def width(self) -> int:
        """Six holes a row."""
        return WIDTH

    @inlined
    def counters(self) -> int:
        """Four in each hole."""
        return FOUR * HOLES

    @inlined
    def actions(self) -> int:
        """A player may come to own nearly every hole."""
        return HOLES

    @inlined
    def can_go_on(self, state: State) -> bool:
        """The last four are never played for."""
        return total(state.board) > FOUR

    # A move.

    @inlined
    def lap(self, board: Board, hole: int) -> Lap:
        """Sow one hole, taking every four that a dropped counter makes."""
        board, in_hand = lift(board, hole)
        return _sow(board, hole, in_hand)

    @inlined
    def moves_again(self, last: Lap) -> bool:
        """A capture earns another move."""
        return last.taken > 0

    @inlined
    def next_turn(self, state: State, due: int) -> State:
        """A capture that leaves the last four takes them too. A player with no counters passes."""
        if not self.can_go_on(state):
            return end_round(state, 0 if state.player else total(state.board))
        return give_turn(state, due ^ is_empty(side(state, due)))

    # Rounds.

    @inlined
    def has_rounds(self) -> bool:
        """Even with `max_rounds` 1, a position may be one that a match could reach."""
        return True

    @inlined
    def rounds(self) -> int:
        """A match must end."""
        return self.max_rounds

    def one_round(self) -> dict[str, int]:
        """The single round, which is attested too."""
        return {"max_rounds": 1}

    @inlined
    def initial(self) -> State:
        """Round 1, with six holes each."""
        return self.start_round(WIDTH, 1)

    @inlined
    def start_round(self, owned: int, number: int) -> State:
        """The first position of round `number` in which somebody has a choice."""
        state, first, _, _ = _opening(owned, number)
        return without_quiet(finish(self, state, first)) if self.opens(number) else state

    @inlined
    def opens(self, number: int) -> bool:
        """Whether round `number` begins with the opening."""
        return self.opening == EVERY_ROUND or (self.opening == FIRST_ROUND and number == 1)

    def opening_move(self, owned: int, number: int) -> Sowing | None:
        """The opening, if round `number` has it."""
        return _opening(owned, number) if self.opens(number) else None

    @inlined
    def has_next_round(self, ended: State) -> bool:
        """The match goes on until one player would own every hole, or the rounds run out."""
        return ended.round < self.max_rounds and 0 < _owned_after(ended) < HOLES

    @inlined
    def next_round(self, ended: State) -> State:
        """Holes change hands, and the other player starts."""
        return self.start_round(_owned_after(ended), ended.round + 1)

    def round_starts(self) -> list[State]:
        """Rounds 2 and 3 stand for all the later ones."""
        later = range(2, min(self.max_rounds, 3) + 1)
        return [self.initial(), *(self.start_round(k, n) for k in range(1, HOLES) for n in later)]

    def all_round_starts(self) -> list[State]:
        """With the opening and without, for every split of the holes and either starter."""
        return [
            self._replace(opening=opening).start_round(owned, number)
            for opening in (EVERY_ROUND, NEVER)
            for owned in range(1, HOLES)
            for number in (1, 2)
        ]

    # Environments.

    @inlined
    def lead(self, state: State) -> float:
        """A match counts holes, since paying for counters would reward never finishing it."""
        if self.max_rounds == 1:
            return margin(state, 0) / self.counters()
        return ((_owned_after(state) if is_over(state) else state.owned) - WIDTH) / WIDTH

    @inlined
    def observe_match(self, state: State, observer: int, out: Floats, at: int) -> None:
        """The observer's holes, whether they start next, 1 / the rounds left, and the openings."""
        own, whole = first_holes(WIDTH, holes_owned(state, observer)), (1.0, 1.0, 1.0, 1.0)
        write_fractions(out, at, own.low | own.high << 48, whole + whole)
        write_fractions(out, at + 8, own.high >> 16, whole)
        starts_next, left = (state.round & 1) == observer, 1 + self.max_rounds - state.round
        flags = starts_next | 1 << 8 | self.opens(1) << 16 | self.opens(2) << 24
        write_fractions(out, at + HOLES, flags, (1.0, np.float64(left), 1.0, 1.0))


@inlined
def _sow(board: Board, after: int, in_hand: int) -> Lap:
    sown, landing = drop(board, after, in_hand)
    # A lap adds at most four to a hole, so each hole that climbs to four does so exactly once.
    fours = add(at_least(sown, FOUR), at_least(board, FOUR), -1)
    sown = add(sown, fours, -FOUR)
    # One left means the last counter fell in an empty hole; none, that it made a four.
    return Lap(sown, landing, FOUR * total(fours), count(sown, landing) > 1)


@inlined
def _opening(owned: int, number: int) -> Sowing:
    """The starter takes three from each own hole and sows them all, from after the last one."""
    starter = (number - 1) % 2
    state = State(uniform(WIDTH, FOUR), 0, 0, starter, 0, owned, number)
    board = add(state.board, at_least(side(state, starter), 1), -3)
    last, in_hand = hole_of(state, holes_owned(state, starter) - 1), 3 * holes_owned(state, starter)
    return Sowing(state, _sow(board, last, in_hand), last, in_hand)


@inlined
def _owned_after(ended: State) -> int:
    """How many holes player 0 owns after a round, from 0 to 12."""
    winner_owns = (max(ended.captured0, ended.captured1) + 1) // FOUR
    return winner_owns if ended.captured0 > ended.captured1 else HOLES - winner_owns
