// A game that a server is keeping: sends the person's commands, and shows each new state.

import { enable, onCommand } from "./dom.js";

const [POLL_MS, PATIENCE_MS] = [1000, 10_000];
// A command cannot be repeated sooner than this, so that a double tap gives one.
const GESTURE_MS = 400;
const TASKS = { reply: "Thinking", hint: "Solving this position", review: "Reviewing the game" };

export class LiveGame {
  constructor(viewer) {
    this.viewer = viewer;
    this.resting = new Set();
    // The request that is under way. A command takes the place of a poll.
    this.pending = null;
    const { parts } = viewer;
    viewer.live = true;
    viewer.onDraw = () => this.enableButtons();

    for (const name of ["hint", "undo", "review"]) onCommand(parts[name], () => this.send(name));
    for (const seat of ["first", "second"]) onCommand(parts[seat], () => this.startAgain(seat));
    // Another tab may move, and a server that does not answer may come back.
    setInterval(() => this.poll(), POLL_MS);
    this.poll();
  }

  startAgain(seat) {
    const unfinished = this.state.canUndo && !this.state.over;
    if (!unfinished || confirm("This game is not finished. Leave it, and start a new one?")) {
      this.send("new", seat);
    }
  }

  send(command, argument) {
    const body = JSON.stringify({ version: this.state.version, argument });
    const headers = { "Content-Type": "application/json" };
    this.mishap = null;
    this.request(command, { method: "POST", headers, body }, command);
    this.rest(command);
  }

  poll() {
    if (!this.pending) this.request(this.inTouch ? `state?after=${this.state.version}` : "state");
  }

  async request(path, options, command) {
    const request = { command };
    this.pending = request;
    const waiting = command && setTimeout(() => this.tell("Waiting for the server"), GESTURE_MS);
    const answer = await ask(path, options);
    clearTimeout(waiting);
    if (request !== this.pending) return;
    this.pending = null;
    this.inTouch = answer !== null;
    // It stays until the next command, however soon the server is back.
    if (command && !answer?.ok) {
      this.mishap =
        answer?.state?.trouble ?? "The server missed that. Check the board, and try again.";
    }
    if (!answer) this.tell(null, "The server does not answer. Is mancala play still running?");
    else if (answer.state) this.show(answer.state, answer.ok && command);
    if (command) this.offer();
    if (answer && this.state.task) this.poll();
  }

  /** Show a new state. `command` is the one of this page's that led to it, if any. */
  show(state, command) {
    const { viewer, state: old } = this;
    const { game } = state;
    // A restarted server may have another game, or another page.
    if (old && old.server !== state.server) return location.reload();
    this.state = state;
    this.tell(TASKS[state.task], state.trouble ?? this.mishap);

    const following = viewer.playing || viewer.cursor === viewer.end;
    const goesOn =
      old?.game.near === game.near &&
      old.game.turns.every(({ move }, n) => !move || move.action === game.turns[n]?.move?.action);
    viewer.load(game);
    if (!goesOn || command === "new") viewer.seen = 0;
    if (command === "new" || (!old && !state.canUndo && !state.over)) {
      viewer.goTo(0);
      viewer.play();
    } else if (game.review && !old?.game.review) viewer.goToTurn(game.review.deciding ?? 0);
    else if (!old) this.comeBack();
    else if (!goesOn || command === "hint") viewer.goTo(viewer.end);
    else if (following) viewer.play();

    // A click that is on its way was not meant for what another tab has just done.
    if (old && !command && old.commandedAt !== state.commandedAt) this.rest("move", "undo", "new");
    else this.offer();
  }

  /** Open a game that is under way, at any round's result that came after the person's last move. */
  comeBack() {
    const { viewer } = this;
    const own = viewer.game.turns.findLastIndex(
      (turn) => turn.move && turn.player === viewer.game.near,
    );
    const result = viewer.frames.findIndex((frame) => frame.changing && frame.turn >= own);
    viewer.goTo(result < 0 ? viewer.end : result, result >= 0);
  }

  /** Refuse these commands for as long as one gesture takes. */
  rest(...commands) {
    const rest = new Set(commands);
    this.resting.add(rest);
    this.offer();
    setTimeout(() => {
      this.resting.delete(rest);
      this.offer();
    }, GESTURE_MS);
  }

  /** Enable what can be done now. */
  offer() {
    const mayMove = this.may("move") && this.state.yourTurn;
    this.enableButtons();
    this.viewer.offer(mayMove ? (action) => this.send("move", action) : null);
  }

  may(command) {
    return !this.pending?.command && ![...this.resting].some((rest) => rest.has(command));
  }

  enableButtons() {
    const { viewer, state } = this;
    const { parts } = viewer;
    // Nothing may act on moves that the board has yet to show.
    const may = (command) => this.may(command) && viewer.seen >= viewer.end;
    const reviewable = state.over && !state.game.review && may("review");
    parts.actions.hidden = false;
    parts.review.classList.toggle("primary", reviewable);
    enable(parts.hint, may("hint") && state.yourTurn && !state.task);
    enable(parts.undo, may("undo") && state.canUndo);
    enable(parts.review, reviewable && !state.task);
    for (const seat of ["first", "second"]) {
      enable(parts[seat], state.canUndo ? may("new") : this.may("new"));
    }
  }

  tell(task, trouble) {
    const { working, trouble: alert } = this.viewer.parts;
    working.textContent = task ?? "";
    // Said again, it would be read aloud again.
    if (alert.textContent !== trouble) alert.textContent = trouble ?? "";
  }
}

/** The server's answer, which has no state if nothing is new. Null if there is no answer. */
async function ask(path, options) {
  const impatience = new AbortController();
  const timer = setTimeout(() => impatience.abort(), PATIENCE_MS);
  try {
    const response = await fetch(path, { ...options, signal: impatience.signal });
    return { ok: response.ok, state: response.status === 204 ? null : await response.json() };
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
}
