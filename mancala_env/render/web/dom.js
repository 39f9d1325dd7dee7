// Small helpers. Everything is put on the page as text, never as markup.

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

/** A player's shape and name. */
export function playerName(game, player) {
  return html("span", { class: "player" }, badge(player), html("bdi", {}, game.names[player]));
}

/** A player's shape: round for player 0 and square for player 1, like their holes. */
export function badge(player) {
  return html("span", { class: "badge", "data-owner": player, "aria-hidden": true });
}

export function signed(number, digits = 0) {
  const size = Math.abs(number).toFixed(digits);
  if (Number(size) === 0) return size;
  return (number > 0 ? "+" : "\u2212") + size;
}

/** A move as the terminal names it, such as "e:4". */
export function moveName(game, choice) {
  return `${game.letters[choice.hole]}:${choice.action}`;
}

export function played(turn) {
  return turn.choices.find((choice) => choice.action === turn.move?.action);
}

export function isBest(turn, choice) {
  return Boolean(turn.solved) && turn.choices.every((other) => other.margin <= choice.margin);
}

/** Unlike `disabled`, this lets a button keep the keyboard's focus. */
export function enable(button, enabled) {
  button.setAttribute("aria-disabled", !enabled);
}

export function onPress(button, action) {
  button.addEventListener("click", (event) => {
    if (button.getAttribute("aria-disabled") !== "true") action(event);
  });
}

/** Like `onPress`, but a double click counts once. */
export function onCommand(button, action) {
  onPress(button, (event) => event.detail > 1 || action(event));
}

/** Keep a menu's choice from one visit to the next, where the browser allows that. */
export function remember(select, name) {
  try {
    const kept = localStorage.getItem(name);
    if ([...select.options].some((option) => option.value === kept)) select.value = kept;
    select.addEventListener("change", () => localStorage.setItem(name, select.value));
  } catch {
    // A sandboxed frame has no storage.
  }
}
