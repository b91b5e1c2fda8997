// The source of a report's file: the graph that it carries. Nodes and edges are known by index.

const source = (() => {
  const { nodes, edges, assets, links } = data;
  const nodeAt = new Map(nodes.map((node, index) => [node.address, index]));
  const allEdges = d3.range(edges.source.length); // the largest first
  const touching = nodes.map(() => []);
  for (const edge of allEdges) {
    for (const end of new Set([edges.source[edge], edges.target[edge]])) touching[end].push(edge);
  }

  const legOf = (edge) => ({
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
  const legPage = (own, skip, limit, total = own.length) => ({
    items: own.slice(skip, skip + limit).map(legOf),
    total,
  });

  /** The transfers from a path's last link to its seed. */
  function legsBack(link) {
    const legs = [];
    for (; link >= 0; link = links[link][1]) {
      const [edge, , rule] = links[link];
      legs.push({ ...legOf(edge), rule: rule ?? edges.rule[edge] });
    }
    return legs;
  }

  function party(address) {
    const node = nodes[nodeAt.get(address)];
    const flowOf = ([asset, received, traced_in, sent, traced_out]) => ({
      ...{ asset: assets[asset].id, symbol: assets[asset].symbol },
      ...{ received, traced_in, sent, traced_out },
    });
    const usual = { complete: true, expanded: true };
    return node && { ...usual, ...node, ...data.standings[node.standing], flows: node.flows.map(flowOf) };
  }

  const pathTo = (link) => (link === null ? null : legsBack(link).reverse());
  const endingsAt = d3.group(data.endings, (ending) => ending.address);
  const rankedAt = d3.index(data.lists.ranking.items, (row) => row.address);
  const serviceOf = (address) => nodes[nodeAt.get(address)].service;
  const nodesOf = d3.group(d3.range(nodes.length), (index) => nodes[index].service);
  data.seed_endings.forEach((own, n) => (own.link = data.seed_links[n]));

  return {
    isWhole: data.is_whole,
    party,
    charts: async () => data.charts,
    list: (name, skip, limit) => pagesOf(data.lists[name].items, data.lists[name].total)(skip, limit),
    search: (text, skip, limit) => pagesOf(searchFile(text))(skip, limit),
    pathOf: async ({ link }) => pathTo(link),
    pathBetween: async ({ link }) => pathTo(link),
    endings({ outcome, kind, owner }, skip, limit) {
      const key = outcome ?? `${kind}/${owner}`;
      const own = data.endings.filter((ending) => key === (outcome ? ending.outcome : serviceOf(ending.address)));
      return pagesOf(own, data.counts[key])(skip, limit);
    },
    seedEndings({ seed, address }, skip, limit) {
      const own = data.seed_endings.filter((each) => (seed ? each.seed === seed : each.address === address));
      return pagesOf(own, data.counts[seed])(skip, limit);
    },
    async address(address) {
      const node = nodes[nodeAt.get(address)];
      return node && {
        listings: node.listings ?? [],
        outcomes: node.outcomes ?? {},
        endings: endingsAt.get(address) ?? [],
        leads: data.lists.leads.items.filter((lead) => lead.via === address || lead.target === address),
        score: node.score,
        ranked: rankedAt.get(address),
        unsearched: node.unsearched,
        paths_from_seeds: (node.from ?? []).map((link) => legsBack(link).reverse()),
        paths_to_seeds: (node.to ?? []).map(legsBack),
      };
    },
    async transfersOf(address, skip, limit) {
      const index = nodeAt.get(address);
      return legPage(touching[index], skip, limit, nodes[index].transfers);
    },
    async transfersIn(hash, skip, limit) {
      const own = allEdges.filter((edge) => edges.tx_hash[edge] === hash);
      return legPage(d3.sort(own, (edge) => edges.position[edge]), skip, limit);
    },
    async transfersInto(service, skip, limit) {
      const enters = (node) => (edge) =>
        edges.target[edge] === node && !edges.is_sweep[edge];
      const own = (nodesOf.get(`${service.kind}/${service.owner}`) ?? []).flatMap((node) => touching[node].filter(enters(node)));
      return legPage(d3.sort(own), skip, limit, service.transfers);
    },
  };
})();

/** As the store's search does it, which a test holds it to. */
function searchFile(typed) {
  const FITS = ["exact", "words", "digits", "part"];
  const text = typed.toLowerCase();
  const [, mark, start = "", end = ""] = text.match(/^(0x)?([0-9a-f]{0,64})(?:(?:…|\.{2,})([0-9a-f]+))?$/) ?? [];
  const digits = start.length + end.length;
  const hasDigits = (id) =>
    mark || end ? id.startsWith(start, 2) && id.endsWith(end) : digits >= 4 && id.includes(start, 2);
  const words = new RegExp(`(^|[^a-z0-9])${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}($|[^a-z0-9])`);
  const fitOf = (name) => (name === text ? 0 : words.test(name) ? 1 : 3);

  const found = data.nodes.flatMap(({ address, name, owner, listings = [] }) => {
    const names = digits < 40 ? [name, owner, ...listings.map((each) => each.name)] : [];
    const ways = names
      .filter((own) => own?.toLowerCase().includes(text))
      .map((own) => ({ id: address, name: own, fit: fitOf(own.toLowerCase()) }));
    if (hasDigits(address)) ways.push({ id: address, name: null, fit: 2 });
    return d3.sort(ways, (way) => way.fit, (way) => way.name?.length, (way) => way.name).slice(0, 1);
  });
  const hashes = found.length || digits < 8 ? [] : d3.sort(new Set(data.edges.tx_hash.filter(hasDigits)));
  return [
    ...d3.sort(text ? found : [], (way) => way.fit, (way) => way.name?.length ?? 0),
    ...hashes.map((id) => ({ id, name: null, fit: 2 })),
  ].map((way) => ({ ...way, fit: FITS[way.fit] }));
}
