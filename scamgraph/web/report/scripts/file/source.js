// The source of a report's file.

import { pagesOf } from "../tables.js";
import { allEdges, assets, carried, edges, legOf, nodeAt, nodes, touching } from "./carried.js";
import { flowsAt, networkOf } from "./flows.js";
import { searchFile } from "./search.js";

const legPage = (own, skip, limit, total = own.length) => ({
  items: own.slice(skip, skip + limit).map(legOf),
  total,
});

/** The transfers from a path's last link to its seed. */
function legsBack(link) {
  const legs = [];
  for (let at = link; at >= 0; at = carried.links[at][1]) {
    const [edge, , rule] = carried.links[at];
    legs.push({ ...legOf(edge), rule: rule ?? edges.rule[edge] });
  }
  return legs;
}

function party(address) {
  const node = nodes[nodeAt(address)];
  const flowOf = ([asset, received, traced_in, sent, traced_out]) => ({
    ...{ asset: assets[asset].id, symbol: assets[asset].symbol },
    ...{ received, traced_in, sent, traced_out },
  });
  const usual = { complete: true, expanded: true };
  return node && { ...usual, ...node, ...carried.standings[node.standing], flows: node.flows.map(flowOf) };
}

const pathTo = (link) => (link === null ? null : legsBack(link).reverse());
const endingsAt = d3.group(carried.endings, (ending) => ending.address);
const rankedAt = d3.index(carried.lists.ranking.items, (row) => row.address);
const serviceOf = (address) => nodes[nodeAt(address)].service;
const nodesOf = d3.group(d3.range(nodes.length), (index) => nodes[index].service);
const seedEndings = carried.seed_endings.map((own, n) => ({ ...own, link: carried.seed_links[n] }));

/** @type {Source} */
export const fileSource = {
  isWhole: carried.is_whole,
  party,
  charts: async () => carried.charts,
  list: (name, skip, limit) => pagesOf(carried.lists[name].items, carried.lists[name].total)(skip, limit),
  search: (text, skip, limit) => pagesOf(searchFile(text))(skip, limit),
  network: async (addresses = carried.first_addresses) => networkOf(addresses),
  flowsOf: ({ address, side }, skip, limit) => pagesOf(flowsAt(address, side))(skip, limit),
  async transfersBetween({ from, to }, skip, limit) {
    const joins = (edge) => edges.source[edge] === nodeAt(from) && edges.target[edge] === nodeAt(to);
    return legPage(touching[nodeAt(from)]?.filter(joins) ?? [], skip, limit);
  },
  pathOf: async ({ link }) => pathTo(link),
  pathBetween: async ({ link }) => pathTo(link),
  endings({ outcome, kind, owner }, skip, limit) {
    const key = outcome ?? `${kind}/${owner}`;
    const own = carried.endings.filter((ending) => key === (outcome ? ending.outcome : serviceOf(ending.address)));
    return pagesOf(own, carried.counts[key])(skip, limit);
  },
  seedEndings({ seed, address }, skip, limit) {
    const own = seedEndings.filter((each) => (seed ? each.seed === seed : each.address === address));
    return pagesOf(own, carried.counts[seed ?? ""])(skip, limit);
  },
  async address(address) {
    const node = nodes[nodeAt(address)];
    return (
      node && {
        listings: node.listings ?? [],
        outcomes: node.outcomes ?? {},
        endings: endingsAt.get(address) ?? [],
        leads: carried.lists.leads.items.filter((lead) => lead.via === address || lead.target === address),
        score: node.score,
        ranked: rankedAt.get(address),
        unsearched: node.unsearched,
        paths_from_seeds: (node.from ?? []).map((link) => legsBack(link).reverse()),
        paths_to_seeds: (node.to ?? []).map(legsBack),
      }
    );
  },
  async transfersOf(address, skip, limit) {
    const index = nodeAt(address);
    return legPage(touching[index], skip, limit, nodes[index].transfers);
  },
  async transfersIn(hash, skip, limit) {
    const own = allEdges.filter((edge) => edges.tx_hash[edge] === hash);
    return legPage(
      d3.sort(own, (edge) => edges.position[edge]),
      skip,
      limit,
    );
  },
  async transfersInto(service, skip, limit) {
    const enters = (node) => (edge) => edges.target[edge] === node && !edges.is_sweep[edge];
    const own = (nodesOf.get(`${service.kind}/${service.owner}`) ?? []).flatMap((node) =>
      touching[node].filter(enters(node)),
    );
    return legPage(d3.sort(own), skip, limit, service.transfers);
  },
};
