// Starts a viewer: on stored games, or on the game that a server is keeping.

import { html } from "./dom.js";
import { LiveGame } from "./live.js";
import { Viewer } from "./viewer.js";

function showGames(viewer, games) {
  const { picker, games: list } = viewer.parts;
  const show = () => {
    const game = games[list.selectedIndex];
    viewer.load(game);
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
      // Asks JupyterLab, before it hears a key, to leave plain ones alone. It keeps Ctrl+S and such.
      const claim = ({ ctrlKey, metaKey, altKey, shiftKey }) =>
        this.toggleAttribute(
          "data-lm-suppress-shortcuts",
          !(ctrlKey || metaKey || altKey || shiftKey),
        );
      window.addEventListener("keydown", claim, true);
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
