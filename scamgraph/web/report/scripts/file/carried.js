// The graph that a report's file carries. Nodes and edges are known by index.

import { data } from "../context.js";

export const carried = /** @type {PageData & Carried} */ (data);
export const nodes = carried.nodes;
export const edges = carried.edges;
export const assets = carried.assets;
const places = new Map(nodes.map((node, index) => [node.address, index]));
export const nodeAt = (address) => places.get(address) ?? -1;
export const allEdges = d3.range(edges.source.length); // the largest first
/** @type {number[][]} */
export const touching = nodes.map(() => []);
for (const edge of allEdges) {
  for (const end of new Set([edges.source[edge], edges.target[edge]])) touching[end].push(edge);
}

export const legOf = (edge) => ({
  source: nodes[edges.source[edge]].address,
  target: nodes[edges.target[edge]].address,
  asset: assets[edges.asset[edge]].id,
  symbol: assets[edges.asset[edge]].symbol,
  amount: edges.amount[edge],
  traced: edges.traced[edge],
  block: edges.block[edge],
  time: new Date(edges.timestamp[edge] * 1000).toISOString().replace(".000", ""),
  tx_hash: edges.tx_hash[edge],
  kind: edges.kind[edge],
  position: edges.position[edge],
  usd: edges.usd[edge],
  traced_usd: edges.traced_usd[edge],
  rule: edges.rule[edge],
  link: edges.link[edge],
});
