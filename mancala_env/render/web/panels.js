// The words beside the board: the last move, the mover's choices and the list of moves.

import { badge, html, isBest, moveName, played, playerName, signed } from "./dom.js";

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
        `Previous move, ${move}: ${before.move.outline}. `,
        html("b", {}, before.move.events.join(" ")),
      ),
    );
  }
  if (turn.note) lines.push(html("p", {}, turn.note));
  const mistake = turn.move?.mistake;
  const verdicts = [
    turn.hint?.words,
    turn.forfeit,
    mistake && `Plays ${moveName(game, played(turn))}. ${mistake.verdict}`,
  ];
  return [...lines, ...paragraphs("verdict", verdicts)];
}

/** A table of the moves open at turn `index`, with the exact values beside the agent's. */
export function choices(game, index) {
  const turn = game.turns[index];
  if (!turn.choices.length) return [html("h3", {}, "Choices"), ...paragraphs("note", ["None."])];
  const has = (key) => turn.choices.some((choice) => key in choice);
  const exact = game.match ? "Round" : "Exact";
  const columns = [
    ["Move", (choice) => [html("b", {}, moveName(game, choice)), ...tags(turn, choice)]],
    turn.solved && [exact, (choice) => [isBest(turn, choice) && "\u2605 ", signed(choice.margin)]],
    has("policy") && ["Policy", (choice) => share(choice.policy ?? 0)],
    has("estimate") && ["Value", (choice) => ["estimate" in choice && signed(choice.estimate, 2)]],
  ].filter(Boolean);
  const head = html("tr", {}, ...columns.map(([heading]) => html("th", {}, heading)));
  const rows = turn.choices.map((choice) =>
    html("tr", {}, ...columns.map(([, cell]) => html("td", {}, ...cell(choice)))),
  );
  const { agent } = turn;
  const scope = game.match ? `in round ${turn.round} alone, not the match, ` : "";
  const notes = [
    turn.solved && `${exact}: the mover's final margin ${scope}with perfect play.`,
    agent && `Agent: ${agent.name}.`,
    has("estimate") &&
      `Value: the ${game.match ? "round's " : ""}result that it expects, from \u22121 to +1.`,
    agent &&
      !has("estimate") &&
      "It gives no values. A checkpoint does if it searches, and your own Agent if it has action_values(states).",
    agent &&
      !turn.choices.some((choice) => choice.action === agent.pick) &&
      `It picks the illegal action ${agent.pick}.`,
  ];
  return [
    html(
      "h3",
      {},
      `Choices at move ${index + 1} `,
      html("small", {}, playerName(game, turn.player)),
    ),
    ...(turn.solved ? [] : [unsolved(game, index)]),
    html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows)),
    ...paragraphs("note", notes),
  ];
}

/** Why turn `index` has no exact values, and where to find some. */
function unsolved(game, index) {
  const next = game.turns.findIndex((turn, later) => later > index && turn.solved);
  return html(
    "p",
    { class: "unsolved" },
    `No exact values: this position is ${game.review.obstacle}. `,
    next > 0 && html("button", { "data-turn": next }, `They begin at move ${next + 1}`),
  );
}

/** A turn's lines in the list of moves: any forced opening that led to it, and its own move. */
export function moveLines(game, index) {
  const { forced, move, player } = game.turns[index];
  const name = move && moveName(game, played(game.turns[index]));
  return [
    forced && moveLine(index, forced.player, "", forced),
    move && moveLine(index, player, name, move),
  ].filter(Boolean);
}

function moveLine(index, player, name, { outline, events, mistake }) {
  const kind = mistake?.turning ? "cost turning" : "cost";
  return html(
    "button",
    { class: name ? "move" : "move forced", "data-turn": index, tabindex: -1 },
    html("span", { class: "number" }, name && `${index + 1}`),
    badge(player),
    html("b", {}, name),
    html("span", {}, outline, ...events.map((event) => html("em", {}, event))),
    mistake &&
      html(
        "span",
        { class: kind, title: mistake.verdict },
        `${mistake.turning ? "! " : ""}cost ${mistake.cost}`,
      ),
  );
}

function paragraphs(kind, texts) {
  return texts.filter(Boolean).map((words) => html("p", { class: kind }, words));
}

function tags(turn, choice) {
  const words = [
    choice === played(turn) && "played",
    choice.action === turn.agent?.pick && "agent",
  ];
  return words.filter(Boolean).map((word) => html("span", { class: `tag ${word}` }, word));
}

function share(probability) {
  const bar = html("span", { class: "bar" });
  bar.style.setProperty("--share", `${100 * probability}%`);
  return [bar, html("span", { class: "percent" }, `${Math.round(100 * probability)}%`)];
}
