// Places the network's addresses in a column for each hop, and routes its arrows between them.

import { source } from "../context.js";

export const CARD = { width: 180, height: 46 };
const LABEL = { width: 50, height: 14 };
const GAP = 100;
const PITCH = CARD.width + GAP;
const LABEL_PLACES = [0.5, 0.72, 0.28, 0.62, 0.38]; // along the last gap of its arrow

/** Payers stand left of the seeds. A stop stands right of all that pay it, whatever its own hop. */
function columnsOf(/** @type {Party[]} */ parties, /** @type {Flow[]} */ flows) {
  const columns = new Map(parties.map(({ address, hop, role }) => [address, role === "payer" ? -hop : hop]));
  const stops = parties.filter(({ role }) => role === "exit");
  const placed = new Set(parties.filter(({ role }) => role !== "exit").map(({ address }) => address));
  for (const { address, hop, flows: moved } of d3.sort(stops, ({ stop }) => stop !== "deposit")) {
    const payers = flows.filter((flow) => flow.target === address && placed.has(flow.source));
    const behind = payers.map((flow) => (columns.get(flow.source) ?? 0) + 1);
    const onlyPays = !payers.length && !moved.some((own) => +own.traced_in);
    columns.set(address, onlyPays ? -hop : Math.max(hop, ...behind));
    placed.add(address);
  }
  return columns;
}

const headingOf = (column) =>
  column > 0 ? `Hop ${column}` : (["Seeds", "Payers"][-column] ?? `${-column} hops before`);

/** A payment to a seed counts whole, unless it is mostly the seeds' own money coming back. */
export function isTraced(/** @type {Flow} */ { target, amounts }) {
  const least = source.party(target)?.role === "seed" ? 0.5 : 0;
  return amounts.some(({ traced, amount }) => +traced > least * +amount);
}

export const dollarsOf = (/** @type {Flow} */ flow) => (isTraced(flow) ? flow.traced_usd : flow.usd);

/** Two addresses get one arrow, that of the larger flow. The other way's flow is its `back`. */
function paired(/** @type {Flow[]} */ flows) {
  const pairs = d3.group(
    d3.sort(flows, (flow) => -(dollarsOf(flow) ?? 0)),
    (flow) => d3.sort([flow.source, flow.target]).join(),
  );
  return [...pairs.values()].map(([flow, back]) => ({ flow, back }));
}

/**
 * The largest flows get places for their labels first.
 * @type {(parties: Party[], flows: Flow[]) => Layout}
 */
export function layOut(parties, flows) {
  const columns = columnsOf(parties, flows);
  const used = d3.sort(new Set(columns.values()));
  const rankOf = (address) => used.indexOf(columns.get(address) ?? Number.NaN);
  const endsOf = ({ source: from, target: to }) => d3.sort([from, to], rankOf);
  const pairs = paired(flows);

  const graph = new dagre.graphlib.Graph();
  // dagre keeps the odd ranks for the arrows, and adds a root of its own before the first.
  const ranker = (own) => {
    for (const id of own.nodes()) own.node(id).rank = 2 * rankOf(id);
  };
  graph.setGraph({ rankdir: "LR", nodesep: 16, edgesep: 8, ranker });
  for (const { address } of parties) graph.setNode(address, { ...CARD });
  for (const [v, w] of pairs.map(({ flow }) => endsOf(flow))) if (rankOf(v) < rankOf(w)) graph.setEdge(v, w, {});
  dagre.layout(graph, { useDynamic: false });

  const left = (address) => rankOf(address) * PITCH;
  const middle = (address) => graph.node(address).y;
  const placeLabel = labelPlacer();
  /** @type {(pair: {flow: Flow, back?: Flow}) => Route} */
  const route = ({ flow, back }) => {
    const [v, w] = endsOf(flow);
    if (!graph.hasEdge(v, w))
      return { flow, back, ...sideways(left(v) + CARD.width, middle(v), middle(w), placeLabel) };
    // Its inner points lie in the gaps and in the columns by turns.
    const passes = graph
      .edge(v, w)
      .points.slice(1, -1)
      .filter((_, n) => n % 2);
    const levels = [middle(v), ...passes.map(({ y }) => y), middle(w)];
    const points = levels.flatMap((y, n) => [0, CARD.width].map((x) => [left(v) + n * PITCH + x, y])).slice(1, -1);
    const [[x, from], [, to]] = points.slice(-2);
    const label = placeLabel(LABEL_PLACES.map((t) => [x + t * GAP, from + (to - from) * bumpAt(t)]));
    const tips = [
      { at: points[0], way: -1 },
      { at: points[points.length - 1], way: 1 },
    ];
    if (v !== flow.source) for (const list of [points, tips]) list.reverse();
    return {
      flow,
      back,
      path: d3.line().curve(d3.curveBumpX)(/** @type {[number, number][]} */ (points)) ?? "",
      label,
      tips,
    };
  };
  return {
    cards: parties.map((party) => ({ party, x: left(party.address), y: middle(party.address) - CARD.height / 2 })),
    routes: pairs.map(route),
    headings: used.map((column, rank) => ({ text: headingOf(column), x: rank * PITCH })),
    width: used.length * PITCH - GAP + LABEL.width,
    height: (graph.graph().height ?? 0) + 10,
  };
}

/** About how far d3's bump has risen, at this share of its width. */
const bumpAt = (share) => (1 + Math.tanh(6 * share - 3) / Math.tanh(3)) / 2;

/** Gives a function that takes the first free one of some places, or none. */
function labelPlacer() {
  const taken = [];
  const isFree = ([x, y]) => taken.every(([a, b]) => Math.abs(a - x) >= LABEL.width || Math.abs(b - y) >= LABEL.height);
  return (places) => {
    const place = places.find(isFree);
    if (place) taken.push(place);
    return place;
  };
}

/** An arrow within one column bows out to the right. */
function sideways(x, from, to, placeLabel) {
  const [start, end] = from < to ? [from + 12, to - 12] : [from - 12, to + 12];
  return {
    path: `M${x},${start}C${x + 40},${start} ${x + 40},${end} ${x},${end}`,
    label: placeLabel([[x + 30, (start + end) / 2]]),
    tips: [start, end].map((y) => ({ at: [x, y], way: -1 })),
  };
}
