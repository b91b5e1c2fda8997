// Tables. A header that begins with > marks a column of figures.

const ROWS_AT_ONCE = 200;

function table(headers, rows = []) {
  const names = headers.map((text) => text.replace(">", ""));
  const align = (column) => ({ class: headers[column].startsWith(">") ? "number" : "" });
  const head = html("tr", {}, names.map((text, column) => html("th", align(column), text)));
  const body = html("tbody");
  const node = html("table", { class: names[2] ? "stacks" : "" }, html("thead", {}, head), body);
  const cell = (content, n) => html("td", { ...align(n), "data-label": names[n] }, content);
  node.add = (cells) => body.appendChild(html("tr", { tabindex: -1 }, cells.map(cell)));
  rows.forEach(node.add);
  return node;
}

/** It grows on request. `read(skip, limit)` gives {items, total}, and may run out before that. */
function pagedTable(key, headers, read, cellsOf, first) {
  const rows = table(headers);
  const foot = html("p", { class: "note", hidden: "" });
  const node = html("div", {}, rows, foot);
  let shown = 0;
  const grow = async (more) => {
    const { items, total } = await read(shown, more);
    const added = items.map((item) => rows.add(cellsOf(item)));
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
async function firstPage(read, size) {
  const page = await read(0, size);
  const readOnce = async (skip, limit) => (skip === 0 && limit === size ? page : read(skip, limit));
  return { ...page, table: (key, headers, cellsOf) => pagedTable(key, headers, readOnce, cellsOf, size) };
}

/** A reader for `pagedTable`, of items that are at hand. */
const pagesOf = (items, total = items.length) => async (skip, limit) => ({
  items: items.slice(skip, skip + limit),
  total,
});

const listTable = (name, headers, cellsOf, first) =>
  pagedTable(name, headers, (skip, limit) => source.list(name, skip, limit), cellsOf, first);
