// The keys of a presenter's remote, beside the arrow keys that the buttons have.
if (!window.talkKeys) {
  const [next, back] = [".st-key-next button", ".st-key-back button"];
  window.talkKeys = { PageDown: next, " ": next, PageUp: back, Escape: ".st-key-talk-controls a" };
  for (const name of ["keydown", "keyup"]) {
    addEventListener(name, (event) => {
      if (!talkKeys[event.key] || !document.querySelector(".st-key-talk")) return;
      // Space would otherwise press the focused button as well.
      event.preventDefault();
      event.stopPropagation();
      if (name === "keydown") document.querySelector(talkKeys[event.key])?.click();
    }, true);
  }
}
