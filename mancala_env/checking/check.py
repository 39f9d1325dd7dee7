"""`check_game`: seeded games that find the usual mistakes in a game's rules."""

import contextlib
import functools
from collections.abc import Iterator

import numpy as np

from mancala_env.checking.limits import watching_limits
from mancala_env.engine import batched
from mancala_env.engine.legality import has_move
from mancala_env.engine.state import STALL, give_turn
from mancala_env.engine.storage import BLOCK, CAPTURED, QUIET, column, from_fields
from mancala_env.envs.batch import make_batch
from mancala_env.rules import packing
from mancala_env.rules.counting import free_of_charge
from mancala_env.rules.game import Game, GameLike, as_game, describe, first_position, pack_position
from mancala_env.rules.position import Position, position_fields
from mancala_env.rules.soundness import Breach, Moves, sample_moves
from mancala_env.rules.trace import Trace, trace_move
from mancala_env.solver.assumptions import broken_assumption
from mancala_env.solver.solve import Solver
from mancala_env.support.arrays import Packed
from mancala_env.support.checks import MAX_SEED, whole_number
from mancala_env.support.errors import InvalidPositionError, RulesError, SolverLimitError

_TRACED, _BATCH_STEPS = 90, 30
_COUNTS_SOLVED, _ENDINGS, _MINIMAX_POSITIONS = 5, 25, 10_000


@free_of_charge
def check_game(game: GameLike, *, seed: int = 0) -> None:
    """Raise `RulesError`, naming a position and what goes wrong there, unless `game` is sound.

    It checks the options that `game` has, so check each board that you mean to use.
    """
    game, seed = as_game(game), whole_number("seed", seed, 0, MAX_SEED)
    try:
        breach = next(filter(None, _breaches(game, seed)), None)
    except InvalidPositionError as error:
        raise RulesError(f"{describe(game)} reaches a position that it refuses. {error}") from None
    if breach:
        raise RulesError(f"{describe(game)} breaks a rule. {breach.words(game)}")


def _breaches(game: Game, seed: int) -> Iterator[Breach | None]:
    """Each check in turn. A later one may take for granted what the earlier ones have found."""
    rng, one_round = np.random.default_rng(seed), game.single_round()
    pack_position(game, game.initial())
    moves, unsound = sample_moves(game, seed)
    if unsound:  # A helper past its limits may be the cause, and is the more useful to hear of.
        yield _as_python(one_round, unsound.packed, unsound.action, compare=False)
        yield unsound
    packing.pack(one_round.rules, packing.unpack(game.rules, moves.after), finished_ok=True)
    for row in _rows_to_trace(game, moves, rng):
        yield _as_python(one_round, moves.before[[row]], int(moves.actions[row]))
    for start in ("usual", "dealt"):
        yield from _in_a_batch(game, start, rng)
    if breach := broken_assumption(game, moves):
        yield breach._replace(
            cause=f"{breach.cause}. The game can be played and trained on, but the solver and the "
            "grade refuse it"
        )
    yield from _solved(one_round, moves, rng)


def _rows_to_trace(game: Game, moves: Moves, rng: np.random.Generator) -> list[int]:
    """Python is slow, so beside some at random it takes those where mistakes gather."""
    holes = packing.unpack(game.rules, moves.before)[:, : 2 * game.holes_per_row]
    gains = column(moves.after, CAPTURED) - column(moves.before, CAPTURED)
    order = rng.permutation(len(holes))
    ranks = (holes.max(axis=1), gains.sum(axis=1), batched.finished(moves.after))
    extremes = (order[np.argsort(rank[order])[-_TRACED // 3 :]] for rank in ranks)
    return list(np.concatenate([order[:_TRACED], *extremes]).tolist())


def _as_python(game: Game, packed: Packed, action: int, *, compare: bool = True) -> Breach | None:
    """Trace one move, with the helpers' limits watched, and `compare` it with the compiled one."""
    state = from_fields(game.rules, tuple(packed[0].tolist()))
    try:
        with watching_limits(2 * game.holes_per_row):
            has_move(game.rules, state)
            trace = trace_move(game.rules, state, action)
    except Exception as error:
        cause = f"{error}" if isinstance(error, RulesError) else f"raises {error!r} when traced"
        return Breach(packed, action, cause)
    if not compare:
        return None
    if trace.after != (after := game.play(trace.before, action)):
        ends = f"'{trace.after.to_text()}' when traced, but to '{after.to_text()}' when compiled"
        return Breach(packed, action, f"leads to {ends}")
    if trace.passed is not None:
        due = give_turn(from_fields(game.rules, position_fields(after)), trace.passed)
        if has_move(game.rules, due):
            cause = (
                f"leaves the turn with the wrong player, although player {trace.passed} can move"
            )
            return Breach(packed, action, f"{cause}. next_turn must use what give_turn returns")
    if not _paths_fit(trace):
        return Breach(packed, action, "sows other holes than its `path` says")
    return None


def _paths_fit(trace: Trace) -> bool:
    """Whether each lap's board is the one before it, sown along its path, less what it took."""
    holes = np.array(trace.before.holes)
    for lap in trace.laps:
        holes[lap.hole] = 0
        sown = [hole for hole in lap.path if hole is not None]
        if len(lap.path) != lap.counters or not set(sown) <= set(range(len(holes))):
            return False
        taken = holes + np.bincount(np.array(sown, int), minlength=len(holes)) - lap.holes
        if taken.min() < 0 or taken.sum() + lap.path.count(None) != lap.captured:
            return False
        holes = np.array(lap.holes)
    return True


def _in_a_batch(game: Game, start: str, rng: np.random.Generator) -> Iterator[Breach | None]:
    """Only large batches reach the vector instructions and the edges of blocks."""
    batch = make_batch(game, BLOCK + 5, seed=int(rng.integers(2**32)), start=start, opening_moves=3)
    step = batch.reset()
    for _ in range(_BATCH_STEPS):
        actions = (step.action_mask * (1 + rng.random(step.action_mask.shape))).argmax(axis=1)
        before, step = packing.pack(game.rules, batch.states), batch.step(actions)
        alone = Moves(before, actions, batched.play(game.rules, before, actions))
        seen, masks = game.observe(batch.states)
        pairs = (
            (step.final_states, packing.unpack(game.rules, alone.after)),
            (step.observation, seen),
            (step.action_mask, masks),
        )
        differs = np.any([(ours != theirs).any(axis=1) for ours, theirs in pairs], axis=0)
        yield alone.first_breach({"goes otherwise in a batch than by itself": differs})
        yield _as_python(game, before[:1], int(actions[0]))  # These go on to later rounds.


def _solved(game: Game, moves: Moves, rng: np.random.Generator) -> Iterator[Breach]:
    """The emptiest boards, near the stall, for as long as plain minimax stays quick."""

    @functools.cache
    def margins(position: Position) -> dict[int, int]:
        if margins.cache_info().currsize > _MINIMAX_POSITIONS:
            raise SolverLimitError
        mover, found = position.player, {}
        for action in game.legal_actions(position):
            after = game.play(position, action)
            if later := margins(after):
                found[action] = max(later.values()) * (1 if after.player == mover else -1)
            else:
                found[action] = after.captured[mover] - after.captured[1 - mover]
        return found

    boards, solver = rng.permutation(moves.before), Solver(game, memory_mb=4, table_counters=3)
    taken = column(boards, CAPTURED).sum(axis=1)
    boards[:, QUIET] = STALL - 5
    with contextlib.suppress(SolverLimitError):
        for count in np.unique(taken)[::-1][:_COUNTS_SOLVED]:
            for packed in boards[taken == count][:_ENDINGS, None]:
                plain = margins(first_position(game, packed))
                for action, value in enumerate(solver.margins(packed)[0]):
                    if value != (margin := plain.get(action, -np.inf)):
                        cause = f"is worth {value:g} by the solver, but {margin} by plain minimax"
                        yield Breach(packed, action, cause)
