// The flow of one asset, from left to right.

const FLOW = { width: 1180, labels: 240, top: 34, bar: 10, gap: 19 };
const HOLDERS = { payer: "payer", seed: "seed", relay: "address", swapped: "swap" };
const ABOVE_HOLDERS = ["exchange", "unswept", "mixer", "other"];

/** Each ending gets a lane through the columns, so that no band runs behind a box. */
function withLanes({ columns, boxes, bands }) {
  const shelf = ({ kind }) => (kind in HOLDERS ? 1 : ABOVE_HOLDERS.includes(kind) ? 0 : 2);
  const places = boxes.map((box, id) => ({ id, box, column: box.column, order: [shelf(box), id] }));
  const lanes = new Map();
  const links = new Map();
  const join = (source, target, value) => {
    const key = `${source.id}>${target.id}`;
    if (!links.has(key)) links.set(key, { source, target, value: 0 });
    links.get(key).value += value;
  };
  for (const [from, to, value] of bands) {
    let at = places[from];
    for (let column = at.column + 1; column < places[to].column; column++) {
      const id = `${to}@${column}`;
      if (!lanes.has(id)) lanes.set(id, { ...places[to], id, column, isLane: true });
      join(at, (at = lanes.get(id)), value);
    }
    join(at, places[to], value);
  }
  // An address stands level with those that pay it, so that few bands cross.
  for (const place of places.filter(({ box }) => box.kind === "relay" && box.count === 1)) {
    const paying = bands.filter(([, to]) => to === place.id);
    const level = d3.sum(paying, ([from, , value]) => places[from].order[1] * value);
    place.order[1] = level / d3.sum(paying, ([, , value]) => value) || 0;
  }
  // The layout counts columns by the longest chain of links, so one must span them all.
  const spine = columns.map((_, column) => ({ id: `|${column}`, column, order: [3, 0] }));
  d3.pairs(spine, (source, target) => join(source, target, 0));
  return { nodes: [...places, ...lanes.values(), ...spine], links: [...links.values()] };
}

function boxTitle(box) {
  const unnamed = nodes[nodeAt.get(box.name)];
  if (unnamed) return `${standingOf(unnamed).title} ${shortAddress(unnamed.address)}`;
  if (box.name) return box.name;
  if (box.kind === "swapped") return "From swaps";
  if (box.count > 1) return counted(box.count, HOLDERS[box.kind]);
  const node = nodes[box.members[0][0]];
  return node.name ?? shortAddress(node.address);
}

function drawBand({ source, target, y0, y1, width, value }, asset) {
  const half = Math.max(width, 1) / 2;
  const area = d3.area().curve(d3.curveBumpX).y0(([, y]) => y - half).y1(([, y]) => y + half);
  const kind = target.box.kind in HOLDERS ? source.box.kind : target.box.kind;
  return svg(
    "path",
    { class: `band ${kind}`, d: area([[source.x1, y0], [target.x0, y1]]) },
    svg("title", {}, `${rounded(value)} ${assets[asset].symbol} to ${boxTitle(target.box)}`),
  );
}

function drawBox({ box, x0, x1, y0, y1, isLane }, asset, room) {
  const height = Math.max(y1 - y0, isLane ? 1 : 2);
  const middle = (y0 + y1) / 2;
  const shape = { x: x0, y: middle - height / 2, width: x1 - x0, height };
  if (isLane) return svg("rect", { ...shape, class: `band ${box.kind}` });

  const title = boxTitle(box);
  const isEnding = !(box.kind in HOLDERS);
  const amount = rounded(box.value);
  const open = () => {
    if (box.count === 1) location.hash = nodes[box.members[0][0]].address;
    else showBox(box, title, asset);
  };
  const text = (dy, ...spans) => svg("text", { x: x1 + 6, y: middle + dy }, ...spans);
  const name = (most) => svg("tspan", { class: "name" }, clipped(title, Math.floor(most)));
  const value = svg("tspan", { class: "value" }, amount);
  const letters = (isEnding ? FLOW.labels : room) / 6.9;
  const isIncomplete = box.members.some(([index]) => nodes[index].incomplete);
  return svg(
    "g",
    {
      class: `box ${box.kind}${isIncomplete ? " incomplete" : ""}`,
      tabindex: 0,
      role: "button",
      onclick: open,
      onkeydown: (event) => event.key === "Enter" && open(),
    },
    svg("title", {}, `${title}: ${amount} ${assets[asset].symbol}${isIncomplete ? " (incomplete)" : ""}`),
    svg("rect", shape),
    isEnding && height < 14
      ? text(4, name(letters - amount.length), " ", value)
      : [text(-2, name(letters)), text(11, value)],
  );
}

function drawFlow(asset) {
  const flow = data.flows[asset];
  const { symbol } = assets[asset];
  if (!flow.bands.length) return html("p", { class: "muted" }, `No ${symbol} flow to draw.`);
  const graph = withLanes(flow);
  const rows = d3.max(d3.rollup(graph.nodes, (own) => own.length, (n) => n.column).values());
  const height = FLOW.top + 220 + rows * FLOW.gap;
  const topDown = (a, b) => a.order[0] - b.order[0] || a.order[1] - b.order[1];
  d3.sankey()
    .nodeAlign((node) => node.column)
    .nodeSort(topDown)
    .linkSort((a, b) => topDown(a.source, b.source) || topDown(a.target, b.target))
    .nodeWidth(FLOW.bar)
    .nodePadding(FLOW.gap)
    .extent([[1, FLOW.top], [FLOW.width - FLOW.labels, height]])(graph);
  const room = (FLOW.width - FLOW.labels) / (flow.columns.length - 1) - FLOW.bar - 6;
  const headings = flow.columns.map((text, column) => {
    const { x0 } = graph.nodes.find((node) => node.column === column);
    return svg("text", { class: "column", x: x0, y: 12 }, text);
  });
  const chart = svg(
    "svg",
    { class: "flow", viewBox: `0 0 ${FLOW.width} ${height}`, "aria-label": `Flow of ${symbol}` },
    headings,
    graph.links.filter((link) => link.value).map((link) => drawBand(link, asset)),
    graph.nodes.filter((node) => node.isLane).map((node) => drawBox(node, asset, room)),
    graph.nodes.filter((n) => n.box && !n.isLane).map((node) => drawBox(node, asset, room)),
  );
  const undrawn = ` ${rounded(flow.undrawn)} ${symbol} went sideways or back, and is not drawn.`;
  return html(
    "figure",
    {},
    html("div", { class: "scroll" }, chart),
    html(
      "figcaption",
      { class: "note" },
      `Traced ${symbol}, net of what came back. Small flows are folded; click a box for its addresses.`,
      flow.undrawn >= 0.0001 && undrawn,
      chart.querySelector(".incomplete") && " A dashed box holds addresses that are not fully read.",
    ),
  );
}
