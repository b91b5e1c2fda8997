// Adds up the file's transfers into flows, as the store's `read_flows` does.

import { assets, edges, nodeAt, nodes, touching } from "./carried.js";

const OWN_END = { payers: "target", recipients: "source" };

/** The edges that join a node to another, at its `end` of them. */
const edgesAt = (node, end) =>
  touching[node].filter((edge) => edges[end][edge] === node && edges.source[edge] !== edges.target[edge]);

/** @type {(own: number[]) => Flow[]} */
function flowsOf(own) {
  const sum = (some, column) =>
    some.every((edge) => edges[column][edge] === null) ? null : d3.sum(some, (edge) => +edges[column][edge]);
  const amountsOf = (some) =>
    d3
      .sort(
        d3.groups(some, (edge) => edges.asset[edge]),
        ([asset]) => asset,
      )
      .map(([asset, its]) => ({
        asset: assets[asset].id,
        symbol: assets[asset].symbol,
        amount: `${sum(its, "amount")}`,
        traced: `${sum(its, "traced")}`,
      }));
  const flows = d3
    .groups(own, (edge) => `${edges.source[edge]}>${edges.target[edge]}`)
    .map(([, some]) => ({
      source: nodes[edges.source[some[0]]].address,
      target: nodes[edges.target[some[0]]].address,
      transfers: some.length,
      usd: sum(some, "usd"),
      traced_usd: sum(some, "traced_usd"),
      amounts: amountsOf(some),
    }));
  const units = (flow, field) => d3.sum(flow.amounts, (/** @type {any} */ each) => +each[field]);
  const keys = [
    (flow) => !units(flow, "traced"),
    (flow) => -(flow.traced_usd ?? -1),
    (flow) => -(flow.usd ?? -1),
    (flow) => -units(flow, "traced"),
    (flow) => -units(flow, "amount"),
    (flow) => flow.source + flow.target,
  ];
  return d3.sort(flows, ...keys);
}

export function flowsAt(address, side) {
  const flows = flowsOf(edgesAt(nodeAt(address), OWN_END[side]));
  return side === "payers" ? d3.sort(flows, (flow) => -(flow.usd ?? -1)) : flows;
}

/** @type {(addresses: string[]) => Network} */
export function networkOf(addresses) {
  const shown = new Set(addresses.map(nodeAt).filter((node) => node >= 0));
  const among = [...shown].flatMap((node) => edgesAt(node, "source").filter((edge) => shown.has(edges.target[edge])));
  const count = (near, far) =>
    Object.fromEntries(
      [...shown].map((node) => [
        nodes[node].address,
        new Set(edgesAt(node, near).map((edge) => edges[far][edge])).size,
      ]),
    );
  return { addresses, flows: flowsOf(among), payers: count("target", "source"), recipients: count("source", "target") };
}
