// The animation of one step, counter by counter, and the time that it takes at normal speed.

const [DROP_MS, LIFT_MS, CAPTURE_MS] = [190, 380, 800];

/** How long `sow` waits in all between the frame `before` and the frame `step`. */
export function duration(before, step) {
  const sowing = step.path.length && LIFT_MS + DROP_MS * step.path.length;
  return sowing + (!sowing || taken(before, step).length ? LIFT_MS + CAPTURE_MS : 0);
}

/** Draws the way from `before` to `step`, `pace` times faster than normal. Yields each wait. */
export function* sow(board, before, step, pace) {
  const now = { holes: [...before.holes], captured: [...before.captured], round: before.round };
  const sources = Object.entries(step.lifted);
  for (const [hole, counters] of sources) now.holes[hole] -= counters;
  let inHand = step.path.length;
  if (inHand) {
    board.draw(now, step.mover);
    board.carry(board.at(sources.at(-1)[0]), inHand, 0);
    yield LIFT_MS / pace;
  }
  for (const hole of step.path) {
    board.carry(board.at(hole, step.mover), inHand, DROP_MS / pace);
    yield DROP_MS / pace;
    if (hole === null) now.captured[step.mover] += 1;
    else now.holes[hole] += 1;
    inHand -= 1;
    board.draw(now, step.mover);
  }
  const captures = taken(before, step);
  if (step.path.length && !captures.length) return;
  yield LIFT_MS / pace;
  board.draw(step, step.mover);
  for (const [hole, counters] of captures) board.take(hole, counters, CAPTURE_MS / pace);
  yield CAPTURE_MS / pace;
}

/** Each hole that a step takes counters from once they are sown, and how many. */
function taken(before, step) {
  const missing = (counters, hole) => {
    const dropped = step.path.filter((place) => place === hole).length;
    return [hole, counters - (step.lifted[hole] ?? 0) + dropped - step.holes[hole]];
  };
  return before.holes.map(missing).filter(([, counters]) => counters > 0);
}
