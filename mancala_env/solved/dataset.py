"""Solved positions for supervised learning, with no board that an agent is judged on."""

import io
import json
from dataclasses import dataclass

import numpy as np

from mancala_env.advice import options
from mancala_env.arrays import Bools, Floats, Ints, Packed, PositionRows
from mancala_env.checks import MAX_SEED, flag, whole_number
from mancala_env.engine import batched
from mancala_env.engine.storage import QUIET, ROUND, to_packed
from mancala_env.errors import InvalidArgumentError, SolverLimitError
from mancala_env.files import FileKind, PathLike, write_atomically
from mancala_env.memory import require_memory
from mancala_env.progress import progress_bar
from mancala_env.rules import packing
from mancala_env.rules.game import Game, as_game, describe, refuse_in_trial
from mancala_env.rules.position import Position
from mancala_env.solved.make_book import OPENINGS
from mancala_env.solved.sampling import Boards, boards, on_board, random_play
from mancala_env.solved.sets import Solved, can_be_solved, positions_of
from mancala_env.solved.suite import SUITE
from mancala_env.solved.unseen import UNSEEN
from mancala_env.solver.solve import MAX_NODES, MEMORY_MB, Solver, within_reach

DATASET_FORMAT = 1
MAX_SIZE = 1_000_000

# Far more is played than is solved, since few games reach a new position near the opening.
_GAMES_PER_POSITION, _FEWEST_GAMES, _MOST_GAMES = 2, 1000, 250_000
_BYTES_PER_GAME = 3000
_PLAYED_AT_ONCE, _SOLVED_AT_ONCE = 16_384, 16


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Solved positions in random order. No two show their mover the same board.

    Attributes:
        game: The game whose rounds they come from.
        seed: With the game and the size, it decides the positions.
        states: The positions [N, S], all with `quiet` 0 and `round` 1.
        margins: The mover's final margin in the round after each move [N, A]; minus infinity if
            the move is illegal.
    """

    game: Game
    seed: int
    states: PositionRows
    margins: Floats

    def __len__(self) -> int:
        return len(self.states)

    def __repr__(self) -> str:
        return f"<{len(self):,} solved positions of {describe(self.game)}, seed {self.seed}>"

    @property
    def positions(self) -> list[Position]:
        """`states` as positions."""
        return self.game.to_positions(self.states)

    def save(self, path: PathLike) -> None:
        """Write an .npz archive, which `numpy.load` opens without pickles."""
        archive = io.BytesIO()
        np.savez_compressed(
            archive,
            format=DATASET_FORMAT,
            game=self.game.name,
            options=json.dumps(self.game.options),
            game_version=self.game.rules.version,
            suite_version=SUITE.version,
            book_version=OPENINGS.version,
            unseen_book_version=UNSEEN.version * UNSEEN.is_shipped(self.game),
            scope="round" if self.game.has_rounds else "game",
            seed=np.uint64(self.seed),
            states=self.states,
            margins=self.margins,
        )
        write_atomically(path, archive.getvalue(), FileKind.NPZ)


def make_dataset(game: Game | str, size: int, seed: int = 0, *, progress: bool = True) -> Dataset:
    """Solve `size` positions of random play, spread evenly over the counters left on the board.

    No board of the game's suites, openings books or shipped unseen books is among them, from either
    seat.

    Args:
        game: The game or its name. Positions come from every round that its options allow.
        size: How many. A board that has too few is refused.
        seed: The same seed and size give the same dataset.
        progress: Show a progress bar, in a terminal or a notebook.
    """
    game, size = as_game(game), whole_number("size", size, 1, MAX_SIZE)
    seed, progress = whole_number("seed", seed, 0, MAX_SEED), flag("progress", progress)
    refuse_in_trial(game, "The solver")
    _check_reach(game)
    require_memory((MEMORY_MB << 20) + _games(size) * _BYTES_PER_GAME, f"a dataset of {size:,}")
    rng = np.random.default_rng([seed, 3])  # Apart from the streams of suites, books and matches.
    candidates, unseen = _candidates(game, size, rng, progress=progress)
    order = rng.permutation(len(candidates))
    order = order[_spread(game, candidates[order])]
    order = _skipping(order, unseen[order], size)
    packed, margins = _solve(game, candidates[order], size, progress=progress)
    order = rng.permutation(size)
    return Dataset(game, seed, packing.unpack(game.rules, packed[order]), margins[order])


def _check_reach(game: Game) -> None:
    if can_be_solved(game) and not within_reach(game):
        # The boards just within reach take minutes for each early position.
        width = min(game.rules.solver_reach) - 1
        raise SolverLimitError(
            f"A dataset covers the whole game, and the opening of {describe(game)} is beyond the "
            f"solver. Take a smaller board, such as {options(holes_per_row=width)}."
        )


def _games(size: int) -> int:
    return min(max(_GAMES_PER_POSITION * size, _FEWEST_GAMES), _MOST_GAMES)


def _candidates(
    game: Game, size: int, rng: np.random.Generator, *, progress: bool
) -> tuple[Packed, Bools]:
    """Positions, and which are in an unseen book. At least `size` are not, and may be used.

    Where random play finds too few, every move from them is followed. So a refusal is exact.
    """
    held_out, seen = Boards(game, *positions_of(game, OPENINGS, SUITE)), set[bytes]()
    unseen_books = Boards(game, *(positions_of(game, UNSEEN) if UNSEEN.is_shipped(game) else ()))
    usable: list[Bools] = []
    reached: list[Packed] = []
    allowed: list[Packed] = []

    def add(packed: Packed) -> None:
        rows = {board: row for row, board in enumerate(boards(game, packed))}
        new = packed[[row for board, row in rows.items() if board not in seen]]
        new[:, QUIET] = 0
        seen.update(rows)
        if len(new):
            reached.append(new)
            allowed.append(new[held_out.lack(new)])
            usable.append(unseen_books.lack(allowed[-1]))

    starts = to_packed(game.rules.round_starts())
    starts[:, ROUND] = 1
    games, one_round = _games(size), game.single_round()
    with progress_bar(shown=progress) as bar:
        for first in bar.track(range(0, games, _PLAYED_AT_ONCE), description="Playing at random"):
            chosen = np.arange(first, min(first + _PLAYED_AT_ONCE, games)) % len(starts)
            for packed in random_play(one_round, starts[chosen], rng):
                add(packed)
    while reached and sum(map(np.count_nonzero, usable)) < size:
        packed = reached.pop(0)
        if len(packed) > _PLAYED_AT_ONCE:
            reached.append(packed[_PLAYED_AT_ONCE:])
        children = batched.successors(game.rules, packed[:_PLAYED_AT_ONCE])[0]
        add(children[~batched.finished(children)])
    if (most := sum(map(np.count_nonzero, usable))) < size:
        raise InvalidArgumentError(
            f"{describe(game)} has only {most:,} distinct positions outside its suites and books, "
            f"so it cannot give {size:,}. Ask for fewer, or take a larger board."
        )
    return np.concatenate(allowed), ~np.concatenate(usable)


def _spread(game: Game, packed: Packed) -> Ints:
    """An order [B] that takes each count of counters left in turn, so any first part is even."""
    left, turn = on_board(game, packed), np.empty(len(packed), np.int64)
    for count in np.unique(left):
        turn[left == count] = np.arange((left == count).sum())
    return np.argsort(turn, kind="stable")


def _skipping(order: Ints, skipped: Bools, size: int) -> Ints:
    """`order` without the `skipped`. Spares fill gaps in the first `size`, so the rest stay put."""
    first, gaps, spares = order[:size].copy(), skipped[:size], order[size:][~skipped[size:]]
    first[gaps] = spares[: gaps.sum()]
    return np.concatenate([first, spares[gaps.sum() :]])


def _solve(game: Game, packed: Packed, size: int, *, progress: bool) -> Solved:
    """The first `size` of `packed` that the solver can finish, and their margins [size, A]."""
    # A solver of its own, so that what it can finish does not depend on earlier calls.
    solver, margins = Solver(game), np.empty((size, game.num_actions), np.float32)
    rows: list[int] = []
    at = 0
    with progress_bar(shown=progress) as bar:
        task = bar.add_task(f"Solving {size:,} positions of {game.title}", total=size)
        while len(rows) < size:
            part = packed[at : at + min(size - len(rows), _SOLVED_AT_ONCE)]
            if not len(part):
                raise SolverLimitError(
                    f"Only {len(rows):,} positions of {describe(game)} were solved within "
                    f"{MAX_NODES:,} nodes each. Ask for fewer, or take a smaller board."
                )
            found = solver.margins(part, MAX_NODES, skip=True)
            solved = np.flatnonzero(~np.isnan(found).any(axis=1))
            margins[len(rows) : len(rows) + len(solved)] = found[solved]
            rows += (at + solved).tolist()
            at += len(part)
            bar.update(task, completed=len(rows))
    return packed[rows], margins
