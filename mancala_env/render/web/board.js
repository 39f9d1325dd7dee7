// The board and both scores. It draws the counts that it is given.

import { badge, enable, html, isBest, onCommand, signed, svg } from "./dom.js";

const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

export class Board {
  /** The row of player `near` is drawn at the bottom. */
  constructor(parts, game, near, { onChoose, onPoint }) {
    this.game = game;
    const size = game.letters.length;
    const row = size / 2;
    const margin = game.stores ? 1 : 0;
    this.holes = [...game.letters].map((letter, hole) => {
      const turned = (hole + near * row) % size;
      const side = turned < row ? "near" : "far";
      const view = place("button", `hole ${side}`, letter, hole);
      const chip = html("span", { class: `chip ${side}`, "aria-hidden": true });
      const column = 1 + margin + (turned < row ? turned : size - 1 - turned);
      view.element.style.gridColumn = chip.style.gridColumn = column;
      view.element.dataset.hole = hole;
      onCommand(view.element, () => onChoose(hole));
      view.element.addEventListener("pointerenter", () => onPoint(hole));
      // A tap leaves the focus behind, and with it would leave the preview.
      view.element.addEventListener("focus", () => {
        if (view.element.matches(":focus-visible")) onPoint(hole);
      });
      view.element.addEventListener("pointerleave", () => onPoint(null));
      view.element.addEventListener("blur", () => view.element.matches(":hover") || onPoint(null));
      return { ...view, chip };
    });
    this.stores = (game.stores ? [0, 1] : []).map((player) => {
      const view = place("div", `store ${player === near ? "near" : "far"}`, "", player);
      view.element.style.gridColumn = player === near ? row + 2 : 1;
      view.element.dataset.owner = player;
      return view;
    });
    this.scores = [0, 1].map((player) => {
      const element = player === near ? parts.nearScore : parts.farScore;
      const count = html("b");
      const name = html("bdi", { class: "name", title: game.names[player] }, game.names[player]);
      element.dataset.score = player;
      element.replaceChildren(badge(player), name, count, html("small", {}, "taken"));
      return { element, count };
    });
    this.hand = html("span", { class: "hand", hidden: "", "aria-hidden": true });
    this.element = parts.board;
    this.element.style.setProperty("--columns", row + 2 * margin);
    this.element.replaceChildren(
      html("div", { class: "wood" }),
      ...this.holes.flatMap((view) => [view.element, view.chip]),
      ...this.stores.map((view) => view.element),
      this.hand,
    );
  }

  /** Show a moment, between moves or within one, with nothing marked. */
  draw({ holes, captured, round }, mover) {
    const first = this.game.rounds[round].first;
    this.holes.forEach((view, hole) => {
      const owner = first.includes(hole) ? 0 : 1;
      const label = `Hole ${this.game.letters[hole]}, of ${this.game.names[owner]}: ${holes[hole]}`;
      fill(view, holes[hole]);
      view.element.dataset.owner = owner;
      view.element.setAttribute("aria-label", label);
      view.element.classList.remove("barred");
      view.chip.replaceChildren();
      view.chip.classList.remove("best");
    });
    this.stores.forEach((view, player) => {
      fill(view, captured[player]);
    });
    this.scores.forEach(({ element, count }, player) => {
      count.textContent = captured[player];
      element.classList.toggle("moving", player === mover);
    });
    this.mark();
    this.hand.hidden = true;
  }

  /** Put each of a turn's exact values beside its hole, and say which holes are not allowed. */
  label(turn) {
    for (const hole of turn.barred) {
      const { element } = this.holes[hole];
      element.classList.add("barred");
      element.setAttribute("aria-label", `${element.getAttribute("aria-label")}, not allowed`);
    }
    for (const choice of turn.choices) {
      const { chip, element } = this.holes[choice.hole];
      const best = isBest(turn, choice) || turn.hint?.action === choice.action;
      const value = turn.solved ? signed(choice.margin) : "";
      chip.textContent = (best ? "\u2605" : "") + value;
      chip.classList.toggle("best", best);
      const said = [element.getAttribute("aria-label"), value && `worth ${value}`, best && "best"];
      element.setAttribute("aria-label", said.filter(Boolean).join(", "));
    }
  }

  /** Let only these holes be played. */
  offer(holes) {
    this.holes.forEach(({ element }, hole) => {
      enable(element, holes.includes(hole));
      element.tabIndex = holes.includes(hole) ? 0 : -1;
    });
  }

  /** Ring these holes or stores and no others, with a word on each. */
  mark(views = [], word = "") {
    for (const view of [...this.holes, ...this.stores]) {
      view.element.classList.toggle("marked", views.includes(view));
      view.word.textContent = views.includes(view) ? word : "";
    }
  }

  /** The hole of that number, or for null the store of `mover`. */
  at(hole, mover) {
    return hole === null ? this.stores[mover] : this.holes[hole];
  }

  /** Move the hand, with the counters left in it, over a hole or store. */
  carry(view, counters, milliseconds) {
    this.mark([view]);
    const [x, y] = this.centre(view.pit);
    Object.assign(this.hand.style, { left: x, top: y, transitionDuration: `${milliseconds}ms` });
    this.hand.textContent = counters;
    this.hand.hidden = counters === 0;
  }

  /** Show captured counters leaving their hole. */
  take(hole, counters, milliseconds) {
    const note = html("span", { class: "taken", "aria-hidden": true }, signed(-counters));
    [note.style.left, note.style.top] = this.centre(this.holes[hole].pit);
    note.style.animationDuration = `${milliseconds}ms`;
    this.element.append(note);
    setTimeout(() => note.remove(), milliseconds);
  }

  centre(pit) {
    const board = this.element.getBoundingClientRect();
    const { left, top, width, height } = pit.getBoundingClientRect();
    return [`${left + width / 2 - board.left}px`, `${top + height / 2 - board.top}px`];
  }
}

function place(tag, classes, letter, twist) {
  const seeds = svg("svg", { viewBox: "-47 -47 94 94", "aria-hidden": true });
  const word = html("span", { class: "word" });
  const pit = html("span", { class: "pit" }, seeds, word);
  const count = html("b");
  const element = html(tag, { class: classes }, letter && html("i", {}, letter), pit, count);
  return { element, pit, seeds, word, count, twist };
}

/** A sunflower spiral packs any number of counters without overlap. */
function fill(view, counters) {
  if (view.count.textContent === String(counters)) return;
  view.count.textContent = counters;
  view.element.classList.toggle("empty", counters === 0);
  const r = Math.min(8, 31 / Math.sqrt(counters));
  const seeds = Array.from({ length: counters }, (_, index) => {
    const reach = counters > 1 ? 1.27 * r * Math.sqrt(index + 0.5) : 0;
    const angle = index * GOLDEN_ANGLE + view.twist;
    return svg("circle", { cx: reach * Math.cos(angle), cy: reach * Math.sin(angle), r: r - 0.5 });
  });
  view.seeds.replaceChildren(...seeds);
}
