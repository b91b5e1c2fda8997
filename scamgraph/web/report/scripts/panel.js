// The side panel. What it shows is named by the URL's fragment, so Back and a reload work.

import { views } from "./context.js";
import { button, byId, failure, html, refill } from "./dom.js";
import { controlsOf, holdStill, noteControl, topOf } from "./focus.js";
import { allLoaded, kept } from "./loading.js";

export const panel = byId("panel");

function chooseView(fragment) {
  const id = fragment.toLowerCase();
  if (/^0x[0-9a-f]{40}$/.test(id)) return () => views.address(id);
  if (/^0x[0-9a-f]{64}$/.test(id)) return () => views.transaction(id);
  if (id.startsWith("0x")) return () => views.search(decodeURIComponent(id));
  const [name, ...rest] = fragment.split("/");
  return Object.hasOwn(views, name) && (() => views[name](...rest.map(decodeURIComponent)));
}

let findOpener = noteControl(); // gives the control that had the keyboard before the panel opened
let latest; // the view that was last asked for
let drawn; // the fragment whose view stands whole in the panel

/** Notes the reader's place in this entry of the browser's history. */
export function keepPlace() {
  if (drawn !== location.hash) return;
  const focus = controlsOf(panel).indexOf(document.activeElement);
  history.replaceState({ kept, scroll: panel.scrollTop, focus, top: topOf(document.activeElement) }, "");
}

export async function followLink({ takesFocus = true } = {}) {
  const fragment = location.hash;
  const view = (latest = chooseView(fragment.slice(1)));
  const { scroll = 0, focus = -1 } = history.state ?? {};
  drawn = null;
  if (!view) return leavePanel(document.getElementById(fragment.slice(1)));
  if (panel.hidden) findOpener = noteControl(fragment);
  panel.setAttribute("aria-busy", "true");
  const shown = await (async () => view())().catch((error) => ({ title: "Cannot show this", content: failure(error) }));
  if (view !== latest) return;
  drawPanel(shown);
  await allLoaded(panel);
  if (view !== latest) return;
  panel.scrollTop = scroll;
  if (takesFocus) for (const own of [panel, controlsOf(panel)[focus]]) own?.focus({ preventScroll: true });
  panel.setAttribute("aria-busy", "false");
  drawn = fragment;
}

/** @param {View} view */
function drawPanel({ kicker, title, subject, content }) {
  refill(
    panel,
    html(
      "div",
      { class: "tools" },
      button("Print", () => print()),
      button("Close", closePanel),
    ),
    kicker && html("p", { class: "kicker" }, kicker),
    html("h2", {}, title),
    subject && html("p", { class: "hex subject" }, subject),
    content,
  );
  holdStill(document.activeElement, () => (panel.hidden = false));
}

/** `target` is the part of the page that the fragment names, if it names one. */
function leavePanel(target) {
  const wasOpen = !panel.hidden;
  if (wasOpen) holdStill(findOpener(), () => (panel.hidden = true), history.state?.top);
  drawn = location.hash;
  if (target) {
    for (let fold = target; (fold = fold?.closest("details")); fold = fold.parentElement) fold.open = true;
    if (!history.state) return target.scrollIntoView(); // otherwise the reader has come back, to a place of their own
  }
  if (wasOpen) findOpener()?.focus({ preventScroll: true });
}

function closePanel() {
  if (panel.hidden) return;
  keepPlace();
  history.pushState({ kept }, "", location.href.split("#")[0]);
  followLink();
}

export function setUpPanel() {
  addEventListener("hashchange", () => followLink());
  addEventListener("keydown", (event) => event.key === "Escape" && closePanel());
  addEventListener("click", keepPlace, { capture: true });
  addEventListener("beforeunload", keepPlace);
  panel.addEventListener("scrollend", keepPlace);
}
