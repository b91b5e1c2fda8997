// Tables. A header that begins with > marks a column of figures.

import { source } from "./context.js";
import { button, html, refill } from "./dom.js";
import { kept, load } from "./loading.js";
import { whole } from "./words.js";

const ROWS_AT_ONCE = 200;

const alignment = (header) => ({ class: header.startsWith(">") ? "number" : "" });

function tableRow(headers, cells) {
  const cell = (content, n) =>
    html("td", { ...alignment(headers[n]), "data-label": headers[n].replace(">", "") }, content);
  return html("tr", { tabindex: -1 }, cells.map(cell));
}

/** @type {(headers: string[], rows?: Content[][]) => HTMLTableElement} */
export function table(headers, rows = []) {
  const names = headers.map((text) => text.replace(">", ""));
  const head = html(
    "tr",
    {},
    names.map((text, column) => html("th", alignment(headers[column]), text)),
  );
  const body = html(
    "tbody",
    {},
    rows.map((cells) => tableRow(headers, cells)),
  );
  return html("table", { class: names[2] ? "stacks" : "" }, html("thead", {}, head), body);
}

/** It grows on request. `read(skip, limit)` gives {items, total}, and may run out before that. */
export function pagedTable(key, headers, read, cellsOf, first) {
  const rows = table(headers);
  const foot = html("p", { class: "note", hidden: "" });
  const node = html("div", {}, rows, foot);
  let shown = 0;
  const grow = async (more) => {
    const { items, total } = await read(shown, more);
    const added = items.map((item) => rows.tBodies[0].appendChild(tableRow(headers, cellsOf(item))));
    shown += items.length;
    rows.hidden = !total;
    foot.hidden = total > 0 && shown >= total;
    if (!total) return [refill(foot, "There are none.")];
    refill(
      foot,
      `${whole(shown)} of ${whole(total)} shown. `,
      items.length === more ? showMore : "This file lacks the rest, which scamgraph serve has.",
    );
    return added;
  };
  const showMore = button("Show more", () => {
    showMore.remove();
    load(node, async () => {
      (await grow(ROWS_AT_ONCE))[0]?.focus({ preventScroll: true });
      kept[key] = shown;
    });
  });
  load(node, () => grow(kept[key] ?? first));
  return node;
}

/** Reads a first page, for a view that depends on it. Its `table` does not read that again. */
export async function firstPage(read, size) {
  const page = await read(0, size);
  const readOnce = async (skip, limit) => (skip === 0 && limit === size ? page : read(skip, limit));
  return { ...page, table: (key, headers, cellsOf) => pagedTable(key, headers, readOnce, cellsOf, size) };
}

/** A reader for `pagedTable`, of items that are at hand. */
export const pagesOf =
  (items, total = items.length) =>
  async (skip, limit) => ({
    items: items.slice(skip, skip + limit),
    total,
  });

export const listTable = (name, headers, cellsOf, first) =>
  pagedTable(name, headers, (skip, limit) => source.list(name, skip, limit), cellsOf, first);
