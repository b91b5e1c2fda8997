// The search box, and the panel of all its results.

import { linkTo, source } from "./context.js";
import { byId, html, muted, refill } from "./dom.js";
import { followLink } from "./panel.js";
import { firstPage } from "./tables.js";
import { counted, describe, hex, hexLink } from "./words.js";

const SUGGESTED = 8;

/** A link to an explorer holds the address or hash; on a token's page, the holder is in ?a=. */
export const wantedIn = (typed) =>
  (typed.match(/[?&]a=(0x[0-9a-f]{40})/i) ?? typed.match(/(0x[0-9a-f]{40,})/i))?.[1] ?? typed.trim();

const findMatches = (typed, skip, limit) => source.search(wantedIn(typed), skip, limit);

const nothingFound = () =>
  source.isWhole
    ? "Nothing on the trail matches."
    : "Nothing in this file matches. It holds part of the graph: try scamgraph serve.";

function describeMatch({ id, name }) {
  const said = id.length > 42 ? "Transaction" : describe(id);
  return html("div", { class: "muted" }, said, name && !said.includes(name) && ` · listed as ${name}`);
}

export async function searchView(typed = "") {
  const { total, table } = await firstPage((skip, limit) => findMatches(typed, skip, limit), 50);
  const cells = (match) => [[hexLink(match.id), describeMatch(match)]];
  const rows = () => table(`search/${typed}`, ["Match"], cells);
  return {
    kicker: `Search · ${counted(total, "match")}`,
    title: typed,
    content: total ? html("div", { class: "bare" }, rows()) : muted(nothingFound()),
  };
}

/** What Enter opens: one that fits better than any other, and by more than part of a word. */
const clearBest = (/** @type {Match[]} */ [first, second]) =>
  first && first.fit !== "part" && first.fit !== second?.fit ? first : null;

export function setUpSearch() {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  const found = byId("found");
  let options = [];
  let active = -1;
  let asked = 0;

  const highlight = (index) => {
    active = index;
    for (const [n, each] of options.entries()) each.setAttribute("aria-selected", n === index);
    input.setAttribute("aria-activedescendant", options[index]?.id ?? "");
    options[index]?.scrollIntoView({ block: "nearest" });
  };
  const show = (shown) => {
    asked++;
    options = shown;
    for (const [n, each] of options.entries()) each.id = `found-${n}`;
    refill(found, options).hidden = !options.length;
    input.setAttribute("aria-expanded", String(options.length > 0));
    highlight(-1);
  };
  const go = (fragment) => {
    show([]);
    if (location.hash === fragment) followLink();
    else location.hash = fragment;
  };
  const option = (fragment, ...content) => html("div", { role: "option", onclick: () => go(fragment) }, content);
  // The panel of all results also says why a search failed.
  const look = (typed) => findMatches(typed, 0, SUGGESTED).catch(() => ({ items: [], total: null }));

  const suggest = async () => {
    const [typed, turn] = [input.value.trim(), ++asked];
    if (!typed) return show([]);
    await new Promise((resolve) => setTimeout(resolve, 120)); // for the next key
    if (turn !== asked) return;
    const { items, total } = await look(typed);
    if (turn !== asked || total === null) return;
    const matches = items.map((match) => option(`#${match.id}`, hex(match.id), describeMatch(match)));
    const rest = option(linkTo("search", typed), total ? `All ${counted(total, "match")}` : nothingFound());
    show(total && total === items.length ? matches : [...matches, rest]);
  };
  const enter = async () => {
    const typed = input.value.trim();
    if (active >= 0) return options[active].click();
    if (!typed) return;
    const best = clearBest((await look(typed)).items);
    go(best ? `#${best.id}` : linkTo("search", typed));
  };

  input.addEventListener("input", () => {
    highlight(-1);
    suggest();
  });
  input.addEventListener("click", suggest);
  input.addEventListener("blur", () => show([]));
  found.addEventListener("mousedown", (event) => event.preventDefault()); // or the box would blur
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter") enter();
    else if (step && options.length) highlight((Math.max(active + step, -1) + options.length) % options.length);
    else if (step) suggest();
    else if (event.key === "Escape" && options.length) {
      show([]);
      event.stopPropagation();
    } else return;
    event.preventDefault();
  });
}
