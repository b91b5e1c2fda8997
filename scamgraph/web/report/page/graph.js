// The graph that the page carries. Nodes and edges are known by their index.

const data = JSON.parse(document.getElementById("data").textContent);
const { nodes, edges, assets } = data;
const nodeAt = new Map(nodes.map((node, index) => [node.address, index]));

const touching = nodes.map(() => []);
edges.source.forEach((source, edge) => {
  touching[source].push(edge);
  touching[edges.target[edge]].push(edge);
});

const standingOf = (node) => data.standings[node.standing];

/** By asset, since amounts of different assets do not compare, and then the largest first. */
const largestFirst = (a, b) =>
  !+edges.traced[a] - !+edges.traced[b] ||
  edges.asset[a] - edges.asset[b] ||
  edges.traced[b] - edges.traced[a] ||
  edges.amount[b] - edges.amount[a];

/** The edges from a path's last link to its seed. */
function pathEdges(link) {
  const path = [];
  for (; link >= 0; link = data.links[link][1]) path.push(data.links[link][0]);
  return path;
}
