// Keeps the keyboard and the eye where they are, while the page is drawn anew.

export const controlsOf = (node) => [...node.querySelectorAll("a, button, summary, input, select")];
export const topOf = (control) => control?.closest("main *")?.getBoundingClientRect().top;

/** The page is laid out anew beside the panel. That must not carry off what the reader is at. */
export function holdStill(control, change, top = topOf(control)) {
  change();
  if (control && top > 0 && top < innerHeight) scrollBy(0, topOf(control) - top);
}

/**
 * Gives a function that finds the control that has the keyboard now, even if that was drawn anew.
 * With no such control, as after a reload, it finds a link to `fragment`.
 */
export function noteControl(fragment = "") {
  const control = document.activeElement === document.body ? null : document.activeElement;
  const [href, section] = [control ? control.getAttribute("href") : fragment, control?.closest("main section[id]")?.id];
  const successor = () =>
    controlsOf(document.getElementById(section ?? "") ?? document.querySelector("main")).find(
      (own) => href && own.getAttribute("href") === href,
    );
  return () => (control?.isConnected ? control : successor());
}

/** Gives a function that puts the keyboard back where it is now. */
export function noteFocus() {
  const find = noteControl();
  return () => find()?.focus({ preventScroll: true });
}
