// Plays back a game that Python has worked out, by move, by lap or counter by counter.

import { Board } from "./board.js";
import { enable, html, moveName, onPress, played } from "./dom.js";
import { Graph } from "./graph.js";
import { choices, moveLine, story } from "./panels.js";

const [DROP_MS, LIFT_MS, CAPTURE_MS, MOVE_MS] = [190, 380, 800, 700];
const LAPS_AT_FULL_LENGTH = 4;
const LAPS_SOWN_IN_FULL = 24;
const MOVES_AT_ONCE = 250;

export class Viewer {
  /** `keys` is the element whose key presses are meant for this viewer. */
  constructor(root, keys) {
    this.root = root;
    const named = [...root.querySelectorAll("[data-part]")];
    this.parts = Object.fromEntries(named.map((element) => [element.dataset.part, element]));
    this.graph = new Graph(this.parts.graph, (turn) => this.goToTurn(turn));
    this.cursor = 0;
    // Counts interruptions. An animation ends as soon as this is not the number that it began with.
    this.epoch = 0;
    this.playing = false;
    // While a person is to move, a function that plays their choice.
    this.onChoose = null;

    const actions = {
      start: () => this.goToTurn(0),
      moveBack: () => this.goTo(this.stops.findLast((stop) => stop < this.cursor) ?? 0),
      lapBack: () => this.goTo(this.cursor - 1),
      play: () => (this.playing ? this.goTo(this.cursor) : this.playAgain()),
      lapOn: () => this.lapOn(),
      moveOn: () => this.goToTurn(this.stops.findLastIndex((stop) => stop <= this.cursor) + 1),
      end: () => this.goTo(this.end),
      mistakeBack: () => this.goToTurn(this.mistakes.findLast((turn) => turn < this.turn)),
      mistakeOn: () => this.goToTurn(this.mistakes.find((turn) => turn > this.turn)),
      deciding: () => this.goToTurn(this.game.review.deciding),
    };
    for (const [name, action] of Object.entries(actions)) onPress(this.parts[name], action);
    this.parts.seek.addEventListener("input", (event) => this.goToTurn(Number(event.target.value)));
    this.parts.moves.addEventListener("click", (event) => {
      const line = event.target.closest("[data-turn]");
      if (line) this.goToTurn(Number(line.dataset.turn));
    });
    keys.addEventListener("keydown", (event) => this.press(event));
  }

  /** Take a game, or a later state of the same one. It is drawn by the next `goTo` or `play`. */
  load(game, near) {
    const seating = JSON.stringify([game.letters, game.names, near]);
    if (seating !== this.seating) {
      const onChoose = (hole) => this.onChoose(this.offered.find((choice) => choice.hole === hole));
      this.board = new Board(this.parts, game, near, {
        onChoose,
        onPoint: (hole) => this.point(hole),
      });
    }
    Object.assign(this, { game, near, seating, range: null });
    this.board.game = game;

    // A frame is the board after one step. `stops` are the frames at which somebody is to move.
    const steps = game.opening.length ? game.opening : [game.turns[0]];
    this.frames = steps.map((step) => ({ ...step, turn: 0, lap: 0 }));
    this.stops = game.turns.map(({ move }, turn) => {
      const stop = this.frames.length - 1;
      this.frames.push(...(move?.steps ?? []).map((step, lap) => ({ ...step, turn, lap })));
      return stop;
    });
    this.end = this.frames.length - 1;
    this.mistakes = game.turns.flatMap((turn, index) => (turn.move?.mistake ? [index] : []));

    const { parts } = this;
    parts.players.replaceChildren(
      html("bdi", {}, game.names[0]),
      " against ",
      html("bdi", {}, game.names[1]),
    );
    parts.rules.replaceChildren(...game.rules.split("\n\n").map((words) => html("p", {}, words)));
    parts.seek.max = game.turns.length - 1;
    parts.summary.textContent = game.review?.summary ?? "";
    parts.scope.hidden = !game.match;
    parts.deciding.hidden = !Number.isInteger(game.review?.deciding);
    parts.agentKey.hidden = !game.turns[0].choices.some((choice) => "estimate" in choice);
    for (const part of [parts.banner, parts.chart, parts.analysis]) part.hidden = !game.review;
  }

  goToTurn(turn) {
    this.goTo(this.stops[turn] ?? this.end);
  }

  /** Stop any animation and show a frame. */
  goTo(frame) {
    this.epoch += 1;
    this.playing = false;
    this.sowing = false;
    this.cursor = Math.min(Math.max(frame, 0), this.end);
    this.draw();
  }

  playAgain() {
    if (this.cursor === this.end) this.cursor = 0;
    this.play();
  }

  /** Animate to the end of the game, however long it grows meanwhile. */
  async play() {
    if (this.playing) return;
    const epoch = ++this.epoch;
    this.playing = true;
    while (this.cursor < this.end && this.speed < Infinity) {
      if (!(await this.sow(epoch))) return;
      const pausing = this.cursor < this.end && this.stops.includes(this.cursor);
      if (pausing && !(await this.wait(MOVE_MS, epoch))) return;
    }
    this.goTo(this.end);
  }

  lapOn() {
    this.goTo(this.cursor + (this.sowing || this.speed === Infinity ? 1 : 0));
    if (this.cursor < this.end && this.speed < Infinity) this.sow(this.epoch);
  }

  /** Animate the next step. False if that was interrupted. */
  async sow(epoch) {
    const { board } = this;
    const [before, step] = this.frames.slice(this.cursor, this.cursor + 2);
    const now = { holes: [...before.holes], captured: [...before.captured], round: before.round };
    // A long relay gathers speed, and an endless one shows only some of its laps.
    const haste = this.playing ? Math.max(1, (step.lap + 1) / LAPS_AT_FULL_LENGTH) : 1;
    if (this.playing && step.lap >= LAPS_SOWN_IN_FULL) {
      const left = this.stops[step.turn + 1] - this.cursor;
      this.cursor += Math.ceil(left / 8);
      this.draw();
      return this.wait(DROP_MS / 2, epoch);
    }

    this.sowing = true;
    this.draw(step);
    const sources = Object.entries(step.lifted);
    for (const [hole, counters] of sources) now.holes[hole] -= counters;
    let inHand = step.path.length;
    if (inHand) {
      board.draw(now, step.mover);
      board.carry(board.at(sources.at(-1)[0]), inHand, 0);
      if (!(await this.wait(LIFT_MS / haste, epoch))) return false;
    }
    for (const hole of step.path) {
      board.carry(board.at(hole, step.mover), inHand, DROP_MS / haste / this.speed);
      if (!(await this.wait(DROP_MS / haste, epoch))) return false;
      if (hole === null) now.captured[step.mover] += 1;
      else now.holes[hole] += 1;
      inHand -= 1;
      board.draw(now, step.mover);
    }
    const taken = now.holes.map((counters, hole) => counters - step.holes[hole]);
    const capture = step.round === now.round && taken.some((counters) => counters > 0);
    if (capture) {
      if (!(await this.wait(LIFT_MS / haste, epoch))) return false;
      board.draw(step, step.mover);
      taken.forEach((counters, hole) => {
        if (counters > 0) board.take(hole, counters, CAPTURE_MS / this.speed);
      });
    }
    if ((capture || !step.path.length) && !(await this.wait(CAPTURE_MS, epoch))) return false;
    this.sowing = false;
    this.cursor += 1;
    this.draw();
    return true;
  }

  async wait(milliseconds, epoch) {
    await new Promise((resolve) => setTimeout(resolve, milliseconds / this.speed));
    return epoch === this.epoch;
  }

  get speed() {
    return Number(this.parts.speed.value);
  }

  /** Show the frame at the cursor, or the start of the step that is `coming`. */
  draw(coming) {
    const { game, parts, board, cursor } = this;
    const frame = this.frames[cursor];
    const stop = coming ? -1 : this.stops.indexOf(cursor);
    const step = stop < 0 ? (coming ?? frame) : null;
    this.turn = step ? step.turn : stop;
    const turn = game.turns[this.turn];
    const opening = step && cursor < this.stops[0];

    board.draw(frame, step ? step.mover : turn.player);
    let [title, lines] = [turn.status, story(game, this.turn)];
    if (step) {
      title = opening
        ? "The opening"
        : `${moveName(game, played(turn))} by ${game.names[turn.player]}`;
      lines = [html("p", {}, step.caption)];
      if (step.path.length) board.mark(board.at(step.path.at(-1), step.mover));
    } else {
      board.label(turn);
      if (turn.move) board.mark(board.at(played(turn).hole), "plays");
    }
    parts.status.textContent =
      turn.player === null || opening ? title : `Move ${this.turn + 1}: ${title}`;
    parts.story.replaceChildren(...lines);
    parts.caption.setAttribute("aria-busy", this.playing);
    parts.heading.textContent = game.rounds[frame.round].heading;
    this.offered = this.onChoose && !step && cursor === this.end ? turn.choices : [];
    board.offer(this.offered.map((choice) => choice.hole));
    this.point(this.pointed);

    Object.assign(this.root.dataset, { turn: this.turn, still: !this.playing && !this.sowing });
    this.drawControls();
    this.drawAnalysis();
  }

  drawControls() {
    const { parts, cursor } = this;
    for (const name of ["start", "moveBack", "lapBack"]) enable(parts[name], cursor > 0);
    for (const name of ["lapOn", "moveOn", "end"]) enable(parts[name], cursor < this.end);
    enable(parts.play, this.end > 0);
    enable(parts.mistakeBack, this.mistakes[0] < this.turn);
    enable(parts.mistakeOn, this.mistakes.at(-1) > this.turn);
    parts.play.classList.toggle("playing", this.playing);
    parts.play.setAttribute("aria-label", this.playing ? "Pause" : "Play");
    parts.seek.value = this.turn;
  }

  /** The graph and the list hold the whole game, or of a long one the stretch around this turn. */
  drawAnalysis() {
    const { game, parts, turn, near } = this;
    const moves = game.turns.length - 1;
    const length = Math.ceil(moves / Math.ceil(moves / MOVES_AT_ONCE)) || 1;
    const first = length * Math.floor(Math.max(Math.min(turn, moves - 1), 0) / length);
    const last = Math.min(first + length, moves);
    if (this.range?.first !== first) {
      this.range = { first, last };
      const lines = Array.from({ length: last - first }, (_, n) => moveLine(game, first + n));
      parts.moves.replaceChildren(...lines);
      parts.stretch.textContent = moves > length ? `${first + 1}\u2013${last} of ${moves}` : "";
      if (game.review) this.graph.draw({ game, near, first, last });
    }
    if (game.review) {
      this.graph.point(turn);
      parts.choices.replaceChildren(...choices(game, game.turns[turn]));
    }
    parts.moves.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const line = parts.moves.children[turn - first];
    line?.setAttribute("aria-current", "step");
    parts.moves.scrollTop = line
      ? line.offsetTop - parts.moves.clientHeight / 2
      : parts.moves.scrollHeight;
  }

  /** Show where the move from the hole under the pointer, or in focus, would end. */
  point(hole) {
    this.pointed = hole;
    const choice = this.offered?.find((choice) => choice.hole === hole);
    const prompt = this.offered?.length ? "Choose one of your holes" : "";
    this.parts.preview.textContent = choice
      ? `${moveName(this.game, choice)} \u2192 ${choice.preview.words}`
      : prompt;
    if (choice) this.board.mark(this.board.at(choice.preview.landing, this.near), "ends");
    else if (this.offered?.length) this.board.mark();
  }

  press(event) {
    const { key, target } = event;
    const usesKey =
      target.matches("select") || (key === " " && target.matches("button, summary, a"));
    if (!this.game || usesKey || event.ctrlKey || event.metaKey || event.altKey) return;
    const choice = this.offered.find(({ hole }) => this.game.letters[hole] === key.toLowerCase());
    const button = Object.values(this.parts).find((part) => part.dataset.key === key);
    if (choice) this.onChoose(choice);
    else if (button) button.click();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}
