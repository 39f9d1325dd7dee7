// Where a viewer's key presses go.

/** Hear the keys pressed within `source`. `sow` takes a letter, and says if it was a move. */
export function listenToKeys(root, source, sow) {
  // A control that kept the focus would take the next Space, and might undo a move with it.
  const takeFocus = () => root.focus({ preventScroll: true });
  let byPointer = false;
  root.addEventListener("pointerdown", () => {
    byPointer = true;
  });
  root.addEventListener("click", ({ detail, target }) => {
    if (detail && !target.closest("select, label")) takeFocus();
  });
  root.addEventListener("change", () => byPointer && takeFocus());

  source.addEventListener("keydown", (event) => {
    const { key, target, repeat } = event;
    byPointer = false;
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches("select")) return;
    // A held key may step through a game, but presses and plays only once.
    if (repeat && /^(enter| |[a-z])$/i.test(key)) return event.preventDefault();
    if (key === " " && target.matches("button:not([aria-disabled=true]), summary, a")) return;
    const button = [...root.querySelectorAll("[data-key]")].find((b) => b.dataset.key === key);
    if (!button && !sow(key.toLowerCase())) return;
    button?.click();
    takeFocus();
    event.preventDefault();
    event.stopPropagation();
  });
}
