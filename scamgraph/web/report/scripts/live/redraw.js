// Draws the page anew when its graph has changed, and keeps the reader's place.

import { data } from "../context.js";
import { all } from "../dom.js";
import { noteFocus } from "../focus.js";
import { allLoaded } from "../loading.js";
import { drawPage } from "../page.js";
import { followLink, keepPlace, panel } from "../panel.js";
import { request } from "./server.js";
import { forgetAnswers } from "./source.js";

export async function drawAnew() {
  const text = await (await request("/", { query: { graph: data.graph } })).text();
  const fresh = new DOMParser().parseFromString(text, "text/html");
  const main = all("main")[0];
  const [isInPanel, focusAgain] = [panel.contains(document.activeElement), noteFocus()];
  const isTyping = panel.querySelector(":is(input, select):focus");
  await allLoaded(panel);
  keepPlace();
  Object.assign(data, JSON.parse(all("#data", fresh)[0].textContent));
  forgetAnswers();
  // So that the page stays where it is while its parts load.
  Object.assign(main.style, { minHeight: `${main.offsetHeight}px`, overflowAnchor: "none" });
  main.replaceChildren(...all("main", fresh)[0].children);
  drawPage();
  if (!panel.hidden && !isTyping) await followLink({ takesFocus: false });
  if (isInPanel && !panel.contains(document.activeElement)) panel.focus({ preventScroll: true });
  await allLoaded(main);
  Object.assign(main.style, { minHeight: "", overflowAnchor: "" });
  if (document.activeElement === document.body) focusAgain();
}
