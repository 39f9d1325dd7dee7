"""Seeded random moves for compiled code. Each game draws from its own stream, one integer."""

import numpy as np

from mancala_env.engine.board import Board, nth_counter, place, running_totals, total
from mancala_env.engine.legality import has_move, legal_actions
from mancala_env.engine.move import play
from mancala_env.engine.rules import Rules
from mancala_env.engine.state import State, is_over
from mancala_env.jit import compiled, inlined
from mancala_env.support.arrays import Ints
from mancala_env.support.errors import InvalidArgumentError

MAX_OPENING_MOVES = 1000

_GOLDEN_RATIO = 0x9E3779B97F4A7C15 - 2**64
_FRACTION_BITS, _HOLES_PER_DRAW = 59, 8
_MOST_DEALS = 100_000


def new_streams(rng: np.random.Generator, size: int) -> Ints:
    """Independent streams [size]."""
    return rng.integers(2**63, size=size)


def generator(entropy: int | list[int] | None, *, deals: bool) -> np.random.Generator:
    """NumPy's generator, but never one that `deals` the boards behind the unseen books.

    Those came from the entropy 0, and NumPy takes any list of zeros for the same.
    """
    is_the_books = deals and entropy is not None and not np.any(entropy)
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(1,) * is_the_books))


@inlined
def scramble(value: int) -> int:
    """SplitMix64's mixing function: 63 bits that each depend on all of `value`."""
    bits = np.uint64(value)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1)))


@inlined
def draw_bits(streams: Ints, row: int) -> int:
    """63 random bits, enough to start another stream. Advances one of `streams` [B]."""
    streams[np.uint64(row)] += _GOLDEN_RATIO
    return scramble(streams[np.uint64(row)])


@inlined
def draw(streams: Ints, row: int, below: int) -> int:
    """A number from 0 to `below - 1`."""
    return (draw_bits(streams, row) >> 31) * below >> 32


@compiled
def streams_from(seeds: Ints) -> Ints:
    """A stream [B] for each of `seeds` [B]. Neighbouring seeds give unrelated streams."""
    streams = np.empty(len(seeds), np.int64)
    for row in range(len(seeds)):
        streams[row] = scramble(seeds[row])
    return streams


@inlined
def random_action(rules: Rules, state: State, streams: Ints, row: int) -> int:
    """A legal action, each as likely as any other."""
    legal = legal_actions(rules, state)
    return nth_counter(running_totals(legal), draw(streams, row, total(legal)))


@inlined
def random_board(width: int, counters: int, streams: Ints, row: int) -> Board:
    """A board on which each of `counters` has dropped into a hole drawn evenly at random."""
    board, fraction = Board(0, 0, width), 0
    for dropped in range(counters):
        # Each multiplication brings a hole's number out of the top of the fraction.
        if dropped % _HOLES_PER_DRAW == 0:
            fraction = draw_bits(streams, row)
        fraction = (fraction & (1 << _FRACTION_BITS) - 1) * 2 * width
        board = place(board, fraction >> _FRACTION_BITS, 1)
    return board


@inlined
def _deal(rules: Rules, streams: Ints, row: int) -> State:
    for _ in range(_MOST_DEALS):
        board = random_board(rules.width(), rules.counters(), streams, row)
        state = State(board, 0, 0, 0, 0, rules.width(), 1)
        if has_move(rules, state) and rules.can_go_on(state):
            return state
    raise InvalidArgumentError("This game cannot go on from a dealt start. Use the usual one.")


@inlined
def random_opening(rules: Rules, dealt: bool, moves: int, streams: Ints, row: int) -> State:
    """A new game after `moves` random moves, or fewer if one more would have ended it."""
    state = _deal(rules, streams, row) if dealt else rules.initial()
    for _ in range(moves):
        after = play(rules, state, random_action(rules, state, streams, row))
        if is_over(after):
            break
        state = after
    return state
