// The exact value through the game, with the mistakes marked on it.

import { html, playerName, signed, svg } from "./dom.js";

const HEIGHT = 190;
const [LEFT, RIGHT, TOP, BOTTOM] = [34, 26, 26, 46];

export class Graph {
  constructor(element, onPick) {
    this.element = element;
    this.onPick = onPick;
    element.addEventListener("click", (event) => {
      const { first, last } = this.shown;
      const share = (event.clientX - element.getBoundingClientRect().left - LEFT) / this.width;
      const nearest = first + Math.round(Math.min(Math.max(share, 0), 1) * (last - first));
      onPick(Number(event.target.closest("[data-turn]")?.dataset.turn ?? nearest));
    });
    new ResizeObserver(() => this.shown && this.draw(this.shown)).observe(element);
  }

  /** Plot turns `first` to `last`, with up being good for player `near`. */
  draw(shown) {
    this.shown = shown;
    const { game, near, first, last } = shown;
    this.width = Math.max(this.element.clientWidth - LEFT - RIGHT, 1);
    const turns = game.turns.slice(first, last + 1);
    const values = turns.map((turn) => turn.value * (near ? -1 : 1));
    const limit = 4 * Math.ceil(Math.max(1, ...values.filter(Number.isFinite).map(Math.abs)) / 4);
    const x = (offset) => LEFT + (this.width * offset) / Math.max(last - first, 1);
    const y = (share) => TOP + ((HEIGHT - TOP - BOTTOM) * (1 - share)) / 2;
    const text = (at, height, anchor, words) =>
      svg("text", { x: at, y: height + 4, "text-anchor": anchor }, words);
    const exact = runs(values.map((value, offset) => [x(offset), y(value / limit)]));
    const shapes = [];

    values.forEach((value, offset) => {
      if (!Number.isNaN(value) || Number.isNaN(values[offset - 1])) return;
      const length = values.slice(offset).findIndex(Number.isFinite);
      const width = x(length < 0 ? values.length - 1 : offset + length) - x(offset);
      const box = { x: x(offset), y: y(1), width, height: y(-1) - y(1) };
      shapes.push(svg("rect", { class: "unsolved", ...box }));
      if (width > 100) shapes.push(text(box.x + width / 2, y(0.3), "middle", "not solved"));
    });
    for (const share of [1, 0, -1]) {
      shapes.push(
        svg("path", { class: share ? "grid" : "zero", d: `M${LEFT} ${y(share)}h${this.width}` }),
      );
      shapes.push(text(LEFT - 7, y(share), "end", signed(share * limit)));
    }
    // Each half is a window of its own, so that the area takes the colour of whoever leads.
    const area = exact.map((run) => `M${run[0][0]},${y(0)}L${run.join("L")}V${y(0)}`).join("");
    for (const [owner, top] of [
      [near, y(1)],
      [1 - near, y(0)],
    ]) {
      const [width, height] = [LEFT + this.width, y(0) - y(1)];
      const half = { y: top, width, height, viewBox: `0 ${top} ${width} ${height}` };
      shapes.push(svg("svg", half, svg("path", { class: "area", "data-owner": owner, d: area })));
    }
    const every = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((n) => x(n) - x(0) >= 44) ?? 1000;
    turns.forEach((turn, offset) => {
      const number = first + offset + 1;
      if (number % every === 0 && turn.move)
        shapes.push(text(x(offset), y(-1) + 15, "middle", `${number}`));
      if (offset && turn.round !== turns[offset - 1].round) {
        shapes.push(svg("path", { class: "zero", d: `M${x(offset)} ${y(1)}V${y(-1)}` }));
      }
    });

    const guesses = runs(turns.map((turn, n) => [x(n), y(estimate(turn, near))])).flat();
    if (guesses.length) {
      shapes.push(svg("path", { class: "estimate", d: line([guesses]) }));
      for (const share of [1, -1])
        shapes.push(text(LEFT + this.width + 7, y(share), "start", signed(share)));
    }
    shapes.push(svg("path", { class: "exact", d: line(exact) }));
    shapes.push(text(LEFT + this.width, HEIGHT - 12, "end", "move"));
    this.cursor = svg("path", { class: "cursor" });
    this.x = x;

    const marks = turns.flatMap((turn, offset) => {
      if (!turn.move?.mistake) return [];
      const mark = mistakeMark(game, first + offset);
      mark.style.left = `${x(offset)}px`;
      mark.style.top = `${y(values[offset] / limit)}px`;
      return [mark];
    });
    const leads = (player, side) =>
      html("span", { class: `leads ${side}` }, playerName(game, player), "ahead");
    const label = { role: "img", "aria-label": "The exact margin before each move" };
    this.element.replaceChildren(
      svg("svg", { width: "100%", height: HEIGHT, ...label }, ...shapes, this.cursor),
      leads(near, "above"),
      leads(1 - near, "below"),
      ...marks,
    );
    this.point(this.turn ?? first);
  }

  point(turn) {
    this.turn = turn;
    this.cursor.setAttribute(
      "d",
      `M${this.x(turn - this.shown.first)} ${TOP - 6}V${HEIGHT - BOTTOM + 4}`,
    );
  }
}

function mistakeMark(game, index) {
  const { player, move } = game.turns[index];
  const words = `Move ${index + 1}, by ${game.names[player]}. ${move.mistake.verdict}`;
  const kinds = [move.mistake.turning && "turning", index === game.review.deciding && "deciding"];
  return html(
    "button",
    {
      class: ["mistake", ...kinds.filter(Boolean)].join(" "),
      "data-turn": index,
      "data-owner": player,
      "aria-label": words,
      title: words,
      tabindex: -1,
    },
    html("span", {}, move.mistake.turning && "!"),
  );
}

/** The agent's value of a turn for player `near`; NaN if it has none. */
function estimate(turn, near) {
  const best = turn.choices.length
    ? Math.max(...turn.choices.map((choice) => choice.estimate))
    : NaN;
  return turn.player === near ? best : -best;
}

/** The stretches of `points` that have no gap. */
function runs(points) {
  const found = [[]];
  for (const point of points) {
    if (Number.isNaN(point[1])) found.push([]);
    else found.at(-1).push(point);
  }
  return found.filter((run) => run.length);
}

function line(stretches) {
  return stretches.map((run) => `M${run.join("L")}`).join("");
}
