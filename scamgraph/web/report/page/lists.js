// Tables of addresses: the seeds, those at which value rests, and the services that paid in.

const [RECEIVED, SENT] = [2, 4]; // places in an entry of a node's `moved`

const sumsOf = (index, place) =>
  nodes[index].moved.filter((own) => +own[place]).map((own) => withSymbol(own[place], own[0]));

/** The nodes that pass a test, those that sent the most of an asset first. */
function largestSenders(isWanted, asset) {
  const sent = (index) => +(nodes[index].moved.find((own) => own[0] === asset)?.[SENT] ?? 0);
  const wanted = d3.range(nodes.length).filter((index) => isWanted(nodes[index]));
  return d3.sort(wanted, (index) => -sent(index));
}

function fillSection(id, headers, items, cells, first) {
  const section = document.getElementById(id);
  if (!section || !items.length) return;
  section.append(pagedTable(headers, items, cells, first));
  section.hidden = false;
}

function listSeeds(asset) {
  const seeds = largestSenders((node) => node.role === "seed", asset);
  const cells = (index) => [
    addressLink(index),
    nodes[index].name,
    [...new Set(nodes[index].listings?.map((each) => each.source))].join(", "),
    sumsOf(index, RECEIVED),
    sumsOf(index, SENT),
  ];
  fillSection("seeds", ["Address", "Name", "Listed by", ">Received", ">Sent"], seeds, cells, 10);
}

function listResting(asset) {
  const boxes = data.flows[asset].boxes.filter(({ kind }) => kind === "held" || kind === "unread");
  const holders = boxes.flatMap((box) => box.members.map(([index, rest]) => ({ index, rest, box })));
  const cells = ({ index, rest, box }) => [
    namedAddress(index),
    box.name,
    moment(d3.max(touching[index], (edge) => edges.timestamp[edge])),
    whole(nodes[index].hop),
    withSymbol(rest, asset),
  ];
  const headers = ["Address", "State", "Last transfer", ">Hop", ">Traced"];
  fillSection("resting", headers, d3.sort(holders, ({ rest }) => -rest), cells, 8);
}

function listOrigins(asset) {
  const isOrigin = (node) => ["exchange", "bridge", "hub", "mixer"].includes(node.stop);
  const origins = largestSenders((node) => isOrigin(node) && node.moved.some((own) => +own[SENT]), asset);
  const cells = (index) => [namedAddress(index), sumsOf(index, SENT)];
  fillSection("origins", ["Address", ">Paid in"], origins, cells, 5);
}
