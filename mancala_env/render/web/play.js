// Starts a viewer: on stored games, or on the game that a server is keeping.

import { enable, html, onPress } from "./dom.js";
import { Viewer } from "./viewer.js";

class LiveGame {
  constructor(viewer) {
    this.viewer = viewer;
    this.requests = 0;
    const { parts } = viewer;

    for (const name of ["hint", "undo", "review"]) onPress(parts[name], () => this.send(name));
    for (const seat of ["first", "second"]) onPress(parts[seat], () => this.send("new", seat));
    // Another tab may have moved meanwhile.
    window.addEventListener("focus", () => this.sending || this.request("state"));
    this.request("state");
  }

  async send(name, argument) {
    this.viewer.onChoose = null;
    this.viewer.draw();
    this.sending = true;
    const body = JSON.stringify({ version: this.state.version, argument });
    await this.request(name, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body,
    });
    this.sending = false;
  }

  /** Only the answer to the newest request is shown. */
  async request(path, options) {
    const number = ++this.requests;
    const state = await fetch(path, options)
      .then((response) => response.json())
      .catch(() => null);
    if (number !== this.requests) return;
    if (state) this.show(state, path);
    else this.tell(null, "The server does not answer. Is mancala play still running?");
    if (state?.task) this.request("state?wait");
  }

  show(state, cause) {
    const { viewer } = this;
    const { parts } = viewer;
    const old = this.state;
    this.state = state;
    parts.actions.hidden = false;
    enable(parts.hint, state.yourTurn && !state.task);
    enable(parts.undo, state.canUndo);
    enable(parts.review, state.over && !state.task && !state.game.review);
    parts.review.classList.toggle("primary", state.over && !state.game.review);
    const tasks = {
      reply: "Thinking",
      hint: "Solving this position",
      review: "Reviewing the game",
    };
    this.tell(tasks[state.task], state.trouble);
    viewer.onChoose = state.yourTurn ? (choice) => this.send("move", choice.action) : null;
    if (cause.startsWith("state") && JSON.stringify(old?.game) === JSON.stringify(state.game)) {
      if (!viewer.playing && !viewer.sowing) viewer.draw();
      return;
    }

    const known = old?.game.turns.slice(0, -1) ?? [];
    const goesOn =
      old?.seat === state.seat &&
      known.every((turn, index) => turn.move.action === state.game.turns[index]?.move?.action);
    viewer.load(state.game, state.seat);
    if (cause === "new" || (!old && !state.canUndo && !state.over)) {
      viewer.goTo(0);
      viewer.play();
    } else if (state.game.review && !old?.game.review) {
      viewer.goToTurn(state.game.review.deciding ?? 0);
    } else if (goesOn && state.version !== old.version) {
      viewer.play();
    } else if (!(goesOn && viewer.playing)) {
      viewer.goTo(viewer.end);
    }
  }

  tell(task, trouble) {
    const { working, trouble: alert } = this.viewer.parts;
    working.textContent = task ?? "";
    alert.textContent = trouble ?? "";
  }
}

function showGames(viewer, games) {
  const { picker, games: list } = viewer.parts;
  const show = () => {
    const game = games[list.selectedIndex];
    viewer.load(game, game.near ?? 0);
    viewer.goToTurn(game.opensAt ?? 0);
  };
  list.replaceChildren(...games.map((game) => html("option", {}, game.label)));
  list.addEventListener("change", show);
  picker.hidden = !games[0].label;
  show();
}

/** Bring every `tag` on the page to life, now and when more are added. */
export function register(tag, markup) {
  if (customElements.get(tag)) return;
  class Element extends HTMLElement {
    connectedCallback() {
      if (this.viewer) return;
      // In a notebook, a shadow root keeps its styles and ours apart.
      const { place, viewer: data } = this.dataset;
      const home = place === "notebook" ? this.attachShadow({ mode: "open" }) : this;
      home.innerHTML = markup;
      this.style.display = "block";
      // Asks JupyterLab to leave our keys alone.
      this.dataset.lmSuppressShortcuts = true;
      const root = home.querySelector(".viewer");
      root.classList.add(place);
      this.viewer = new Viewer(root, place === "alone" ? document : root);
      const { live, games } = JSON.parse(data);
      if (live) new LiveGame(this.viewer);
      else showGames(this.viewer, games);
    }
  }
  customElements.define(tag, Element);
}
