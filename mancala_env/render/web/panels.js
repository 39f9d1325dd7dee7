// The words beside the board: the last move, the mover's choices and the list of moves.

import { badge, html, isBest, moveName, played, signed } from "./dom.js";

/** What led to turn `index`, and what is wrong with the move made there. */
export function story(game, index) {
  const [before, turn] = [game.turns[index - 1], game.turns[index]];
  const lines = [];
  if (before) {
    const move = `${moveName(game, played(before))} by ${game.names[before.player]}`;
    lines.push(
      html(
        "p",
        {},
        `Last move, ${move}: ${before.move.outline}. `,
        html("b", {}, before.move.events.join(" ")),
      ),
    );
  } else if (game.opening.length) {
    lines.push(html("p", {}, "The opening involves no choice, and has been played."));
  }
  if (turn.hint) lines.push(html("p", { class: "verdict" }, turn.hint.words));
  if (turn.move?.mistake) {
    const words = `Plays ${moveName(game, played(turn))}. ${turn.move.mistake.verdict}`;
    lines.push(html("p", { class: "verdict" }, words));
  }
  return lines;
}

/** A table of the moves open in a turn, with the exact values beside the agent's. */
export function choices(game, turn) {
  if (!turn.choices.length) return [html("p", { class: "note" }, "The game is over.")];
  const has = (key) => turn.choices.some((choice) => key in choice);
  const figure = (value, digits) => (value === undefined ? "?" : signed(value, digits));
  const columns = [
    ["Move", (choice) => [html("b", {}, moveName(game, choice)), ...tags(turn, choice)]],
    ["Exact", (choice) => [isBest(turn, choice) && "\u2605 ", figure(choice.margin)]],
    has("policy") && ["Policy", (choice) => share(choice.policy ?? 0)],
    has("estimate") && ["Value", (choice) => [figure(choice.estimate, 2)]],
  ].filter(Boolean);
  const head = html("tr", {}, ...columns.map(([heading]) => html("th", {}, heading)));
  const rows = turn.choices.map((choice) =>
    html("tr", {}, ...columns.map(([, cell]) => html("td", {}, ...cell(choice)))),
  );
  const illegal = "pick" in turn && !turn.choices.some((choice) => choice.action === turn.pick);
  const notes = [
    turn.solved
      ? `Exact is the mover's final margin${game.match ? " in this round" : ""}.`
      : "This position is too slow to solve.",
    game.agent && `Agent: ${game.agent}.`,
    illegal && `It picks the illegal action ${turn.pick}.`,
  ];
  return [
    html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows)),
    ...notes.filter(Boolean).map((words) => html("p", { class: "note" }, words)),
  ];
}

/** One line of the list of moves. */
export function moveLine(game, index) {
  const turn = game.turns[index];
  const { outline, events, mistake } = turn.move;
  const kind = mistake?.turning ? "cost turning" : "cost";
  return html(
    "button",
    { class: "move", "data-turn": index, tabindex: -1 },
    html("span", { class: "number" }, `${index + 1}`),
    badge(turn.player),
    html("b", {}, moveName(game, played(turn))),
    html("span", {}, outline, ...events.map((event) => html("em", {}, event))),
    mistake &&
      html(
        "span",
        { class: kind, title: mistake.verdict },
        `${mistake.turning ? "! " : ""}cost ${mistake.cost}`,
      ),
  );
}

function tags(turn, choice) {
  const words = [choice === played(turn) && "played", choice.action === turn.pick && "agent"];
  return words.filter(Boolean).map((word) => html("span", { class: `tag ${word}` }, word));
}

function share(probability) {
  const bar = html("span", { class: "bar" });
  bar.style.setProperty("--share", `${100 * probability}%`);
  return [bar, html("span", { class: "percent" }, `${Math.round(100 * probability)}%`)];
}
