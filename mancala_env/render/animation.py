"""A game as an animated GIF, counter by counter."""

import dataclasses
import io
from collections.abc import Iterator, Sequence

from PIL import Image

from mancala_env.files import FileKind, PathLike, write_atomically
from mancala_env.render.picture import Scene, paint, pixels
from mancala_env.rules.game import Game
from mancala_env.rules.position import Position
from mancala_env.rules.trace import Trace, TracedLap

MAX_FRAMES = 1500

_DROP_MS, _LAP_MS, _MOVE_MS, _END_MS = 110, 320, 800, 3000
_LAPS_SHOWN = 8

_Frames = Iterator[tuple[Scene, int]]


def write_gif(
    path: PathLike, game: Game, start: Position, traces: Sequence[Trace], names: Sequence[str]
) -> int:
    """Animate `traces` from `start`, and return how many of these moves fitted in `MAX_FRAMES`.

    A game too long to show every counter is shown lap by lap, or else move by move.
    """
    for detail in ("counters", "laps", "moves"):
        moves = [list(_move(game, trace, names, detail)) for trace in traces[:MAX_FRAMES]]
        if sum(map(len, moves)) <= MAX_FRAMES:
            break
    frames = [(Scene.of(game, start, names), _MOVE_MS), *(f for move in moves for f in move)]
    durations = [milliseconds for _, milliseconds in frames[:-1]] + [_END_MS]

    # One palette for all frames lets the file store only what changes.
    sample = dataclasses.replace(frames[0][0], highlight=0)
    palette = Image.fromarray(pixels(paint(sample))).quantize(48, Image.Quantize.MAXCOVERAGE)
    images = (
        Image.fromarray(pixels(paint(scene))).quantize(palette=palette, dither=Image.Dither.NONE)
        for scene, _ in frames
    )
    gif = io.BytesIO()
    next(images).save(gif, "GIF", save_all=True, append_images=images, duration=durations, loop=0)
    write_atomically(path, gif.getvalue(), FileKind.GIF)
    return len(moves)


def _move(game: Game, trace: Trace, names: Sequence[str], detail: str) -> _Frames:
    scene, mover = Scene.of(game, trace.before, names), trace.before.player
    for number, lap in enumerate(trace.laps if detail != "moves" else (), 1):
        scene = dataclasses.replace(scene, caption=f"Lap {number} of {len(trace.laps)}")
        shown = number <= _LAPS_SHOWN or number == len(trace.laps)
        if shown and detail == "counters":
            yield from _drops(scene, lap)
        captured = [n + lap.captured * (player == mover) for player, n in enumerate(scene.captured)]
        scene = dataclasses.replace(
            scene, holes=lap.holes, captured=captured, highlight=lap.landing
        )
        if lap.captured:
            yield dataclasses.replace(scene, caption=f"Captures {lap.captured}"), _MOVE_MS
        elif shown and detail == "laps":
            yield scene, _LAP_MS
    after = Scene.of(game, trace.after, names)
    if trace.extra_move:
        after = dataclasses.replace(after, caption=f"Extra move for {names[mover]}")
    elif trace.passed is not None:
        after = dataclasses.replace(after, caption=f"{names[trace.passed]} must pass")
    elif trace.round_counts and trace.after.round > trace.before.round:
        after = dataclasses.replace(
            after, caption="New round, after {}-{}".format(*trace.round_counts)
        )
    yield after, _MOVE_MS


def _drops(scene: Scene, lap: TracedLap) -> _Frames:
    """The hole about to be lifted, then each counter as it falls. Captures show after the lap."""
    yield dataclasses.replace(scene, highlight=lap.hole), _LAP_MS
    holes = list(scene.holes)
    holes[lap.hole] = 0
    for hole in lap.path:
        if hole is not None:
            holes[hole] += 1
        yield dataclasses.replace(scene, holes=tuple(holes), highlight=hole), _DROP_MS
