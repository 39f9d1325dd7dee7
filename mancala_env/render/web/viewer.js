// Plays back a game that Python has worked out, by move, by lap or counter by counter.

import { Board } from "./board.js";
import { enable, html, moveName, onCommand, onPress, played, playerName, remember } from "./dom.js";
import { Graph } from "./graph.js";
import { listenToKeys } from "./keys.js";
import { choices, moveLines, story } from "./panels.js";
import { duration, sow } from "./sowing.js";

const [LONGEST_MOVE_MS, BETWEEN_MOVES_MS, FLIP_MS] = [5000, 700, 125];
// Hurried more than this, counters cannot be followed, so whole laps flip past instead.
const MOST_HASTE = 4;
const MOVES_AT_ONCE = 250;

export class Viewer {
  /** `keys` is the element whose key presses are meant for this viewer. */
  constructor(root, keys) {
    this.root = root;
    const named = [...root.querySelectorAll("[data-part]")];
    const parts = Object.fromEntries(named.map((element) => [element.dataset.part, element]));
    this.parts = parts;
    this.graph = new Graph(parts.graph, (turn) => this.goToTurn(turn));
    this.cursor = 0;
    // Counts interruptions. An animation ends as soon as this is not the number that it began with.
    this.epoch = 0;
    this.playing = false;
    // Whether the game's end is the present, and whether playing has stopped at a round's result.
    this.live = false;
    this.held = false;
    // The furthest frame that has been shown.
    this.seen = 0;
    this.turned = false;
    this.offered = [];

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
      resume: () => (this.past ? this.goTo(this.end) : this.play()),
      turnBoard: () => this.turnBoard(),
    };
    for (const [name, action] of Object.entries(actions)) onPress(parts[name], action);
    for (const part of [parts.seek, parts.rounds]) {
      part.addEventListener("input", () => this.goToTurn(Number(part.value)));
    }
    for (const part of [parts.moves, parts.choices]) {
      onCommand(part, ({ target }) => {
        const link = target.closest("button[data-turn]");
        if (link) this.goToTurn(Number(link.dataset.turn));
      });
    }
    remember(parts.speed, "mancala-speed");
    listenToKeys(root, keys, (letter) =>
      this.choose([...(this.game?.letters ?? "")].indexOf(letter)),
    );
  }

  /** Take a game, or a later state of the same one. It is drawn by the next `goTo` or `play`. */
  load(game) {
    const near = game.near ^ this.turned;
    const seating = JSON.stringify([game.letters, game.names, near]);
    if (seating !== this.seating) {
      this.board = new Board(this.parts, game, near, {
        onChoose: (hole) => this.choose(hole),
        onPoint: (hole) => this.point(hole),
      });
    }
    Object.assign(this, { game, near, seating, range: null });
    this.board.game = game;

    // A frame is the board after one step. `stops` are the frames at which somebody is to move.
    const steps = game.opening.length ? game.opening : [game.turns[0]];
    this.frames = steps.map((step) => ({ ...step, turn: 0 }));
    this.stops = game.turns.map(({ move }, turn) => {
      const stop = this.frames.length - 1;
      this.frames.push(...(move?.steps ?? []).map((step) => ({ ...step, turn })));
      return stop;
    });
    this.end = this.frames.length - 1;
    this.mistakes = game.turns.flatMap((turn, index) => (turn.move?.mistake ? [index] : []));

    const { parts } = this;
    parts.players.replaceChildren(playerName(game, 0), "against", playerName(game, 1));
    parts.options.textContent = game.options;
    const rounds = Object.keys(game.rounds).map((round) => {
      const value = game.turns.findIndex((turn) => turn.round === Number(round));
      return html("option", { value }, `Round ${round}`);
    });
    parts.rounds.replaceChildren(...rounds);
    parts.rounds.hidden = !game.match;
    parts.rules.replaceChildren(...game.rules.split("\n\n").map((words) => html("p", {}, words)));
    parts.seek.max = game.turns.length - 1;
    parts.summary.textContent = game.review?.summary ?? "";
    parts.deciding.hidden = !Number.isInteger(game.review?.deciding);
    parts.agentKey.hidden = !game.turns.some((turn) => "estimate" in (turn.choices[0] ?? {}));
    for (const part of [parts.banner, parts.chart, parts.choices]) part.hidden = !game.review;
    this.root.classList.toggle("match", game.match);
    this.root.classList.toggle("reviewed", Boolean(game.review));
  }

  turnBoard() {
    const { playing } = this;
    this.turned = !this.turned;
    this.load(this.game);
    this.goTo(this.cursor, this.held);
    if (playing) this.play();
  }

  /** Give the function that plays a person's action, or null while they may not move. */
  offer(onChoose) {
    this.onChoose = onChoose;
    if (!this.playing && !this.sowing) this.draw();
  }

  /** Play a hole, and say whether it was on offer. */
  choose(hole) {
    const choice = this.offered.find((choice) => choice.hole === hole);
    if (choice) this.onChoose(choice.action);
    return Boolean(choice);
  }

  goToTurn(turn) {
    this.goTo(this.stops[turn] ?? this.end);
  }

  /** Stop any animation and show a frame. */
  goTo(frame, held = false) {
    this.epoch += 1;
    Object.assign(this, { playing: false, sowing: false, held });
    this.cursor = Math.min(Math.max(frame, 0), this.end);
    this.draw();
  }

  playAgain() {
    if (this.cursor === this.end) this.cursor = 0;
    this.play();
  }

  /** Animate to the end of the round, or of the game however long it grows meanwhile. */
  async play() {
    if (this.playing) return;
    const epoch = ++this.epoch;
    Object.assign(this, { playing: true, held: false });
    while (this.cursor < this.end) {
      if (this.speed === Infinity) this.cursor += 1;
      else if (!(await this.run(this.onward(), epoch))) return;
      if (this.frames[this.cursor].changing) return this.goTo(this.cursor, true);
    }
    this.goTo(this.end);
  }

  lapOn() {
    this.goTo(this.cursor + (this.sowing || this.speed === Infinity ? 1 : 0));
    if (this.cursor < this.end && this.speed < Infinity) this.run(this.step(1), this.epoch);
  }

  /** Wait out an animation, which yields its pauses. False if it was interrupted. */
  async run(animation, epoch) {
    for (const milliseconds of animation) {
      await new Promise((resolve) => setTimeout(resolve, milliseconds));
      if (epoch !== this.epoch) return false;
    }
    return true;
  }

  /** The next step, hurried so that its whole move, or opening, keeps within the longest time. */
  *onward() {
    const { frames } = this;
    const { turn, title } = frames[this.cursor + 1];
    const time = (laps) => laps.reduce((sum, n) => sum + duration(frames[n - 1], frames[n]), 0);
    const [first, ...relays] = frames.flatMap((frame, n) =>
      n && frame.turn === turn && frame.title === title ? [n] : [],
    );
    // The first lap shows what was chosen, so it may have half of the time.
    const lead = Math.min(time([first]), LONGEST_MOVE_MS / (relays.length ? 2 : 1));
    const [laps, allowed] =
      this.cursor < first ? [[first], lead] : [relays, LONGEST_MOVE_MS - lead];
    const haste = Math.max(time(laps) / allowed, 1);
    if (haste > MOST_HASTE) {
      const stride = Math.ceil((laps.length * FLIP_MS) / allowed);
      this.cursor = Math.min(this.cursor + stride, laps.at(-1));
      this.draw();
      yield allowed / Math.ceil(laps.length / stride) / this.speed;
    } else yield* this.step(haste);
    if (this.cursor < this.end && this.stops.includes(this.cursor)) {
      yield BETWEEN_MOVES_MS / this.speed;
    }
  }

  *step(haste) {
    const [before, step] = this.frames.slice(this.cursor, this.cursor + 2);
    this.sowing = true;
    this.draw(step);
    yield* sow(this.board, before, step, haste * this.speed);
    this.sowing = false;
    this.cursor += 1;
    this.draw();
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
    const stopped = !this.playing && !this.held;
    const past = this.live && cursor < this.end && (stopped || cursor < this.seen);
    Object.assign(this, { past, seen: Math.max(this.seen, cursor) });

    const nobodyMoves = step ? step.changing : turn.over || (past && !game.review);
    board.draw(frame, nobodyMoves ? null : (step?.mover ?? turn.player));
    if (!step) {
      board.label(turn);
      if (turn.move) board.mark([board.at(played(turn).hole)], "plays");
    } else if (step.changing) {
      board.mark(
        step.changing.map((hole) => board.at(hole)),
        "changes",
      );
    } else if (step.path.length) board.mark([board.at(step.path.at(-1), step.mover)]);

    parts.status.textContent = this.status(step, past);
    parts.story.replaceChildren(...(step ? [html("p", {}, step.caption)] : story(game, this.turn)));
    parts.caption.setAttribute("aria-busy", this.playing);
    parts.heading.textContent = game.rounds[frame.round].heading;
    parts.rounds.selectedIndex = frame.round - game.turns[0].round;
    parts.resume.hidden = past ? Boolean(game.review) : !this.held;
    parts.resume.textContent = past ? "Back to the game" : `Start round ${frame.round + 1}`;
    this.offered = this.onChoose && !step && cursor === this.end ? turn.choices : [];
    board.offer(this.offered.map((choice) => choice.hole));
    this.point(this.pointed);

    Object.assign(this.root.dataset, { turn: this.turn, still: !this.playing && !this.sowing });
    this.drawControls();
    this.drawAnalysis();
    this.onDraw?.();
  }

  /** What is happening, in a line: within a `step`, or between moves if there is none. */
  status(step, past) {
    const { game } = this;
    const turn = game.turns[this.turn];
    if (step?.title || turn.over) return step?.title ?? turn.status;
    if (!step && !past) return `Move ${this.turn + 1}: ${turn.status}`;
    const move = `${moveName(game, played(turn))} by ${game.names[turn.player]}`;
    return `${past ? "Looking back at move" : "Move"} ${this.turn + 1}: ${move}`;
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
      const turns = Array.from({ length: last - first + (last === moves) }, (_, n) => first + n);
      parts.moves.replaceChildren(...turns.flatMap((index) => moveLines(game, index)));
      parts.stretch.textContent = moves > length ? `${first + 1}\u2013${last} of ${moves}` : "";
      if (game.review) this.graph.draw({ game, near, first, last });
    }
    if (game.review) {
      this.graph.point(turn);
      parts.choices.replaceChildren(...choices(game, turn));
    }
    parts.moves.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const line = parts.moves.querySelector(`:not(.forced)[data-turn="${turn}"]`);
    line?.setAttribute("aria-current", "step");
    // A line that is in view stays put, since the pointer may be on it.
    const { scrollTop, clientHeight, scrollHeight } = parts.moves;
    const top = line ? line.offsetTop : scrollHeight;
    if (top < scrollTop || top + (line?.offsetHeight ?? 0) > scrollTop + clientHeight) {
      parts.moves.scrollTop = top - clientHeight / 2;
    }
  }

  /** Show where the move from the hole under the pointer, or in focus, would end. */
  point(hole) {
    const { game, board, offered } = this;
    this.pointed = hole;
    this.parts.preview.textContent = "";
    if (!offered.length) return;
    const turn = game.turns[this.turn];
    const choice = offered.find((choice) => choice.hole === hole);
    const prompt = turn.barred.includes(hole)
      ? "The rules do not allow this one"
      : "Choose a lit hole";
    this.parts.preview.textContent = choice
      ? `${moveName(game, choice)} \u2192 ${choice.preview.words}`
      : prompt;
    board.mark(choice && [board.at(choice.preview.landing, turn.player)], "ends");
  }
}
