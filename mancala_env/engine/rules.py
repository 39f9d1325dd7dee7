"""What a game must say of itself, and what holds where it says nothing."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar, NamedTuple

from mancala_env.engine.board import MAX_WIDTH, Board, uniform
from mancala_env.engine.state import State, margin
from mancala_env.jit import inlined
from mancala_env.support.arrays import Floats

STORE = -1
"""Where a counter falls that goes to the mover's store."""

USUAL_WIDTH = 6
WIDTHS, COUNTERS_PER_HOLE = range(3, MAX_WIDTH + 1), range(1, 7)
MAX_ROUNDS = 1_000_000


@dataclasses.dataclass(frozen=True)
class Option:
    """Annotates a field of a game, which holds the number or the boolean, or a name's index.

    Attributes:
        values: A range of numbers, or a tuple of names or booleans.
        default: One of those.
        shapes_round: Whether it changes a round once that has begun, and so what is learned.
    """

    values: range | tuple[str, ...] | tuple[bool, ...]
    default: int | str
    shapes_round: bool = True


HolesPerRow = Annotated[int, Option(WIDTHS, USUAL_WIDTH)]
CountersPerHole = Annotated[int, Option(COUNTERS_PER_HOLE, 4)]


class Lap(NamedTuple):
    """What one lap did. If it `relays`, the next one lifts the hole at `landing`."""

    board: Board
    landing: int
    taken: int
    relays: bool


class Sowing(NamedTuple):
    """The first `lap` of a move made in `state`, which sowed `counters` from after `hole`."""

    state: State
    lap: Lap
    hole: int
    counters: int


class Rules:
    """A game derives from this class and from a `NamedTuple` of its options.

    It must give `name`, `title`, `summary`, `lap` and `next_turn`. The methods marked `inlined` are
    compiled into the engine's loops. Batches are fastest if a lap and a turn have no loop or table.

    Attributes:
        summary: The rules in brief, for somebody in the middle of a game.
        version: Goes up with any change to the rules, default observations or rewards.
        has_stores: Whether captured counters lie in stores that sowings pass.
        cannot_go_on: Why a position fails `can_go_on`.
        match_fields: The names and sizes of what `observe_match` writes. Where holes change
            hands, `own_holes` marks the observer's.
        table_boards: How many boards the solver's endgame table may hold.
        solver_reach: For each width of which the solver cannot solve every start, the most
            counters a hole that it can.
        suite_groups: How many positions a suite has for each count on the board, and those counts.
        book_moves: How many random moves from the start lead to the positions of the grade.
        book_margin: The widest exact margin of a position that is still contested.
        unseen_counters: For some sizes of the game, in counters, how many are on the boards of its
            unseen book. Otherwise half to three quarters are. More are slower to solve, and
            fewer are met more often in training.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    version: ClassVar[int] = 0
    has_stores: ClassVar[bool] = False
    cannot_go_on: ClassVar[str] = ""
    match_fields: ClassVar[Mapping[str, int]] = {}
    table_boards: ClassVar[int] = 700_000
    solver_reach: ClassVar[Mapping[int, int]] = {}
    suite_groups: ClassVar[tuple[int, range]] = (50, range(3, 43))
    book_moves: ClassVar[range] = range(4, 9)
    book_margin: ClassVar[int] = 2
    unseen_counters: ClassVar[Mapping[int, range]] = {}

    if TYPE_CHECKING:

        @property
        def holes_per_row(self) -> int:
            """A field of the games that have several boards."""

        @property
        def counters_per_hole(self) -> int:
            """Likewise."""

    # The board.

    @inlined
    def width(self) -> int:
        """The holes in a row."""
        return self.holes_per_row

    @inlined
    def counters(self) -> int:
        """All the counters."""
        return 2 * self.width() * self.counters_per_hole

    @inlined
    def actions(self) -> int:
        """The size of an action mask."""
        return self.width()

    @inlined
    def can_go_on(self, state: State) -> bool:
        """Whether `state`, in which the mover has counters, is one that has not ended the round."""
        return True

    # A move.

    @inlined
    def allows(self, state: State, action: int) -> bool:
        """Whether the mover may sow that hole, if it has counters.

        It may be asked of any action on any board, and must read only the board and the mover.
        Where it allows nothing, `next_turn` must pass or end the round: see `has_move`.
        """
        return True

    def lap(self, board: Board, hole: int) -> Lap:
        """Lift one hole and sow it. Batches also ask this of empty holes, and drop the answer."""
        raise NotImplementedError

    def path(self, hole: int, counters: int) -> Sequence[int]:
        """Where each counter of a lap from `hole` falls, for pictures of it."""
        return [(hole + step) % (2 * self.width()) for step in range(1, counters + 1)]

    @inlined
    def capture(self, state: State, last: Lap) -> Lap:
        """The `last` lap of a move from `state`, with what is taken once the sowing has stopped."""
        return last

    @inlined
    def moves_again(self, last: Lap) -> bool:
        """Whether a move earns another. Here `last.taken` counts all that the move took."""
        return False

    def next_turn(self, state: State, due: int) -> State:
        """`state`, just after its mover's move, with the turn given or the round ended."""
        raise NotImplementedError

    # Rounds. A game of one round leaves all these alone.

    @inlined
    def has_rounds(self) -> bool:
        """Whether positions can have another `round`, and another `owned` than half the holes."""
        return False

    @inlined
    def rounds(self) -> int:
        """The most rounds that a game can have."""
        return 1

    def one_round(self) -> Mapping[str, int]:
        """The options that end the game after its first round."""
        return {}

    @inlined
    def initial(self) -> State:
        """The first position in which somebody has a choice."""
        width = self.width()
        return State(uniform(width, self.counters() // (2 * width)), 0, 0, 0, 0, width, 1)

    def opening_move(self, owned: int, number: int) -> Sowing | None:
        """The move that is played for the starter of round `number`, if there is one."""
        return None

    @inlined
    def has_next_round(self, ended: State) -> bool:
        """Whether the game goes on after a round."""
        return False

    @inlined
    def next_round(self, ended: State) -> State:
        """The first position in which somebody has a choice, if `has_next_round`."""
        return ended

    def round_starts(self) -> Sequence[State]:
        """Every way that a round can begin under these options."""
        return [self.initial()]

    def all_round_starts(self) -> Sequence[State]:
        """Every way under any options that do not shape a round."""
        return [self.initial()]

    # Environments.

    @inlined
    def lead(self, state: State) -> float:
        """How far player 0 is ahead, from -1 to 1. Dense rewards pay its changes."""
        return margin(state, 0) / self.counters()

    @inlined
    def observe_match(self, state: State, observer: int, out: Floats, at: int) -> None:
        """Write the `match_fields` to the flat array `out`, from index `at` on."""
