// Builds elements. Strings only ever become text nodes or attribute values, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const button = (text, onclick) => html("button", { type: "button", onclick }, text);

/** A table that grows on request. A header that begins with > marks a column of figures. */
function pagedTable(headers, items, cellsOf, first) {
  const align = (column) => ({ class: headers[column].startsWith(">") ? "number" : "" });
  const head = headers.map((text, column) => html("th", align(column), text.replace(">", "")));
  const body = html("tbody");
  const foot = html("p", { class: "note" });
  const grow = (more) => {
    for (const item of items.slice(body.rows.length, body.rows.length + more)) {
      body.append(html("tr", {}, cellsOf(item).map((cell, n) => html("td", align(n), cell))));
    }
    foot.hidden = body.rows.length === items.length;
    foot.replaceChildren(
      `${whole(body.rows.length)} of ${whole(items.length)} shown. `,
      button("Show more", () => grow(200)),
    );
  };
  grow(first);
  const table = html("table", {}, html("thead", {}, html("tr", {}, head)), body);
  return html("div", {}, html("div", { class: "scroll" }, table), foot);
}
