// The flow of the money, from left to right. Where there is no room to draw it, it is a list.

import { linkTo, source } from "./context.js";
import { html, muted, svg } from "./dom.js";
import { table } from "./tables.js";
import { clipped, counted, figure, rounded, shortAddress } from "./words.js";

const FLOW = { narrowest: 600, labels: 300, top: 34, bar: 10, gap: 19 };
const HOLDERS = { payer: "payer", seed: "seed", relay: "address", swapped: "swap" };
const ABOVE_HOLDERS = ["exchange", "mixer", "bridge", "service"];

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
      join(at, lanes.get(id), value);
      at = lanes.get(id);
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

export function boxTitle(box) {
  const unnamed = source.party(box.name);
  if (unnamed) return `${unnamed.standing} ${shortAddress(unnamed.address)}`;
  if (box.name) return box.name;
  if (box.kind === "swapped") return "From services";
  if (!box.address) return counted(box.count, HOLDERS[box.kind]);
  return source.party(box.address)?.name ?? shortAddress(box.address);
}

const boxLink = (box, { asset }) => ({
  href: box.address ? `#${box.address}` : linkTo("box", asset, box.id),
  class: `box ${box.kind}${box.is_incomplete ? " incomplete" : ""}`,
  onkeydown(event) {
    if (event.key !== " ") return;
    event.preventDefault();
    location.hash = event.currentTarget.getAttribute("href");
  },
});

function drawBand({ source, target, y0, y1, width, value }, { symbol }) {
  const half = Math.max(width, 1) / 2;
  const area = d3
    .area()
    .curve(d3.curveBumpX)
    .y0(([, y]) => y - half)
    .y1(([, y]) => y + half);
  const kind = target.box.kind in HOLDERS ? source.box.kind : target.box.kind;
  return svg(
    "path",
    {
      class: `band ${kind}`,
      d: area([
        [source.x1, y0],
        [target.x0, y1],
      ]),
    },
    svg("title", {}, `${rounded(value)} ${symbol} to ${boxTitle(target.box)}`),
  );
}

function drawBox({ box, x0, x1, y0, y1, isLane }, chart, room) {
  const height = Math.max(y1 - y0, isLane ? 1 : 2);
  const middle = (y0 + y1) / 2;
  const shape = { x: x0, y: middle - height / 2, width: x1 - x0, height };
  if (isLane) return svg("rect", { ...shape, class: `band ${box.kind}` });

  const title = boxTitle(box);
  const isEnding = !(box.kind in HOLDERS);
  const amount = rounded(box.value);
  const text = (dy, ...spans) => svg("text", { x: x1 + 6, y: middle + dy }, ...spans);
  const name = (most) => svg("tspan", { class: "name" }, clipped(title, Math.floor(most), box.address ? 4 : 0));
  const value = svg("tspan", { class: "value" }, amount);
  const letters = (isEnding ? FLOW.labels : room) / 6.9;
  return svg(
    "a",
    boxLink(box, chart),
    svg("title", {}, `${title}: ${amount} ${chart.symbol}${box.is_incomplete ? " (incomplete)" : ""}`),
    svg("rect", shape),
    isEnding && height < 14
      ? text(4, name(letters - amount.length), " ", value)
      : [text(-2, name(letters)), text(11, value)],
  );
}

function drawSankey(chart, width) {
  const { flow, symbol } = chart;
  const graph = withLanes(flow);
  const rows = d3.max(
    d3
      .rollup(
        graph.nodes,
        (own) => own.length,
        (n) => n.column,
      )
      .values(),
  );
  const height = FLOW.top + 220 + (rows ?? 0) * FLOW.gap;
  const topDown = (a, b) => a.order[0] - b.order[0] || a.order[1] - b.order[1];
  d3
    .sankey()
    .nodeAlign((/** @type {any} */ node) => node.column)
    .nodeSort(topDown)
    .linkSort((a, b) => topDown(a.source, b.source) || topDown(a.target, b.target))
    .nodeWidth(FLOW.bar)
    .nodePadding(FLOW.gap)
    .extent([
      [1, FLOW.top],
      [width - FLOW.labels, height],
    ])(graph);
  const room = (width - FLOW.labels) / (flow.columns.length - 1) - FLOW.bar - 6;
  const headings = flow.columns.map((text, column) => {
    const { x0 } = graph.nodes.find((node) => node.column === column);
    return svg("text", { class: "column", x: x0, y: 12 }, text);
  });
  return svg(
    "svg",
    { class: "flow", viewBox: `0 0 ${width} ${height + 12}`, role: "group", "aria-label": `Flow of ${symbol}` },
    headings,
    graph.links.filter((link) => link.value).map((link) => drawBand(link, chart)),
    graph.nodes.filter((node) => node.isLane).map((node) => drawBox(node, chart, room)),
    graph.nodes.filter((n) => n.box && !n.isLane).map((node) => drawBox(node, chart, room)),
  );
}

function listBoxes(chart) {
  const row = (box) => [
    html("a", boxLink(box, chart), html("i", { class: "swatch" }), boxTitle(box)),
    figure(box.value),
  ];
  const rowsIn = (column) => chart.flow.boxes.filter((box) => box.column === column).map(row);
  const tables = chart.flow.columns.map((text, n) => table([text, `>${chart.symbol}`], rowsIn(n)));
  return html("div", { class: "flow" }, tables);
}

export function drawFlow(chart, width) {
  const { flow, symbol } = chart;
  if (!flow.bands.length) return muted(`No ${symbol} flow to draw.`);
  const drawnWidth = Math.max(width, FLOW.labels + 100 * (flow.columns.length - 1));
  const undrawn = ` ${rounded(flow.undrawn)} ${symbol} went sideways or back, and is not drawn.`;
  return html(
    "figure",
    {},
    width < FLOW.narrowest ? listBoxes(chart) : drawSankey(chart, drawnWidth),
    html(
      "figcaption",
      { class: "note" },
      `Traced ${symbol}, net of what came back. Small flows are folded; open a box for its addresses.`,
      flow.undrawn >= 0.0001 && undrawn,
      flow.boxes.some((box) => box.is_incomplete) && " A dashed box holds addresses that are not fully read.",
    ),
  );
}
