"""A game as an animated GIF, counter by counter."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace

from PIL import Image

from mancala_env.drawing import text
from mancala_env.drawing.scene import Scene
from mancala_env.render.picture import paint, pixels
from mancala_env.render.steps import Step, move_steps
from mancala_env.rules.game import Game
from mancala_env.rules.position import Position
from mancala_env.rules.trace import Trace
from mancala_env.support.files import FileKind, PathLike, write_atomically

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
    numbered = list(enumerate(traces[:MAX_FRAMES], 1))
    for detail in ("counters", "laps", "moves"):
        moves = [list(move_frames(game, trace, n, names, detail)) for n, trace in numbered]
        if sum(map(len, moves)) <= MAX_FRAMES:
            break
    frames = [(Scene.of(game, start, names), _MOVE_MS), *(f for move in moves for f in move)]
    durations = [milliseconds for _, milliseconds in frames[:-1]] + [_END_MS]

    # One palette for all frames lets the file store only what changes.
    sample = Image.fromarray(pixels(paint(replace(frames[0][0], highlight=0))))
    palette = sample.quantize(64, Image.Quantize.MAXCOVERAGE, kmeans=1)
    images = (
        Image.fromarray(pixels(paint(scene))).quantize(palette=palette, dither=Image.Dither.NONE)
        for scene, _ in frames
    )
    gif = io.BytesIO()
    next(images).save(gif, "GIF", save_all=True, append_images=images, duration=durations, loop=0)
    write_atomically(path, gif.getvalue(), FileKind.GIF)
    return len(moves)


def move_frames(
    game: Game, trace: Trace, number: int, names: Sequence[str], detail: str
) -> _Frames:
    """The scenes of move `number`, each with its milliseconds."""
    move = f"move {number}, {text.name_move(trace.before, trace.action)}"

    def scene_of(position: Position) -> Scene:
        scene = Scene.of(game, position, names)
        doing = move if position.round == trace.before.round else "the start"
        return replace(scene, heading=f"{scene.heading}: {doing}")

    before, steps = trace.before, move_steps(game, trace, names) if detail != "moves" else []
    for count, step in enumerate(steps, 1):
        shown = count <= _LAPS_SHOWN or count >= len(trace.laps)
        caption = step.title or step.caption
        if shown and detail == "counters" and step.path:
            yield from _drops(replace(scene_of(before), caption=caption), step)
        landing = step.path[-1] if step.path else None
        scene = replace(scene_of(step.after), caption=caption, highlight=landing)
        if step.after.captured != before.captured:
            yield scene, _MOVE_MS
        elif shown and detail == "laps":
            yield scene, _LAP_MS
        before = step.after
    after, events = scene_of(trace.after), text.events(trace, names)
    goes_on = events and trace.round_counts is None
    yield replace(after, caption=events[-1]) if goes_on else after, _MOVE_MS


def _drops(scene: Scene, step: Step) -> _Frames:
    """The hole about to be lifted, then each counter as it falls. Captures show after the lap."""
    yield replace(scene, highlight=list(step.lifted)[-1]), _LAP_MS
    holes = [counters - step.lifted.get(hole, 0) for hole, counters in enumerate(scene.holes)]
    captured = list(scene.captured)
    for hole in step.path:
        if hole is None:
            captured[step.mover] += 1
        else:
            holes[hole] += 1
        yield replace(scene, holes=tuple(holes), captured=tuple(captured), highlight=hole), _DROP_MS
