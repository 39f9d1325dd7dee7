"""Solved positions for supervised learning, with no board that an agent is judged on."""

import io
import json
from dataclasses import dataclass

import numpy as np

from mancala_env.answers.make_book import OPENINGS
from mancala_env.answers.sampling import Boards, boards, on_board, random_play
from mancala_env.answers.sets import Answers, Solved, can_be_solved, positions_of
from mancala_env.answers.suite import SUITE
from mancala_env.answers.unseen import UNSEEN
from mancala_env.engine import batched
from mancala_env.engine.storage import QUIET, ROUND, to_packed
from mancala_env.migrations import DATASET
from mancala_env.rules import packing
from mancala_env.rules.counting import refuse_in_trial
from mancala_env.rules.game import Game, GameLike, as_game, describe
from mancala_env.solver.solve import MAX_NODES, MEMORY_MB, Solver, within_reach
from mancala_env.support.advice import game_options
from mancala_env.support.arrays import Ints, Packed
from mancala_env.support.checks import MAX_SEED, flag, whole_number
from mancala_env.support.errors import InvalidArgumentError, SolverLimitError
from mancala_env.support.files import FileKind, PathLike, write_atomically
from mancala_env.support.memory import require_memory
from mancala_env.support.progress import progress_bar

MAX_SIZE = 1_000_000

# Far more is played than is solved, since few games reach a new position near the start.
_GAMES_PER_POSITION, _FEWEST_GAMES, _MOST_GAMES = 2, 1000, 250_000
_BYTES_PER_GAME = 3000
_PLAYED_AT_ONCE, _SOLVED_AT_ONCE = 16_384, 16


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Solved):
    """Solved positions in random order, all with `quiet` 0 and `round` 1.

    No two show their mover the same board. The game, the size and the `seed` decide them.
    """

    seed: int

    def save(self, path: PathLike) -> None:
        """Write an .npz archive, which `numpy.load` opens without pickles."""
        archive = io.BytesIO()
        np.savez_compressed(
            archive,
            format=DATASET.version,
            game=self.game.name,
            options=json.dumps(self.game.options),
            game_version=self.game.rules.version,
            suite_version=SUITE.version,
            book_version=OPENINGS.version,
            unseen_book_version=UNSEEN.version * UNSEEN.is_shipped(self.game),
            scope=self.scope,
            seed=np.uint64(self.seed),
            states=self.states,
            margins=self.margins,
        )
        write_atomically(path, archive.getvalue(), FileKind.NPZ)


def make_dataset(game: GameLike, size: int, seed: int = 0, *, progress: bool = True) -> Dataset:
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
    candidates = _candidates(game, size, rng, progress=progress)
    order = rng.permutation(len(candidates))
    order = order[_spread(game, candidates[order])]
    packed, margins = _solve(game, candidates[order], size, progress=progress)
    order = rng.permutation(size)
    return Dataset(game, packing.unpack(game.rules, packed[order]), margins[order], seed)


def _check_reach(game: Game) -> None:
    if can_be_solved(game) and not within_reach(game):
        # The boards just within reach take minutes for each early position.
        width = min(game.rules.solver_reach) - 1
        raise SolverLimitError(
            f"A dataset covers the whole game, and the start of {describe(game)} is beyond the "
            f"solver. Take a smaller board, such as {game_options(holes_per_row=width)}."
        )


def _games(size: int) -> int:
    return min(max(_GAMES_PER_POSITION * size, _FEWEST_GAMES), _MOST_GAMES)


def _candidates(game: Game, size: int, rng: np.random.Generator, *, progress: bool) -> Packed:
    """At least `size` positions that no agent is judged on.

    Where random play finds too few, every move from them is followed. So a refusal is exact.
    """
    kinds = (OPENINGS, SUITE, *[UNSEEN] * UNSEEN.is_shipped(game))
    held_out, seen = Boards(game, *positions_of(game, *kinds)), set[bytes]()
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

    starts = to_packed(game.rules.round_starts())
    starts[:, ROUND] = 1
    games, one_round = _games(size), game.single_round()
    with progress_bar("Playing at random", games, shown=progress) as bar:
        for first in range(0, games, _PLAYED_AT_ONCE):
            chosen = np.arange(first, min(first + _PLAYED_AT_ONCE, games)) % len(starts)
            for packed in random_play(one_round, starts[chosen], rng):
                add(packed)
            bar.update(len(chosen))
    while reached and sum(map(len, allowed)) < size:
        packed = reached.pop(0)
        if len(packed) > _PLAYED_AT_ONCE:
            reached.append(packed[_PLAYED_AT_ONCE:])
        children = batched.successors(game.rules, packed[:_PLAYED_AT_ONCE])[0]
        add(children[~batched.finished(children)])
    if (most := sum(map(len, allowed))) < size:
        raise InvalidArgumentError(
            f"{describe(game)} has only {most:,} distinct positions outside its suites and books, "
            f"so it cannot give {size:,}. Ask for fewer, or take a larger board."
        )
    return np.concatenate(allowed)


def _spread(game: Game, packed: Packed) -> Ints:
    """An order [B] that takes each count of counters left in turn, so any first part is even."""
    left, turn = on_board(game, packed), np.empty(len(packed), np.int64)
    for count in np.unique(left):
        turn[left == count] = np.arange((left == count).sum())
    return np.argsort(turn, kind="stable")


def _solve(game: Game, packed: Packed, size: int, *, progress: bool) -> Answers:
    """The first `size` of `packed` that the solver can finish, and their margins [size, A]."""
    # A solver of its own, so that what it can finish does not depend on earlier calls.
    solver, margins = Solver(game), np.empty((size, game.num_actions), np.float32)
    rows: list[int] = []
    at = 0
    with progress_bar(f"Solving positions of {game.title}", size, shown=progress) as bar:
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
            bar.update(len(solved))
    return packed[rows], margins
